/*
 * Two rules always hold. A run with nothing to change never replaces the manifest. And nothing automatic
 * restores a manifest that is known to be broken while a good one exists.
 */
#include "guard/policy/change/change.h"

#include "guard/model/probe.h"
#include "guard/model/restart_mark.h"
#include "guard/policy/history.h"

/* We have seen nothing of a resumed trial's pod, so it gets this long besides --ready-for. */
#define TIME_TO_LOOK SECONDS(30)
/* A trial may outlast its budget, and a node takes time to boot. Beyond this, it was left for a while. */
#define OVERDUE_AFTER MINUTES(10)
/* By now the cluster has lived with the manifest, and to undo it would be a change of its own. */
#define EXPIRED_AFTER MINUTES(24 * 60)

static bool is_same_pod_as_live(const struct live_manifest *live, const struct buffer *text)
{
	AUTO(manifest_clear) struct manifest manifest = {0};
	struct error ignored;

	return manifest_parse(text, &manifest, &ignored) == 0 &&
	       manifest_same_pod(&live->manifest, &manifest);
}

struct buffer apply_final_text(const struct live_manifest *live, const struct bundle *bundle,
                               bool side_files_change, msec_t now)
{
	const char *live_mark = restart_mark_of(&live->manifest);
	struct buffer text = {0};

	if (live_mark)
		restart_mark_set(&bundle->main_text, &bundle->main, live_mark, &text);
	if (!live_mark || restart_mark_of(&bundle->main) || !is_same_pod_as_live(live, &text)) {
		buffer_clear(&text);
		buffer_append(&text, bundle->main_text.data, bundle->main_text.size);
	}

	if (side_files_change && is_same_pod_as_live(live, &text)) {
		buffer_clear(&text);
		restart_mark_renew(&bundle->main_text, &bundle->main, live_mark, now, &text);
	}
	return text;
}

static bool has_failed_its_trial(const struct change_facts *facts)
{
	return facts->earlier && facts->earlier->phase != CHANGE_ON_TRIAL &&
	       !history_is_confirmed(facts->snapshot);
}

static enum change_kind kind_of(const struct change_terms *terms, const struct change_facts *facts)
{
	const struct snapshot *snapshot = facts->snapshot;
	const struct live_manifest *live = &snapshot->live;

	if (terms->is_in_place)
		return CHANGE_RESTART;
	if (live->exists && buffer_equal(&live->text, &facts->next->main_text)) {
		if (facts->earlier && facts->earlier->phase != CHANGE_FAILED &&
		    !history_is_confirmed(snapshot))
			return CHANGE_UNFINISHED;
		return history_is_edited(snapshot) ? CHANGE_ADOPTION : CHANGE_NOTHING;
	}
	if (manifest_same_pod(&live->manifest, &facts->next->main))
		return CHANGE_ADOPTION;
	if (terms->is_restart)
		return CHANGE_RESTART;

	/* A revision that failed as a new pod is no manifest that went missing. */
	const struct examined_revision *before =
	        snapshot_find_examined(snapshot, history_last_working(snapshot));
	if (!live->exists && (!before || before->was_undone))
		return CHANGE_NEW_POD;
	if (!live->manifest.name || facts->pod_is_down || has_failed_its_trial(facts))
		return CHANGE_REPAIR;
	return CHANGE_UPDATE;
}

/* A repair replaces a pod that is down, but its manifest is to blame only if it has never been seen to work.
 */
static void pass_over_broken_manifest(const struct change_facts *facts, struct change *change)
{
	const struct snapshot *snapshot = facts->snapshot;
	int64_t last_working = history_last_working(snapshot);
	const struct examined_revision *target = snapshot_find_examined(snapshot, last_working);

	if (history_has_worked(snapshot) || (facts->dependency_is_down && !has_failed_its_trial(facts)))
		return;
	if (!target || target->damage || target->was_undone || facts->last_working_is_outdated ||
	    release_is_before(release_of(&target->manifest), facts->floor))
		return;
	change->replaces_broken = true;
	change->last_working = last_working;
}

static enum change_fallback fallback_of(enum change_kind kind, const struct change_facts *facts)
{
	switch (kind) {
	case CHANGE_NOTHING:
	case CHANGE_ADOPTION:
	case CHANGE_RESTART:
		/* The pod's manifest means what it did before, so to go back would undo some other change. */
		return FALLBACK_NONE;
	case CHANGE_UNFINISHED:
		return facts->earlier->change.fallback;
	case CHANGE_NEW_POD:
		return FALLBACK_REMOVAL;
	case CHANGE_REPAIR:
	case CHANGE_UPDATE:
		break;
	}
	return FALLBACK_REVISION;
}

