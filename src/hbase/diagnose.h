/* diagnose.h: faults of a table, worded alike by sg_client_diagnose() and the writer. Each sets
 * @error to SG_HBASE_ERROR_TABLE and returns FALSE. */
#pragma once

#include "hbase/client.h"

/* @why, which may be "", follows the cause. */
gboolean sg_fail_missing_table(GError **error, const char *table, const char *why);
gboolean sg_fail_disabled_table(GError **error, const char *table);
