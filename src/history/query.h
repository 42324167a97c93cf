/* query.h: reads the rows of a readings table or a state table. Rows past the TTL are left out. One
 * thread. history.h is built on this. */
#pragma once

#include "core/timestamp.h"
#include "hbase/table.h"
#include "history/pool.h"
#include "history/record.h"

/* It borrows all that it points to. */
typedef struct {
    SgClient *client;
    SgPool *pool; /* of the same client */
    const SgTableInfo *table;

    /* If closed, only these are read. Otherwise all are, and are added as they occur. */
    SgNames *devices;
    SgNames *columns;
    const SgNames *fetched; /* if set, the server sends only these of an open set of columns */

    /* Under device-first keys, list all devices by skipping from id to id, and not by having the
     * server check every key. That can miss an id such as "pump.1798" beside "pump". */
    gboolean quick;

    /* Called after each page, unless NULL; @fraction is negative if unknown. */
    void (*progress)(gpointer data, guint64 rows, double fraction);
    gpointer progress_data;
} SgQuery;

/* The readings of @range, by time and then device. */
gboolean sg_query_range(const SgQuery *query, SgTimeRange range, SgRecordSink sink, GError **error);

/* A stretch of time of one of a query's devices. */
typedef struct {
    const SgName *device;
    SgTimeRange range;
} SgDeviceRange;

/* The readings of @ranges (SgDeviceRange), by time and then device. The ranges of a device must not
 * overlap. The array is sorted by time here. */
gboolean sg_query_ranges(const SgQuery *query, GArray *ranges, SgRecordSink sink, GError **error);

/* The readings at exactly @times, which are gint64, distinct and in order. */
gboolean sg_query_at(const SgQuery *query, const GArray *times, SgRecordSink sink, GError **error);

/* The reading at the start of each of @ranges (SgDeviceRange), in no order. */
gboolean sg_query_starts(const SgQuery *query, const GArray *ranges, SgRecordSink sink,
                         GError **error);

/* The newest reading in @range of each device, in the order of their names, with every column; of
 * twins, only the newer. Under time-first keys, proving that a device has no row, or that there
 * are no further devices, takes a search of the whole range, or up to the device's end_ms. */
gboolean sg_query_latest(const SgQuery *query, SgTimeRange range, SgRecordSink sink,
                         GError **error);

/* Adds to the open set of devices each that has a row in @range, and under device-first keys the
 * others too. The server passes over every key. */
gboolean sg_query_list_devices(const SgQuery *query, SgTimeRange range, GError **error);

/* The same from a sample: the first and last keys of @range in each bucket, or under device-first
 * keys what skipping over the keys of each known id finds. */
gboolean sg_query_sample_devices(const SgQuery *query, SgTimeRange range, GError **error);

/* A stored state row. */
typedef struct {
    const SgName *device;
    gint64 time_ms;
    SgSlice permission; /* without data if there is none */
    gint64 seconds[SG_STATE_COLUMNS];
} SgStateCounts;

typedef gboolean (*SgStateFunc)(gpointer data, const SgStateCounts *counts, GError **error);

/* Calls @add for the state rows that start in @range, by time and then device. */
gboolean sg_query_states(const SgQuery *query, SgTimeRange range, SgStateFunc add, gpointer data,
                         GError **error);
