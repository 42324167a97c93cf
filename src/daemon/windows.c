#include "daemon/windows.h"

#include <zlib.h>

#include "core/clock.h"

#define STATES SG_DEVICE_WAITING
/* Two days of the reference site under an unset clock. */
#define NOTES_MAX 30000
#define MERGE_MS 500
#define SAVE_HEADER "saltgate-windows 1 %" G_GINT64_FORMAT "\n"
#define SAVE_FOOTER "\ncrc "

G_STATIC_ASSERT(SG_STATE_ONLINE + SG_DEVICE_STANDBY == SG_STATE_STANDBY);

typedef struct {
    SgSchema *schema;
    char *permission;
    gint64 start_ms;
    gint64 gap_from_ms, gap_to_ms; /* the windows that the clock last stepped over */
    gint64 spent_ms[STATES];
    gint64 emitted_seconds;
    struct Note *last_note; /* while it waits to be placed */
} Window;

typedef struct Note {
    Window *window;
    gint64 end_ms;
    gint64 spent_ms[STATES];
} Note;

struct SgWindows {
    gint64 interval_ms;
    const SgSink *sink;
    GHashTable *open; /* stored id -> Window, which owns the id */
    GQueue notes;
    SgLogLimit overflow_log;
};

static void window_free(gpointer data)
{
    Window *window = data;

    sg_schema_unref(window->schema);
    g_free(window->permission);
    g_free(window);
}

SgWindows *sg_windows_new(gint64 interval_ms, const SgSink *sink)
{
    SgWindows *windows = g_new0(SgWindows, 1);

    windows->interval_ms = interval_ms;
    windows->sink = sink;
    windows->open = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, window_free);
    return windows;
}

void sg_windows_free(SgWindows *windows)
{
    if (!windows)
        return;
    g_queue_clear_full(&windows->notes, g_free);
    g_hash_table_unref(windows->open);
    g_free(windows);
}

static Window *find_window(SgWindows *windows, const char *device)
{
    Window *window = g_hash_table_lookup(windows->open, device);

    if (!window) {
        window = g_new0(Window, 1);
        window->schema = sg_schema_new(device, 0, sg_state_columns, SG_STATE_COLUMNS);
        g_hash_table_insert(windows->open, (char *)window->schema->device, window);
    }
    return window;
}

static gint64 total_ms(const gint64 spent_ms[STATES])
{
    gint64 total = 0;

    for (guint i = 0; i < STATES; i++)
        total += spent_ms[i];
    return total;
}

static Note *take_note(SgWindows *windows)
{
    Note *note = g_queue_pop_head(&windows->notes);

    if (note && note->window->last_note == note)
        note->window->last_note = NULL;
    return note;
}

void sg_windows_note(SgWindows *windows, const char *device, const char *permission, gint64 end_ms,
                     const gint64 spent_ms[STATES])
{
    Window *window = find_window(windows, device);
    Note *note = window->last_note;

    /* A burst of reloads makes one note. */
    if (!note || end_ms - note->end_ms > MERGE_MS) {
        note = window->last_note = g_new(Note, 1);
        *note = (Note){ window };
        g_queue_push_tail(&windows->notes, note);
    }
    note->end_ms = end_ms;
    for (guint i = 0; i < STATES; i++)
        note->spent_ms[i] += spent_ms[i];
    g_free(window->permission);
    window->permission = g_strdup(permission);
    /* Always room for the longest wait for a clock that is usual. */
    if (windows->notes.length > MAX(NOTES_MAX, 16 * g_hash_table_size(windows->open))) {
        g_free(take_note(windows));
        sg_log_limited(&windows->overflow_log, SG_LOG_WARNING, NULL,
                       "the clock is still unset, and the oldest state counts are dropped; set it");
    }
}

static gint64 round_to_seconds(gint64 ms)
{
    return (ms + 500) / 1000;
}

static void emit(SgWindows *windows, Window *window)
{
    gint64 seconds = round_to_seconds(total_ms(window->spent_ms));

    if (seconds <= window->emitted_seconds)
        return;
    g_autoptr(GString) cells = g_string_new(NULL);
    gint64 before_ms = 0;

    if (window->permission && *window->permission)
        sg_cells_append(cells, SG_STATE_PERMISSION, window->permission, strlen(window->permission));
    /* Rounding the running sum makes the four counts add up to the rounded total. */
    for (guint i = 0; i < STATES; i++) {
        gint64 after_ms = before_ms + window->spent_ms[i];
        char text[24];
        int bytes = g_snprintf(text, sizeof text, "%" G_GINT64_FORMAT,
                               round_to_seconds(after_ms) - round_to_seconds(before_ms));

        sg_cells_append(cells, SG_STATE_ONLINE + i, text, bytes);
        before_ms = after_ms;
    }
    const SgReading row = { window->schema,     SG_READING_STATE, window->start_ms,
                            sg_clock_boot_ms(), cells->str,       cells->len };

    windows->sink->add(windows->sink->data, &row);
    window->emitted_seconds = seconds;
}

