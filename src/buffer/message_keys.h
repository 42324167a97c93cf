/* message_keys.h: keeps apart the messages of one device that arrive in one millisecond, and marks
 * those whose own time an earlier one may have. Its times are since boot, so that they follow a
 * step of the clock. One thread at a time. */
#pragma once

#include "spool/frame.h"

typedef struct SgMessageKeys SgMessageKeys;

SgMessageKeys *sg_message_keys_new(void);
void sg_message_keys_free(SgMessageKeys *keys);

/* Moves a stamped message without a time behind its device's last one, or sets the repeat flag of
 * one with a time. TRUE if keys have run ahead of @now_ms, so that a checkpoint must say so. */
gboolean sg_message_keys_assign(SgMessageKeys *keys, SgSpoolRecord *record, gint64 now_ms);

/* The latest key that is ahead of the clock; else a time that has passed. */
gint64 sg_message_keys_latest_ms(const SgMessageKeys *keys);

/* Any device may have used any key up to @boot_ms. */
void sg_message_keys_assume_used(SgMessageKeys *keys, gint64 boot_ms);

/* The clock has stepped back by @step_ms, and the keys are to go on from where they were. */
void sg_message_keys_step_back(SgMessageKeys *keys, gint64 step_ms);

/* Messages of unknown devices, with own times up to @time_ms, are still to be stored. */
void sg_message_keys_expect_repeats(SgMessageKeys *keys, gint64 time_ms);

/* The devices whose keys are ahead of @now_ms; @running unless this is the last checkpoint. */
void sg_message_keys_save(SgMessageKeys *keys, GString *body, gint64 now_ms, gboolean running);

/* With NULL for @keys, it only reads past them. */
void sg_message_keys_restore(SgMessageKeys *keys, SgBody *body);
