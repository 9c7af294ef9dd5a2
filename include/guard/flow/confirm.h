/* Waits until the live manifest's own mirror pod is ready. */
#pragma once

#include "guard/flow/disk.h"

/* The mirror pod of one live manifest. Zero follows none. It must stay in place. */
struct follower {
	struct version version;
	msec_t written_at;
	struct arrival arrival;
	char *namespace, *name, *label;
	struct pod_watch watch;
	struct probation probation;

	/* As of the last follower_judge(). */
	enum mirror_state state;
	int64_t restarts;
	bool has_crashed; /* under our eyes, though it may look well at this moment */
	struct buffer reason;
};

/* The live manifest must be a Pod. */
void follower_start(struct follower *follower, const struct session *session, const struct static_pod *pod);
bool follower_follows(const struct follower *follower, const struct static_pod *pod);
enum mirror_state follower_judge(struct follower *follower, msec_t ready_for, msec_t *wake);
void follower_report_ready(const struct follower *follower, struct report *report, const char *pod,
                           msec_t ready_for);
void follower_clear(struct follower *follower);

/* Notes the mirror pod that a commit is about to replace. */
int confirm_prepare(struct session *session, const struct manifest *manifest, struct commit *commit,
                    struct error *err);

struct confirmation {
	msec_t budget, ready_for;
	bool stop_at_crash_loop;
	bool degraded, replaced, confirmed_before; /* say more about FAILURE_UNCONFIRMED */
};

/* Records success on the disk. Fails with FAILURE_SUPERSEDED if a newer revision goes live meanwhile. */
int confirm(struct session *session, const struct layout *layout, const char *pod,
            const struct version *version, struct confirmation *confirmation, struct error *err);
