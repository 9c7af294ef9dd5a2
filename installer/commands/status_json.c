/* `status` for programs. What was not seen is null, and never an empty list or false. */
#include "commands/status_json.h"

#include "cli/output.h"
#include "guard/job/life/kubeadm.h"
#include "guard/policy/change/change.h"
#include "guard/policy/change/peers.h"
#include "guard/policy/pods/health.h"

static void put_time(struct json_writer *json, const char *key, msec_t time)
{
	if (time == 0)
		json_put_string(json, key, NULL);
	else
		json_put_string(json, key, timestamp_text(time).text);
}

static void put_problem(struct json_writer *json, const char *key, const struct error *problem)
{
	json_put_string(json, key, problem->code ? problem->message : NULL);
}

static void put_history(struct json_writer *json, const struct pod_status *pod)
{
	json_begin_array(json, "history");
	ARRAY_FOREACH (revision, pod->snapshot.on_disk) {
		const struct recorded_revision *entry = record_find(&pod->snapshot.record, *revision);

		json_begin_object(json, NULL);
		json_put_revision(json, "revision", *revision);
		json_put_string(json, "source", entry ? source_name(entry->source) : NULL);
		put_time(json, "installed", entry ? entry->installed_at : 0);
		put_time(json, "confirmed", entry ? entry->confirmed_at : 0);
		json_put_bool(json, "damaged", revisions_contain(&pod->damaged, *revision));
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_fallback(struct json_writer *json, const struct fallback *fallback)
{
	if (!fallback) {
		json_put_string(json, "fallback", NULL);
		return;
	}
	json_begin_object(json, "fallback");
	json_put_revision(json, "revision", fallback->failed_revision);
	json_put_string(json, "reason", fallback->reason);
	json_put_string(json, "message", fallback->message);
	json_end_object(json);
}

static void put_handover(struct json_writer *json, const struct pod_status *pod)
{
	if (!pod->handover.pod) {
		json_put_string(json, "handover", NULL);
		return;
	}
	json_begin_object(json, "handover");
	put_time(json, "started", pod->handover.started_at);
	json_put_string(json, "phase", handover_phase_name(pod->handover.phase));
	json_put_bool(json, "stand_in_serves", pod->stand_in_serves);
	json_put_bool(json, "abandoned", pod->handover.is_abandoned);
	json_end_object(json);
}

static void put_trial(struct json_writer *json, const struct pod_status *pod)
{
	if (pod->trial == TRIAL_STANDING_NONE) {
		json_put_string(json, "trial", NULL);
		return;
	}
	json_begin_object(json, "trial");
	put_time(json, "started", pod->trial_started_at);
	json_put_bool(json, "abandoned", pod->trial == TRIAL_STANDING_ABANDONED);
	json_end_object(json);
}

static void put_failed_change(struct json_writer *json, const struct failed_change *failure)
{
	if (is_empty(failure->holder.id)) {
		json_put_string(json, "failed_change", NULL);
		return;
	}
	json_begin_object(json, "failed_change");
	json_put_string(json, "node", turn_holder_node(&failure->holder).text);
	json_put_string(json, "reason", failure->reason);
	json_end_object(json);
}

static void put_turn(struct json_writer *json, const struct turn_status *turn)
{
	if (!turn || !turn->seen) {
		json_put_string(json, "turn", NULL);
		return;
	}
	json_begin_object(json, "turn");
	json_put_string(json, "lease", turn->lease_name.text);
	json_put_string(json, "node", text_or(turn->node.text, NULL));
	put_time(json, "since", turn->lease.since);
	json_put_string(json, "reason", text_or(turn->judgement.reason, NULL));
	put_failed_change(json, &turn->lease.failure);
	json_end_object(json);
}

static void put_runtime(struct json_writer *json, const struct pod_status *pod)
{
	const struct runtime_container *container = pod->run.container;

	if (!pod->run.word) {
		json_put_string(json, "runtime", NULL);
		return;
	}
	json_begin_object(json, "runtime");
	json_put_string(json, "state", pod->run.word);
	json_put_string(json, "reason", buffer_text(&pod->run_reason));
	json_put_bool(json, "current", pod->run.is_current);
	json_put_string(json, "container", pod->run.container_name);
	json_put_integer(json, "restarts", container ? container->attempt : 0);
	if (container && container->has_status && container->state == RUNTIME_STATE_EXITED)
		json_put_integer(json, "exit_code", container->exit_code);
	else
		json_put_string(json, "exit_code", NULL);
	json_put_string(json, "log", pod->log_line);
	json_put_string(json, "log_path", pod->log_path);
	json_end_object(json);
}

static void put_mirror(struct json_writer *json, const struct pod_status *pod)
{
	const struct pod *mirror = pod->evidence.mirror;
	AUTO(buffer_clear) struct buffer reason = {0};

	if (!mirror) {
		json_put_string(json, "mirror", NULL);
		return;
	}

	enum health health = health_judge(mirror, &reason);
	json_begin_object(json, "mirror");
	json_put_string(json, "name", mirror->name);
	json_put_revision(json, "revision", parse_number(pod_label(mirror, "revision")));
	json_put_bool(json, "current", mirror_is_current(pod));
	json_put_string(json, "health", health_name(health));
	json_put_string(json, "reason", buffer_text(&reason));
	json_end_object(json);
}

/* The runtime alone can show that an installer blocks, but not that none does: one may be Pending. */
static void put_blocking(struct json_writer *json, const struct pod_status *pod)
{
	AUTO(strings_clear) struct strings names = {0};

	if (pod->installers)
		ARRAY_FOREACH (installer, pod->installers->pods)
			if (installer->verdict == INSTALLER_BLOCKING)
				strings_add(&names, installer->name);
	if (pod->cluster_seen || names.count > 0)
		json_put_strings(json, "blocking", &names);
	else
		json_put_string(json, "blocking", NULL);
}

static void put_peer_differences(struct json_writer *json, const struct pod_status *pod)
{
	if (!pod->cluster_seen) {
		json_put_string(json, "peer_differences", NULL);
		return;
	}
	json_begin_array(json, "peer_differences");
	ARRAY_FOREACH (difference, pod->peer_differences.list) {
		json_begin_object(json, NULL);
		json_put_string(json, "flag", difference->flag);
		json_put_string(json, "here", difference->ours);
		json_put_string(json, "there", difference->theirs);
		json_put_string(json, "nodes", difference->nodes);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_stop(struct json_writer *json, const struct removal *removal)
{
	if (!removal->is_stop) {
		json_put_string(json, "stopped", NULL);
		return;
	}
	json_begin_object(json, "stopped");
	put_time(json, "since", removal->at);
	json_put_string(json, "user", text_or(removal->user, NULL));
	json_end_object(json);
}

static void put_upgrade(struct json_writer *json, const struct pod_status *pod, const struct layout *layout)
{
	AUTO_FREE char *restore = kubeadm_restore_command(layout, pod->snapshot.name, &pod->lost);

	if (!pod->identity || !kubeadm_section(pod->identity)) {
		json_put_string(json, "upgrade", NULL);
		return;
	}
	json_begin_object(json, "upgrade");
	json_put_strings(json, "would_drop", &pod->at_risk.names);
	json_put_string(json, "patches", pod->patches);
	json_put_strings(json, "lost", &pod->lost.names);
	json_put_string(json, "restore", restore);
	json_end_object(json);
}

static void put_pod(struct json_writer *json, const struct pod_status *pod, const struct layout *layout)
{
	json_begin_object(json, NULL);
	json_put_string(json, "pod", pod->snapshot.name);
	json_put_revision(json, "revision", pod->snapshot.live.version.revision);
	json_put_bool(json, "confirmed", history_is_confirmed(&pod->snapshot));
	json_put_revision(json, "last_good", pod->last_good);
	json_put_revision(json, "rollback_target", pod->rollback_target);
	json_put_string(json, "hold", pod->hold.reason);
	json_begin_array(json, "drift");
	ARRAY_FOREACH (finding, pod->drift)
		json_put_string(json, NULL, finding->path);
	json_end_array(json);
	json_put_strings(json, "duplicates", &pod->duplicates);
	json_put_string(json, "dropped", pod->dropped);
	put_stop(json, &pod->removal);
	put_upgrade(json, pod, layout);
	put_history(json, pod);
	put_fallback(json, history_fallback(&pod->snapshot));
	put_trial(json, pod);
	put_handover(json, pod);
	put_runtime(json, pod);
	put_mirror(json, pod);
	put_turn(json, pod->turn);
	put_blocking(json, pod);
	put_peer_differences(json, pod);
	json_put_string(json, "failed_installer", pod->failed_installer ? pod->failed_installer->name : NULL);
	put_problem(json, "error", &pod->unreadable);
	json_put_string(json, "next_step", buffer_text(&pod->next_step));
	json_end_object(json);
}

static void put_diagnosis(struct json_writer *json, const struct diagnosis_text *diagnosis)
{
	if (!diagnosis->check) {
		json_put_string(json, "diagnosis", NULL);
		return;
	}
	json_begin_object(json, "diagnosis");
	json_put_string(json, "check", diagnosis->check);
	json_put_string(json, "reason", buffer_text(&diagnosis->reason));
	json_put_string(json, "advice", buffer_text(&diagnosis->advice));
	json_end_object(json);
}

static void put_certificates(struct json_writer *json, const struct node_certificates *certificates)
{
	json_begin_array(json, "certificates");
	ARRAY_FOREACH (file, *certificates) {
		json_begin_object(json, NULL);
		json_put_string(json, "path", file->path);
		put_time(json, "expires", file->validity.until);
		json_put_strings(json, "pods", &file->pods);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_etcd(struct json_writer *json, const struct etcd_cluster *etcd)
{
	AUTO(strings_clear) struct strings alarms = {0};

	if (etcd->sight != ETCD_SEEN) {
		json_put_string(json, "etcd", NULL);
		return;
	}
	json_begin_object(json, "etcd");
	json_begin_array(json, "members");
	ARRAY_FOREACH (member, etcd->members) {
		json_begin_object(json, NULL);
		json_put_string(json, "name", member->name);
		json_put_bool(json, "healthy", member->is_healthy);
		json_put_bool(json, "leader", member->is_leader);
		json_put_bool(json, "learner", member->is_learner);
		json_end_object(json);
	}
	json_end_array(json);
	ARRAY_FOREACH (alarm, etcd->alarms)
		strings_add_once(&alarms, etcd_alarm_name(alarm->type));
	json_put_strings(json, "alarms", &alarms);
	json_put_integer(json, "db_size", etcd->db_size);
	if (etcd->quota > 0)
		json_put_integer(json, "quota", etcd->quota);
	else
		json_put_string(json, "quota", NULL);
	json_put_bool(json, "can_restart", etcd_member_can_restart(etcd, NULL));
	json_end_object(json);
}

void put_status(struct json_writer *json, const struct node_status *status, const struct layout *layout,
                const char *node)
{
	const struct pod_status *cause = root_cause_pod(status);

	json_put_string(json, "node", node);
	put_problem(json, "cluster_error", &status->cluster_problem);
	put_problem(json, "runtime_error", &status->runtime_problem);
	json_put_string(json, "root_cause", cause ? cause->snapshot.name : NULL);
	put_diagnosis(json, &status->diagnosis);
	checks_write_json(&status->checks, json);
	put_certificates(json, &status->certificates);
	put_etcd(json, &status->etcd);
	json_begin_array(json, "static_pods");
	ARRAY_FOREACH (pod, status->pods)
		if (!(*pod)->is_hidden)
			put_pod(json, *pod, layout);
	json_end_array(json);
}
