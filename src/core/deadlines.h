/* deadlines.h: a set of deadlines, with the earliest at hand. It is a binary heap, which unlike a
 * GTree allocates nothing for an entry. One thread. */
#pragma once

#include <glib.h>

/* Lies in whatever has the deadline. Starts as zeros. */
typedef struct {
    guint place; /* from 1; or 0 while it is not in the set */
} SgDeadline;

/* Starts as zeros. */
typedef struct {
    struct SgDeadlineEntry *entries;
    guint count, room;
} SgDeadlines;

void sg_deadlines_clear(SgDeadlines *set);

/* @deadline is not in the set yet. */
void sg_deadlines_add(SgDeadlines *set, SgDeadline *deadline, gint64 time);

/* Does nothing if @deadline is not in the set. */
void sg_deadlines_remove(SgDeadlines *set, SgDeadline *deadline);

/* The earliest, whose time goes to @time; or NULL. */
SgDeadline *sg_deadlines_first(const SgDeadlines *set, gint64 *time);
