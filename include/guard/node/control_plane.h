/* The control-plane programs that this node's live manifests run. */
#pragma once

#include "guard/model/component.h"

/* Each array is indexed by enum program. Zero has none. */
struct control_plane {
	struct manifest manifests[PROGRAM_SCHEDULER + 1];
	struct component components[PROGRAM_SCHEDULER + 1];
	/* The manifests' names in the directory. */
	char *files[PROGRAM_SCHEDULER + 1];
};

/* Never fails: a file that cannot be read runs nothing. A rehearsal's pod is left out. */
struct control_plane control_plane_read(const char *manifest_dir);
/* NULL if the node does not run the program. */
const struct component *control_plane_find(const struct control_plane *plane, enum program program);
void control_plane_clear(struct control_plane *plane);
