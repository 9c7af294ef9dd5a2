/* Chooses and words the next step. Each rule says nothing unless its trouble is present. */
#include "guard/policy/status/advice.h"

#include <inttypes.h>

enum wellness wellness_of(const struct situation *situation)
{
	bool is_up = situation->run == RUN_RUNNING || situation->run == RUN_FINISHED;

	if (situation->manifest_missing || situation->dropped || run_state_is_trouble(situation->run))
		return WELLNESS_UNWELL;
	if (situation->mirror_is_current)
		return situation->health == HEALTH_HEALTHY ? WELLNESS_WELL : WELLNESS_UNWELL;
	if (is_up && situation->run_predates_manifest)
		return WELLNESS_UNWELL;
	/* An API server that does not answer us has not shown that it works. */
	if (situation->tier == TIER_API_SERVER && situation->cluster == CLUSTER_UNREACHABLE)
		return WELLNESS_UNKNOWN;
	/* Admission may refuse the mirror pod of a pod that runs well. */
	if (is_up)
		return WELLNESS_WELL;
	if (situation->cluster == CLUSTER_SEEN)
		return WELLNESS_UNWELL;
	return WELLNESS_UNKNOWN;
}

struct advisor {
	const struct situation *facts;
	const struct layout *layout;
	struct buffer *out;
};

/* Adds a sentence. The last has no full stop, so that a command at its end can be copied. */
PRINTF_LIKE(2) static void say(const struct advisor *advisor, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *sentence = xvformat(format, arguments);
	va_end(arguments);

	buffer_separate(advisor->out, ". ");
	buffer_puts(advisor->out, sentence);
}

/* One of our commands for this pod. `flags` is empty, or starts with a space. */
static struct command_line command(const struct advisor *advisor, const char *name, const char *flags)
{
	return our_command(advisor->layout, "%s --pod %s%s", name, shell_word(advisor->facts->pod).text,
	                   flags);
}

static void offer_rollback(const struct advisor *advisor)
{
	struct maybe_revision target = advisor->facts->way_back;

	if (!target.exists)
		return;
	if (advisor->facts->way_back_undoes_upgrade)
		say(advisor,
		    "Do not go back to revision %" PRId64
		    " unless you mean to downgrade: it is from before a change of image",
		    target.number);
	else
		say(advisor, "To go back to revision %" PRId64 ": '%s'", target.number,
		    command(advisor, "rollback", "").text);
}

static void on_unreadable_file(const struct advisor *advisor)
{
	if (advisor->facts->unreadable)
		say(advisor, "%s", advisor->facts->unreadable);
}

/* This outranks a duplicate, which may be all that keeps the pod running. */
static void on_dropped_manifest(const struct advisor *advisor)
{
	if (!advisor->facts->dropped || advisor->facts->drift == DRIFT_LOST || advisor->facts->on_hold)
		return;
	say(advisor, "Correct the manifest: '%s'",
	    our_command(advisor->layout, "edit %s", shell_word(advisor->facts->pod).text).text);
	offer_rollback(advisor);
}

static void on_duplicate(const struct advisor *advisor)
{
	const struct situation *facts = advisor->facts;

	if (!facts->duplicate)
		return;
	/* Each of two copies is the other's duplicate, and to move both would stop the pod. */
	if (facts->has_revisions || !has_suffix(facts->duplicate, ".yaml"))
		say(advisor, "Move %s out of the directory: the kubelet may run it instead",
		    facts->duplicate);
	else
		say(advisor,
		    "%s defines the same pod as another file. If it is the copy, move it out of the directory",
		    facts->live_name);
}

static void on_hold(const struct advisor *advisor)
{
	if (advisor->facts->on_hold)
		say(advisor, "A repair is under way. When it is over: '%s'",
		    command(advisor, "hold", " --release").text);
}

static void advise_on_loss(const struct advisor *advisor)
{
	const struct situation *facts = advisor->facts;

	/* With the manifest gone, nothing tells us whether it was still the one that we installed. */
	if (facts->is_plain && facts->tier != TIER_OTHER && facts->way_back.exists)
		say(advisor,
		    "If kubeadm has upgraded this node since revision %" PRId64
		    ", that revision would downgrade it",
		    facts->way_back.number);
	offer_rollback(advisor);
	say(advisor, "To use a manifest of your own: '%s'", command(advisor, "apply", " FILE").text);
}

/* It installs the bytes that are live, which restarts nothing, so it needs neither the cluster nor quiet. */
static void offer_to_adopt(const struct advisor *advisor, const char *purpose)
{
	AUTO_FREE char *path = xformat("%s/%s", advisor->layout->manifest_dir, advisor->facts->live_name);
	AUTO_FREE char *flags = xformat(" --manifest %s --offline --settle=0", shell_word(path).text);

	say(advisor, "%s: '%s'", purpose, command(advisor, "install", flags).text);
}

static void offer_to_drop_edit(const struct advisor *advisor)
{
	struct maybe_revision installed = advisor->facts->edited_from;

	if (!installed.exists) {
		offer_rollback(advisor);
		return;
	}

	AUTO_FREE char *flags = xformat(" --to-revision %" PRId64, installed.number);
	say(advisor, "To drop the edit: '%s'", command(advisor, "rollback", flags).text);
}

