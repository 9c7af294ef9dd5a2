/* A static pod's manifest, read as the kubelet reads it. lint/admission judges whether it is valid. */
#pragma once

#include "guard/codec/document.h"
#include "guard/codec/quirk.h"
#include "guard/model/names.h"

#define FALLBACK_ANNOTATION_PREFIX "startup-monitor.static-pods.openshift.io/fallback-"

/* What the startup monitor notes on the last known good manifest when it puts that back. */
struct fallback {
	bool happened;
	int64_t failed_revision;
	const char *reason, *message; /* never NULL if it happened */
};

struct manifest {
	struct document document; /* the strings below point into it */
	struct quirks quirks;
	const char *name, *namespace;
	const char *revision_label;
	const struct value *uid;
	struct fallback fallback;
};

/* Accepts any v1 Pod with a name. Errors start with the line, if there is one. */
int manifest_parse(const struct buffer *text, struct manifest *manifest, struct error *err);
void manifest_clear(struct manifest *manifest);

/*
 * Asks only that the Pod has containers. This is all that a stored revision is held to, so that no rule of
 * ours, right or wrong, stands between an admin and a rollback.
 */
int manifest_validate(const struct manifest *manifest, struct error *err);

/* Rewrites `text` as JSON with no metadata.uid. */
void manifest_drop_uid(struct manifest *manifest, struct buffer *text);

/* The name that the kubelet gives the mirror pod. The caller frees it. */
char *manifest_mirror_name(const struct manifest *manifest, const char *node);

/* Whether both define a pod of one name. False if either is unparsed. */
bool manifest_same_name(const struct manifest *a, const struct manifest *b);
