/* policy/status/diagnosis chooses. This gives it the symptoms, and puts its choice into words. */
#include "status_diagnosis.h"

#include "guard/base/file.h"
#include "guard/node/kubelet_journal.h"
#include "guard/policy/pods/health.h"
#include "guard/policy/status/startup.h"

/* A member of etcd that is down for a longer turn is a fault. */
#define LONGEST_USUAL_TURN MINUTES(3)

/* What `diagnosis.check` says if no check explains why a pod is down. */
#define A_POD_FAILS "static-pod"
#define A_POD_IS_STOPPED "stopped"
#define A_MANIFEST_WAS_EDITED "manifest-edit"

void status_say_why_unwell(const struct pod_status *pod, struct buffer *out)
{
	if (pod->removal.is_stop)
		buffer_printf(out, "it was stopped on purpose, by %s, %s ago",
		              text_or(pod->removal.user, "someone"),
		              age_text(pod->removal.at, wall_now()).text);
	else if (!pod->snapshot.live.exists)
		buffer_puts(out, pod->removal.stands ? "it was removed" : "it has no manifest");
	else if (pod->snapshot.live.problem || pod->dropped)
		buffer_puts(out, text_or(pod->snapshot.live.problem, pod->dropped));
	else if (pod->run.sandbox && !pod->run.is_current)
		buffer_puts(out, "what runs is not the live manifest's pod");
	else if (pod_state_is_trouble(pod->run.on_node) || pod->own_crash)
		buffer_puts(out, buffer_text(&pod->run_reason));
	else if (mirror_is_current(pod))
		health_judge(pod->evidence.mirror, out);
	else
		buffer_puts(out, "the live manifest has no mirror pod");
}

static struct suspect suspect_of(const struct pod_status *pod)
{
	/* A mirror pod lags, and freezes, so one that only doubts what the runtime shows blames nothing. */
	bool is_down = pod_state_is_trouble(pod->state) && pod->state != POD_DOUBTFUL;
	/* A crash loop that is caught between two crashes has passed no probe. */
	bool is_looping = pod->own_crash && pod->probe_is_slow && pod->run.by_mirror != POD_WELL &&
	                  wall_now() - pod->run.container->started_at < STARTUP_TIME;

	/* A pod that was taken out on purpose is a cause only if the control plane is the worse for it. */
	if (pod->removal.stands && pod->component.program == PROGRAM_OTHER)
		return (struct suspect){0};
	return (struct suspect){
	        .program = pod->component.program,
	        .is_ill = (is_down || is_looping) && !pod->is_starting,
	        .is_starting = is_down && pod->is_starting,
	        .is_stale = pod->newer_certificate && !pod->is_edited_lately,
	        .fault = pod->fault,
	};
}

static void describe_pod(const struct node_status *status, const struct pod_status *pod, struct buffer *out)
{
	const struct live_manifest *live = &pod->snapshot.live;
	bool is_being_replaced = pod->run.sandbox && !pod->run.is_current && pod->state != POD_FAILING;

	buffer_printf(out, "%s: ", pod->snapshot.name);
	if (pod->is_edited_lately)
		buffer_printf(out, "%s was edited %s ago, and ", pod->snapshot.live_name,
		              age_text(modified_at(&live->status), wall_now()).text);
	if (is_being_replaced) {
		buffer_puts(out, "the kubelet has yet to replace the old pod");
		return;
	}
	status_say_why_unwell(pod, out);

	/* A pod that has no container has no log either. */
	AUTO_FREE char *complaint = NULL;
	if (status->is_on_node && pod->run.on_node == POD_NOT_STARTED && pod->identity)
		complaint = kubelet_complaint_about(pod->identity->name);
	if (complaint)
		buffer_printf(out, ". The kubelet says: %.600s", complaint);
	else if (pod->log_line && pod->run.is_current && (pod->own_crash || pod->run.failed_probe))
		buffer_printf(out, ". Its log says: %.400s", pod->log_line);
}

/* Whatever holds the control plane's address, such as kube-vip, is no program that we know. */
static const struct pod_status *find_last_changed(const struct node_status *status)
{
	const struct pod_status *last = NULL;

	ARRAY_FOREACH (pod, status->pods) {
		enum program program = (*pod)->component.program;

		if ((program == PROGRAM_OTHER || program == PROGRAM_API_SERVER) &&
		    (*pod)->snapshot.live.exists &&
		    (!last ||
		     modified_at(&(*pod)->snapshot.live.status) > modified_at(&last->snapshot.live.status)))
			last = *pod;
	}
	return last;
}

static void describe_lost_address(struct node_status *status)
{
	const struct pod_status *last = find_last_changed(status);
	struct buffer *out = &status->diagnosis.reason;
	bool has_server = false;

	ARRAY_FOREACH (pod, status->pods)
		has_server |= (*pod)->component.program == PROGRAM_API_SERVER;
	if (!has_server)
		buffer_puts(out, "this node has no manifest of kube-apiserver, and ");
	else if (checks_passed(&status->checks, "api-admin"))
		buffer_puts(out, "the API server answers on this node, but ");
	buffer_puts(out, status->cause.check->reason);
	if (!has_server)
		return;
	if (last)
		buffer_printf(out, ". The last change that could matter was to %s, %s ago",
		              last->snapshot.live_name,
		              age_text(modified_at(&last->snapshot.live.status), wall_now()).text);
	ARRAY_FOREACH (pod, status->pods)
		if ((*pod)->component.program == PROGRAM_OTHER && suspect_of(*pod).is_ill)
			buffer_printf(out, ". %s is not well", (*pod)->snapshot.name);
	if (last && wall_now() - modified_at(&last->snapshot.live.status) < LONG_AGO)
		status->diagnosis.last_change = last;
}

void status_diagnose(struct node_status *status)
{
	AUTO_FREE struct suspect *suspects = xcalloc(status->pods.count, sizeof *suspects);
	struct symptoms symptoms = {
	        .checks = &status->checks,
	        .pods = suspects,
	        .pod_count = status->pods.count,
	        .kubelet_certificate_has_expired =
	                node_certificates_kubelets_has_expired(&status->certificates, wall_now()),
	        .quorum_is_lost_elsewhere = status->quorum_is_lost_elsewhere,
	};

	for (size_t i = 0; i < status->pods.count; i++) {
		const struct pod_status *pod = status->pods.items[i];

		suspects[i] = suspect_of(pod);
		if (pod->component.program == PROGRAM_ETCD && pod->turn &&
		    pod->turn->judgement.state == TURN_RUNNING &&
		    wall_now() - pod->turn->lease.since < LONGEST_USUAL_TURN)
			symptoms.peer_is_restarting = true;
	}

	const struct diagnosis found = diagnose(&symptoms);
	const struct pod_status *pod = found.pod ? status->pods.items[found.pod - suspects] : NULL;
	status->cause = (struct root_cause){
	        .check = found.check, .pod = pod, .part = found.part, .stops = found.stops};

	if (found.check) {
		status->diagnosis.check = found.check->name;
		if (streq(found.check->name, "kubeconfig-address"))
			describe_lost_address(status);
		else
			buffer_puts(&status->diagnosis.reason, found.check->reason);
	} else if (pod) {
		status->diagnosis.check = pod->is_edited_lately ? A_MANIFEST_WAS_EDITED : A_POD_FAILS;
		if (pod->removal.is_stop)
			status->diagnosis.check = A_POD_IS_STOPPED;
		describe_pod(status, pod, &status->diagnosis.reason);
	}
}
