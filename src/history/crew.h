/* crew.h: one job, done by several hands: threads with a connection each. They take turns, and
 * overlap only where they yield, so what they share needs no lock of its own. */
#pragma once

#include "history/cursor.h"

typedef struct SgHand SgHand;

/* Each hand calls this once. It takes parts of the work from @data until none is left. */
typedef gboolean (*SgCrewJob)(SgHand *hand, gpointer data, GError **error);

/* Returns when all hands have, with the first error. */
gboolean sg_crew_run(const SgHbaseConfig *config, SgCrewJob job, gpointer data, GError **error);

/* Between these, other hands go on, and nothing that is shared may be touched. */
SgClient *sg_hand_yield(SgHand *hand);
void sg_hand_resume(SgHand *hand);

/* Whether no hand has failed so far. */
gboolean sg_hand_may_go_on(const SgHand *hand);

/* sg_cursor_next(), while other hands go on. It fails once any of them has. */
SgPage *sg_hand_next_page(SgHand *hand, SgCursor *cursor, GError **error);
