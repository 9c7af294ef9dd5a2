/* Waits, fetches, commits, confirms, and perhaps goes back. */
#pragma once

#include "guard/job/confirm.h"
#include "guard/job/fetch.h"
#include "guard/job/guard.h"
#include "guard/store/inspect.h"

enum rollback_policy {
	ROLLBACK_NEVER,
	ROLLBACK_DEGRADED,
	ROLLBACK_UNCONFIRMED
};

/* Set the first group and zero the rest. It must stay in place. */
struct install {
	struct session *session;
	const struct layout *layout;
	struct guard guard;            /* its session and its rules */
	struct revision_source source; /* with NO_REVISION, `bundle` already holds a plain manifest */
	const char *cert_dir;
	const char *peers, *peer_namespace; /* the selector of --require-healthy */
	int64_t min_healthy;
	bool wait_ready;
	struct confirmation confirmation;
	enum rollback_policy rollback;
	struct bundle bundle;

	struct commit commit;
	enum state state;            /* of a run that succeeded */
	struct buffer replaced_text; /* the manifest that was live */
	struct version rolled_back_to;

	struct last_writes last_writes;
	struct digest excused; /* a newer live manifest that the cluster no longer knows */
};

int install_run(struct install *install, struct error *err);
void install_clear(struct install *install);

static inline bool install_is_plain(const struct install *install)
{
	return install->source.revision == NO_REVISION;
}

/* Everything up to and including the commit. For install_run(). */
int install_commit(struct install *install, struct error *err);
