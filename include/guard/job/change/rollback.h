/* A rollback that an admin asks for: go back, and then confirm if asked to. */
#pragma once

#include "guard/job/change/trial.h"

struct rollback_request {
	const char *pod;
	/* NO_REVISION is the usual target. */
	int64_t to_revision;
	bool allows_downgrade;
	/* Whether to confirm the revision afterwards, and on what terms. They never ask for a further
	 * rollback. */
	bool confirms;
	struct trial_rules trial;
	/* The admin's own check, or NULL. */
	const char *verify;
};

/* Zero is "nothing was done". */
struct rollback_result {
	/* Set once the revision is live, whatever follows. */
	bool committed;
	struct commit commit;
	int64_t from_revision;
	/* The state of a run whose verdict is OK. */
	enum state state;
};

/* It confirms by whatever sources the session has, and is never held up by them for long. */
int rollback_run(struct session *session, const struct rollback_request *request, struct deadline deadline,
                 struct rollback_result *result, struct verdict *verdict, struct error *err);
void rollback_result_clear(struct rollback_result *result);
