#include "load/load.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/clock.h"
#include "core/error.h"
#include "core/text.h"
#include "core/timestamp.h"
#include "tables/settings.h"

#define ROWS_PER_PROGRESS 2048
#define SHOWN_VALUE_BYTES 60

typedef struct {
    const SgLoad *load;
    const char *name; /* of the file, for messages */
    int fd;
    off_t size_bytes; /* 0 if unknown */
    SgStore *store;
    gboolean store_failed;
    gint64 future_ms;
    guint64 rows, future_rows, bad_lines;
    gboolean noted_prefix;
} Run;

static void report_line(gpointer data, guint64 line, const char *text)
{
    const Run *run = data;

    sg_report_problem(run->load->reporter, "%s:%" G_GUINT64_FORMAT ": %s", run->name, line, text);
}

static void report_bad_line(gpointer data, guint64 line, const char *cause)
{
    Run *run = data;

    run->bad_lines++;
    report_line(run, line, cause);
}

static void report_note(gpointer data, guint64 line, const char *text)
{
    const Run *run = data;

    sg_report_note(run->load->reporter, "line %" G_GUINT64_FORMAT ": %s", line, text);
}

static void report_conflict(gpointer data, const SgStoreConflict *conflict)
{
    const Run *run = data;
    g_autofree char *time = sg_time_format(conflict->time_ms, run->load->format.zone);
    g_autofree char *text = g_strdup_printf(
        "device \"%s\" already has %s = %.*s at %s, but this line has %.*s", conflict->device,
        conflict->column, (int)MIN(conflict->stored.bytes, SHOWN_VALUE_BYTES),
        conflict->stored.data, time, (int)MIN(conflict->given.bytes, SHOWN_VALUE_BYTES),
        conflict->given.data);

    report_line(data, conflict->origin, text);
}

static void note_missing_prefix(Run *run, const char *id)
{
    const SgConfig *config = run->load->config;

    if (run->noted_prefix || !*config->gateway.device_prefix ||
        !g_hash_table_contains(config->devices_by_id, id))
        return;
    run->noted_prefix = TRUE;
    sg_report_note(run->load->reporter,
                   "ids are stored as they are given, so \"%s\" is another device than this "
                   "gateway's \"%s%s\"",
                   id, config->gateway.device_prefix, id);
}

static gboolean add_row(gpointer data, const SgStoreRow *row, GError **error)
{
    Run *run = data;

    note_missing_prefix(run, row->device);
    run->future_rows += row->time_ms > run->future_ms;
    if (++run->rows % ROWS_PER_PROGRESS == 0)
        sg_report_progress(
            run->load->reporter, "loading", run->rows,
            run->size_bytes ? (double)lseek(run->fd, 0, SEEK_CUR) / (double)run->size_bytes : -1);
    run->store_failed = !sg_store_add(run->store, row, error);
    return !run->store_failed;
}

static void append_count(GString *out, guint64 count, const char *what)
{
    if (count)
        g_string_append_printf(out, ", %" G_GUINT64_FORMAT " %s", count, what);
}

static void report_counts(const Run *run, const SgTableInfo *table)
{
    const SgStoreCounts *counts = sg_store_counts(run->store);
    guint64 stored = counts->stored + counts->replaced;
    g_autoptr(GString) rest = g_string_new(NULL);

    append_count(rest, counts->replaced, "of them over other values");
    append_count(rest, counts->present, "there already");
    append_count(rest, counts->conflicts, "with other values than the table");
    append_count(rest, counts->expired, "past the TTL");
    append_count(rest, run->bad_lines, sg_plural(run->bad_lines, "bad line", "bad lines"));
    sg_report_result(run->load->reporter, "%s: %s %" G_GUINT64_FORMAT " row%s%s", table->name,
                     run->load->dry_run ? "would store" : "stored", stored, sg_plural_s(stored),
                     rest->str);
    if (run->rows + run->bad_lines == 0)
        sg_report_note(run->load->reporter, "%s holds no readings", run->name);
    if (run->future_rows)
        sg_report_note(
            run->load->reporter, "%" G_GUINT64_FORMAT " %s in the future; check --tz and the dates",
            run->future_rows, sg_plural(run->future_rows, "row has a time", "rows have times"));
}

static gboolean require_all_stored(const Run *run, const SgTableInfo *table, GError **error)
{
    const SgStoreCounts *counts = sg_store_counts(run->store);
    g_autofree char *ttl = sg_table_ttl_text(table->ttl_ms);
    g_autoptr(GString) cures = g_string_new(NULL);

    if (run->bad_lines)
        g_string_append(cures, "\nCorrect the bad lines, and load the file again.");
    if (counts->conflicts)
        g_string_append(cures, "\nTo replace the table's values with the file's, add --overwrite.");
    if (counts->expired)
        g_string_append_printf(cures,
                               "\nThe table keeps rows for %s. For older rows, lengthen that with "
                               "\"saltgate table set-ttl\".",
                               ttl);
    return cures->len == 0 || sg_fail(error, SG_ERROR_FAILED, "some lines of %s are not stored.%s",
                                      run->name, cures->str);
}

static gboolean load_into(Run *run, const SgTableInfo *table, GError **error)
{
    const SgLoad *load = run->load;
    const SgStoreOptions options = { &load->config->hbase, table,           load->overwrite,
                                     load->dry_run,        report_conflict, run };
    const SgLoadHandlers handlers = { add_row, report_bad_line, report_note, run };
    g_autoptr(SgStore) store = run->store = sg_store_new(&options, error);

    if (!store)
        return FALSE;

    if (table->restricted && !table->ttl_known)
        sg_report_note(
            load->reporter,
            "this user cannot see the TTL of %s, so rows that are too old may be counted "
            "as stored; an administrator's \"saltgate table create\" cures that",
            table->name);

    gboolean read = sg_load_file_read(run->fd, &load->format, &handlers, error);
    /* The lines before a fault in the file are good. */
    gboolean stored = !run->store_failed && sg_store_finish(store, read ? error : NULL);

    if (run->rows > 0 || read)
        report_counts(run, table);
    if (!stored)
        g_prefix_error(error, "the load stopped, and is safe to run again: ");
    else if (!read)
        g_prefix_error(error, "%s: ", run->name);
    return read && stored && require_all_stored(run, table, error);
}

gboolean sg_load_run(const SgLoad *load, GError **error)
{
    const SgHbaseConfig *hbase = &load->config->hbase;
    gboolean is_stdin = g_str_equal(load->path, "-");
    Run run = { load, is_stdin ? "standard input" : load->path,
                is_stdin ? STDIN_FILENO : open(load->path, O_RDONLY | O_CLOEXEC),
                .future_ms = sg_clock_wall_ms() + SG_MINUTE_MS };
    struct stat status;

    if (run.fd < 0)
        return sg_fail_errno(error, "cannot open %s", load->path);
    if (fstat(run.fd, &status) == 0 && S_ISREG(status.st_mode))
        run.size_bytes = status.st_size;

    g_autoptr(SgTableInfo) table =
        sg_store_open_table(hbase, load->table, hbase->create_tables && !load->dry_run, error);
    gboolean done = table && load_into(&run, table, error);

    if (!is_stdin)
        close(run.fd);
    return done;
}
