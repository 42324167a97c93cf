/* table.h: the readings table and the state table: what each records about itself, and how it is
 * created. The record is kept in the configuration map of the table's family. */
#pragma once

#include "hbase/admin.h"
#include "hbase/key.h"
#include "hbase/phoenix.h"

#define SG_TABLE_ERROR (sg_table_error_quark())

typedef enum {
    SG_TABLE_ERROR_MISSING,
    SG_TABLE_ERROR_NO_FAMILY,
} SgTableError;

GQuark sg_table_error_quark(void);

typedef enum { SG_READINGS_TABLE, SG_STATE_TABLE } SgTableKind;

#define SG_READINGS_BUCKETS_MAX 100
#define SG_STATE_BUCKETS_MAX 256

/* By SgStateEncoding, and ended by NULL. */
extern const char *const sg_state_encoding_names[];

/* It owns everything that it points to. What a table does not record is as configured. */
typedef struct {
    SgTableKind kind;
    char *name;
    char *family;
    char *partner;      /* of a readings table: its state table, or NULL */
    gboolean described; /* FALSE: a server too old for admin calls, so the table may be missing */
    gboolean recorded;  /* it records its format */
    gboolean more_families; /* than the one that we use */
    SgKeyFormat keys;       /* of a readings table */
    SgStateFormat states;   /* of a state table */
    gint64 ttl_ms;          /* 0: forever */
    gint64 expires_ms;      /* when a trial table is due; 0: never */
    char *copied_to;        /* the target of the last verified copy, or NULL */
} SgTableInfo;

void sg_table_info_free(SgTableInfo *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SgTableInfo, sg_table_info_free)

/* The table @name as @config would have it; asks no server. A NULL @name is the configured table of
 * @kind. */
SgTableInfo *sg_table_configured(const SgHbaseConfig *config, SgTableKind kind, const char *name);

/* The same, corrected by what the server says. Errors name cause and cure: SG_TABLE_ERROR_MISSING,
 * SG_TABLE_ERROR_NO_FAMILY, or the client's, already diagnosed. */
SgTableInfo *sg_table_open(SgClient *client, const SgHbaseConfig *config, SgTableKind kind,
                           const char *name, GError **error);

/* The same, but a missing table sets *@table to NULL and is no error. */
gboolean sg_table_find(SgClient *client, const SgHbaseConfig *config, SgTableKind kind,
                       const char *name, SgTableInfo **table, GError **error);

/* The same, from a descriptor that is at hand. */
SgTableInfo *sg_table_from_descriptor(const SgHbaseConfig *config, SgTableKind kind,
                                      const SgDescriptor *descriptor, GError **error);

/* FALSE, with cause and cure, if rows written as @config says would not fit @table's record. */
gboolean sg_table_check(const SgTableInfo *table, const SgHbaseConfig *config, GError **error);

/* Call this before a scan, which a disabled table answers only after minutes. */
gboolean sg_table_require_enabled(SgClient *client, const SgTableInfo *table, GError **error);

guint sg_table_buckets(const SgTableInfo *table);

/* A state table's time zone, as the configuration spells it. */
char *sg_table_zone_name(const SgTableInfo *table);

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
