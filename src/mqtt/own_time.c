#include "mqtt/own_time.h"

#include <locale.h>
#include <time.h>

#include "core/clock.h"
#include "core/timestamp.h"
#include "core/units.h"

#define YEAR_2020_MS G_GINT64_CONSTANT(1577836800000)
#define YEAR_2100_MS G_GINT64_CONSTANT(4102444800000)
#define TEXT_MAX_BYTES 100
#define NO_OFFSET G_MAXLONG
/* Messages are steadily off if their offsets differ by no more than this. */
#define JITTER_MS (3 * SG_SECOND_MS)
#define STEADY_MESSAGES 3
/* Older than any late sample is expected to be. */
#define ANCIENT_MS (400 * SG_DAY_MS)
#define ZONE_MAX_MS (14 * SG_HOUR_MS)

/* Seconds are below 10^11, milliseconds below 10^14, and microseconds below 10^17. */
static gint64 parse_count(SgText text)
{
    g_auto(SgNumber) number = { 0 };
    char digits[SG_DECIMAL_TEXT_BYTES + 3];

    if (!sg_number_parse(text.text, text.bytes, &number) || sg_number_sign(&number) <= 0 ||
        sg_number_format(&number, digits) == 0)
        return 0;
    const gsize whole = strcspn(digits, ".");
    const gsize kept = whole <= 11   ? whole + 3
                       : whole <= 14 ? whole
                                     : whole - (whole <= 17 ? 3 : 6);
    const char *digit = digits;
    gint64 ms = 0;

    for (gsize i = 0; i < MIN(kept, 16); i++) {
        digit += *digit == '.';
        ms = ms * 10 + (*digit ? *digit++ - '0' : 0);
    }
    return ms;
}

static const char *take_fraction(const char *at, int *ms)
{
    if (!g_ascii_isdigit(*at))
        return NULL;
    for (int weight = 100; g_ascii_isdigit(*at); at++, weight /= 10)
        *ms += (*at - '0') * weight;
    return at;
}

static gpointer new_c_locale(gpointer unused)
{
    return newlocale(LC_ALL_MASK, "C", NULL);
}

static gboolean parse_fields(SgText text, const char *format, struct tm *fields, int *ms)
{
    static GOnce c_locale = G_ONCE_INIT;
    locale_t locale = g_once(&c_locale, new_c_locale, NULL);
    g_autofree char *input = g_strndup(text.text, MIN(text.bytes, TEXT_MAX_BYTES));
    g_autofree char *pattern = g_strdup(format);
    char *fraction = strstr(pattern, "%f");

    if (strlen(input) != text.bytes)
        return FALSE;
    /* strptime() has no %f, so the fraction is found first and blanked out on both sides. */
    if (fraction) {
        *fraction = '\0';
        char *digits = strptime_l(input, pattern, fields, locale);
        const char *end = digits ? take_fraction(digits, ms) : NULL;

        if (!end)
            return FALSE;
        memset(digits, ' ', end - digits);
        memset(fraction, ' ', strlen("%f"));
    }
    return strptime_l(input, pattern, fields, locale) == input + text.bytes;
}

/* Writes @text again in ISO 8601, so that zones and the calendar have one set of rules. */
static gboolean reformat(SgText text, const char *format, char iso[TEXT_MAX_BYTES])
{
    struct tm fields = { .tm_gmtoff = NO_OFFSET };
    int ms = 0;

    if (!parse_fields(text, format, &fields, &ms))
        return FALSE;
    gsize bytes = strftime(iso, TEXT_MAX_BYTES, "%Y-%m-%dT%H:%M:%S", &fields);

    bytes += g_snprintf(iso + bytes, TEXT_MAX_BYTES - bytes, ".%03d", ms);
    if (fields.tm_gmtoff != NO_OFFSET)
        g_snprintf(iso + bytes, TEXT_MAX_BYTES - bytes, "%c%02ld:%02ld",
                   fields.tm_gmtoff < 0 ? '-' : '+', ABS(fields.tm_gmtoff) / 3600,
                   ABS(fields.tm_gmtoff) / 60 % 60);
    return TRUE;
}

const char *sg_own_time_parse(SgText text, const SgProfile *profile, gint64 arrival_ms,
                              gint64 *time_ms)
{
    char iso[TEXT_MAX_BYTES];

    text = sg_value_trim(text);
    if (profile->time_format) {
        if (!reformat(text, profile->time_format, iso) ||
            !sg_time_parse_iso(iso, strlen(iso), profile->time_zone, arrival_ms, time_ms, NULL))
            return "does not fit time_format, or names no real time";
    } else if (sg_decimal_is_number(text.text, text.bytes)) {
        *time_ms = parse_count(text);
    } else if (text.bytes <= strlen("2027-01-02") || /* a day's readings would share a row */
               !sg_time_parse_iso(text.text, text.bytes, profile->time_zone, arrival_ms, time_ms,
                                  NULL)) {
        return "is not like 2027-01-02T10:00:00, nor a count since 1970; set time_format";
    }
    return NULL;
}

