/* plan.h: which requests read a profile's points. A plan is immutable and counted, so devices with
 * one profile share it; what a device refuses is kept apart, in its marks. */
#pragma once

#include "config/config.h"

typedef struct {
    guint8 function; /* 1 to 4 */
    guint16 address;
    guint count; /* registers or bits */
} SgRequest;

gboolean sg_request_reads_bits(const SgRequest *request);

/* The bytes of data in the reply to @request. */
guint sg_request_data_bytes(const SgRequest *request);

/* The least that a request may read: one point together with its exponent. */
SgRequest sg_point_request(const SgPoint *point);

typedef struct {
    SgRequest request;
    guint point;
    gint64 every_ms;
} SgSpan;

typedef struct {
    guint max_registers;
    guint max_gap;
    guint n_spans;
    SgSpan spans[]; /* by every_ms, function and address */
} SgPlan;

/* Points whose `every` is no longer than @interval_ms are read each cycle. */
SgPlan *sg_plan_new(const SgProfile *profile, gint64 interval_ms);
SgPlan *sg_plan_ref(SgPlan *plan);
void sg_plan_unref(SgPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SgPlan, sg_plan_unref)

/* What one device has taught about one span. */
typedef struct {
    guint8 cut : 1;     /* a request starts here */
    guint8 refused : 1; /* it is only asked for alone */
} SgMark;

/* Merges as many spans as may be, from @first on and at most @limit, into @request, and returns
 * their number. @marks has one for each span, or is NULL. */
guint sg_plan_merge(const SgPlan *plan, const SgMark *marks, guint first, guint limit,
                    SgRequest *request);

/* The time that @bytes take on the serial line of @link. */
double sg_serial_ms(const SgLinkConfig *link, double bytes);

/* The silence that parts two frames on that line. */
double sg_serial_gap_ms(const SgLinkConfig *link);

/* One cycle of a device that refuses nothing. A point with `every` counts by its share. */
typedef struct {
    double requests;
    double wire_ms; /* frames, silences and request_pause, without the time that the device takes
                       to answer; 0 unless the link is serial */
} SgCycleCost;

SgCycleCost sg_plan_cost(const SgDeviceConfig *device);
