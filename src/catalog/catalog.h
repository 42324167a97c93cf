/* catalog.h: what the office knows about the gateways and devices of one readings table. It is
 * kept in a table of its own, without a TTL. In every call, @table is the name of the readings
 * table. One thread per client. Errors are the client's, with a cause and a cure. */
#pragma once

#include "catalog/entry.h"
#include "hbase/table_restricted.h"

/* A gateway that has not reported for this long is silent. */
#define SG_CATALOG_SILENT_MS (85 * SG_SECOND_MS)

/* For printing the HBase shell statement. @split_keys is static. */
SgDescriptor *sg_catalog_descriptor(const char *table, const SgSlice **split_keys,
                                    guint *n_split_keys);

/* Succeeds if the catalog is there already. */
gboolean sg_catalog_create(SgClient *client, const char *table, GError **error);

typedef enum {
    SG_CATALOG_MISSING,  /* there is no catalog, or this user may not read it */
    SG_CATALOG_PARTIAL,  /* the table may hold devices that the catalog does not list */
    SG_CATALOG_COMPLETE, /* the table was empty when its catalog began, or has been adopted */
} SgCatalogState;

/* Call this first: the calls below fail if the catalog is missing. Even a complete catalog does not
 * know what a 0.1.0 gateway or another program has written since. */
gboolean sg_catalog_state(SgClient *client, const char *table, SgCatalogState *state,
                          GError **error);

/* For whoever has just created the readings table, or has registered all its devices. */
gboolean sg_catalog_set_complete(SgClient *client, const char *table, GError **error);

/* Every gateway, as SgCatalogGateway, ordered by name. @now_ms decides which are silent.
 * Gateways that share a name have one entry, whose health and first problem say so. */
GPtrArray *sg_catalog_gateways(SgClient *client, const char *table, gint64 now_ms, GError **error);

/* Each run leaves a cell in the record of its @name. A gateway calls this before its first report,
 * so that its earlier runs, which @is_own knows, do not pass for another gateway. */
gboolean sg_catalog_forget_runs(SgClient *client, const char *table, const char *name,
                                gboolean (*is_own)(void *data, guint64 run_id), void *data,
                                GError **error);

/* Removes the gateway's record, and keeps its devices. SG_ERROR_FAILED if there is none. */
gboolean sg_catalog_forget_gateway(SgClient *client, const char *table, const char *name,
                                   GError **error);

/* How much of each device to read. The id, the gateway and last_ms always come. */
typedef enum {
    SG_CATALOG_BRIEF = 0,
    SG_CATALOG_TAGS = 1 << 0,
    SG_CATALOG_COLUMNS = 1 << 1,
    SG_CATALOG_TIMES = 1 << 2, /* last_ms of each column */
    SG_CATALOG_ALL = SG_CATALOG_TAGS | SG_CATALOG_COLUMNS | SG_CATALOG_TIMES,
    /* The caller changes no column, so devices with the same columns may share them. */
    SG_CATALOG_READ_ONLY = 1 << 3,
} SgCatalogParts;

/* SgCatalogDevice, ordered by id: those of @ids that the catalog has, or all if @ids is NULL. */
GPtrArray *sg_catalog_devices(SgClient *client, const char *table, const char *const *ids,
                              SgCatalogParts parts, GError **error);

/* Merges @devices (SgCatalogDevice) into the catalog, as sg_catalog_device_merge() does. Call it
 * before a device's first row is sent, with last_ms 0, and again when its rows are stored. */
gboolean sg_catalog_register(SgClient *client, const char *table, const GPtrArray *devices,
                             GError **error);

/* Writes these @parts of @devices over what the catalog has, without reading it. The gateway goes
 * with SG_CATALOG_TAGS, and last_ms with SG_CATALOG_TIMES. @gateway, unless NULL, goes in the same
 * request. After a purge of a device's newest rows, this lowers its times. */
gboolean sg_catalog_put(SgClient *client, const char *table, const GPtrArray *devices,
                        SgCatalogParts parts, const SgCatalogGateway *gateway, GError **error);

/* As sg_catalog_put(), but only one entry is in memory at a time. @make returns a new entry, or
 * NULL to leave that index out. It is called once for each index, in order, until a request fails.
 */
typedef SgCatalogDevice *(*SgCatalogMake)(void *data, guint index);
gboolean sg_catalog_put_each(SgClient *client, const char *table, guint n_devices,
                             SgCatalogMake make, void *data, SgCatalogParts parts,
                             const SgCatalogGateway *gateway, GError **error);

/* Reads the entries of @ids, and writes back those for which @update returns TRUE, one at a time as
 * above. An id that the catalog lacks has an empty entry. */
typedef gboolean (*SgCatalogUpdate)(void *data, guint index, SgCatalogDevice *entry);
gboolean sg_catalog_update(SgClient *client, const char *table, const char *const *ids,
                           SgCatalogUpdate update, void *data, GError **error);

/* For devices that have no rows left. */
gboolean sg_catalog_remove(SgClient *client, const char *table, const char *const *ids,
                           GError **error);

/* A delete in HBase hides every later put whose timestamp is not newer. So the catalog counts the
 * purges, and a row that may have been purged gets cells one millisecond newer for each. */
typedef struct {
    gint64 count;
    gint64 before_ms; /* no purge has reached this time */
} SgPurges;

/* Call this before deleting rows older than @before_ms. Creates the catalog if it is missing. */
gboolean sg_catalog_note_purge(SgClient *client, const char *table, gint64 before_ms,
                               GError **error);

/* Gives zeros if there is no catalog. */
gboolean sg_catalog_purges(SgClient *client, const char *table, SgPurges *purges, GError **error);

/* What to add to the cell timestamps of a row of @time_ms, so that it can be read. */
static inline gint64 sg_purges_shift_ms(const SgPurges *purges, gint64 time_ms)
{
    return time_ms < purges->before_ms ? purges->count : 0;
}
