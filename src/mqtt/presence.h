/* presence.h: one MQTT device at run time: whether it is alive, whether its clock is right, and
 * when it is polled. Times are on the boot clock unless named otherwise. One thread at a time. */
#pragma once

#include "mqtt/message.h"
#include "source/registry.h"

typedef struct SgPresence SgPresence;

/* Lists the device in @registry, which is borrowed. NULL if @id cannot be stored. */
SgPresence *sg_presence_new(SgRegistry *registry, SgDeviceConfig *config, const char *id,
                            gint64 now_ms);
void sg_presence_free(SgPresence *presence);

SgDevice *sg_presence_device(const SgPresence *presence);

/* The device has just spoken; the caller gives the SgDevice its new state. */
void sg_presence_heard(SgPresence *presence, gint64 now_ms);

/* A message without values is normal, unless there has been no other kind: then the points may be
 * misspelt, and the device gets a warning. */
void sg_presence_found_nothing(SgPresence *presence, const char *topic);
void sg_presence_found_values(SgPresence *presence);

/* As sg_device_clock_note(). The device has a warning for as long as its clock is wrong. */
gboolean sg_presence_note_time(SgPresence *presence, gint64 own_ms, const SgMessage *message);

/* For a message that is stored under its arrival. A device has one key a millisecond, so a flood or
 * a long queue from the broker can run past the present. TRUE if it is then over a minute late. */
gboolean sg_presence_note_arrival(SgPresence *presence, const SgMessage *message);

/* A retained message shows that it spoke at @then_ms. */
void sg_presence_heard_earlier(SgPresence *presence, gint64 then_ms, gint64 now_ms);

/* What availability topic number @topic says. One that is @shared, such as a bridge's, can take the
 * device offline, but does not show that it lives. */
void sg_presence_set_available(SgPresence *presence, guint topic, gboolean shared,
                               gboolean available, gint64 now_ms);

/* Whether it is offline by its own silence or word, and not only because the link is down. */
gboolean sg_presence_is_gone(const SgPresence *presence);

/* Its latest sign of life; at first, when it was made. */
gint64 sg_presence_heard_ms(const SgPresence *presence);

/* Notices silence, counts missed polls and, if @connected, adds a poll that is due to @requests.
 * Returns the milliseconds until it must be called again. */
gint64 sg_presence_tick(SgPresence *presence, gint64 now_ms, gint64 wall_ms, gboolean connected,
                        GPtrArray *requests);