/* To us, `kubeadm upgrade` is an edit like any other. So a plain manifest is kept unless it is seen to fail.
 */
static void advise_on_edit(const struct advisor *advisor)
{
	const struct situation *facts = advisor->facts;
	/* A pod may be down for want of another. */
	bool is_at_fault = wellness_of(facts) == WELLNESS_UNWELL && !facts->broken_dependency;

	if (facts->is_plain && facts->edited_image) {
		say(advisor,
		    "Its image was changed from %s, as by 'kubeadm upgrade', and to undo that is a downgrade",
		    facts->edited_image);
		offer_to_adopt(advisor, "To adopt it");
		if (is_at_fault && facts->edited_from.exists) {
			say(advisor, "It is not well yet, so the change may instead be a mistake");
			offer_to_drop_edit(advisor);
		}
	} else if (!facts->edited_from.exists || (facts->is_plain && !is_at_fault)) {
		offer_to_adopt(advisor, "To keep the edit");
		offer_to_drop_edit(advisor);
	} else {
		offer_to_drop_edit(advisor);
	}
}

static void on_drift(const struct advisor *advisor)
{
	const struct situation *facts = advisor->facts;

	if (facts->drift == DRIFT_NONE)
		return;
	/* Under a hold the drift is somebody's work, which must not be undone. */
	if (facts->on_hold) {
		on_hold(advisor);
	} else if (facts->drift == DRIFT_LOST) {
		advise_on_loss(advisor);
	} else if (facts->drift == DRIFT_EDITED) {
		advise_on_edit(advisor);
	} else {
		say(advisor, "Run this revision's install again, which repairs it");
		offer_rollback(advisor);
	}
}

/* A trial may go back by itself, and a rollback on top of that would go a second step. */
static void on_trial(const struct advisor *advisor)
{
	if (advisor->facts->trial == TRIAL_STANDING_OPEN)
		say(advisor,
		    "Wait for the trial to end; 'journalctl -f -t installer-guard' shows how it goes");
	else if (advisor->facts->trial == TRIAL_STANDING_ABANDONED)
		say(advisor, "Nothing is watching the trial. To finish it: '%s'",
		    our_command(advisor->layout, "resume").text);
}

static void point_to_log(const struct advisor *advisor)
{
	if (advisor->facts->log_path)
		say(advisor, "Find the cause with 'tail -n 50 %s'",
		    shell_word(advisor->facts->log_path).text);
	else if (advisor->facts->run == RUN_NOT_SEEN)
		say(advisor, "Find the cause with 'crictl ps -a' and 'crictl logs'");
	else
		say(advisor, "Find the cause in 'journalctl -u kubelet'");
}

/* No rollback is offered: this pod's manifest is probably not at fault. */
static void point_to_dependency(const struct advisor *advisor)
{
	say(advisor, "Mend %s first: this pod cannot work without it", advisor->facts->broken_dependency);
}

static void point_to_kubelet(const struct advisor *advisor)
{
	if (advisor->facts->manifest_is_new)
		say(advisor, "Give the kubelet a minute, then read 'journalctl -u kubelet'");
	else
		say(advisor, "Read in 'journalctl -u kubelet' why the manifest does not run");
}

/* The runtime outranks the mirror pod, which freezes while the API server is down. */
static void on_runtime_trouble(const struct advisor *advisor)
{
	const struct situation *facts = advisor->facts;

	if (facts->manifest_missing || !run_state_is_trouble(facts->run))
		return;
	if (facts->broken_dependency) {
		point_to_dependency(advisor);
		return;
	}
	/* After a rollback, what the pod that was left does is no reason to go another step back. */
	if (facts->run_predates_manifest && facts->manifest_is_new) {
		say(advisor, "This pod is older than the live manifest");
		point_to_kubelet(advisor);
		return;
	}

	if (facts->slow_dependency)
		say(advisor, "Look at %s too, which did not answer its probe in time",
		    facts->slow_dependency);
	if (facts->run == RUN_ABSENT)
		point_to_kubelet(advisor);
	else
		point_to_log(advisor);
	if (facts->run_predates_manifest)
		say(advisor,
		    "This pod is older than the live manifest. If they differ, the kubelet is stuck: 'systemctl restart kubelet'");
	offer_rollback(advisor);
}

static void on_degraded_mirror(const struct advisor *advisor)
{
	const struct situation *facts = advisor->facts;

	if (!facts->mirror_is_current || facts->health != HEALTH_DEGRADED)
		return;
	point_to_log(advisor);
	offer_rollback(advisor);
}

static void on_blocker(const struct advisor *advisor)
{
	const struct situation *facts = advisor->facts;

	if (!facts->blocker)
		return;
	say(advisor, "An installer needs a minute or two");
	if (facts->blocker_log_path)
		say(advisor, "It still runs: follow it with 'tail -f %s'",
		    shell_word(facts->blocker_log_path).text);
	else if (facts->blocker_is_being_deleted && facts->run != RUN_NOT_SEEN)
		say(advisor,
		    "This one is being deleted and does not run; if it stays, run 'kubectl delete pod -n %s %s --force --grace-period=0'",
		    shell_word(facts->blocker_namespace).text, shell_word(facts->blocker).text);
	else
		say(advisor, "%s", facts->blocker_advice);
}

