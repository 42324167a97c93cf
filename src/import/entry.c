#include "import/entry.h"

#include <string.h>

#include "core/error.h"

#define UNIT_MAX_BYTES 40

typedef struct {
    const SgImportContext *context;
    SgImportEntry *entry;
    SgSpeltType type;
    GString *out;
} Draft;

static const char *cell(const Draft *draft, SgField field)
{
    return sg_list_cell(draft->context->list, draft->entry->row, field);
}

static gboolean check_row(const Draft *draft, GError **error)
{
    const SgImportEntry *entry = draft->entry;
    g_autofree char *access = sg_spelling_fold(cell(draft, SG_FIELD_ACCESS));
    const char *table = cell(draft, SG_FIELD_TABLE);

    if (entry->row->open_quote)
        return sg_fail(error, SG_ERROR_FAILED, "a quote is not closed");
    if (entry->row->n_cells > draft->context->list->header->n_cells)
        return sg_fail(error, SG_ERROR_FAILED,
                       "it has more cells than the header; quote a cell that holds the delimiter");
    if (!entry->address)
        return *cell(draft, SG_FIELD_ADDRESS)
                   ? sg_fail(error, SG_ERROR_FAILED, "\"%s\" is not an address",
                             cell(draft, SG_FIELD_ADDRESS))
                   : sg_fail(error, SG_ERROR_FAILED, "it has no address");
    if (sg_spelling_rank(" w wo write writeonly ", access) >= 0)
        return sg_fail(error, SG_ERROR_FAILED, "it can only be written");
    if (entry->table < 0)
        return sg_fail(error, SG_ERROR_FAILED, "\"%s\" names no table that can be read",
                       *table                            ? table
                       : *cell(draft, SG_FIELD_FUNCTION) ? cell(draft, SG_FIELD_FUNCTION)
                                                         : entry->address);
    return TRUE;
}

static gboolean append_type(Draft *draft, GError **error)
{
    const char *text = cell(draft, SG_FIELD_TYPE);

    if (!*text)
        text = draft->entry->table <= SG_TABLE_DISCRETE ? "bool" : draft->context->default_type;
    if (!text)
        return sg_fail(error, SG_ERROR_FAILED, "it has no type; add --map type=HEADER or --type");
    if (!sg_spelling_type(text, &draft->type))
        return sg_fail(error, SG_ERROR_FAILED, "the type \"%s\" is not known", text);
    if (*cell(draft, SG_FIELD_BIT) && draft->type.bits)
        return sg_fail(error, SG_ERROR_FAILED, "it names a bit of a single byte");
    g_string_append_printf(draft->out, " %s", sg_type_names[draft->type.type]);
    return TRUE;
}

static gboolean append_length(const Draft *draft, GError **error)
{
    const char *text = cell(draft, SG_FIELD_LENGTH);
    guint per_register = draft->context->list->length_per_register;
    guint64 length = 0;
    gboolean known = sg_spelling_whole(text, &length);
    guint registers = (length + per_register - 1) / per_register;

    if (draft->type.type == SG_TYPE_STRING) {
        g_string_append_printf(draft->out, " length=%u", registers);
        return known || sg_fail(error, SG_ERROR_FAILED, "a string needs a length");
    }
    if (known && registers != sg_type_width(draft->type.type) && !*cell(draft, SG_FIELD_BIT))
        return sg_fail(error, SG_ERROR_FAILED, "its length %s does not fit the type %s", text,
                       sg_type_names[draft->type.type]);
    return TRUE;
}

