/* dating.h: gives polls, and messages without a time, their keys by the confirmed time. A row keeps
 * the clock that it was taken by, and is dated only when it is sent. One thread at a time. */
#pragma once

#include "buffer/timekeeper.h"
#include "spool/chain.h"

typedef struct SgDating SgDating;

/* For the boot @boot_id; with 0, every row is of an earlier one. Borrows @keeper. */
SgDating *sg_dating_new(SgTimekeeper *keeper, guint64 boot_id);
void sg_dating_free(SgDating *dating);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SgDating, sg_dating_free)

/* Notes in a new @record which clock it was taken by. */
void sg_dating_stamp(SgDating *dating, SgSpoolRecord *record, const SgNow *now);

/* Whether the timekeeper has confirmed another offset than the one by which rows are dated. */
gboolean sg_dating_is_behind(const SgDating *dating);

/* Follows the timekeeper. No unsettled row is older than @oldest_boot_ms, and no message has a key
 * behind @latest_key_ms, which is since boot too. After a small step back, returns how far ahead of
 * the new time the keys of messages must go on; else 0. */
gint64 sg_dating_follow(SgDating *dating, const SgNow *now, gint64 oldest_boot_ms,
                        gint64 latest_key_ms);

/* Gives @record its key, unless its boot's time was never confirmed. @position is its place among
 * the readings. */
gboolean sg_dating_date(SgDating *dating, SgSpoolRecord *record, guint64 position);

/* Whether messages may have had keys in the second of @time_ms before the clock stepped back. */
gboolean sg_dating_is_used_time(const SgDating *dating, gint64 time_ms);

/* FALSE if the row at @position has certainly not been sent yet. */
gboolean sg_dating_may_be_sent(const SgDating *dating, guint64 position);

/* The row at @position is being sent, and keeps its key if it is sent again. TRUE if it is the
 * first by this offset, which a checkpoint must tell. */
gboolean sg_dating_note_sent(SgDating *dating, guint64 position);

/* No row is left that needs the offset of an earlier boot, or an earlier one of this boot. */
void sg_dating_forget(SgDating *dating);

/* For the checkpoint, which is made at @boot_ms; @running unless it is the last of a run. */
void sg_dating_save(const SgDating *dating, GString *body, gint64 boot_ms, gboolean running);

/* Returns the wall time up to which the earlier run may have taken readings, or 0. */
gint64 sg_dating_restore(SgDating *dating, SgBody *body);

/* The checkpoint's last part: which unsettled rows of @readings were sent, and by which offset.
 * With @complete, no further row is sent until another checkpoint is on disk. */
void sg_dating_save_sent(const SgDating *dating, GString *body, const SgChain *readings,
                         gboolean complete);

/* Follows sg_dating_restore(). @origin is the position of the row with the number 0. */
void sg_dating_restore_sent(SgDating *dating, SgBody *body, guint64 origin);

/* Format 1 gave out keys in this span, after so many steps back. */
void sg_dating_assume_used(SgDating *dating, gint64 from_ms, gint64 to_ms, gint64 steps);
