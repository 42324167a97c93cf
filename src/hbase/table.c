#include "hbase/table.h"

#include "core/error.h"
#include "hbase/call.h"
#include "hbase/table_restricted.h"

G_DEFINE_QUARK(sg - table - error - quark, sg_table_error)

void sg_table_info_free(SgTableInfo *table)
{
    if (!table)
        return;
    g_free(table->name);
    g_free(table->family);
    g_free(table->partner);
    g_free(table->copied_to);
    g_free((char *)table->states.time_format);
    g_time_zone_unref(table->states.time_zone);
    g_free(table);
}

static gboolean is_configured(const SgHbaseConfig *config, const char *name)
{
    return g_str_equal(name, sg_table_short_name(config->table));
}

static char *state_table_name(const SgHbaseConfig *config, const char *name)
{
    if (!config->state_table)
        return NULL;
    if (is_configured(config, name))
        return g_strdup(sg_table_short_name(config->state_table));
    return sg_state_table_default(name);
}

SgTableInfo *sg_table_configured(const SgHbaseConfig *config, SgTableKind kind, const char *name)
{
    SgTableInfo *table = g_new0(SgTableInfo, 1);
    gboolean readings = kind == SG_READINGS_TABLE;

    if (!name)
        name = readings ? config->table : config->state_table;
    table->kind = kind;
    table->name = g_strdup(sg_table_short_name(name));
    table->family = g_strdup(readings ? config->family : SG_PHOENIX_FAMILY);
    table->partner = readings ? state_table_name(config, table->name) : NULL;
    table->keys = (SgKeyFormat){ config->layout, config->buckets };
    table->states = (SgStateFormat){ config->state_buckets, config->state_columns,
                                     g_strdup(config->state_time_format),
                                     g_time_zone_ref(config->state_time_zone) };
    table->ttl_ms = config->ttl_ms;
    return table;
}

/* The expected family, else the one that holds a record. */
static const SgFamily *find_family(const SgDescriptor *descriptor, const SgTableInfo *table,
                                   GError **error)
{
    const SgFamily *family = sg_descriptor_family(descriptor, table->family);
    g_autoptr(GString) names = g_string_new(NULL);

    for (guint i = 0; i < descriptor->families->len; i++) {
        if (sg_table_record_exists(descriptor->families->pdata[i], !table->kind)) {
            g_set_error(error, SG_TABLE_ERROR, SG_TABLE_ERROR_NO_FAMILY, "table \"%s\" is %s",
                        table->name,
                        table->kind == SG_READINGS_TABLE
                            ? "a state table; name its table of readings"
                            : "a table of readings; check [hbase] state_table");
            return NULL;
        }
    }
    for (guint i = 0; !family && i < descriptor->families->len; i++) {
        const SgFamily *other = descriptor->families->pdata[i];

        if (sg_table_record_exists(other, table->kind))
            family = other;
        g_string_append_printf(names, "%s\"%s\"", i ? ", " : "", other->name);
    }
    if (!family)
        g_set_error(error, SG_TABLE_ERROR, SG_TABLE_ERROR_NO_FAMILY,
                    "table \"%s\" has no column family \"%s\", only %s; check [hbase] %s",
                    table->name, table->family, names->str,
                    table->kind == SG_READINGS_TABLE ? "table and family" : "state_table");
    return family;
}

SgTableInfo *sg_table_from_descriptor(const SgHbaseConfig *config, SgTableKind kind,
                                      const SgDescriptor *descriptor, GError **error)
{
    g_autoptr(SgTableInfo) table = sg_table_configured(config, kind, descriptor->name);
    const SgFamily *family = find_family(descriptor, table, error);

    if (!family)
        return NULL;
    g_free(table->family);
    table->family = g_strdup(family->name);
    table->more_families = descriptor->families->len > 1;
    if (!sg_table_record_read(table, family, is_configured(config, table->name))) {
        sg_fail(error, SG_ERROR_FAILED,
                "table \"%s\" has a record that cannot be read; correct the saltgate.* "
                "keys of its family in the HBase shell",
                table->name);
        return NULL;
    }
    return g_steal_pointer(&table);
}

