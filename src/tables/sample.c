#include "tables/sample.h"

#include "core/error.h"
#include "core/salt.h"
#include "core/text.h"
#include "history/cursor.h"
#include "tables/phoenix_catalog.h"

#define ROWS_PER_END 50
#define GLANCE_ROWS 10
#define EXAMPLE_MAX_BYTES 80

/* The kinds of disagreement that a row can show. The first four are the SgKeyForm. */
enum { WRONG_BUCKET = SG_KEY_FOREIGN + 1, WRONG_ENCODING, WRONG_TIME, FAULTS };

typedef struct {
    SgTableSample *sample;
    const SgTableInfo *table;
    gboolean glance;
    guint counts[FAULTS];
    GString *examples[FAULTS];
    gboolean ruled_out[SG_STATE_BUCKETS_MAX + 1]; /* bucket counts that some row contradicts */
    GString *device;
} Sampler;

SgKeyForm sg_key_recognise(SgSlice key, SgLayout layout, SgKeyParts *parts, GString *device)
{
    SgLayout other = layout == SG_LAYOUT_TIME_FIRST ? SG_LAYOUT_DEVICE_FIRST : SG_LAYOUT_TIME_FIRST;
    SgKeyForm form = (SgKeyForm)layout;

    if (sg_key_parse(layout, key.data, key.bytes, parts)) {
        g_string_append_len(g_string_truncate(device, 0), parts->device, parts->device_bytes);
    } else if (sg_key_parse(other, key.data, key.bytes, parts)) {
        form = (SgKeyForm)other;
        g_string_append_len(g_string_truncate(device, 0), parts->device, parts->device_bytes);
    } else {
        /* With a salt before it, an unsalted key is time-first. */
        form = SG_KEY_UNSALTED;
        g_string_append_len(g_string_assign(device, "00."), key.data, key.bytes);
        if (!sg_key_parse(SG_LAYOUT_TIME_FIRST, device->str, device->len, parts))
            return SG_KEY_FOREIGN;
        g_string_erase(device, 0, parts->device - device->str);
    }
    parts->device = device->str;
    return g_utf8_validate_len(device->str, device->len, NULL) ? form : SG_KEY_FOREIGN;
}

static void note_fault(Sampler *sampler, int fault, SgSlice example)
{
    if (sampler->counts[fault]++)
        return;
    sampler->examples[fault] = g_string_new(NULL);
    sg_text_append_printable(sampler->examples[fault], example.data,
                             MIN(example.bytes, EXAMPLE_MAX_BYTES));
}

static void note_time(SgTableSample *sample, gint64 time_ms)
{
    sample->oldest_ms = sample->oldest_ms ? MIN(sample->oldest_ms, time_ms) : time_ms;
    sample->newest_ms = MAX(sample->newest_ms, time_ms);
}

static void look_at_reading(Sampler *sampler, const SgRow *row)
{
    const SgKeyFormat *format = &sampler->table->keys;
    SgKeyParts parts;
    SgKeyForm form = sg_key_recognise(row->key, format->layout, &parts, sampler->device);

    if (form != (SgKeyForm)format->layout)
        note_fault(sampler, form, row->key);
    if (form == SG_KEY_FOREIGN)
        return;
    note_time(sampler->sample, parts.time_ms);
    for (guint i = 0; i < row->n_cells; i++) {
        const SgSlice *name = &row->cells[i].qualifier;
        const SgSlice *value = &row->cells[i].value;
        char *column = g_strndup(name->data, name->bytes);
        gboolean has_text = g_hash_table_lookup(sampler->sample->columns, column) ||
                            (value->bytes > 0 && !sg_text_is_number(value->data, value->bytes));

        g_hash_table_insert(sampler->sample->columns, column, GINT_TO_POINTER(has_text));
    }
    if (form == SG_KEY_UNSALTED)
        return;
    for (guint n = 1; n <= SG_STATE_BUCKETS_MAX; n++)
        sampler->ruled_out[n] |=
            n > SG_READINGS_BUCKETS_MAX || sg_salt_bucket(parts.device, n) != parts.bucket;
    if (sg_salt_bucket(parts.device, format->buckets) != parts.bucket)
        note_fault(sampler, WRONG_BUCKET, row->key);
}

