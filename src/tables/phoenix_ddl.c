/* table phoenix-ddl. A Phoenix view cannot compute a column, so the readings are text there. A
 * query converts them, and a table of Phoenix's own can keep its result. */
#include "catalog/catalog.h"
#include "core/text.h"
#include "tables/calls.h"
#include "tables/commands.h"
#include "tables/sample.h"

#define NUMBER_SUFFIX "_num"
#define TYPED_SUFFIX "_typed"

typedef struct {
    const SgTableCommand *command;
    GTree *columns; /* of the readings, by name; the value says whether it holds text */
    GString *sql;
} Script;

static void append_name(GString *sql, const char *name)
{
    g_auto(GStrv) parts = g_strsplit(name, ":", 2);
    /* SQL folds a bare name to capitals. No reserved word ends in _STATE. */
    const char *quote = g_regex_match_simple("^[A-Z][A-Z0-9_]*_STATE$", name, 0, 0) ? "" : "\"";

    if (parts[1])
        g_string_append_printf(sql, "\"%s\".\"%s\"", parts[0], parts[1]);
    else
        g_string_append_printf(sql, "%s%s%s", quote, name, quote);
}

/* Starts the statement that creates @name, as a @kind, after that of its schema if it has one. */
static void begin_create(Script *script, const char *kind, const char *name)
{
    const char *colon = strchr(name, ':');

    if (colon) {
        sg_report_note(
            script->command->reporter,
            "Phoenix reaches %s only with phoenix.schema.isNamespaceMappingEnabled = true", name);
        g_string_append_printf(script->sql, "CREATE SCHEMA IF NOT EXISTS \"%.*s\";\n",
                               (int)(colon - name), name);
    }
    g_string_append_printf(script->sql, "CREATE %s IF NOT EXISTS ", kind);
    append_name(script->sql, name);
    g_string_append(script->sql, " (\n");
}

static void append_state_table(Script *script, const SgTableInfo *table)
{
    begin_create(script, "TABLE", table->name);
    g_string_append_printf(
        script->sql,
        "  TIME VARCHAR NOT NULL, DEVICEID VARCHAR NOT NULL, PERMISSION VARCHAR,\n"
        "  ONLINE INTEGER, OFFLINE INTEGER, ERROR INTEGER, STANDBY INTEGER,\n"
        "  CONSTRAINT pk PRIMARY KEY (TIME, DEVICEID))\n"
        "  COMPRESSION = '%s', BLOOMFILTER = 'ROW', SALT_BUCKETS = %u",
        sg_compression_name(script->command->config->hbase.compression), table->states.buckets);
    if (table->states.columns == SG_STATE_PLAIN)
        g_string_append(script->sql, ", COLUMN_ENCODED_BYTES = 0");
    if (table->ttl_ms)
        g_string_append_printf(script->sql, ", TTL = %" G_GINT64_FORMAT,
                               (table->ttl_ms + SG_SECOND_MS - 1) / SG_SECOND_MS);
    g_string_append(script->sql, ";\n");
}

static const char *column_name(GTreeNode *column)
{
    return g_tree_node_key(column);
}

static void append_view(Script *script, const SgTableInfo *table)
{
    begin_create(script, "VIEW", table->name);
    g_string_append_printf(script->sql,
                           "  pk VARCHAR PRIMARY KEY,\n  \"%s\".\"" SG_DEVICE_COLUMN "\" VARCHAR",
                           table->family);
    for (GTreeNode *column = g_tree_node_first(script->columns); column;
         column = g_tree_node_next(column))
        g_string_append_printf(script->sql, ",\n  \"%s\".\"%s\" VARCHAR", table->family,
                               column_name(column));
    g_string_append(script->sql, ");\n");
}

/* The name of the time column, which must not be that of a point. */
static const char *time_column(const Script *script)
{
    return g_tree_lookup_node(script->columns, "TIME") ? "ROW_TIME" : "TIME";
}

