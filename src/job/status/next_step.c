/* Reduces each pod's status to the plain facts that policy/status/advice weighs. */
#include "guard/job/status/next_step.h"

#include "guard/base/file.h"
#include "guard/node/container_log.h"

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
		facts->unreadable = text_or(pod->unreadable.advice, "Mend the file named above");
		return;
	}
	if (pod->duplicates.count > 0)
		facts->duplicate = pod->duplicates.items[0];
	facts->dropped = pod->dropped || snapshot->live.problem;
	facts->has_revisions = snapshot->on_disk.count > 0;
	facts->on_hold = pod->hold.reason != NULL;
	facts->drift = drift_kind_of(pod);
	facts->way_back = maybe(pod->rollback_target);
	facts->is_plain = pod->identity && !pod->identity->revision_label;
	facts->edited_image = pod->edited_image.data;
	facts->trial = pod->trial;
	facts->manifest_missing = !snapshot->live.exists;
	facts->manifest_is_new = now - modified_at(&snapshot->live.status) < RECENTLY;

	int64_t installed = history_edited_from(snapshot);
	if (revisions_contain(&snapshot->on_disk, installed) && !revisions_contain(&pod->damaged, installed))
		facts->edited_from = maybe(installed);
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
	facts->run = pod->run.state;
	facts->run_predates_manifest = pod->run.sandbox && !pod->run_is_current;
	facts->log_path = pod->log_path;
	if (pod->run.last_crash && now - pod->run.last_crash->finished_at < RECENTLY)
		facts->just_restarted = true;

	if (pod->tier == TIER_OTHER)
		return;
	if (status->root_cause && tier_needs(pod->tier, status->root_cause->tier))
		facts->broken_dependency = status->root_cause->snapshot.name;
	ARRAY_FOREACH (other, status->pods)
		if ((*other)->probe_is_slow && tier_needs(pod->tier, (*other)->tier))
			facts->slow_dependency = (*other)->snapshot.name;
}

static void add_cluster_facts(const struct node_status *status, const struct pod_status *pod, msec_t now,
                              struct situation *facts)
{
	if (pod->cluster_seen)
		facts->cluster = CLUSTER_SEEN;
	else if (status->cluster_unreachable)
		facts->cluster = CLUSTER_UNREACHABLE;
	facts->cluster_advice = text_or(status->cluster_problem.advice, NULL);
	facts->mirror_is_current = pod->mirror_is_current;
	facts->health = pod->health;
	if (pod->restarted_at && now - pod->restarted_at < RECENTLY)
		facts->just_restarted = true;
	if (pod->failed_installer) {
		facts->failed_installer = pod->failed_installer->name;
		facts->failed_installer_namespace = pod->failed_installer->namespace;
	}
	if (pod->turn.judgement.may_be_stuck) {
		facts->stuck_turn_node = pod->turn.node.text;
		facts->turn_namespace = pod->identity->namespace;
		facts->turn_lease = pod->turn.lease_name.text;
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
	struct situation facts = {
	        .pod = pod->snapshot.name, .live_name = pod->snapshot.live_name, .tier = pod->tier};
	struct verdict blocked = {0};
	AUTO_FREE char *blocker_log = NULL;
	msec_t now = wall_now();

	add_disk_facts(pod, now, &facts);
	add_runtime_facts(status, pod, now, &facts);
	add_cluster_facts(status, pod, now, &facts);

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
	pod->wellness = wellness_of(&facts);
	advise(&facts, layout, &pod->next_step);
}

void status_conclude(struct node_status *status, const struct layout *layout)
{
	ARRAY_FOREACH (pod, status->pods)
		if (!(*pod)->is_hidden)
			choose_next_step(status, layout, *pod);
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

static const char *why_unwell(const struct pod_status *pod)
{
	if (!pod->snapshot.live.exists)
		return "it has no manifest";
	if (pod->snapshot.live.problem)
		return pod->snapshot.live.problem;
	if (pod->dropped)
		return pod->dropped;
	if (run_state_is_trouble(pod->run.state))
		return buffer_text(&pod->run_reason);
	if (pod->mirror_is_current)
		return buffer_text(&pod->health_reason);
	if (pod->run.sandbox)
		return "what runs is not the live manifest's pod";
	return "the live manifest has no mirror pod";
}

void status_judge_strictly(const struct node_status *status, bool offline, struct verdict *verdict)
{
	ARRAY_FOREACH (each, status->pods) {
		const struct pod_status *pod = *each;
		const char *name = pod->snapshot.name;

		if (pod->is_hidden)
			continue;
		if (pod->wellness == WELLNESS_UNWELL)
			verdict_set(verdict, VERDICT_UNHEALTHY, "%s is not well: %s", name, why_unwell(pod));
		else if (pod->duplicates.count > 0)
			verdict_set(verdict, VERDICT_UNHEALTHY, "%s has a duplicate: %s defines the same pod",
			            name, pod->duplicates.items[0]);
		else if (pod->trial == TRIAL_STANDING_ABANDONED)
			verdict_set(verdict, VERDICT_UNHEALTHY, "%s is on a trial that was abandoned", name);
		else if (history_fallback(&pod->snapshot))
			verdict_set(verdict, VERDICT_UNHEALTHY, "%s runs the startup monitor's fallback",
			            name);
		else if (pod->wellness == WELLNESS_UNKNOWN && !offline)
			verdict_set(verdict, VERDICT_UNHEALTHY, "%s cannot be seen to be well", name);
		else
			continue;
		verdict_advise(verdict, "%s", buffer_text(&pod->next_step));
		verdict_blame(verdict, NULL, name);
		return;
	}
}
