/* Would the kubelet load this manifest, and would it then do what its author meant? */
#pragma once

#include "guard/model/diagnostic.h"
#include "guard/model/kubelet.h"
#include "guard/model/manifest.h"

/* A file or directory that must be on the node before the pod can start. */
struct host_path {
	char *path;
	char *field; /* where the manifest names it */
	unsigned line;
};

struct admission {
	struct diagnostics diagnostics;
	ARRAY(struct host_path) host_paths;
	bool readable; /* it is a Pod with a name and containers, which is all that --skip-validation asks for
	                */
	bool depends_on_version; /* another version of the kubelet might get other findings */
	/* How many of the errors let the kubelet load the pod, although it can never run it. */
	size_t errors_once_loaded;
};

/* Returns false if the text is no Pod with a name. `admission` then has one finding, which says why. */
bool admission_parse(const struct buffer *text, struct manifest *manifest, struct admission *admission);
/* Fills `admission`, which must be zero. */
void admission_judge(const struct manifest *manifest, const struct kubelet *kubelet,
                     struct admission *admission);
void admission_clear(struct admission *admission);

/*
 * Why the kubelet is certain never to run the pod, as "line N: field: fault"; or NULL. The caller frees it.
 * If the version is unknown, only what both the oldest and the newest kubelet drop counts.
 */
char *admission_why_dropped(const struct manifest *manifest, const struct kubelet *kubelet);
/*
 * Whether some kubelet may load the manifest. It then displaces another file that defines the same pod, even
 * if it can never run, as with a malformed image name.
 */
bool admission_may_load(const struct manifest *manifest);