/* Phoenix cannot use a result that has the name of a column. Its TO_NUMBER reads 1E5, but takes 1e5
 * and 1E+5 for 1. */
static void append_number(Script *script, const char *name)
{
    g_autoptr(GString) alias = g_string_append(g_string_new(name), NUMBER_SUFFIX);

    while (g_tree_lookup_node(script->columns, alias->str))
        g_string_append_c(alias, '_');
    g_string_append_printf(script->sql,
                           ",\n  TO_NUMBER(REGEXP_REPLACE(\"%s\", '[eE][+]?', 'E')) AS \"%s\"",
                           name, alias->str);
}

static void append_select(Script *script, const SgTableInfo *table)
{
    g_string_append_printf(
        script->sql,
        "SELECT CAST(CAST(TO_NUMBER(SUBSTR(pk, %d, %d)) AS BIGINT) AS TIMESTAMP) AS %s,\n"
        "  \"" SG_DEVICE_COLUMN "\"",
        table->keys.layout == SG_LAYOUT_TIME_FIRST ? (int)sizeof "00." : -SG_KEY_TIME_DIGITS,
        SG_KEY_TIME_DIGITS, time_column(script));
    for (GTreeNode *column = g_tree_node_first(script->columns); column;
         column = g_tree_node_next(column)) {
        const char *name = column_name(column);

        if (g_tree_node_value(column))
            g_string_append_printf(script->sql, ",\n  \"%s\"", name);
        else
            append_number(script, name);
    }
    append_name(g_string_append(script->sql, "\nFROM "), table->name);
}

static void append_typed_table(Script *script, const SgTableInfo *table)
{
    g_autofree char *name = g_strconcat(table->name, TYPED_SUFFIX, NULL);

    begin_create(script, "TABLE", name);
    g_string_append_printf(
        script->sql, "  \"" SG_DEVICE_COLUMN "\" VARCHAR NOT NULL,\n  %s TIMESTAMP NOT NULL,\n",
        time_column(script));
    for (GTreeNode *column = g_tree_node_first(script->columns); column;
         column = g_tree_node_next(column))
        g_string_append_printf(script->sql, "  \"%s\" %s,\n", column_name(column),
                               g_tree_node_value(column) ? "VARCHAR" : "DECIMAL");
    g_string_append_printf(
        script->sql, "  CONSTRAINT pk PRIMARY KEY (\"" SG_DEVICE_COLUMN "\", %s));\nUPSERT INTO ",
        time_column(script));
    append_name(script->sql, name);
    g_string_append_printf(script->sql, " (%s, \"" SG_DEVICE_COLUMN "\"", time_column(script));
    for (GTreeNode *column = g_tree_node_first(script->columns); column;
         column = g_tree_node_next(column))
        g_string_append_printf(script->sql, ", \"%s\"", column_name(column));
    g_string_append(script->sql, ")\n");
    append_select(script, table);
    g_string_append(script->sql, ";\n");
}

static void add_column(Script *script, const char *name, gboolean is_text)
{
    g_autofree char *safe = sg_text_printable(name);

    /* Phoenix has no escape for a quote within a name; _0 is its own marker cell. */
    if (!*name || strchr(name, '"') || !g_str_equal(name, safe))
        sg_report_note(script->command->reporter,
                       "column %s is left out: Phoenix cannot spell its name", name);
    else if (!g_str_equal(name, SG_DEVICE_COLUMN) && !g_str_equal(name, "_0"))
        g_tree_insert(script->columns, g_strdup(name),
                      GINT_TO_POINTER(is_text || g_tree_lookup(script->columns, name)));
}

static void add_configured_columns(Script *script)
{
    const SgConfig *config = script->command->config;

    for (guint i = 0; i < config->devices->len; i++) {
        const SgDeviceConfig *device = config->devices->pdata[i];

        if (device->wildcard && strstr(device->profile->column, "{device}"))
            continue;

        g_autoptr(SgSchema) schema =
            sg_device_config_schema(device, config->gateway.device_prefix, device->id);

        for (guint column = 0; column < device->profile->n_points; column++) {
            const SgPoint *point = &device->profile->points[column];

            if (!sg_point_details(point)->no_store)
                add_column(script, schema->columns[column], point->type == SG_TYPE_STRING);
        }
    }
}

