/* copies.h: while one filter replaces another that overlaps it, the broker has both, and may send a
 * message twice in a row. The other order would lose messages. One thread at a time. */
#pragma once

#include "mqtt/message.h"

typedef struct SgCopies SgCopies;

/* Watches the topics of the filters @leaving. */
SgCopies *sg_copies_new(const GPtrArray *leaving);
void sg_copies_free(SgCopies *copies);

/* Whether @message is the second copy of the one before it. */
gboolean sg_copies_is_second(SgCopies *copies, const SgMessage *message);
