/* segment.h: one file of rows. It is written once from start to end, then sealed with a summary,
 * so that a start need not read it. Calls that fail set errno. One thread at a time. */
#pragma once

#include "buffer/encoder.h"
#include "buffer/scanner.h"

/* The file's header. */
typedef struct {
    gint64 rows;
    gint64 end;         /* of the frames; on disk, 0 until it is sealed */
    gint64 created_ms;  /* by the wall clock, set or not */
    gint64 own_time_ms; /* the latest that a message in it gave itself, or 0 */
} SgSummary;

typedef struct {
    char name[48];
    guint64 number; /* that of the one before, plus its rows, plus one */
    guint32 salt;
    SgSummary summary;
    gboolean sealed;
    gint64 file_bytes;
    guint64 first; /* the position of its first row in its lane */
} SgSegment;

#define SG_SEGMENT_START SG_HEADER_BYTES(sizeof(SgSummary))

/* An empty segment that has no file yet. */
void sg_segment_init(SgSegment *segment, const char *lane, guint64 number, guint32 salt);

/* FALSE if @name is not that of a segment of @lane. */
gboolean sg_segment_init_from_name(SgSegment *segment, const char *lane, const char *name);

/* What is known of a segment from elsewhere. */
typedef struct {
    gint64 rows;    /* were written at least */
    gboolean exact; /* a torn frame after them is no loss */
} SgHearsay;

/* Reads the summary, or makes one by reading the rows. EPROTO means a newer format. It changes
 * nothing on disk. */
gboolean sg_segment_load(SgSegment *segment, SgIo *io, SgHearsay hearsay, gboolean skip_unreadable);

/* Returns a descriptor for writing, or -1. */
int sg_segment_create(const SgSegment *segment, SgIo *io);

/* Writes the summary, gives back unused room, and syncs. */
gboolean sg_segment_seal(SgSegment *segment, SgIo *io, int fd);

/* Notes a row in the summary. */
void sg_summary_note(SgSummary *summary, const SgReading *reading);