/* Moves @part_ms from @from_ms to @to_ms, each state in proportion. */
static void move_share(gint64 from_ms[STATES], gint64 to_ms[STATES], gint64 part_ms)
{
    gint64 left_ms = total_ms(from_ms);

    for (guint i = 0; i < STATES && left_ms > 0; i++) {
        gint64 share_ms = from_ms[i] * part_ms / left_ms;

        left_ms -= from_ms[i];
        part_ms -= share_ms;
        from_ms[i] -= share_ms;
        to_ms[i] += share_ms;
    }
}

/* FALSE after the clock stepped back: that window has its row, which must not be overwritten. A
 * step of more than a day, or into windows that were stepped over, corrects a false time, and
 * counting goes on. */
static gboolean open_at(SgWindows *windows, Window *window, gint64 start_ms)
{
    gint64 next_ms = window->start_ms + windows->interval_ms;
    gboolean in_gap = start_ms >= window->gap_from_ms && start_ms < window->gap_to_ms;

    if (start_ms == window->start_ms)
        return TRUE;
    if (start_ms < window->start_ms && start_ms > window->start_ms - SG_DAY_MS && !in_gap)
        return FALSE;
    emit(windows, window);
    if (in_gap) {
        window->gap_from_ms = start_ms + windows->interval_ms;
    } else if (window->start_ms > 0 && start_ms > next_ms) {
        window->gap_from_ms = next_ms;
        window->gap_to_ms = start_ms;
    }
    *window = (Window){ window->schema, window->permission, start_ms, window->gap_from_ms,
                        window->gap_to_ms };
    return TRUE;
}

static void place(SgWindows *windows, Note *note, gint64 offset_ms)
{
    Window *window = note->window;
    gint64 end_ms = note->end_ms + offset_ms;

    for (gint64 at_ms = end_ms - total_ms(note->spent_ms); at_ms < end_ms;) {
        gint64 start_ms = sg_clock_align(at_ms, windows->interval_ms);
        gint64 part_ms = MIN(end_ms, start_ms + windows->interval_ms) - at_ms;
        gint64 share_ms[STATES] = { 0 };

        move_share(note->spent_ms, share_ms, part_ms);
        if (open_at(windows, window, start_ms))
            move_share(share_ms, window->spent_ms,
                       MIN(part_ms, windows->interval_ms - total_ms(window->spent_ms)));
        at_ms += part_ms;
    }
}

void sg_windows_emit(SgWindows *windows, gint64 wall_ms, gint64 boot_ms)
{
    GHashTableIter iter;
    Window *window;

    for (Note *note; (note = take_note(windows)); g_free(note))
        place(windows, note, wall_ms - boot_ms);
    g_hash_table_iter_init(&iter, windows->open);
    while (g_hash_table_iter_next(&iter, NULL, (gpointer *)&window)) {
        emit(windows, window);
        if (window->start_ms + 2 * windows->interval_ms < wall_ms)
            g_hash_table_iter_remove(&iter);
    }
}

static guint64 checksum(const char *text, gsize bytes)
{
    return crc32_z(0, (const Bytef *)text, bytes);
}

GString *sg_windows_save(SgWindows *windows)
{
    GString *text = g_string_new(NULL);
    GHashTableIter iter;
    Window *window;

    g_string_printf(text, SAVE_HEADER, windows->interval_ms);
    g_hash_table_iter_init(&iter, windows->open);
    while (g_hash_table_iter_next(&iter, NULL, (gpointer *)&window)) {
        g_string_append_printf(text, "%" G_GINT64_FORMAT " ", window->start_ms);
        for (guint i = 0; i < STATES; i++)
            g_string_append_printf(text, "%" G_GINT64_FORMAT " ", window->spent_ms[i]);
        g_string_append_printf(text, "%s\n", window->schema->device);
    }
    g_string_append_printf(text, SAVE_FOOTER "%" G_GUINT64_FORMAT "\n",
                           checksum(text->str, text->len));
    return text;
}

gboolean sg_windows_restore(SgWindows *windows, const char *text)
{
    g_autofree char *header = g_strdup_printf(SAVE_HEADER, windows->interval_ms);
    const char *footer = strstr(text, SAVE_FOOTER);

    if (!footer || !g_str_has_prefix(text, header) ||
        g_ascii_strtoull(footer + strlen(SAVE_FOOTER), NULL, 10) != checksum(text, footer - text))
        return FALSE;
    for (const char *line = text + strlen(header); line < footer; line = strchr(line, '\n') + 1) {
        g_autofree char *copy = g_strndup(line, strcspn(line, "\n"));
        g_auto(GStrv) fields = g_strsplit(copy, " ", STATES + 2);

        if (g_strv_length(fields) != STATES + 2)
            return FALSE;
        Window *window = find_window(windows, fields[STATES + 1]);

        window->start_ms = g_ascii_strtoll(fields[0], NULL, 10);
        for (guint i = 0; i < STATES; i++)
            window->spent_ms[i] = g_ascii_strtoll(fields[1 + i], NULL, 10);
        window->emitted_seconds = round_to_seconds(total_ms(window->spent_ms));
    }
    return TRUE;
}
