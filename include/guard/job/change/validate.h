/* Judges manifests for this node's kubelet, before they go live. A rollback never comes here. */
#pragma once

#include "guard/lint/admission.h"
#include "guard/model/bundle.h"
#include "guard/report/report.h"

struct validation {
	struct report *report;
	struct kubelet
	        kubelet; /* with KUBELET_UNKNOWN, the node is asked, but only if a finding depends on it */
	/* Files that the change itself puts on the host, so that they need not be there yet. It may be NULL.
	 */
	const struct bundle_files *side_files;
	/* preflight_run() follows, and says better what is wrong with flags and host paths. */
	bool has_preflight;
	bool skip; /* errors in a readable Pod with containers become warnings */
};

/* Fills `admission`, which must be zero, with all that `lint` has to say. */
void validate_text(const struct kubelet *kubelet, const struct buffer *text, struct admission *admission);

/* Reports every finding on a plain manifest, and fails with exit 2 if one is an error. `file` names it in
 * messages. */
int validate_plain(const struct validation *validation, const char *file, const struct buffer *text,
                   struct error *err);

/* Likewise for the manifests of an operator's revision, with exit 1. `origin` names their ConfigMap. */
int validate_revision(const struct validation *validation, const char *origin, const struct bundle *bundle,
                      struct error *err);

/* Fails with exit 2 if `next` changes the pod but keeps the uid of `live`, which may be unparsed. */
int validate_uid(const struct validation *validation, const char *file, const struct manifest *next,
                 const struct manifest *live, struct error *err);

/* Why this node's kubelet is certain to drop a parsed manifest, as "line N: field: fault"; or NULL. The
 * caller frees it. */
char *validate_why_dropped(const struct manifest *manifest, const char *node);