static void on_failed_installer(const struct advisor *advisor)
{
	const struct situation *facts = advisor->facts;

	if (facts->failed_installer)
		say(advisor, "Read why the installer failed: 'kubectl logs -n %s %s'",
		    shell_word(facts->failed_installer_namespace).text,
		    shell_word(facts->failed_installer).text);
}

/* No rollback is offered: the monitor has made it, and another would leave the last known good too. */
static void on_fallback(const struct advisor *advisor)
{
	struct maybe_revision failed = advisor->facts->fell_back_from;

	if (failed.exists)
		say(advisor,
		    "The startup monitor has gone back already. Mend what made revision %" PRId64
		    " fail; the operator tries it again by itself",
		    failed.number);
}

static void on_interrupted_commit(const struct advisor *advisor)
{
	const struct situation *facts = advisor->facts;

	if (!facts->interrupted.exists)
		return;
	if (facts->interrupted_rollback)
		say(advisor, "The rollback to revision %" PRId64 " was interrupted: run it again",
		    facts->interrupted.number);
	else
		say(advisor, "The install of revision %" PRId64 " was interrupted: run it again",
		    facts->interrupted.number);
}

static void on_unready_mirror(const struct advisor *advisor)
{
	const struct situation *facts = advisor->facts;

	if (facts->cluster != CLUSTER_SEEN || facts->manifest_missing)
		return;
	if (!facts->mirror_is_current && facts->run == RUN_RUNNING && !facts->run_predates_manifest) {
		say(advisor,
		    "It runs, but has no mirror pod of its own. If that lasts, 'journalctl -u kubelet' says why");
	} else if (!facts->mirror_is_current) {
		point_to_kubelet(advisor);
		offer_rollback(advisor);
	} else if (facts->health != HEALTH_HEALTHY) {
		point_to_log(advisor);
		offer_rollback(advisor);
	}
}

static void on_restart(const struct advisor *advisor)
{
	const struct situation *facts = advisor->facts;

	if (!facts->just_restarted || facts->manifest_missing)
		return;
	if (facts->broken_dependency) {
		point_to_dependency(advisor);
		return;
	}
	say(advisor, "It has just restarted, and may be in a crash loop");
	point_to_log(advisor);
	offer_rollback(advisor);
}

/* Whatever ails this node's own pod has been dealt with above, whoever holds the turn. */
static void on_stuck_turn(const struct advisor *advisor)
{
	const struct situation *facts = advisor->facts;

	if (!facts->stuck_turn_node)
		return;
	say(advisor, "Changes on other nodes wait until the pod on %s is well", facts->stuck_turn_node);
	say(advisor, "If that lasts, run '%s' there, and mend the pod or go back",
	    command(advisor, "status", "").text);
	say(advisor, "If that node is gone for good, end its turn: 'kubectl delete lease -n %s %s'",
	    shell_word(facts->turn_namespace).text, shell_word(facts->turn_lease).text);
}

static void on_no_trouble(const struct advisor *advisor)
{
	const struct situation *facts = advisor->facts;
	bool runs = facts->run == RUN_RUNNING;

	if (facts->cluster == CLUSTER_SEEN) {
		say(advisor, "Nothing to do");
	} else if (facts->broken_dependency) {
		point_to_dependency(advisor);
	} else if (facts->cluster == CLUSTER_UNREACHABLE && facts->run == RUN_NOT_SEEN) {
		say(advisor, "See with 'crictl ps -a' whether it runs");
		offer_rollback(advisor);
	} else if (facts->cluster == CLUSTER_UNREACHABLE && runs && facts->tier == TIER_API_SERVER) {
		say(advisor,
		    "It runs, but did not answer us. If it has just started, wait; else check the kubeconfig's address");
		point_to_log(advisor);
		offer_rollback(advisor);
	} else {
		say(advisor, runs ? "It runs, and there is nothing to do on disk" : "Nothing to do on disk");
		if (facts->cluster == CLUSTER_NOT_SEEN && facts->cluster_advice)
			say(advisor, "To see the cluster too: %s", facts->cluster_advice);
	}
}

void advise(const struct situation *situation, const struct layout *layout, struct buffer *out)
{
	/* The first rule that has something to say is the only one heard. */
	static void (*const rules[])(const struct advisor *) = {
	        on_unreadable_file, on_dropped_manifest, on_duplicate,       on_drift,
	        on_trial,           on_runtime_trouble,  on_degraded_mirror, on_hold,
	        on_blocker,         on_failed_installer, on_fallback,        on_interrupted_commit,
	        on_unready_mirror,  on_restart,          on_stuck_turn,      on_no_trouble,
	};
	const struct advisor advisor = {.facts = situation, .layout = layout, .out = out};

	for (size_t i = 0; i < LENGTH_OF(rules) && out->size == 0; i++)
		rules[i](&advisor);
}
