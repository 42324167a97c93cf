#include "import/import.h"

#include <string.h>

#include "config/template.h"
#include "config/words.h"
#include "core/error.h"
#include "core/reading.h"
#include "core/text.h"
#include "import/pairs.h"
#include "import/print.h"
#include "import/questions.h"

typedef struct {
    const SgImportOptions *options;
    char *path; /* printable */
    SgList list;
    int table; /* of rows that name none, or -1 */
    int addressing;
    int order;   /* of long values that name none, or -1 */
    gint64 unit; /* whose rows are taken, or -1 */
    GArray *entries;
} Import;

static void clear_import(Import *import)
{
    g_free(import->path);
    sg_list_clear(&import->list);
    g_array_unref(import->entries);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Import, clear_import)

static gboolean take_options(Import *import, GError **error)
{
    const SgImportOptions *options = import->options;
    SgSpeltType type;
    guint64 unit = 0;

    for (char **mapping = options->map; mapping && *mapping; mapping++) {
        if (!g_utf8_validate(*mapping, -1, NULL))
            return sg_fail(error, SG_ERROR_USAGE, "--map is not UTF-8; use a UTF-8 terminal");
    }
    if (!sg_name_check("", options->name, NAME_MAX, NULL) || strpbrk(options->name, "[]\"';# "))
        return sg_fail(error, SG_ERROR_USAGE,
                       "--name \"%s\" cannot name a section; use letters, digits and -",
                       options->name);
    if (options->table && (!g_str_is_ascii(options->table) ||
                           (import->table = sg_spelling_table(options->table, FALSE)) < 0))
        return sg_fail(error, SG_ERROR_USAGE,
                       "--table %s is not known; use coil, discrete, holding or input",
                       options->table);
    if (options->addressing &&
        (import->addressing = sg_words_find(options->addressing, sg_addressing_names)) < 0)
        return sg_fail(error, SG_ERROR_USAGE,
                       "--addressing %s is not known; use wire, one-based or modicon",
                       options->addressing);
    const int factors =
        options->factors
            ? sg_words_find(options->factors, (const char *const[]){ "multiply", "divide", NULL })
            : 0;

    if (factors < 0)
        return sg_fail(error, SG_ERROR_USAGE, "--factors %s is not known; use multiply or divide",
                       options->factors);
    import->list.factors_divide = factors == 1;
    if (options->order && (import->order = sg_words_find(options->order, sg_order_names)) < 0)
        return sg_fail(error, SG_ERROR_USAGE,
                       "--order %s is not known; use ABCD, CDAB, BADC or DCBA", options->order);
    if (options->type && !(g_str_is_ascii(options->type) && sg_spelling_type(options->type, &type)))
        return sg_fail(error, SG_ERROR_USAGE,
                       "--type %s is not known; use one such as uint16 or float32", options->type);
    if (options->unit && !sg_words_number(options->unit, 0, G_MAXUINT8, &unit, NULL))
        return sg_fail(error, SG_ERROR_USAGE, "--unit %s is no unit id; use 0 to 255",
                       options->unit);
    import->unit = options->unit ? (gint64)unit : -1;
    return TRUE;
}

/* A ZIP archive (.xlsx, .ods) or a compound file (.xls). */
static gboolean is_workbook(const char *data, gsize bytes)
{
    return bytes >= 4 &&
           (memcmp(data, "PK\3\4", 4) == 0 || memcmp(data, "\xD0\xCF\x11\xE0", 4) == 0);
}

static char *decode(const Import *import, const char *data, gsize bytes, GError **error)
{
    const char *encoding = import->options->encoding ? import->options->encoding : "UTF-8";
    g_autoptr(GError) cause = NULL;
    gsize text_bytes = 0;
    g_autofree char *text = g_convert(data, bytes, "UTF-8", encoding, NULL, &text_bytes, &cause);

    if (text && g_utf8_validate_len(text, text_bytes, NULL))
        return g_steal_pointer(&text);
    if (g_error_matches(cause, G_CONVERT_ERROR, G_CONVERT_ERROR_NO_CONVERSION))
        sg_fail(error, SG_ERROR_USAGE, "--encoding %s is not known; `iconv -l` lists them",
                encoding);
    else
        sg_fail(error, SG_ERROR_FAILED,
                "%s is not %s text; name its encoding, such as --encoding windows-1252 or "
                "--encoding utf-16, or save it as CSV in UTF-8",
                import->path, encoding);
    return NULL;
}

/* The row's own word decides; then a heading or --table; then its modicon address. */
static int find_table(const Import *import, const SgSheetRow *row, const char *address)
{
    const char *table = sg_list_cell(&import->list, row, SG_FIELD_TABLE);
    const char *function = sg_list_cell(&import->list, row, SG_FIELD_FUNCTION);

    if (*table || *function)
        return *table ? sg_spelling_table(table, FALSE) : sg_spelling_table(function, TRUE);
    if (import->table >= 0 || import->addressing != SG_ADDRESSING_MODICON || !address)
        return import->table;
    const char *digit = strlen(address) >= 5 ? strchr(sg_modicon_digits, *address) : NULL;

    /* A short number may be a coil's, or a register's without its first digit. */
    return digit ? (int)(digit - sg_modicon_digits) : -1;
}

