/* Reads a revision from the cluster. */
#pragma once

#include "guard/job/session.h"
#include "guard/model/bundle.h"

/* A name that is both required and optional is optional. */
struct object_names {
	struct strings configmaps, secrets, optional_configmaps, optional_secrets;
};

struct revision_source {
	const char *pod;
	int64_t revision;
	const struct object_names *revisioned;
	const struct object_names *certs; /* or NULL */
};

/* Fetches in parallel and validates: the revision unless the bundle has it, and the certs anew if asked. */
int fetch_bundle(struct session *session, const struct revision_source *source, bool with_certs,
                 struct bundle *bundle, struct error *err);

/* 1 if the server says that this revision of the pod does not exist; 0 if it does, or we may not ask. */
int fetch_is_revision_unknown(struct session *session, const char *pod, int64_t revision, struct error *err);
