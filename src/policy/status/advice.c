/* Chooses and words the next step. Each rule says nothing unless its trouble is present. */
#include "guard/policy/status/advice.h"

#include <inttypes.h>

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

/* Returns whether the revision may be offered. */
static bool warn_of_harm(const struct advisor *advisor, struct maybe_revision target)
{
	if (target.harm)
		say(advisor, "Do not go back to revision %" PRId64 ": %s", target.number, target.harm);
	return target.exists && !target.harm;
}

static void offer_rollback(const struct advisor *advisor)
{
	struct maybe_revision target = advisor->facts->rollback_target;

	if (warn_of_harm(advisor, target))
		say(advisor, "To go back to revision %" PRId64 ": '%s'", target.number,
		    command(advisor, "rollback", "").text);
}

static void offer_rollback_if_changed(const struct advisor *advisor)
{
	if (!advisor->facts->has_long_worked)
		offer_rollback(advisor);
	else if (advisor->facts->rollback_target.exists)
		say(advisor, "The manifest has worked as it is, so a rollback is unlikely to help");
}

static void offer_to_edit(const struct advisor *advisor)
{
	say(advisor, "Correct the manifest: '%s'",
	    our_command(advisor->layout, "edit %s", shell_word(advisor->facts->pod).text).text);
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
	offer_to_edit(advisor);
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

static void on_removal(const struct advisor *advisor)
{
	const struct situation *facts = advisor->facts;

	if (facts->is_stopped)
		say(advisor, "When it is to run again: '%s'",
		    our_command(advisor->layout, "start %s", shell_word(facts->pod).text).text);
	if (facts->is_removed) {
		say(advisor, "It was removed");
		offer_rollback(advisor);
	}
}

static void advise_on_loss(const struct advisor *advisor)
{
	const struct situation *facts = advisor->facts;

	/* With the manifest gone, nothing tells us whether it was still the one that we installed. */
	if (facts->is_plain && facts->program != PROGRAM_OTHER && facts->rollback_target.exists)
		say(advisor,
		    "If kubeadm has upgraded this node since revision %" PRId64
		    ", that revision would downgrade it",
		    facts->rollback_target.number);
	offer_rollback(advisor);
	if (facts->manifest_missing && facts->is_plain)
		say(advisor, "If it is meant to be gone: '%s'",
		    our_command(advisor->layout, "remove %s", shell_word(facts->pod).text).text);
	say(advisor, "To use a manifest of your own: '%s'", command(advisor, "apply", " FILE").text);
}

static void offer_to_adopt(const struct advisor *advisor, const char *purpose)
{
	say(advisor, "%s: '%s'", purpose,
	    our_command(advisor->layout, "adopt %s", shell_word(advisor->facts->pod).text).text);
}

static void offer_to_drop_edit(const struct advisor *advisor)
{
	struct maybe_revision installed = advisor->facts->edited_from;

	if (!installed.exists) {
		offer_rollback(advisor);
		return;
	}
	if (!warn_of_harm(advisor, installed))
		return;

	AUTO_FREE char *flags = xformat(" --to-revision %" PRId64, installed.number);
	say(advisor, "To drop the edit: '%s'", command(advisor, "rollback", flags).text);
}

/* To us, `kubeadm upgrade` is an edit like any other. So a plain manifest is kept unless it is seen to fail.
 */
static void advise_on_edit(const struct advisor *advisor)
{
	const struct situation *facts = advisor->facts;
	/* A pod may be down for want of another. */
	enum pod_state state = facts->on_node == POD_UNSEEN ? facts->by_mirror : facts->on_node;
	bool is_at_fault = (facts->dropped || pod_state_is_trouble(state)) && !facts->broken_dependency &&
	                   !facts->is_settling;

	/* An edit that has long worked can wait until the pod's new trouble is over. */
	if (is_at_fault && facts->has_long_worked)
		return;
	if (facts->is_plain && is_at_fault) {
		offer_to_edit(advisor);
		offer_to_drop_edit(advisor);
	} else if (facts->edit_is_upgrade && facts->restore_command) {
		say(advisor, "It has been upgraded, and has lost changes. To put them back: %s",
		    facts->restore_command);
		offer_to_adopt(advisor, "To give them up");
	} else if (facts->edit_is_upgrade) {
		say(advisor, "It has been upgraded, as by 'kubeadm upgrade'");
		offer_to_adopt(advisor, "To adopt it");
	} else if (facts->is_plain || !facts->edited_from.exists) {
		offer_to_adopt(advisor, "To keep the edit");
		offer_to_drop_edit(advisor);
	} else {
		offer_to_drop_edit(advisor);
	}
}

static void on_known_fault(const struct advisor *advisor)
{
	const struct situation *facts = advisor->facts;

	if (!facts->cure || facts->on_hold || facts->trial != TRIAL_STANDING_NONE)
		return;
	say(advisor, "%s", facts->cure);
	if (facts->fault_is_new && facts->drift == DRIFT_EDITED)
		offer_to_drop_edit(advisor);
	else if (facts->fault_is_new)
		offer_rollback(advisor);
	else if (facts->on_node == POD_FAILING && !strstr(facts->cure, "installer-guard "))
		say(advisor, "The kubelet then starts the pod within 5 minutes, and '%s' does at once",
		    our_command(advisor->layout, "restart %s", shell_word(facts->pod).text).text);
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

static void on_handover(const struct advisor *advisor)
{
	if (advisor->facts->handover == TRIAL_STANDING_OPEN)
		say(advisor,
		    "Wait for the handover to end; 'journalctl -f -t installer-guard' shows how it goes");
	else if (advisor->facts->handover == TRIAL_STANDING_ABANDONED)
		say(advisor, "Nothing is watching the handover. To finish it: '%s'",
		    our_command(advisor->layout, "resume").text);
}

static void point_to_log(const struct advisor *advisor)
{
	if (advisor->facts->log_path)
		say(advisor, "Find the cause with 'tail -n 50 %s'",
		    shell_word(advisor->facts->log_path).text);
	else if (advisor->facts->on_node == POD_UNSEEN)
		say(advisor, "Find the cause with 'crictl ps -a' and 'crictl logs'");
	else
		say(advisor, "Find the cause in 'journalctl -u kubelet'");
}

/* No rollback is offered: this pod's manifest is probably not at fault. */
static void point_to_dependency(const struct advisor *advisor)
{
	say(advisor, "Repair %s first: this pod cannot work without it", advisor->facts->broken_dependency);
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

	if (facts->manifest_missing || !pod_state_is_trouble(facts->on_node))
		return;
	if (facts->broken_dependency) {
		point_to_dependency(advisor);
		return;
	}
	if (facts->is_settling) {
		say(advisor, "It is starting, or waits for a pod that is. Look again in a minute");
		return;
	}
	if (facts->is_edited_lately) {
		if (facts->on_node != POD_FAILING)
			say(advisor, "If the edit is sound, the pod is back within two minutes");
		offer_to_edit(advisor);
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
	if (facts->has_long_worked && !facts->is_absent)
		say(advisor, "We do not know why it fails");
	if (facts->is_absent)
		point_to_kubelet(advisor);
	else
		point_to_log(advisor);
	if (facts->run_predates_manifest)
		say(advisor,
		    "This pod is older than the live manifest. If they differ, the kubelet is stuck: 'systemctl restart kubelet'");
	offer_rollback_if_changed(advisor);
}

static void on_degraded_mirror(const struct advisor *advisor)
{
	const struct situation *facts = advisor->facts;

	if (facts->by_mirror != POD_FAILING || facts->is_settling || facts->broken_dependency)
		return;
	point_to_log(advisor);
	offer_rollback_if_changed(advisor);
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
	else if (facts->blocker_is_being_deleted && facts->on_node != POD_UNSEEN)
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
		    "The startup monitor has gone back already. Repair what made revision %" PRId64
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
	if (facts->by_mirror == POD_NOT_STARTED && facts->on_node == POD_WELL) {
		say(advisor,
		    "It runs, but has no mirror pod of its own. If that lasts, 'journalctl -u kubelet' says why");
	} else if (facts->by_mirror == POD_NOT_STARTED) {
		point_to_kubelet(advisor);
		offer_rollback_if_changed(advisor);
	} else if (facts->by_mirror != POD_WELL && facts->broken_dependency) {
		point_to_dependency(advisor);
	} else if (facts->by_mirror != POD_WELL && facts->is_settling) {
		say(advisor, "It has just started, and the kubelet has yet to call it ready");
	} else if (facts->by_mirror != POD_WELL) {
		point_to_log(advisor);
		offer_rollback_if_changed(advisor);
	}
}

static void on_restart(const struct advisor *advisor)
{
	const struct situation *facts = advisor->facts;

	if (!facts->just_crashed || facts->manifest_missing)
		return;
	if (facts->broken_dependency) {
		point_to_dependency(advisor);
		return;
	}
	say(advisor, "It has just restarted, and may be in a crash loop");
	point_to_log(advisor);
	offer_rollback_if_changed(advisor);
}

/* Whatever ails this node's own pod has been dealt with above, whoever holds the turn. */
static void on_stuck_turn(const struct advisor *advisor)
{
	const struct situation *facts = advisor->facts;

	if (!facts->stuck_turn_node)
		return;
	say(advisor, "Changes on other nodes wait until the pod on %s is well", facts->stuck_turn_node);
	say(advisor, "If that lasts, run '%s' there, and repair the pod or go back",
	    command(advisor, "status", "").text);
	say(advisor, "If that node is gone for good, end its turn: 'kubectl delete lease -n %s %s'",
	    shell_word(facts->turn_namespace).text, shell_word(facts->turn_lease).text);
}

static void on_silent_server(const struct advisor *advisor)
{
	const struct situation *facts = advisor->facts;

	if (facts->cluster != CLUSTER_UNREACHABLE || facts->broken_dependency || facts->is_unprobed)
		return;
	if (facts->on_node == POD_UNSEEN) {
		say(advisor, "See with 'crictl ps -a' whether it runs");
		offer_rollback_if_changed(advisor);
	} else if (facts->program == PROGRAM_API_SERVER) {
		say(advisor,
		    "It runs, but did not answer us. If it has just started, wait; else check the kubeconfig's address");
		point_to_log(advisor);
		offer_rollback_if_changed(advisor);
	}
}

static void on_no_trouble(const struct advisor *advisor)
{
	const struct situation *facts = advisor->facts;
	bool runs = facts->on_node == POD_WELL || facts->is_unprobed;

	if (facts->broken_dependency) {
		point_to_dependency(advisor);
	} else if (facts->cluster == CLUSTER_SEEN && facts->has_root_cause) {
		say(advisor, "This pod works, but see the root cause");
	} else if (facts->cluster == CLUSTER_SEEN) {
		say(advisor, "Nothing to do");
	} else {
		say(advisor, runs ? "It runs, and there is nothing to do on disk" : "Nothing to do on disk");
		if (facts->cluster == CLUSTER_NOT_SEEN && facts->cluster_advice)
			say(advisor, "To see the cluster too: %s", facts->cluster_advice);
	}
}

bool advise(const struct situation *situation, const struct layout *layout, struct buffer *out)
{
	/* The first rule that has something to say is the only one heard. */
	static void (*const rules[])(const struct advisor *) = {
	        on_unreadable_file,
	        on_dropped_manifest,
	        on_duplicate,
	        on_removal,
	        on_known_fault,
	        on_drift,
	        on_trial,
	        on_runtime_trouble,
	        on_degraded_mirror,
	        on_handover,
	        on_hold,
	        on_blocker,
	        on_failed_installer,
	        on_fallback,
	        on_interrupted_commit,
	        on_unready_mirror,
	        on_restart,
	        on_stuck_turn,
	        on_silent_server,
	};
	const struct advisor advisor = {.facts = situation, .layout = layout, .out = out};

	for (size_t i = 0; i < LENGTH_OF(rules); i++) {
		rules[i](&advisor);
		if (out->size > 0)
			return true;
	}
	on_no_trouble(&advisor);
	return false;
}
