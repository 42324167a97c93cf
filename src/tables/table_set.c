#include "tables/table_set.h"

#include "catalog/catalog.h"
#include "core/error.h"
#include "tables/calls.h"
#include "tables/side_tables.h"

void sg_table_set_free(SgTableSet *set)
{
    if (!set)
        return;
    sg_table_info_free(set->readings);
    sg_table_info_free(set->states);
    g_free(set->shared_with);
    g_free(set);
}

GPtrArray *sg_table_list(const SgTableCommand *command, GError **error)
{
    const SgHbaseConfig *config = &command->config->hbase;
    g_autoptr(GPtrArray) descriptors = sg_admin_list(command->client, error);

    if (!descriptors) {
        sg_client_diagnose(command->client, config->table, error);
        g_prefix_error(error, "cannot list the tables: ");
        return NULL;
    }

    GPtrArray *tables = g_ptr_array_new_with_free_func((GDestroyNotify)sg_table_info_free);

    for (guint i = 0; i < descriptors->len; i++) {
        SgTableInfo *table =
            sg_table_from_descriptor(config, SG_READINGS_TABLE, descriptors->pdata[i], NULL);

        if (table)
            g_ptr_array_add(tables, table);
    }
    return tables;
}

static gboolean find_sharer(const SgTableCommand *command, SgTableSet *set, GError **error)
{
    g_autofree char *usual_name = sg_state_table_default(set->readings->name);

    /* HBase shows such a user no table's settings, so only the name can tell. */
    if (set->readings->restricted) {
        if (!g_str_equal(set->states->name, usual_name))
            set->shared_with = g_strdup("a table that this user cannot see, to judge by its name");
        return TRUE;
    }

    g_autoptr(GPtrArray) tables = sg_table_list(command, error);

    for (guint i = 0; tables && i < tables->len && !set->shared_with; i++) {
        const SgTableInfo *other = tables->pdata[i];

        if (g_strcmp0(other->partner, set->states->name) == 0 &&
            !g_str_equal(other->name, set->readings->name))
            set->shared_with = g_strdup(other->name);
    }
    return tables != NULL;
}

SgTableSet *sg_table_set_open(const SgTableCommand *command, const char *name, GError **error)
{
    const SgHbaseConfig *config = &command->config->hbase;
    g_autoptr(SgTableSet) set = g_new0(SgTableSet, 1);

    set->readings = sg_retry_open(command->client, config, SG_READINGS_TABLE, name, error);
    if (!set->readings)
        return NULL;
    if (set->readings->partner && !sg_retry_find(command->client, config, SG_STATE_TABLE,
                                                 set->readings->partner, &set->states, error))
        return NULL;
    if (set->states && set->states->described && !find_sharer(command, set, error))
        return NULL;
    return g_steal_pointer(&set);
}

gboolean sg_table_require_admin(const SgTableInfo *table, GError **error)
{
    if (table->restricted)
        return sg_fail(
            error, SG_ERROR_FAILED,
            "this HBase user may not change or drop table \"%s\": that needs the right C "
            "(create) on it; run the command as an administrator, with that user's "
            "principal and keytab",
            table->name);
    return table->described ||
           sg_fail(error, SG_ERROR_FAILED,
                   "cannot change table \"%s\": the server is older than HBase 2.2, or is not "
                   "Thrift2; use the HBase shell",
                   table->name);
}

SgTableSet *sg_table_set_open_to_change(const SgTableCommand *command, GError **error)
{
    g_autoptr(SgTableSet) set = sg_table_set_open(command, command->table, error);

    if (!set || !sg_table_require_admin(set->readings, error))
        return NULL;
    sg_table_set_note_shared(command, set);
    return g_steal_pointer(&set);
}

SgTableInfo *sg_table_set_own(const SgTableSet *set, guint index)
{
    SgTableInfo *tables[] = { set->states, set->readings, NULL };

    return tables[index + (!set->states || set->shared_with)];
}

void sg_table_set_note_shared(const SgTableCommand *command, const SgTableSet *set)
{
    if (set->shared_with)
        sg_report_note(command->reporter, "%s is left alone: it is also the state table of %s",
                       set->states->name, set->shared_with);
}

gboolean sg_table_command_refuse(GError **error)
{
    return sg_fail(error, SG_ERROR_FAILED, "nothing was changed; add --yes to go ahead");
}

static gboolean create_with_side_tables(SgClient *client, const SgHbaseConfig *config,
                                        const SgTableInfo *wanted, GError **error)
{
    for (int side = 0; side < SG_SIDE_TABLES; side++) {
        g_autofree char *name = sg_side_table_name(wanted->name, side);
        gboolean exists;

        if (!sg_side_table_find(client, wanted->name, side, &exists, error) ||
            (exists && !sg_admin_drop(client, name, error)))
            return FALSE;
    }
    if (!sg_table_create(client, config, wanted, error))
        return FALSE;
    for (int side = SG_SIDE_TABLES - 1; side >= 0; side--) {
        if (!sg_side_table_ensure(client, wanted->name, side, error))
            return FALSE;
    }
    return sg_catalog_set_complete(client, wanted->name, error);
}

SgTableInfo *sg_table_ensure(SgClient *client, const SgHbaseConfig *config,
                             const SgTableInfo *wanted, gboolean *created, GError **error)
{
    g_autoptr(GError) cause = NULL;
    SgTableInfo *table = NULL;

    if (!sg_retry_find(client, config, wanted->kind, wanted->name, &table, error))
        return NULL;
    *created = !table;
    if (table)
        return table;
    if ((wanted->kind == SG_READINGS_TABLE ? create_with_side_tables
                                           : sg_table_create)(client, config, wanted, &cause))
        return sg_retry_open(client, config, wanted->kind, wanted->name, error);
    if (g_error_matches(cause, SG_HBASE_ERROR, SG_HBASE_ERROR_DENIED))
        sg_fail(
            error, SG_ERROR_FAILED,
            "table \"%s\" does not exist, and this HBase user may not create it: that needs the "
            "right C (create) on its namespace; have an administrator run \"saltgate table "
            "create\"",
            wanted->name);
    else
        g_propagate_error(error, g_steal_pointer(&cause));
    return NULL;
}

SgTableInfo *sg_table_open_or_create(SgClient *client, const SgHbaseConfig *config,
                                     SgTableKind kind, const char *name, gboolean create,
                                     GError **error)
{
    if (!create)
        return sg_retry_open(client, config, kind, name, error);
    g_autoptr(SgTableInfo) wanted = sg_table_configured(config, kind, name);
    gboolean created;

    return sg_table_ensure(client, config, wanted, &created, error);
}
