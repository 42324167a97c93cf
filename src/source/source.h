/* source.h: the one interface to a source of readings, such as Modbus or MQTT. */
#pragma once

#include "core/watchdog.h"
#include "source/registry.h"

/* Borrowed by a source for its life. */
typedef struct {
    SgRegistry *registry;
    SgWatchdog *watchdog;
    const char *state_dir; /* for the small files that a source keeps across restarts */
} SgSourceContext;

/* What a source says of one link. Counts are since the link was set up. */
typedef struct {
    const char *name; /* the configuration's, so valid until the next apply() */
    SgSourceKind source;
    gboolean connected;
    char *problem;    /* cause and cure, or NULL; it makes health degraded. The caller frees it. */
    guint64 requests; /* Modbus requests, or MQTT polls */
    guint64 messages;
    /* Messages that gave no reading. */
    guint64 unusable;         /* unparsable, too large or too deep */
    guint64 ignored;          /* no device takes the topic, or no point is present */
    guint64 retained_skipped; /* retained, with no plausible time of its own */
    guint64 refused_devices;  /* past max_devices, or an id that cannot be stored */
    guint64 bad_times;        /* stored under the arrival, as their own time was implausible */
    guint64 foreign;          /* of the ignored: on a topic that we did not subscribe to */
    guint64 unknown_aliases;  /* with a Sparkplug metric that no birth declared */
    /* Signs that messages never came. */
    guint64 sequence_gaps;      /* in the seq of a Sparkplug node */
    guint64 sessions_lost;      /* the broker had forgotten our session */
    guint64 sessions_shortened; /* connections on which it limited the session's expiry */
} SgLinkStatus;

/* What `saltgate probe` was asked for. */
typedef struct SgProbe SgProbe;
struct SgProbe {
    const SgConfig *config;
    gboolean orders; /* show each register value in all four byte orders */
    gint64 wait_ms;  /* for a message, or for a modem to dial in */
    /* Takes one JSON object (char *) a device. If NULL, a report is printed on stdout instead. */
    GPtrArray *json;
    /* Passes a line to the relay() of the running gateway. NULL if no gateway answers. */
    char *(*ask_gateway)(const SgProbe *probe, const char *line);
};

/* Takes over @line. */
typedef void (*SgRelayDone)(void *data, char *line);

/* Call a running source from one thread. */
typedef struct {
    const char *name;      /* as in the configuration and in `status` */
    gboolean has_messages; /* so that a link's counts of messages mean something */

    void *(*start)(const SgSourceContext *context);

    /* Starts, changes and ends this source's links and devices to match @config, without waiting
     * for any of them. A device that is unchanged keeps its SgDevice, and misses no reading. */
    gboolean (*apply)(void *source, SgConfig *config, GError **error);

    /* Appends an SgLinkStatus for each link. Never waits for the network. */
    void (*status)(void *source, GArray *links);

    /* Ends every link, and frees. Whatever was read or acknowledged has reached the sink. */
    void (*stop)(void *source);

    /* Reads each of @devices (SgDeviceConfig) once, and stores nothing. It needs no start().
     * Returns how many of them could not be read in full. */
    guint (*probe)(const SgProbe *probe, const GPtrArray *devices);

    /* Serves a @line of its probe() on a link that only the running source can use, and calls @done
     * once, on any thread. FALSE if it has no such link. May be NULL. */
    gboolean (*relay)(void *source, const char *line, SgRelayDone done, void *data);

    /* The wildcard of @config that has found the device @id, or NULL. May itself be NULL. */
    const SgDeviceConfig *(*find_wildcard)(const SgConfig *config, const char *id);
} SgSourceType;
