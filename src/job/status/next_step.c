/* Reduces each pod's status to the plain facts that policy/status/advice weighs. */
#include "guard/job/status/next_step.h"

#include "guard/base/file.h"
#include "guard/job/life/kubeadm.h"
#include "guard/node/container_log.h"
#include "guard/policy/status/startup.h"
#include "status_diagnosis.h"

static struct maybe_revision maybe(int64_t revision)
{
	return (struct maybe_revision){.exists = revision != NO_REVISION, .number = revision};
}

static enum drift_kind drift_kind_of(const struct pod_status *pod)
{
	const struct live_manifest *live = &pod->snapshot.live;

	if (pod->drift.count == 0)
		return DRIFT_NONE;
	if (!live->exists || live->problem)
		return DRIFT_LOST;
	if (history_is_edited(&pod->snapshot))
		return DRIFT_EDITED;
	return DRIFT_DAMAGED;
}

static void add_disk_facts(const struct pod_status *pod, msec_t now, struct situation *facts)
{
	const struct snapshot *snapshot = &pod->snapshot;
	const struct activation *pending = &snapshot->record.pending;

	if (pod->unreadable.code) {
		facts->unreadable = text_or(pod->unreadable.advice, "Repair the file named above");
		return;
	}
	if (pod->duplicates.count > 0)
		facts->duplicate = pod->duplicates.items[0];
	facts->dropped = pod->dropped || snapshot->live.problem;
	facts->has_revisions = snapshot->on_disk.count > 0;
	facts->on_hold = pod->hold.reason != NULL;
	facts->drift = drift_kind_of(pod);
	facts->rollback_target = maybe(pod->rollback_target);
	facts->rollback_target.harm = pod->target_harm;
	facts->is_plain = pod->identity && !pod->identity->revision_label;
	facts->edit_is_upgrade = pod->edit_is_upgrade;
	facts->has_long_worked =
	        history_is_confirmed(snapshot) && now - modified_at(&snapshot->live.status) > LONG_AGO;
	facts->has_long_worked |= startup_is_long_past(&pod->run, now) || pod->was_only_restarted;
	facts->is_edited_lately = pod->is_edited_lately;
	facts->trial = pod->trial;
	facts->is_stopped = pod->removal.is_stop;
	facts->is_removed = pod->removal.stands && !pod->removal.is_stop;
	if (pod->handover.pod)
		facts->handover = pod->handover.is_abandoned ? TRIAL_STANDING_ABANDONED : TRIAL_STANDING_OPEN;
	facts->manifest_missing = !snapshot->live.exists;
	facts->manifest_is_new = now - modified_at(&snapshot->live.status) < RECENTLY;

	int64_t installed = history_edited_from(snapshot);
	if (revisions_contain(&snapshot->on_disk, installed) && !revisions_contain(&pod->damaged, installed))
		facts->edited_from = maybe(installed);
	facts->edited_from.harm = pod->edited_from_harm;
	if (history_fallback(snapshot))
		facts->fell_back_from = maybe(history_fallback(snapshot)->failed_revision);
	if (version_is_set(&pending->version)) {
		facts->interrupted = maybe(pending->version.revision);
		facts->interrupted_rollback = pending->rollback;
	}
}

static void add_runtime_facts(const struct node_status *status, const struct pod_status *pod, msec_t now,
                              struct situation *facts)
{
	enum program program = pod->component.program;

	facts->on_node = pod->run.on_node;
	facts->is_absent = !pod->run.sandbox;
	facts->run_predates_manifest = pod->run.sandbox && !pod->run.is_current;
	facts->log_path = pod->log_path;
	facts->is_unprobed = pod->run.on_node == POD_UNSEEN && pod->run.is_current;
	facts->is_settling = pod->is_starting;
	if (pod->own_crash && now - pod->own_crash->finished_at < RECENTLY)
		facts->just_crashed = true;

	for (size_t i = 0; program != PROGRAM_OTHER && i < status->pods.count; i++) {
		const struct pod_status *other = status->pods.items[i];

		if (other->probe_is_slow && program_needs(program, other->component.program))
			facts->slow_dependency = other->snapshot.name;
	}
}

/* Whether the cause is the pod's own concern, although the pod may be sound. */
static bool concerns(const struct root_cause *cause, const struct pod_status *pod)
{
	const enum program program = pod->component.program;

	if (cause->pod)
		return cause->pod == pod;
	if (streq(cause->check->name, CHECK_STALE_PODS))
		return pod->newer_certificate != NULL;
	if (after_prefix(cause->check->name, "etcd-"))
		return program == PROGRAM_ETCD;
	return program != PROGRAM_OTHER && program == cause->stops;
}

