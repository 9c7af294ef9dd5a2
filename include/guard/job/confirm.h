/* Waits until the live manifest's own mirror pod is ready. */
#pragma once

#include "guard/job/disk.h"
#include "guard/policy/mirror.h"

/* The mirror pod of one live manifest. Zero follows none. It must stay in place. */
struct mirror_watch {
	struct version version;
	msec_t written_at;
	struct cutover cutover;
	char *namespace, *name, *label;
	struct pod_watch watch;
	struct ready_streak ready_streak;

	/* As of the last mirror_watch_judge(). */
	enum mirror_state state;
	int64_t restarts;
	bool has_crashed; /* under our eyes, though it may look well at this moment */
	struct buffer reason;
};

/* The live manifest must be a Pod. */
void mirror_watch_start(struct mirror_watch *mirror_watch, const struct session *session,
                        const struct snapshot *pod);
bool mirror_watch_follows(const struct mirror_watch *mirror_watch, const struct snapshot *pod);
enum mirror_state mirror_watch_judge(struct mirror_watch *mirror_watch, msec_t ready_for, msec_t *wake);
void mirror_watch_report_ready(const struct mirror_watch *mirror_watch, struct report *report,
                               const char *pod, msec_t ready_for);
void mirror_watch_clear(struct mirror_watch *mirror_watch);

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
