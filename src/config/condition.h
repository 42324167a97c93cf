/* condition.h: `POINT OPERATOR VALUE`, as in standby_when and error_when. */
#pragma once

#include "config/config.h"

SgCondition *sg_condition_parse(const char *text, GError **error);
void sg_condition_free(SgCondition *condition);

/* Finds the point that it names. */
gboolean sg_condition_bind(SgCondition *condition, const SgProfile *profile, GError **error);

/* Either may be NULL. */
gboolean sg_condition_equal(const SgCondition *a, const SgCondition *b);

const char *sg_condition_name(const SgCondition *condition);