static void look_at_state(Sampler *sampler, const SgRow *row)
{
    const SgStateFormat *format = &sampler->table->states;
    const SgSlice rest = { row->key.data + 1, row->key.bytes - 1 };
    guint8 salt = row->key.data[0];
    SgStateEncoding encoding;
    SgSlice time, device;
    gint64 time_ms;

    if (!sg_phoenix_key_split(row->key, &time, &device)) {
        note_fault(sampler, SG_KEY_FOREIGN, row->key);
        return;
    }
    for (guint n = 1; n <= SG_STATE_BUCKETS_MAX; n++)
        sampler->ruled_out[n] |= sg_phoenix_salt(rest.data, rest.bytes, n) != salt;
    if (sg_phoenix_salt(rest.data, rest.bytes, format->buckets) != salt)
        note_fault(sampler, WRONG_BUCKET, row->key);
    if (sg_phoenix_time_parse(format, time, 0, &time_ms))
        note_time(sampler->sample, time_ms);
    else
        note_fault(sampler, WRONG_TIME, time);
    for (guint i = 0; i < row->n_cells; i++) {
        if (sg_phoenix_qualifier_encoding(row->cells[i].qualifier, &encoding) &&
            encoding != format->columns) {
            note_fault(sampler, WRONG_ENCODING, row->key);
            break;
        }
    }
}

static gsize salt_bytes(const Sampler *sampler)
{
    return sampler->table->kind == SG_READINGS_TABLE ? 2 : 1;
}

/* Looks at one page of @scan, and sets @last to its last key, or empties it. */
static gboolean look_at_page(Sampler *sampler, SgClient *client, SgScan scan, GString *last,
                             GError **error)
{
    scan.columns.family = sampler->table->family;
    scan.filter = sampler->glance ? (SgSlice)SG_SLICE(SG_FILTER_KEYS_ONLY) : (SgSlice){ 0 };
    scan.rows = sampler->glance ? GLANCE_ROWS : ROWS_PER_END;

    g_autoptr(SgCursor) cursor = sg_cursor_new(client, sampler->table->name, &scan);
    g_autoptr(SgPage) page = sg_cursor_next(cursor, error);

    if (!page)
        return FALSE;
    g_string_truncate(last, 0);
    for (const SgRow *row = page->rows; row < page->rows + page->n_rows; row++) {
        /* A page that runs on into the next bucket leaves those rows to that bucket's turn. */
        if (last->len && memcmp(last->str, row->key.data,
                                MIN(MIN(last->len, row->key.bytes), salt_bytes(sampler))) != 0)
            break;
        (sampler->table->kind == SG_READINGS_TABLE ? look_at_reading : look_at_state)(sampler, row);
        g_string_append_len(g_string_truncate(last, 0), row->key.data, row->key.bytes);
        sampler->sample->rows++;
    }
    return TRUE;
}

/* Jumps from one salt that is in use to the next, so it needs no belief about the buckets. */
static gboolean look_at_buckets(Sampler *sampler, SgClient *client, GError **error)
{
    g_autoptr(GString) next = g_string_new(NULL);
    g_autoptr(GString) last = g_string_new(NULL);

    for (guint jumps = 0; jumps < SG_STATE_BUCKETS_MAX; jumps++) {
        SgScan head = { .start = { next->str, next->len } };

        if (!look_at_page(sampler, client, head, last, error))
            return FALSE;
        if (!last->len)
            break;
        g_string_append_len(g_string_truncate(next, 0), last->str,
                            MIN(last->len, salt_bytes(sampler)));
        g_string_append(next, "\xFF\xFF\xFF\xFF");

        SgScan tail = { { next->str, next->len }, { last->str, last->len }, .reversed = TRUE };

        if (!sampler->glance && !look_at_page(sampler, client, tail, last, error))
            return FALSE;
    }
    return TRUE;
}

static char *explain_buckets(const Sampler *sampler)
{
    gboolean readings = sampler->table->kind == SG_READINGS_TABLE;
    const char *key = readings ? "buckets" : "state_buckets";
    GString *out = g_string_new(NULL);
    guint fitting = 0;

    g_string_printf(out, "are not salted for %s = %u; ", key, sg_table_buckets(sampler->table));
    for (guint n = 1; n <= SG_STATE_BUCKETS_MAX && fitting < 3; n++) {
        if (sampler->ruled_out[n])
            continue;
        if (fitting++)
            g_string_append_printf(out, " or %u", n);
        else
            g_string_append_printf(out, "the sample fits %s = %u", key, n);
    }
    if (!fitting)
        g_string_append(out, "no single number of buckets fits all rows; \"saltgate table copy\" "
                             "gives them new keys");
    return g_string_free(out, FALSE);
}

static char *explain(const Sampler *sampler, int fault)
{
    const SgStateFormat *states = &sampler->table->states;

    switch (fault) {
    case SG_KEY_TIME_FIRST:
    case SG_KEY_DEVICE_FIRST:
        return g_strdup_printf("have another layout than %s; set layout = %s",
                               sg_layout_names[sampler->table->keys.layout],
                               sg_layout_names[fault]);
    case SG_KEY_UNSALTED:
        return g_strdup("have the unsalted layout MILLIS.DEVICE; convert the table with "
                        "\"saltgate table copy\"");
    case WRONG_BUCKET:
        return explain_buckets(sampler);
    case WRONG_ENCODING:
        return g_strdup_printf("have another column encoding than %s; set state_columns = %s",
                               sg_state_encoding_names[states->columns],
                               sg_state_encoding_names[!states->columns]);
    case WRONG_TIME:
        return g_strdup_printf("have a TIME that is not \"%s\"; set state_time_format to match",
                               states->time_format);
    default:
        return g_strdup("have a key of no known form, and no reader finds them");
    }
}

