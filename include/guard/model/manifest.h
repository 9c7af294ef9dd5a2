/* A static pod's manifest. */
#pragma once

#include "guard/codec/document.h"
#include "guard/model/names.h"

struct manifest {
	struct document document; /* the strings below point into it */
	const char *name, *namespace;
	const char *revision_label;
	const struct value *uid;
};

/* Accepts any v1 Pod with a name that the kubelet could read. */
int manifest_parse(const struct buffer *text, struct manifest *manifest, struct error *err);
void manifest_clear(struct manifest *manifest);

/*
 * Refuses the common mistakes for which the kubelet would drop the pod. Keys that the kubelet would ignore
 * are described in `unknown_keys`, which may be NULL.
 */
int manifest_validate(const struct manifest *manifest, struct strings *unknown_keys, struct error *err);

/* Rewrites `text` as JSON with no metadata.uid. */
void manifest_drop_uid(struct manifest *manifest, struct buffer *text);

/* The name that the kubelet gives the mirror pod. The caller frees it. */
char *manifest_mirror_name(const struct manifest *manifest, const char *node);

/* Whether both define a pod of one name. False if either is unparsed. */
bool manifest_same_name(const struct manifest *a, const struct manifest *b);
