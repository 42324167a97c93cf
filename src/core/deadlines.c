#include "core/deadlines.h"

/* No entry is earlier than the one at half its place. Place 0 is not used. */
typedef struct SgDeadlineEntry {
    gint64 time;
    SgDeadline *deadline;
} Entry;

void sg_deadlines_clear(SgDeadlines *set)
{
    g_free(set->entries);
    *set = (SgDeadlines){ 0 };
}

static void put(SgDeadlines *set, guint place, Entry entry)
{
    set->entries[place] = entry;
    entry.deadline->place = place;
}

/* Moves the free @place up or down to where @entry belongs, and puts it there. */
static void fill(SgDeadlines *set, guint place, Entry entry)
{
    const Entry *entries = set->entries;

    for (; place > 1 && entries[place / 2].time > entry.time; place /= 2)
        put(set, place, entries[place / 2]);
    for (guint child; (child = 2 * place) <= set->count; place = child) {
        child += child < set->count && entries[child + 1].time < entries[child].time;
        if (entries[child].time >= entry.time)
            break;
        put(set, place, entries[child]);
    }
    put(set, place, entry);
}

void sg_deadlines_add(SgDeadlines *set, SgDeadline *deadline, gint64 time)
{
    if (++set->count >= set->room) {
        set->room = 2 * set->count;
        set->entries = g_renew(Entry, set->entries, set->room);
    }
    fill(set, set->count, (Entry){ time, deadline });
}

void sg_deadlines_remove(SgDeadlines *set, SgDeadline *deadline)
{
    if (!deadline->place)
        return;
    const Entry last = set->entries[set->count--];

    if (last.deadline != deadline)
        fill(set, deadline->place, last);
    deadline->place = 0;
}

SgDeadline *sg_deadlines_first(const SgDeadlines *set, gint64 *time)
{
    if (set->count == 0)
        return NULL;
    *time = set->entries[1].time;
    return set->entries[1].deadline;
}