static SgTableInfo *open_restricted(SgClient *client, const SgHbaseConfig *config,
                                    const SgTableInfo *configured, GError **error)
{
    const char *readings = configured->kind == SG_READINGS_TABLE ? configured->name : config->table;
    g_autoptr(SgDescriptor) copy = NULL;
    g_autoptr(SgTableInfo) table = NULL;

    if (!sg_descriptor_copy_read(client, readings, configured->name, &copy, error))
        return NULL;
    table = copy ? sg_table_from_descriptor(config, configured->kind, copy, error)
                 : sg_table_configured(config, configured->kind, configured->name);
    if (!table || (!copy && !sg_table_infer_format(client, table, error)))
        return NULL;
    table->described = table->restricted = TRUE;
    return g_steal_pointer(&table);
}

SgTableInfo *sg_table_open(SgClient *client, const SgHbaseConfig *config, SgTableKind kind,
                           const char *name, GError **error)
{
    g_autoptr(SgTableInfo) table = sg_table_configured(config, kind, name);
    g_autoptr(GError) cause = NULL;
    gboolean exists = TRUE;

    if (sg_admin_exists(client, table->name, &exists, &cause) && exists) {
        g_autoptr(SgDescriptor) descriptor = sg_admin_describe(client, table->name, &cause);

        if (descriptor)
            return sg_table_from_descriptor(config, kind, descriptor, error);
        if (cause->code == SG_HBASE_ERROR_DENIED)
            return open_restricted(client, config, table, error);
    }
    if (g_error_matches(cause, SG_HBASE_ERROR, SG_HBASE_ERROR_NO_METHOD))
        return g_steal_pointer(&table);
    sg_client_diagnose(client, table->name, &cause);
    /* A server that was slow at first may have told the diagnosis that the table is missing. */
    if (g_error_matches(cause, SG_HBASE_ERROR, SG_HBASE_ERROR_TABLE) &&
        sg_admin_exists(client, table->name, &exists, NULL) && !exists)
        g_clear_error(&cause);
    if (!cause) {
        g_set_error(error, SG_TABLE_ERROR, SG_TABLE_ERROR_MISSING,
                    "table \"%s\" does not exist; check its name, or run \"saltgate table create\"",
                    table->name);
        return NULL;
    }
    g_propagate_error(error, g_steal_pointer(&cause));
    return NULL;
}

gboolean sg_table_check(const SgTableInfo *table, const SgHbaseConfig *config, GError **error)
{
    g_autoptr(SgTableInfo) configured = sg_table_configured(config, table->kind, table->name);
    g_autofree char *differences = sg_table_record_differences(table, configured);

    return !*differences ||
           sg_fail(error, SG_ERROR_FAILED,
                   "table \"%s\" was created with %s; set [hbase] to match, or convert the table "
                   "with \"saltgate table copy\"",
                   table->name, differences);
}

gboolean sg_table_require_enabled(SgClient *client, const SgTableInfo *table, GError **error)
{
    gboolean enabled = TRUE;

    if (!table->described || !sg_admin_is_enabled(client, table->name, &enabled, NULL) || enabled)
        return TRUE;
    return sg_fail(error, SG_ERROR_FAILED, "table \"%s\" is disabled; enable it in the HBase shell",
                   table->name);
}

gint64 sg_table_oldest_ms(const SgTableInfo *table, gint64 now_ms)
{
    return table->ttl_ms ? MAX(now_ms - table->ttl_ms, 0) : 0;
}

gboolean sg_table_publish(SgClient *client, const char *name, GError **error)
{
    const SgHbaseConfig *config = sg_client_config(client);
    g_autoptr(SgTableInfo) table = sg_table_configured(config, SG_READINGS_TABLE, name);

    return sg_descriptor_copy_write(client, table->name, table->name, error) &&
           (!table->partner ||
            sg_descriptor_copy_write(client, table->name, table->partner, error));
}

gboolean sg_table_update(SgClient *client, const SgTableInfo *table, GError **error)
{
    g_autoptr(SgDescriptor) descriptor = sg_admin_describe(client, table->name, error);
    SgFamily *family = descriptor ? (SgFamily *)find_family(descriptor, table, error) : NULL;

    if (family)
        sg_table_record_write_life(family, table);
    if (family && sg_admin_modify_family(client, table->name, family, error))
        return sg_table_publish(client,
                                table->kind == SG_READINGS_TABLE ? table->name
                                                                 : sg_client_config(client)->table,
                                error);
    g_prefix_error(error, "cannot change table \"%s\": ", table->name);
    return FALSE;
}
