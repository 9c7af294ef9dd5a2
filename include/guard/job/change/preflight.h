/* Checks a change against this node before anything is touched. A rollback never comes here. */
#pragma once

#include "guard/job/session.h"
#include "guard/model/bundle.h"
#include "guard/model/check.h"

/* For --skip-check, this name stands for every check that preflight_run() makes. */
#define CHECK_PREFLIGHT "preflight"

/* What --skip-check takes for these checks and for the rehearsal. It ends with NULL. */
extern const char *const preflight_check_names[];

/* The pointers are borrowed. */
struct preflight_request {
	/* As it will go live, and so with the mark of a restart. */
	const struct manifest *manifest;
	/* It may be unparsed. */
	const struct manifest *live;
	/* Either may be NULL. */
	const struct bundle_files *side_files;
	const struct strings *skipped_checks;
	/* The live pod is down. */
	bool is_repair;
};

/*
 * Appends the answers for the new manifest to `checks`. It fails with FAILURE_INPUT for a fault that the
 * change brings in, and warns of one that the live pod has already. It uses the session's runtime if that is
 * open.
 */
int preflight_run(struct session *session, const struct preflight_request *request, struct checks *checks,
                  struct error *err);
