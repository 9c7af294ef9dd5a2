/* Reads an operator's revision from the cluster. */
#pragma once

#include "guard/job/session.h"
#include "guard/model/bundle.h"

/* A name that is both required and optional is optional. */
struct object_names {
	struct strings configmaps;
	struct strings secrets;
	struct strings optional_configmaps;
	struct strings optional_secrets;
};

struct revision_source {
	const char *pod;
	int64_t revision;
	const struct object_names *revisioned;
	/* It may be NULL. */
	const struct object_names *certs;
};

enum fetch_scope {
	/* A revision never changes, so it is fetched only if the bundle does not have it yet. */
	FETCH_REVISION,
	/* Certs do change, so they are fetched anew each time. */
	FETCH_REVISION_AND_CERTS,
};

/* Fetches the objects in parallel, and validates them. */
int fetch_bundle(struct session *session, const struct revision_source *source, enum fetch_scope scope,
                 struct deadline deadline, struct bundle *bundle, struct error *err);

/* Sets `unknown` only if the server itself says that this revision of the pod does not exist. */
int fetch_is_revision_unknown(struct session *session, const char *pod, int64_t revision,
                              struct deadline deadline, bool *unknown, struct error *err);