struct change change_decide(const struct change_terms *terms, const struct change_facts *facts)
{
	const struct snapshot *snapshot = facts->snapshot;
	const struct live_manifest *live = &snapshot->live;
	AUTO(pod_probes_clear) struct pod_probes old_pod = {0};
	enum change_kind kind = kind_of(terms, facts);
	bool has_same_bytes = live->exists && buffer_equal(&live->text, &facts->next->main_text);
	bool has_proved_itself = has_same_bytes && version_equal(&snapshot->record.confirmed, &live->version);
	struct change change = {
	        .kind = kind,
	        .floor = facts->floor,
	        .trial = terms->trial,
	        .restarts_pod = terms->is_in_place || !manifest_same_pod(&live->manifest, &facts->next->main),
	        .pod_is_down = facts->pod_is_down,
	        /* After a kill, `resume` could not tell whether the containers had been stopped in place. */
	        .stores_trial = terms->confirms && !has_proved_itself && !terms->is_in_place,
	};

	if (kind == CHANGE_REPAIR)
		pass_over_broken_manifest(facts, &change);
	if (change.stores_trial && terms->trial.rollback != ROLLBACK_NEVER)
		change.fallback = fallback_of(kind, facts);
	if (change.fallback == FALLBACK_NONE)
		change.trial.rollback = ROLLBACK_NEVER;

	/* At boot nothing can be asked. So we go back only to what was running, and only if it can read etcd.
	 */
	change.goes_back_at_boot =
	        change.fallback != FALLBACK_NONE && kind != CHANGE_REPAIR && !facts->touches_data;

	pod_probes_read(&live->manifest, &old_pod);
	change.trial.old_grace_period = old_pod.grace_period;
	/* A new member of the control plane may wait for peers that have yet to be set up. */
	bool waits_for_peers = kind == CHANGE_NEW_POD && program_of(&facts->next->main) != PROGRAM_OTHER;
	/* By the next boot it may have joined them, and then they need it. */
	if (waits_for_peers)
		change.goes_back_at_boot = false;
	change.trial.is_repair = terms->adapts_trial && (kind == CHANGE_REPAIR || waits_for_peers);
	/* It has stayed well before, so one look will do. */
	if (terms->adapts_trial && kind == CHANGE_NOTHING && history_is_confirmed(snapshot))
		change.trial.ready_for = 0;

	if (kind == CHANGE_UNFINISHED) {
		change.floor = facts->earlier->change.floor;
		change.goes_back_at_boot &= facts->earlier->change.goes_back_at_boot;
		change.trial.is_repair = facts->earlier->change.trial.is_repair;
	}

	/* With no operator, the last write was an admin's or kubeadm's, and it is that which we repair or
	 * adopt. */
	change.settles = !terms->adapts_settling || live->manifest.revision_label ||
	                 !(facts->pod_is_down || has_same_bytes);
	return change;
}

struct change change_of_bare_trial(const struct trial_rules *rules)
{
	bool goes_back = rules->rollback != ROLLBACK_NEVER;

	return (struct change){
	        .kind = rules->is_repair ? CHANGE_REPAIR : CHANGE_UPDATE,
	        .fallback = goes_back ? FALLBACK_REVISION : FALLBACK_NONE,
	        .goes_back_at_boot = goes_back && !rules->is_repair,
	        .trial = *rules,
	};
}

void change_resume(struct stored_change *stored, msec_t now, msec_t booted_at)
{
	struct change *change = &stored->change;
	struct trial_rules *trial = &change->trial;
	msec_t left = stored->started_at + trial->budget - now;

	/* After a boot the whole control plane starts afresh, so the pod gets its whole budget again. */
	if (stored->started_at >= booted_at)
		trial->budget = earlier(trial->budget, later(left, trial->ready_for + TIME_TO_LOOK));

	/* A start that lies far ahead shows a clock that is wrong, so the trial's age is unknown. */
	if (left < -OVERDUE_AFTER || stored->started_at > now + OVERDUE_AFTER) {
		change->goes_back_at_boot = false;
		trial->is_repair = true;
	}
	if (left < -EXPIRED_AFTER) {
		change->fallback = FALLBACK_NONE;
		trial->rollback = ROLLBACK_NEVER;
		baseline_clear(&stored->baseline);
	}
}

const char *kubeadm_section(const struct manifest *manifest)
{
	const struct value *labels = value_get(value_get(manifest->document.root, "metadata"), "labels");

	if (!streq(value_text(labels, "tier"), "control-plane"))
		return NULL;
	return program_info(program_of_name(value_text(labels, "component")))->kubeadm_section;
}