/* Sets @taken to whether @row belongs to the unit whose rows are imported. */
static gboolean check_unit(Import *import, const SgSheetRow *row, gboolean *taken, GError **error)
{
    guint64 unit;

    *taken = TRUE;
    if (!sg_spelling_whole(sg_list_cell(&import->list, row, SG_FIELD_UNIT_ID), &unit))
        return TRUE;
    if (import->unit < 0)
        import->unit = (gint64)unit;
    *taken = import->unit == (gint64)unit;
    return *taken || import->options->unit ||
           sg_fail(error, SG_ERROR_USAGE,
                   "%s:%u: the list is for several units (%d, %u), and a profile is for one; "
                   "choose it with --unit",
                   import->path, row->line, (int)import->unit, (guint)unit);
}

static gboolean repeats_header(const SgList *list, const SgSheetRow *row)
{
    for (guint i = 0; i < MAX(row->n_cells, list->header->n_cells); i++) {
        if (!g_str_equal(sg_row_cell(row, (int)i), sg_row_cell(list->header, (int)i)))
            return FALSE;
    }
    return TRUE;
}

/* A row that only says "Input registers" does so for the rows below it. A title does not overrule
 * --table. */
static gboolean take_heading(Import *import, const SgSheetRow *row)
{
    int table = row->n_cells == 1 ? sg_spelling_heading(row->cells[0]) : -1;

    if (table >= 0 && (row->line > import->list.header->line || !import->options->table ||
                       sg_spelling_table(row->cells[0], FALSE) >= 0))
        import->table = table;
    return table >= 0;
}

static gboolean gather_entries(Import *import, GError **error)
{
    const SgList *list = &import->list;

    for (guint i = 0; i < list->sheet->rows->len; i++) {
        const SgSheetRow *row = list->sheet->rows->pdata[i];
        gboolean taken;
        guint registers;
        int bit;

        if (take_heading(import, row) || i < list->first_row || repeats_header(list, row))
            continue;
        g_autofree char *address = sg_spelling_address(sg_list_cell(list, row, SG_FIELD_ADDRESS),
                                                       list->hex, &registers, &bit);

        if (!address && sg_list_is_header(row))
            return sg_fail(error, SG_ERROR_FAILED,
                           "%s:%u: a table with other columns starts here; give each its own file",
                           import->path, row->line);
        if (!check_unit(import, row, &taken, error))
            return FALSE;
        if (taken) {
            SgImportEntry entry = { row, find_table(import, row, address) };

            entry.wire =
                address ? g_ascii_strtoull(address, NULL, list->hex || address[1] == 'x' ? 16 : 10)
                        : 0;
            entry.bit = bit;
            entry.address = g_steal_pointer(&address);
            g_array_append_val(import->entries, entry);
        }
    }
    return TRUE;
}

static gboolean check_tables_known(const Import *import, GError **error)
{
    const int *columns = import->list.columns;
    gboolean has_address = FALSE;

    for (guint i = 0; i < import->entries->len; i++) {
        if (g_array_index(import->entries, SgImportEntry, i).table >= 0)
            return TRUE;
        has_address |= g_array_index(import->entries, SgImportEntry, i).address != NULL;
    }
    return !has_address || columns[SG_FIELD_TABLE] >= 0 || columns[SG_FIELD_FUNCTION] >= 0 ||
           sg_fail(error, SG_ERROR_USAGE,
                   "%s does not say which table its addresses are in; add --table holding or "
                   "--table input, or --addressing modicon if 40001 is the first holding register",
                   import->path);
}

static int compare_places(gconstpointer left, gconstpointer right)
{
    const SgImportEntry *a = *(SgImportEntry *const *)left, *b = *(SgImportEntry *const *)right;

    if (a->table != b->table)
        return a->table - b->table;
    return a->wire != b->wire ? (a->wire > b->wire) - (a->wire < b->wire) : a->bit - b->bit;
}

static void find_neighbours(const SgList *list, GArray *entries)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();

    for (guint i = 0; i < entries->len; i++) {
        if (g_array_index(entries, SgImportEntry, i).address)
            g_ptr_array_add(sorted, &g_array_index(entries, SgImportEntry, i));
    }
    g_ptr_array_sort(sorted, compare_places);
    for (guint i = 1; i < sorted->len; i++) {
        SgImportEntry *before = sorted->pdata[i - 1], *entry = sorted->pdata[i];

        if (before->table != entry->table)
            continue;
        before->room = entry->wire - before->wire;
        if (before->room == 0)
            before->shares_register = entry->shares_register = TRUE;
        before->is_among_bits = before->room == 0 && before->bit == 0 && entry->bit > 0 &&
                                g_str_equal(sg_list_cell(list, before->row, SG_FIELD_TYPE),
                                            sg_list_cell(list, entry->row, SG_FIELD_TYPE));
    }
}