const char *sg_own_time_check(gint64 time_ms, gint64 arrival_ms, gboolean clock_is_set)
{
    if (time_ms < YEAR_2020_MS)
        return "is before 2020; set the device's clock";
    if (time_ms > YEAR_2100_MS)
        return "is after 2100; set the device's clock, or time_format";
    if (clock_is_set && time_ms > arrival_ms + SG_MINUTE_MS)
        return "is over a minute ahead; set the device's clock, or time_zone";
    return NULL;
}

/* Firmware that has lost the time mostly starts at 1 January of some year, in its own zone. */
static gboolean is_new_year(gint64 time_ms)
{
    const time_t seconds = (time_ms + ZONE_MAX_MS) / SG_SECOND_MS;
    struct tm fields;

    return gmtime_r(&seconds, &fields) && fields.tm_yday <= 1;
}

static guint hash_text(SgText text)
{
    g_autoptr(GBytes) bytes = g_bytes_new_static(text.text, text.bytes);

    return g_bytes_hash(bytes);
}

static gboolean is_like_zone(gint64 offset_ms)
{
    return ABS(offset_ms) <= 2 * ZONE_MAX_MS &&
           (ABS(offset_ms) + SG_MINUTE_MS / 2) % (30 * SG_MINUTE_MS) < SG_MINUTE_MS;
}

static void note_offset(SgDeviceClock *clock, gint64 offset_ms, gint64 arrival_ms)
{
    /* A burst of late samples is also off by about the same, but does not last. */
    const gint64 proof_ms = offset_ms > 0             ? 0
                            : is_like_zone(offset_ms) ? SG_SECOND_MS
                                                      : 20 * SG_SECOND_MS;

    if (clock->offset_count == 0 || ABS(offset_ms - clock->offset_ms) > JITTER_MS) {
        clock->offset_ms = offset_ms;
        clock->offset_since_ms = arrival_ms;
        clock->offset_count = 0;
    }
    const gboolean lasts = arrival_ms - clock->offset_since_ms >= proof_ms;

    clock->offset_count = MIN(clock->offset_count + 1, STEADY_MESSAGES - !lasts);
}

static void note_old_time(SgDeviceClock *clock, gint64 time_ms, gint64 arrival_ms, SgText payload)
{
    const gboolean in_run = clock->old_count > 0 && time_ms >= clock->old_first_ms - SG_MINUTE_MS &&
                            time_ms <= clock->old_last_ms + 7 * SG_DAY_MS;

    if (!in_run) {
        clock->old_first_ms = clock->old_last_ms = time_ms;
        clock->old_first_hash = hash_text(payload);
        clock->old_count = 1;
        clock->restarted = FALSE;
    } else if (time_ms > clock->old_last_ms) {
        clock->old_last_ms = time_ms;
        clock->old_count = MIN(clock->old_count + 1, STEADY_MESSAGES);
    } else if (clock->old_count == STEADY_MESSAGES && time_ms < clock->old_last_ms &&
               ABS(time_ms - clock->old_first_ms) < JITTER_MS &&
               time_ms <= clock->old_first_ms + (clock->old_last_ms - clock->old_first_ms) / 4) {
        /* The run begins again, with other values. */
        clock->restarted |= hash_text(payload) != clock->old_first_hash;
    }
    /* Late samples catch up, but a wrong clock stays behind by the same amount. */
    const gboolean stays_behind = arrival_ms - clock->offset_since_ms > SG_MINUTE_MS;

    if (arrival_ms - time_ms > ANCIENT_MS)
        clock->restarted |= (!in_run && is_new_year(time_ms)) || stays_behind;
    else if (clock->was_right && clock->offset_count == STEADY_MESSAGES)
        clock->restarted |= stays_behind;
}

gboolean sg_device_clock_note(SgDeviceClock *clock, gint64 time_ms, const SgMessage *message)
{
    const gint64 arrival_ms = message->wall_ms;

    /* A message that waited at the broker is late whatever the clock says. */
    if (message->waited)
        clock->offset_count = 0;
    note_offset(clock, time_ms - arrival_ms, arrival_ms);
    clock->was_right |= ABS(arrival_ms - time_ms) <= SG_MINUTE_MS;
    if (arrival_ms - time_ms > SG_DAY_MS)
        note_old_time(clock, time_ms, arrival_ms, message->payload);
    else
        clock->old_count = clock->restarted = 0;
    return clock->restarted;
}

gboolean sg_device_clock_is_wrong(const SgDeviceClock *clock)
{
    return clock->restarted ||
           (clock->offset_count == STEADY_MESSAGES &&
            (clock->offset_ms > SG_MINUTE_MS || clock->offset_ms < -2 * SG_MINUTE_MS));
}

char *sg_device_clock_explain(const SgDeviceClock *clock)
{
    if (clock->restarted)
        return g_strdup("its clock has started again from an old date, so its readings get their "
                        "arrival time; give the device a time server");
    const gint64 minutes = (ABS(clock->offset_ms) + SG_MINUTE_MS / 2) / SG_MINUTE_MS;
    g_autofree char *amount = sg_duration_format_rough(minutes * SG_MINUTE_MS);

    return g_strdup_printf("its clock is %s %s; %s", amount,
                           clock->offset_ms > 0 ? "ahead, so its readings get their arrival time"
                                                : "behind, and so are the times of its readings",
                           is_like_zone(clock->offset_ms)
                               ? "set time_zone to the device's zone, or correct the device's clock"
                               : "correct the device's clock, or remove the key time");
}
