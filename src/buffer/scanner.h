/* scanner.h: reads the rows out of a run of frames, past any damage. One thread at a time. */
#pragma once

#include "buffer/frame.h"
#include "buffer/io.h"

typedef struct SgScanner SgScanner;

/* The frames lie from @start to @end in @fd, which is borrowed. */
SgScanner *sg_scanner_new(SgIo *io, int fd, guint32 salt, gint64 start, gint64 end);
void sg_scanner_free(SgScanner *scanner);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SgScanner, sg_scanner_free)

/* For a file that is still being written. */
void sg_scanner_extend(SgScanner *scanner, gint64 end);

/* Whether a block that cannot be read counts as damage, and not as an error. */
void sg_scanner_skip_unreadable(SgScanner *scanner, gboolean skip);

typedef enum { SG_SCAN_ROW, SG_SCAN_END, SG_SCAN_FAILED /* with errno */ } SgScanResult;

/* Finds the first intact row whose ordinal is at least *@ordinal, and sets that. Its cells are
 * appended to @cells, and its schema is the scanner's. It is quickest in ascending order. */
SgScanResult sg_scanner_next(SgScanner *scanner, guint32 *ordinal, SgSpoolRecord *record,
                             GString *cells);

/* Makes it quick to come back to the row that was just found. */
void sg_scanner_remember(SgScanner *scanner);

/* Why the row that was just found was set aside, or NULL. */
const char *sg_scanner_reason(const SgScanner *scanner);

/* The end of the last intact frame so far, and whether anything but zeros was passed since. */
gint64 sg_scanner_intact_end(const SgScanner *scanner, gboolean *damage_follows);