/* Gives a cause to an entry that the configuration would refuse. */
static void check_point(const Import *import, SgImportEntry *entry)
{
    g_autoptr(GString) text = g_string_new(NULL);
    SgPoint point;

    if (entry->cause)
        return;
    sg_import_entry_append(entry, text);
    if (!sg_point_parse("x", text->str, import->addressing, SG_ORDER_ABCD, &point, &entry->cause))
        return;
    if (entry->formula && point.type == SG_TYPE_STRING)
        sg_fail(&entry->cause, SG_ERROR_FAILED, "it is text, and has a formula");
    sg_point_clear(&point);
}

static void define_entries(Import *import, GString *notes)
{
    const SgList *list = &import->list;
    g_autoptr(SgExponents) exponents = sg_exponents_new(list, import->entries);
    SgImportContext context = { list, import->addressing, import->options->type, import->order,
                                exponents };

    if (!context.default_type && list->columns[SG_FIELD_TYPE] < 0 && !list->has_unknown_column &&
        import->table != SG_TABLE_COIL && import->table != SG_TABLE_DISCRETE) {
        context.default_type = "uint16";
        g_string_append_printf(notes, "%s: it has no types, so registers are uint16; see --type\n",
                               import->path);
    }
    find_neighbours(list, import->entries);
    sg_pairs_find(list, import->entries);
    for (guint i = 0; i < import->entries->len; i++) {
        SgImportEntry *entry = &g_array_index(import->entries, SgImportEntry, i);

        sg_import_entry_read(&context, entry);
        check_point(import, entry);
    }
    for (guint i = 0; i < import->entries->len; i++) {
        SgImportEntry *entry = &g_array_index(import->entries, SgImportEntry, i);

        if (entry->low_word) {
            sg_pairs_join(entry);
            check_point(import, entry);
        }
        if (entry->exponent && !entry->cause)
            entry->exponent->is_used_as_exponent = TRUE;
    }
}

static void print_addressing(const Import *import, GString *out, GString *notes)
{
    if (import->options->addressing) {
        g_string_append_printf(out, "addressing = %s\n", sg_addressing_names[import->addressing]);
        return;
    }
    g_string_append_printf(notes,
                           "%s: addresses go on the wire as they are; if the list calls the first "
                           "register 1 or 40001, add --addressing one-based or modicon\n",
                           import->path);
}

static gboolean print(const Import *import, GString *out, GString *notes, GError **error)
{
    g_string_append_printf(out, "[profile %s]\n", import->options->name);
    sg_import_print_notes(&import->list, import->path, out, notes);
    sg_import_print_columns(&import->list, out);
    if (import->unit >= 0)
        g_string_append_printf(out, "; In the device's section, set unit = %d\n",
                               (int)import->unit);
    print_addressing(import, out, notes);

    guint rows;
    const guint points =
        sg_import_print_entries(&import->list, import->entries, import->path, out, notes, &rows);

    if (points == 0)
        return sg_fail(error, SG_ERROR_FAILED, "%s: no row gives a point; %s", import->path,
                       import->entries->len    ? "correct the causes above"
                       : import->options->unit ? "check --unit"
                                               : "there is none below the header");
    if (points > SG_COLUMNS_MAX)
        return sg_fail(error, SG_ERROR_FAILED,
                       "%s: %u points are more than the limit of %d for a device; split the list",
                       import->path, points, SG_COLUMNS_MAX);
    g_string_append_printf(notes, "%s: %u of %u row%s became points\n", import->path, rows,
                           import->entries->len, sg_plural_s(import->entries->len));
    return TRUE;
}

gboolean sg_import(const SgImportOptions *options, const char *data, gsize bytes, GString *out,
                   GString *notes, GError **error)
{
    g_auto(Import) import = { options, sg_text_printable(options->path), .table = -1, .order = -1,
                              .entries = g_array_new(FALSE, FALSE, sizeof(SgImportEntry)) };

    g_array_set_clear_func(import.entries, sg_import_entry_clear);
    if (!take_options(&import, error))
        return FALSE;
    if (is_workbook(data, bytes))
        return sg_fail(error, SG_ERROR_FAILED,
                       "%s is a spreadsheet workbook; open it, save the sheet with the list as "
                       "CSV in UTF-8, and import that file",
                       import.path);
    if (bytes > SG_IMPORT_MAX_BYTES)
        return sg_fail(error, SG_ERROR_FAILED, "%s is larger than the limit of %d MiB; split it",
                       import.path, SG_IMPORT_MAX_BYTES >> 20);
    g_autofree char *text = decode(&import, data, bytes, error);

    if (!text)
        return FALSE;
    sg_words_blank_invisibles(text);
    if (!sg_list_read(&import.list, options, text, error) || !gather_entries(&import, error) ||
        !check_tables_known(&import, error))
        return FALSE;
    define_entries(&import, notes);
    return sg_import_check_answers(options, &import.list, import.entries, import.path, error) &&
           print(&import, out, notes, error);
}
