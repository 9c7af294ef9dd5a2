/* Follows the live manifest's own pod, and keeps count of how it does. A trial and `ungate` both use this. */
#pragma once

#include "guard/job/disk.h"
#include "guard/observe/static_pod.h"
#include "guard/policy/change/trial_step.h"

/*
 * Before a commit: notes the hash of the pod that it is about to replace, which helps to tell the new pod
 * from it. The API server is asked only if `ask_server` is set, and the runtime if there is one.
 */
int confirmation_note_old_pod(struct session *session, const struct manifest *manifest,
                              const struct live_manifest *live, bool ask_server, struct deadline deadline,
                              struct commit *commit, struct error *err);

/* Zero follows nothing. It must stay in place. */
struct confirmation {
	struct session *session;
	struct version version;
	msec_t written_at;
	struct static_pod_watch pod;

	/* As of the last look. The readiness points into evidence that the next run of the loop may replace.
	 */
	struct readiness readiness;
	struct trial_progress progress;
};

/* Drops what it followed, and starts on the snapshot's live manifest, which must be a Pod. */
void confirmation_start(struct confirmation *confirmation, struct session *session,
                        const struct watch_options *options, const struct snapshot *snapshot);
void confirmation_clear(struct confirmation *confirmation);
/* Whether the snapshot's live manifest is still the very file that it started on. */
bool confirmation_follows(const struct confirmation *confirmation, const struct snapshot *snapshot);

/* Observes, decides under the rules, and brings `*wake` forward to the next look. It fails only on a signal.
 */
int confirmation_look(struct confirmation *confirmation, const struct trial_rules *rules,
                      struct deadline deadline, struct trial_decision *decision, msec_t *wake,
                      struct error *err);

/* Appends how the pod does, as of the last look, in words that stay the same while that does. */
void confirmation_describe(const struct confirmation *confirmation, msec_t ready_for, struct buffer *out);
/* Reports the state "ready" for the static pod of this name. */
void confirmation_report_ready(const struct confirmation *confirmation, const char *pod, msec_t ready_for);