static void add_root_cause(const struct root_cause *cause, const struct pod_status *pod,
                           struct situation *facts)
{
	const char *part = cause->pod ? cause->pod->snapshot.name : cause->part;

	facts->has_root_cause = cause->check || part;
	if (cause->check && concerns(cause, pod)) {
		facts->cure = cause->check->advice;
		facts->fault_is_new = cause->check == pod->fault && pod->fault_is_new;
	} else if (cause->pod || cause->stops != PROGRAM_OTHER) {
		if (program_needs(pod->component.program, cause->stops))
			facts->broken_dependency = part;
	} else if (pod_state_is_trouble(pod->state) || facts->just_crashed || !pod->cluster_seen) {
		/* A fault of the node's explains any trouble. */
		facts->broken_dependency = part;
	}
}

/* A reboot counts as a restart too. The runtime then knows no reason for the end of the run before. */
static bool mirror_has_just_crashed(const struct pod *mirror, msec_t now)
{
	ARRAY_FOREACH (container, mirror->containers) {
		bool was_reboot = IS_ONE_OF(container->last.reason, "Unknown", "ContainerStatusUnknown") ||
		                  boottime_now() < RECENTLY;

		if (container->restarts > 0 && now - container->started_at < RECENTLY && !was_reboot)
			return true;
	}
	return false;
}

static void add_cluster_facts(const struct node_status *status, const struct pod_status *pod, msec_t now,
                              struct situation *facts)
{
	if (pod->cluster_seen)
		facts->cluster = CLUSTER_SEEN;
	else if (status->cluster_unreachable)
		facts->cluster = CLUSTER_UNREACHABLE;
	facts->cluster_advice = text_or(status->cluster_problem.advice, NULL);
	facts->by_mirror = pod->run.by_mirror;
	if (pod->run.on_node == POD_UNSEEN && pod->evidence.mirror &&
	    mirror_has_just_crashed(pod->evidence.mirror, now))
		facts->just_crashed = true;
	if (pod->failed_installer) {
		facts->failed_installer = pod->failed_installer->name;
		facts->failed_installer_namespace = pod->failed_installer->namespace;
	}
	if (pod->turn && pod->turn->judgement.may_be_stuck) {
		facts->stuck_turn_node = pod->turn->node.text;
		facts->turn_namespace = pod->identity->namespace;
		facts->turn_lease = pod->turn->lease_name.text;
	}
}

/* The log of the blocking installer, if the runtime runs it. The caller frees it. */
static char *find_blocker_log(const struct sandboxes *sandboxes, const struct verdict *blocked)
{
	ARRAY_FOREACH (sandbox, sandboxes->list) {
		const struct runtime_container *container = installer_live_container(sandbox);

		if (container && streq(sandbox->name, blocked->pod) &&
		    streq(sandbox->namespace, blocked->namespace))
			return container_log_path(sandbox, container);
	}
	return NULL;
}

static void choose_next_step(const struct node_status *status, const struct layout *layout,
                             struct pod_status *pod)
{
	struct situation facts = {.pod = pod->snapshot.name,
	                          .live_name = pod->snapshot.live_name,
	                          .program = pod->component.program};
	struct verdict blocked = {0};
	AUTO_FREE char *blocker_log = NULL;
	msec_t now = wall_now();
	AUTO_FREE char *restore_command = kubeadm_restore_command(layout, pod->snapshot.name, &pod->lost);

	facts.restore_command = restore_command;
	add_disk_facts(pod, now, &facts);
	add_runtime_facts(status, pod, now, &facts);
	add_cluster_facts(status, pod, now, &facts);
	add_root_cause(&status->cause, pod, &facts);

	if (pod->installers)
		installer_list_judge(pod->installers, &blocked);
	if (blocked.kind == VERDICT_BLOCKED) {
		blocker_log = find_blocker_log(&status->installer_sandboxes, &blocked);
		facts.blocker = blocked.pod;
		facts.blocker_namespace = blocked.namespace;
		facts.blocker_log_path = blocker_log;
		ARRAY_FOREACH (listed, pod->installers->pods)
			if (streq(listed->name, blocked.pod))
				facts.blocker_is_being_deleted = listed->being_deleted;
		facts.blocker_advice = blocked.advice;
	}
	pod->needs_nothing = !advise(&facts, layout, &pod->next_step);
}

