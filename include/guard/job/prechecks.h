/* The checks that gated pods wait for, judged from current state in rounds. */
#pragma once

#include "guard/job/confirmation.h"
#include "guard/policy/gate.h"

struct pod_watches {
	struct watch **items;
	size_t count;
};

/* Set the first three members and zero the rest. It must stay in place. */
struct prechecks {
	struct session *session;
	const struct layout *layout;
	msec_t ready_for;

	struct watch_options watch_options;
	struct deadline deadline; /* of this round */

	msec_t wake; /* when time alone will change an answer of this round, or NEVER */
	struct pod_watch installers;
	bool installers_used;
	ARRAY(struct awaited *) awaited;
};

void prechecks_begin_round(struct prechecks *checks);
/* Both return 1 if the check has passed and 0 if not, and append why. */
int precheck_installers(struct prechecks *checks, const char *namespace, struct buffer *reason,
                        struct error *err);
int precheck_revision(struct prechecks *checks, const struct prerequisite *wanted, struct buffer *reason,
                      struct error *err);
/* Drops what the round did not ask about, and appends the watches that remain. */
void prechecks_end_round(struct prechecks *checks, struct pod_watches *watches);
void prechecks_clear(struct prechecks *checks);
