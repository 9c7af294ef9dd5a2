/* What the checks of the node share: the manifest that they look at, and the way that they answer. */
#pragma once

#include "guard/check/node.h"
#include "guard/node/control_plane.h"

struct inspection {
	const struct manifest *manifest;
	struct component component;
	/* NULL if there is only the manifest. */
	const struct node_view *node;
	/* The node as it is now, with no side files. It is NULL if `node` is. */
	const struct node_view *present;
	/* Zero if there is no live manifest. */
	struct component live;
	/* What the node's live manifests run. It is zero if their directory is not known. */
	struct control_plane neighbours;

	struct checks *checks;
	/* The check that is running, and whether it has found anything that it could judge. */
	const char *name;
	bool has_judged;
	/* For text that is needed until all checks have run. */
	struct arena arena;
};

/* Both answer for the running check. checks_advise() then adds the cure. */
void inspection_fail(struct inspection *inspection, const char *subject, const char *format, ...)
        PRINTF_LIKE(3);
void inspection_doubt(struct inspection *inspection, const char *subject, const char *format, ...)
        PRINTF_LIKE(3);

/* "--flag=value", as a subject. */
const char *flag_subject(struct inspection *inspection, const char *flag, const char *value);
/* Whether another container of the pod mounts a path of the host for writing, and so may fill it. */
bool inspection_others_write(const struct inspection *inspection, const char *host_path);
