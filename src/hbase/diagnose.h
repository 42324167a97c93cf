/* diagnose.h: the parts of sg_client_diagnose() that the writer uses on their own. */
#pragma once

#include "hbase/client.h"

/* Sets SG_HBASE_ERROR_TABLE and returns FALSE. @why, which may be "", follows the cause. */
gboolean sg_fail_missing_table(GError **error, const char *table, const char *why);

/* SG_HBASE_ERROR_TABLE if @table is disabled, or the error of asking. */
gboolean sg_diagnose_enabled(SgClient *client, const char *table, GError **error);

/* Whether the server's own words in @error give a cause that is no row's fault; the message then
 * gets the table's name. Asks nothing. */
gboolean sg_diagnose_refusal(SgClient *client, const char *table, GError *error);

/* Whether @cause, which may be NULL, says that the server or a region is away. */
gboolean sg_diagnose_outage(const GError *cause);

/* Whether @cause says only that a region is away, as the Thrift server answers a ping within
 * @ping_ms. */
gboolean sg_diagnose_lost_region(SgClient *client, const GError *cause, gint64 ping_ms);