/* The address may say more than where a value starts. */
static gboolean check_extent(const Draft *draft, GError **error)
{
    const char *text = cell(draft, SG_FIELD_ADDRESS), *dot = strchr(text, '.');
    const guint width = sg_type_width(draft->type.type);
    guint registers;

    if (draft->type.type == SG_TYPE_BOOL && draft->entry->table > SG_TABLE_DISCRETE && dot &&
        strlen(dot) <= 3 && !*cell(draft, SG_FIELD_BIT))
        return sg_fail(error, SG_ERROR_FAILED, "%s may name a bit; put that in a column \"bit\"",
                       text);
    g_free(sg_spelling_address(text, draft->context->list->hex, &registers));
    return !registers || !width || registers == width ||
           sg_fail(error, SG_ERROR_FAILED, "the range %s does not fit the type %s", text,
                   sg_type_names[draft->type.type]);
}

static gboolean append_order(const Draft *draft, GError **error)
{
    const char *text = cell(draft, SG_FIELD_ORDER);
    int order = *text ? sg_spelling_order(text) : draft->type.order;

    if (draft->entry->table <= SG_TABLE_DISCRETE)
        return TRUE;
    if (*text && order < 0)
        return sg_fail(error, SG_ERROR_FAILED,
                       "the order \"%s\" is not clear; write ABCD, CDAB, BADC or DCBA", text);
    if (draft->type.order >= 0 && order != draft->type.order)
        return sg_fail(error, SG_ERROR_FAILED, "its type and its order disagree");
    if (order > SG_ORDER_ABCD)
        g_string_append_printf(draft->out, " order=%s", sg_order_names[order]);
    return TRUE;
}

static gboolean append_option(GString *out, const char *name, const char *value, GError **error)
{
    if (!value || !*value)
        return TRUE;
    if (value[strspn(value, G_CSET_DIGITS "abcdefABCDEFxXnN-, ")])
        return sg_fail(error, SG_ERROR_FAILED, "\"%s\" is no value for %s", value, name);
    g_string_append_printf(out, " %s=%s", name, value);
    return TRUE;
}

static gboolean append_raw_options(const Draft *draft, GError **error)
{
    const char *bit = cell(draft, SG_FIELD_BIT), *invalid = cell(draft, SG_FIELD_INVALID);

    if (!*invalid && draft->context->list->sunspec)
        invalid = draft->type.absent;
    return append_option(draft->out, "bit", *bit ? bit : draft->type.bits, error) &&
           append_option(draft->out, "invalid", invalid, error);
}

/* A unit is only a label, so what would end it is replaced. */
static void append_unit(GString *out, const char *unit)
{
    g_autoptr(GString) safe = g_string_new(NULL);

    if (!*unit || strlen(unit) > UNIT_MAX_BYTES)
        return;
    for (const char *at = unit; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);

        g_string_append_unichar(safe, c == '"' ? 0x2033 : g_unichar_isprint(c) ? c : '?');
    }
    g_string_append_printf(out, strpbrk(safe->str, " ;#',=") ? " unit=\"%s\"" : " unit=%s",
                           safe->str);
}

static gboolean write_draft(Draft *draft, GError **error)
{
    const SgImportEntry *entry = draft->entry;
    const char *unit = cell(draft, SG_FIELD_UNIT);
    SgPoint point;

    if (!check_row(draft, error))
        return FALSE;
    g_string_printf(draft->out, "%s %s", sg_table_names[entry->table], entry->address);
    if (!append_type(draft, error) || !check_extent(draft, error) || !append_length(draft, error) ||
        !append_order(draft, error) ||
        !sg_import_append_scaling(draft->context, entry, &unit, draft->out, error) ||
        !append_raw_options(draft, error))
        return FALSE;
    append_unit(draft->out, unit);
    if (!sg_point_parse("x", draft->out->str, draft->context->addressing, SG_ORDER_ABCD, &point,
                        error))
        return FALSE;
    draft->entry->may_be_modicon = sg_point_may_be_modicon(&point);
    sg_point_clear(&point);
    return TRUE;
}

void sg_import_entry_define(const SgImportContext *context, SgImportEntry *entry)
{
    Draft draft = { context, entry, .out = g_string_new(NULL) };
    gboolean good = write_draft(&draft, &entry->cause);

    entry->definition = g_string_free(draft.out, !good);
}
