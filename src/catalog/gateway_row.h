/* gateway_row.h: a gateway's row in the catalog, for the files of this folder. */
#pragma once

#include "catalog/entry.h"
#include "hbase/client.h"

#define SG_CATALOG_GATEWAY_CELLS 2

/* The row of a report. It points into @text and @cells. */
SgRow sg_catalog_gateway_row(const SgCatalogGateway *gateway, GStringChunk *text,
                             SgRowCell cells[SG_CATALOG_GATEWAY_CELLS]);
