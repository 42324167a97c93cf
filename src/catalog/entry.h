/* entry.h: a gateway and a device, as the catalog describes them. Each owns all that it points to.
 * Their text comes from other machines: escape it before it is shown. */
#pragma once

#include "core/clock.h"
#include "core/reading.h"

/* A tag and its value, or a stored value and its label. */
typedef struct {
    char *name;
    char *value;
} SgCatalogPair;

/* @pairs holds SgCatalogPair. */
void sg_catalog_pairs_add(GPtrArray *pairs, const char *name, const char *value);

/* @list is a name, its value, the next name and so on, as in the configuration; or NULL. */
void sg_catalog_pairs_replace(GPtrArray *pairs, char *const *list);
const char *sg_catalog_pairs_get(const GPtrArray *pairs, const char *name);

typedef enum { SG_COLUMN_UNKNOWN, SG_COLUMN_NUMBER, SG_COLUMN_TEXT } SgColumnType;

typedef struct {
    gint64 from_ms; /* 0 for the first */
    char *unit;     /* NULL: none */
} SgUnitPeriod;

/* Text that is not set is NULL. */
typedef struct {
    char *name;
    char *point; /* the point's name, where that differs from the column's */
    SgColumnType type;
    char *description;
    GPtrArray *labels; /* SgCatalogPair */
    char *rollover;    /* a decimal number */
    char *max_rate;    /* a decimal number: the most growth in max_rate_ms */
    gint64 max_rate_ms;
    gint64 every_ms; /* 0 if each poll gives it a value */
    GArray *units;   /* SgUnitPeriod, the oldest first; empty if it never had a unit */
    gint64 last_ms;  /* a row of this time has a value for it, as for a device; 0: none known */
} SgCatalogColumn;

/* The unit of the newest rows, or NULL. */
const char *sg_catalog_column_unit(const SgCatalogColumn *column);

/* The unit of all rows in [@from_ms, @to_ms), or NULL. If the unit changed inside that range, the
 * result is NULL and @changed_ms, which may be NULL, is the time of the change; else it is 0. */
const char *sg_catalog_column_unit_in(const SgCatalogColumn *column, gint64 from_ms, gint64 to_ms,
                                      gint64 *changed_ms);

/* Rows from @from_ms on have @unit. A column's first unit holds for its older rows too. */
void sg_catalog_column_set_unit(SgCatalogColumn *column, const char *unit, gint64 from_ms);

typedef struct {
    char *id;           /* as stored, with the gateway's prefix */
    char *gateway;      /* the last that wrote it; NULL if its rows were only loaded */
    gint64 interval_ms; /* 0 if it is not polled; read and written with the tags */
    GPtrArray *tags;    /* SgCatalogPair, the gateway's own among them */
    GPtrArray *columns; /* SgCatalogColumn */
    /* A row of this time was stored; 0: none known. A gateway reports this up to 40 seconds late,
     * and not at all if it crashes first, so there may be newer rows. */
    gint64 last_ms;
    GHashTable *columns_by_name; /* private */
} SgCatalogDevice;

SgCatalogDevice *sg_catalog_device_new(const char *id);
void sg_catalog_device_free(SgCatalogDevice *device);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SgCatalogDevice, sg_catalog_device_free)

/* An empty array that frees its SgCatalogDevice. */
GPtrArray *sg_catalog_device_array_new(void);

/* The devices of such an array by id. It borrows them. */
GHashTable *sg_catalog_device_index(const GPtrArray *devices);

/* For g_ptr_array_sort(). */
int sg_catalog_device_compare(gconstpointer a, gconstpointer b);

/* NULL if there is none of that name. */
SgCatalogColumn *sg_catalog_device_column(const SgCatalogDevice *device, const char *name);

/* The column of that name, which is added if it is missing. */
SgCatalogColumn *sg_catalog_device_add_column(SgCatalogDevice *device, const char *name);

/* Gives @device the very columns of @owner, in place of its own. Change neither's afterwards. */
void sg_catalog_device_share_columns(SgCatalogDevice *device, const SgCatalogDevice *owner);

/* A value of @column was stored at @time_ms: raises last_ms of the column and of the device. */
void sg_catalog_device_note_value(SgCatalogDevice *device, const char *column, gint64 time_ms);

/* Adds @update to @device. Times only rise, no column is removed, and units are added to their
 * history. If @update names a gateway, its tags and column settings replace the old ones; if not,
 * they only fill in what is missing. */
void sg_catalog_device_merge(SgCatalogDevice *device, const SgCatalogDevice *update);

/* The first three are those of `saltgate health`. */
typedef enum { SG_FLEET_OK, SG_FLEET_DEGRADED, SG_FLEET_FAILING, SG_FLEET_SILENT } SgFleetHealth;

extern const char *const sg_fleet_health_names[];

/* A gateway reports at most so many problems, devices that are down, and alarms. */
#define SG_CATALOG_LIST_MAX 20

/* For a silent gateway, all but health is what it last reported. */
typedef struct {
    char *name;
    SgFleetHealth health;
    gboolean stopped; /* it is silent because it was stopped in good order */
    gint64 seen_ms;   /* by HBase's clock */
    guint64 run_id;   /* of the start that reports; only written */
    char *version;
    gint64 backlog;         /* readings that wait in its spool */
    gint64 backlog_ms;      /* how long the oldest has waited */
    gboolean clock_known;   /* whether the next is */
    gint64 clock_offset_ms; /* how far its own clock is ahead of HBase's */
    gint64 n_devices, n_down, n_alarms;
    GPtrArray *problems; /* text, the worst first */
    GPtrArray *down;     /* device ids */
    GPtrArray *alarms;   /* SgCatalogPair: a device id and an alarm's name; an id may repeat */
    GPtrArray *tags;     /* SgCatalogPair */
} SgCatalogGateway;

SgCatalogGateway *sg_catalog_gateway_new(const char *name);
void sg_catalog_gateway_free(SgCatalogGateway *gateway);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SgCatalogGateway, sg_catalog_gateway_free)

/* Counts an alarm that is raised, and lists it if there is room. */
void sg_catalog_gateway_add_alarm(SgCatalogGateway *gateway, const char *device, const char *alarm);