static void advise_on_cause(struct node_status *status, const struct layout *layout)
{
	const struct pod_status *changed = status->diagnosis.last_change;
	struct buffer *advice = &status->diagnosis.advice;

	if (status->cause.pod)
		buffer_puts(advice, buffer_text(&status->cause.pod->next_step));
	else if (status->cause.check)
		buffer_puts(advice, text_or(status->cause.check->advice, ""));
	if (!changed)
		return;

	const struct command_line name = shell_word(changed->snapshot.name);
	if (changed->rollback_target != NO_REVISION && !changed->target_harm)
		buffer_printf(advice, ". If that change is the cause: '%s'",
		              our_command(layout, "rollback %s", name.text).text);
	else
		buffer_printf(advice, ". If that change is the cause: '%s'",
		              our_command(layout, "edit %s --offline", name.text).text);
}

void status_conclude(struct node_status *status, const struct layout *layout)
{
	ARRAY_FOREACH (pod, status->pods)
		choose_next_step(status, layout, *pod);
	advise_on_cause(status, layout);
}

void status_judge_drift(const struct node_status *status, struct verdict *verdict)
{
	ARRAY_FOREACH (each, status->pods) {
		const struct pod_status *pod = *each;
		const struct finding *first = pod->drift.items;

		if (pod->is_hidden)
			continue;
		if (pod->unreadable.code)
			verdict_set(verdict, VERDICT_DRIFT, "%s", pod->unreadable.message);
		else if (pod->drift.count > 0)
			verdict_set(verdict, VERDICT_DRIFT, "%s has drifted: %s: %s", pod->snapshot.name,
			            first->path, first->problem);
		else
			continue;
		verdict_advise(verdict, "%s", buffer_text(&pod->next_step));
		return;
	}
}

/* Whoever names a pod asks about that pod, and not about the rest of the node. */
static bool cause_was_asked_about(const struct node_status *status)
{
	bool has_hidden = false;

	ARRAY_FOREACH (pod, status->pods) {
		has_hidden |= (*pod)->is_hidden;
		if (!(*pod)->is_hidden && (*pod == status->cause.pod || pod_state_is_trouble((*pod)->state)))
			return true;
	}
	return !has_hidden;
}

void status_judge_strictly(const struct node_status *status, bool offline, struct verdict *verdict)
{
	if (status->cause.check && cause_was_asked_about(status)) {
		verdict_set(verdict, VERDICT_UNHEALTHY, "%s", buffer_text(&status->diagnosis.reason));
		verdict_advise(verdict, "%s", buffer_text(&status->diagnosis.advice));
		verdict_blame(verdict, NULL, status->cause.pod ? status->cause.pod->snapshot.name : NULL);
		return;
	}
	ARRAY_FOREACH (each, status->pods) {
		const struct pod_status *pod = *each;
		const char *name = pod->snapshot.name;

		if (pod->is_hidden)
			continue;
		/* An API server that does not answer us has not shown that it works. */
		bool is_unseen = pod->state == POD_UNSEEN || (pod->component.program == PROGRAM_API_SERVER &&
		                                              status->cluster_unreachable);
		AUTO(buffer_clear) struct buffer why = {0};
		status_say_why_unwell(pod, &why);
		if (pod_state_is_trouble(pod->state))
			verdict_set(verdict, VERDICT_UNHEALTHY, "%s is not well: %s", name, why.data);
		else if (pod->duplicates.count > 0)
			verdict_set(verdict, VERDICT_UNHEALTHY, "%s has a duplicate: %s defines the same pod",
			            name, pod->duplicates.items[0]);
		else if (pod->trial == TRIAL_STANDING_ABANDONED)
			verdict_set(verdict, VERDICT_UNHEALTHY, "%s is on a trial that was abandoned", name);
		else if (pod->handover.is_abandoned)
			verdict_set(verdict, VERDICT_UNHEALTHY, "%s is in a handover that was abandoned",
			            name);
		else if (history_fallback(&pod->snapshot))
			verdict_set(verdict, VERDICT_UNHEALTHY, "%s runs the startup monitor's fallback",
			            name);
		else if (is_unseen && !offline)
			verdict_set(verdict, VERDICT_UNHEALTHY, "%s cannot be seen to be well", name);
		else
			continue;
		verdict_advise(verdict, "%s", buffer_text(&pod->next_step));
		verdict_blame(verdict, NULL, name);
		return;
	}
}
