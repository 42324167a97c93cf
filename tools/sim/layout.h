/* layout.h: the configuration of a generated plant, which the simulator and a gateway both read. */
#pragma once

#include <glib.h>

typedef struct {
    int devices; /* the last mqtt_devices of them publish */
    int mqtt_devices;
    int zones;
    int units_per_link;
    int first_port;
    char *broker;       /* or NULL for the usual local one */
    char *interval;     /* or NULL */
    char *profile_path; /* a file whose first profile replaces the zones; or NULL */
} SimLayout;

/* Links, profiles and devices, with no [gateway] or [hbase] section. */
char *sim_layout_describe(const SimLayout *layout, GError **error);
