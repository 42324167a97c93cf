/* table.h: opens, checks, creates and changes the readings table and the state table. */
#pragma once

#include "hbase/table_record.h"

#define SG_TABLE_ERROR (sg_table_error_quark())

typedef enum {
    SG_TABLE_ERROR_MISSING,
    SG_TABLE_ERROR_NO_FAMILY,
} SgTableError;

GQuark sg_table_error_quark(void);

void sg_table_info_free(SgTableInfo *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SgTableInfo, sg_table_info_free)

/* The table @name as @config would have it; asks no server. A NULL @name is the configured table of
 * @kind. */
SgTableInfo *sg_table_configured(const SgHbaseConfig *config, SgTableKind kind, const char *name);

/* The same, corrected by what the server says. Errors name cause and cure: SG_TABLE_ERROR_MISSING,
 * SG_TABLE_ERROR_NO_FAMILY, or the client's, already diagnosed. */
SgTableInfo *sg_table_open(SgClient *client, const SgHbaseConfig *config, SgTableKind kind,
                           const char *name, GError **error);

/* The same, from a descriptor that is at hand. */
SgTableInfo *sg_table_from_descriptor(const SgHbaseConfig *config, SgTableKind kind,
                                      const SgDescriptor *descriptor, GError **error);

/* FALSE, with cause and cure, if rows written as @config says would not fit @table's record. */
gboolean sg_table_check(const SgTableInfo *table, const SgHbaseConfig *config, GError **error);

/* Call this before a scan, which a disabled table answers only after minutes. */
gboolean sg_table_require_enabled(SgClient *client, const SgTableInfo *table, GError **error);

/* Rows older than this are past the TTL: hide them, and do not count them as stored. */
gint64 sg_table_oldest_ms(const SgTableInfo *table, gint64 now_ms);

/* Creates @table, usually from sg_table_configured(): a region a bucket, a Bloom filter, @config's
 * compression, its TTL and its record. It succeeds if another gateway was quicker, so open the
 * table afterwards. Over a framed transport, SG_HBASE_ERROR_FRAMED names the way round. */
gboolean sg_table_create(SgClient *client, const SgHbaseConfig *config, const SgTableInfo *table,
                         GError **error);

/* The HBase shell statement that does the same. */
char *sg_table_shell_statement(const SgHbaseConfig *config, const SgTableInfo *table);

/* Stores @table's TTL, expiry and copy mark, and keeps every other setting of its family. */
gboolean sg_table_update(SgClient *client, const SgTableInfo *table, GError **error);

/* Copies the record of the readings table @name, and of its state table, into its catalog, for
 * users who may not read descriptors. It does nothing where this user may not, or a table is
 * missing. Creating or changing a table does it too. */
gboolean sg_table_publish(SgClient *client, const char *name, GError **error);
