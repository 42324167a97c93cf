#include "tables/settings.h"

#include "core/clock.h"
#include "core/error.h"
#include "core/text.h"
#include "core/timestamp.h"

/* HBase counts a TTL's seconds in 32 bits, and takes the highest for "forever". */
#define TTL_MAX_MS ((G_MAXINT32 - 1) * SG_SECOND_MS)

gboolean sg_table_parse_ttl(const char *text, gint64 *ttl_ms, GError **error)
{
    *ttl_ms = 0;
    if (g_ascii_strcasecmp(text, "forever") == 0)
        return TRUE;
    if (!sg_duration_parse(text, ttl_ms, error))
        return FALSE;
    if (*ttl_ms < SG_SECOND_MS || *ttl_ms > TTL_MAX_MS || *ttl_ms % SG_SECOND_MS)
        return sg_fail(error, SG_ERROR_USAGE,
                       "\"%s\" cannot be a TTL; give whole seconds from 1s to 68 years, such as "
                       "30d, or \"forever\"",
                       text);
    return TRUE;
}

gboolean sg_table_parse_time(const char *text, gint64 *time_ms, GError **error)
{
    g_autoptr(GTimeZone) local = g_time_zone_new_local();

    return sg_time_parse(text, local, sg_clock_wall_ms(), time_ms, error);
}

gboolean sg_table_parse_expiry(const char *text, gint64 *expires_ms, GError **error)
{
    *expires_ms = 0;
    if (g_ascii_strcasecmp(text, "never") == 0)
        return TRUE;
    if (!sg_table_parse_time(text, expires_ms, error))
        return FALSE;
    if (*expires_ms < SG_KEY_MIN_MS)
        return sg_fail(
            error, SG_ERROR_USAGE,
            "\"%s\" is before 2001; give a time such as +30d or 2027-03-01, or \"never\"", text);
    return TRUE;
}

char *sg_table_ttl_text(gint64 ttl_ms)
{
    return ttl_ms ? sg_duration_format(ttl_ms) : g_strdup("forever");
}

char *sg_table_time_text(gint64 time_ms)
{
    g_autoptr(GTimeZone) local = g_time_zone_new_local();

    return sg_time_format(time_ms, local);
}

char *sg_table_settings_text(const SgTableInfo *table)
{
    gboolean readings = table->kind == SG_READINGS_TABLE;
    guint buckets = sg_table_buckets(table);
    g_autofree char *ttl = sg_table_ttl_text(table->ttl_ms);
    g_autofree char *due = table->expires_ms ? sg_table_time_text(table->expires_ms) : NULL;

    return g_strdup_printf("%u bucket%s, %s%s, TTL %s%s%s", buckets, sg_plural_s(buckets),
                           readings ? sg_layout_names[table->keys.layout]
                                    : sg_state_encoding_names[table->states.columns],
                           readings ? "" : " columns", ttl, due ? ", expires " : "",
                           due ? due : "");
}
