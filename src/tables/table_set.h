/* table_set.h: a readings table and its state table, which the table commands treat as one. */
#pragma once

#include "tables/commands.h"

typedef struct {
    SgTableInfo *readings;
    SgTableInfo *states; /* NULL if there is none */
    char *shared_with;   /* another readings table that has the same state table, or NULL */
} SgTableSet;

/* A NULL @name is the configured table. It must exist; its state table need not. */
SgTableSet *sg_table_set_open(const SgTableCommand *command, const char *name, GError **error);

/* The same for the command's table, if the server lets us change its settings. Notes that a shared
 * state table is left alone. */
SgTableSet *sg_table_set_open_to_change(const SgTableCommand *command, GError **error);

void sg_table_set_free(SgTableSet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SgTableSet, sg_table_set_free)

/* The tables that a change to the set applies to, by index from 0, then NULL: the state table
 * unless it is shared, then the readings table. In this order, a change that is cut short can be
 * run again. */
SgTableInfo *sg_table_set_own(const SgTableSet *set, guint index);

void sg_table_set_note_shared(const SgTableCommand *command, const SgTableSet *set);

/* Fails, with the cause, if the server does not let us change the settings of @table. */
gboolean sg_table_require_admin(const SgTableInfo *table, GError **error);

/* Ends a command that would destroy data and is not confirmed. */
gboolean sg_table_command_refuse(GError **error);

/* Opens the table that @wanted names, after creating it as @wanted if it is missing. A new readings
 * table gets new side tables, in place of any that an earlier one has left. */
SgTableInfo *sg_table_ensure(SgClient *client, const SgHbaseConfig *config,
                             const SgTableInfo *wanted, gboolean *created, GError **error);

/* Opens the table @name, as sg_retry_open() does. With @create, a missing one is made as
 * configured. */
SgTableInfo *sg_table_open_or_create(SgClient *client, const SgHbaseConfig *config,
                                     SgTableKind kind, const char *name, gboolean create,
                                     GError **error);

/* Every readings table on the cluster, as SgTableInfo. */
GPtrArray *sg_table_list(const SgTableCommand *command, GError **error);
