/* listed.h: the check of gaps.h for the registers that points list. A profile may list one that
 * the device lacks, so the answer to a longer read is only used once the device has answered a read
 * that starts at each point in it. One thread. */
#pragma once

#include "modbus/plan.h"

typedef struct SgListedChecks SgListedChecks;

/* NULL if there is nothing to check; the other functions take NULL. @plan is borrowed. */
SgListedChecks *sg_listed_checks_new(const SgPlan *plan);
void sg_listed_checks_free(SgListedChecks *checks);

gboolean sg_listed_checks_are_done(const SgListedChecks *checks);

/* The device has just answered @served, which starts with the span numbered @first. Sets @good_end
 * to the first address in it that the device skips, with the refusal in @reply, or else to its end.
 * Returns FALSE, with the cause in @reply, if that cannot be told now. */
gboolean sg_listed_checks_run(SgListedChecks *checks, const SgRequest *served, guint first,
                              SgExchange exchange, void *data, guint *good_end, SgReply *reply);