/* Those in the catalog, and those in a sample of the rows. */
static gboolean add_stored_columns(Script *script, const SgTableInfo *table, GError **error)
{
    SgClient *client = script->command->client;
    g_autoptr(SgTableSample) sample = sg_table_sample_take(client, table, error);
    g_autoptr(GPtrArray) devices = NULL;
    SgCatalogState state;
    GHashTableIter each;
    gpointer name, has_text;

    if (!sample || !sg_catalog_state(client, table->name, &state, error) ||
        (state != SG_CATALOG_MISSING &&
         !(devices = sg_catalog_devices(client, table->name, NULL, SG_CATALOG_COLUMNS, error))))
        return FALSE;
    g_hash_table_iter_init(&each, sample->columns);
    while (g_hash_table_iter_next(&each, &name, &has_text))
        add_column(script, name, has_text != NULL);
    for (guint i = 0; devices && i < devices->len; i++) {
        const GPtrArray *columns = ((SgCatalogDevice *)devices->pdata[i])->columns;

        for (guint j = 0; j < columns->len; j++) {
            const SgCatalogColumn *column = columns->pdata[j];

            add_column(script, column->name, column->type == SG_COLUMN_TEXT);
        }
    }
    return TRUE;
}

/* A table that does not exist yet is as configured. */
static SgTableInfo *find_or_plan(const SgTableCommand *command, SgTableKind kind, const char *name,
                                 gboolean *exists, GError **error)
{
    SgTableInfo *table = NULL;

    if (!sg_retry_find(command->client, &command->config->hbase, kind, name, &table, error))
        return NULL;
    *exists = table != NULL;
    return table ? table : sg_table_configured(&command->config->hbase, kind, name);
}

static gboolean append_mapping(Script *script, const SgTableInfo *readings, GError **error)
{
    gboolean exists;

    if (readings->partner) {
        g_autoptr(SgTableInfo) states =
            find_or_plan(script->command, SG_STATE_TABLE, readings->partner, &exists, error);

        if (!states)
            return FALSE;
        append_state_table(script, states);
    }
    append_view(script, readings);
    sg_report_note(script->command->reporter,
                   "the view holds text, so MAX and ORDER BY compare text; for a time column and "
                   "numbers, run this command again with --select or --typed");
    return TRUE;
}

static int compare_names(gconstpointer a, gconstpointer b, gpointer data)
{
    return strcmp(a, b);
}

gboolean sg_tables_print_sql(const SgTableCommand *command, SgSqlKind kind, GError **error)
{
    g_autoptr(GTree) columns = g_tree_new_full(compare_names, NULL, g_free, NULL);
    g_autoptr(GString) sql = g_string_new(NULL);
    Script script = { command, columns, sql };
    gboolean exists;
    g_autoptr(SgTableInfo) readings =
        find_or_plan(command, SG_READINGS_TABLE, command->table, &exists, error);

    if (!readings || (exists && !add_stored_columns(&script, readings, error)))
        return FALSE;
    if (!exists)
        sg_report_note(command->reporter,
                       "the view needs table \"%s\" to exist; \"saltgate table create\" makes it",
                       readings->name);
    add_configured_columns(&script);
    if (kind == SG_SQL_SELECT)
        append_select(&script, readings);
    else if (kind == SG_SQL_TYPED)
        append_typed_table(&script, readings);
    else if (!append_mapping(&script, readings, error))
        return FALSE;

    g_auto(GStrv) lines = g_strsplit(g_strchomp(sql->str), "\n", -1);

    for (char **line = lines; *line; line++)
        sg_report_result(command->reporter, "%s", *line);
    return TRUE;
}
