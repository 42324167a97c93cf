/* finds.h: the ids that wildcard sections have found, on any link and across restarts. An id
 * belongs to the first section that found it. Any thread may call. */
#pragma once

#include "config/config.h"

typedef struct SgFinds SgFinds;

SgFinds *sg_finds_open(const char *state_dir);
void sg_finds_free(SgFinds *finds);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SgFinds, sg_finds_free)

/* Forgets the ids that @config names itself, those of sections that it lacks, and those past a
 * section's max_devices. Call it before any of the others. */
void sg_finds_configure(SgFinds *finds, SgConfig *config);

/* Copies of the ids of the wildcard @section. */
GPtrArray *sg_finds_list(SgFinds *finds, const SgDeviceConfig *section);

/* Gives @id to @section, and remembers that. FALSE without an error for a configured id. */
gboolean sg_finds_claim(SgFinds *finds, const SgDeviceConfig *section, const char *id,
                        GError **error);

/* The wildcard of @config that the daemon remembers @id for, or NULL. It only reads. */
const SgDeviceConfig *sg_finds_look_up(const SgConfig *config, const char *id);