static SgTableSample *take(SgClient *client, const SgTableInfo *table, gboolean glance,
                           GError **error)
{
    if (!sg_table_require_enabled(client, table, error))
        return NULL;

    g_autoptr(SgTableSample) sample = g_new0(SgTableSample, 1);
    g_autoptr(GString) device = g_string_new(NULL);
    Sampler sampler = { sample, table, glance, .device = device };

    sample->columns = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    sample->findings = g_ptr_array_new_with_free_func(g_free);

    gboolean complete = look_at_buckets(&sampler, client, error);

    for (int fault = 0; fault < FAULTS; fault++) {
        if (!sampler.counts[fault])
            continue;

        g_autoptr(GString) example = sampler.examples[fault];
        g_autofree char *explanation = explain(&sampler, fault);

        g_ptr_array_add(sample->findings,
                        g_strdup_printf("%u of %u sampled row%s, such as \"%s\", %s",
                                        sampler.counts[fault], sample->rows,
                                        sg_plural_s(sample->rows), example->str, explanation));
        sample->misplaced |= fault != SG_KEY_FOREIGN && fault != WRONG_ENCODING;
    }
    guint other_forms = 0;
    for (int form = 0; form <= SG_KEY_FOREIGN; form++)
        other_forms += sampler.counts[form];
    sample->unreadable = sampler.counts[WRONG_TIME] || sampler.counts[WRONG_BUCKET] ||
                         (other_forms > 0 && other_forms == sample->rows);
    return complete ? g_steal_pointer(&sample) : NULL;
}

SgTableSample *sg_table_sample_take(SgClient *client, const SgTableInfo *table, GError **error)
{
    return take(client, table, FALSE, error);
}

void sg_table_sample_free(SgTableSample *sample)
{
    if (!sample)
        return;
    g_hash_table_unref(sample->columns);
    g_ptr_array_unref(sample->findings);
    g_free(sample);
}

gboolean sg_table_sample_add_phoenix(SgTableSample *sample, SgClient *client,
                                     const SgTableInfo *table, gboolean *mapped, GError **error)
{
    g_autoptr(SgPhoenixEntry) entry = sg_phoenix_entry_find(client, table->name, error);

    if (!entry)
        return FALSE;
    *mapped = entry->mapped;
    for (guint i = 0; i < entry->indexes->len; i++)
        g_ptr_array_add(sample->findings,
                        g_strdup_printf("the Phoenix index %s is bypassed by our puts, so SQL "
                                        "that uses it misses rows; drop the index",
                                        (const char *)entry->indexes->pdata[i]));
    if (!entry->mapped || table->kind != SG_STATE_TABLE)
        return TRUE;
    if (entry->buckets != table->states.buckets)
        g_ptr_array_add(sample->findings,
                        g_strdup_printf("Phoenix has SALT_BUCKETS = %u against state_buckets = %u, "
                                        "so SQL misses our rows; make them equal",
                                        entry->buckets, table->states.buckets));
    if (entry->exotic)
        g_ptr_array_add(sample->findings,
                        g_strdup("Phoenix has a column encoding that is neither encoded nor plain; "
                                 "create it with \"saltgate table phoenix-ddl\""));
    else if (entry->columns != table->states.columns)
        g_ptr_array_add(sample->findings,
                        g_strdup_printf("Phoenix has another column encoding than %s, so SQL "
                                        "misses our counts; set state_columns = %s",
                                        sg_state_encoding_names[table->states.columns],
                                        sg_state_encoding_names[entry->columns]));
    return TRUE;
}

static gboolean refuse(SgTableSample *sample, const SgTableInfo *table, GError **error)
{
    g_ptr_array_add(sample->findings, NULL);

    g_autofree char *findings = g_strjoinv("\n", (char **)sample->findings->pdata);

    return sg_fail(error, SG_ERROR_FAILED, "table \"%s\" is not keyed as expected:\n%s",
                   table->name, findings);
}

gboolean sg_table_sample_require_fit(SgClient *client, const SgTableInfo *table, GError **error)
{
    g_autoptr(SgTableSample) sample = sg_table_sample_take(client, table, error);

    return sample && (!sample->misplaced || refuse(sample, table, error));
}

SgTableSample *sg_table_sample_glance(SgClient *client, const SgTableInfo *table, GError **error)
{
    g_autoptr(SgTableSample) sample = take(client, table, TRUE, error);

    if (sample && sample->unreadable) {
        refuse(sample, table, error);
        return NULL;
    }
    return g_steal_pointer(&sample);
}
