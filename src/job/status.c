#include "guard/job/status.h"

#include "guard/kube/names.h"
#include "guard/kube/pods.h"
#include "guard/policy/mirror.h"

#define CLUSTER_BUDGET 2500

void status_clear(struct node_status *status)
{
	ARRAY_FOREACH (each, status->pods) {
		struct pod_status *pod = *each;

		snapshot_clear(&pod->pod);
		manifest_clear(&pod->identity);
		hold_clear(&pod->hold);
		findings_clear(&pod->drift);
		strings_clear(&pod->duplicates);
		free(pod->damaged.items);
		buffer_clear(&pod->health_reason);
		installer_list_clear(&pod->installers);
		buffer_clear(&pod->next_step);
		free(pod);
	}
	ARRAY_CLEAR(status->pods);
	strings_clear(&status->names);
	strings_clear(&status->other_manifests);
	pod_set_clear(&status->cluster_pods);
}

/* With its manifest gone or broken, a pod may still run: from a copy, or until the kubelet notices. */
static int read_identity(const struct store *store, struct pod_status *status, struct error *err)
{
	const struct snapshot *pod = &status->pod;
	AUTO(buffer_clear) struct buffer stored = {0};

	if (!pod->live.manifest.name &&
	    revision_read_manifest(store, pod, status->rollback_target, &stored, err) < 0)
		return -1;
	manifest_parse(pod->live.manifest.name ? &pod->live.text : &stored, &status->identity,
	               &(struct error){0});
	return 0;
}

static int read_pod(const struct store *store, const char *name, struct pod_status *status, struct error *err)
{
	const struct snapshot *pod = &status->pod;

	status->last_good = status->rollback_target = NO_REVISION;
	if (snapshot_read(store, name, &status->pod, err) < 0)
		return -1;
	status->last_good = version_is_set(&pod->record.confirmed) ? pod->record.confirmed.revision
	                                                           : pod->last_known_good;
	status->rollback_target = history_rollback_target(pod).revision;
	if (hold_read(store, name, &status->hold, err) < 0 || read_identity(store, status, err) < 0 ||
	    inspect_drift(store, pod, &status->drift, err) < 0 ||
	    inspect_duplicates(store, pod->manifest_name, &status->identity, &status->duplicates, err) < 0)
		return -1;
	ARRAY_FOREACH (revision, pod->on_disk) {
		AUTO(findings_clear) struct findings findings = {0};

		if (inspect_revision(store, pod, *revision, &findings, err) < 0)
			return -1;
		if (findings_first_harmful(&findings))
			ARRAY_APPEND(status->damaged, *revision);
	}
	return 0;
}

int status_read_disk(const struct layout *layout, const char *only, struct node_status *status,
                     struct error *err)
{
	AUTO(store_close) struct store store = {0};

	if (store_open(layout, &store, err) < 0 ||
	    (only ? disk_check_known(layout, only, err) : inspect_static_pods(&store, &status->names, err)) <
	            0)
		return -1;
	if (only)
		strings_add(&status->names, only);
	else if (inspect_other_manifests(&store, &status->other_manifests, err) < 0)
		return -1;
	status->has_manifest_dir = store.manifests.path;
	ARRAY_FOREACH (name, status->names) {
		struct pod_status *pod = xcalloc(1, sizeof *pod);

		ARRAY_APPEND(status->pods, pod);
		if (read_pod(&store, *name, pod, err) == 0)
			continue;
		if (err->code >= FAILURE_SIGNAL)
			return -1;
		pod->unreadable = *err;
	}
	return 0;
}

/* One list gives both the mirror pods and the installer pods of a namespace. */
static int list_once(struct session *session, struct deadline deadline, const char *namespace,
                     struct strings *listed, struct pod_set *all, struct error *err)
{
	AUTO(pod_set_clear) struct pod_set pods = {0};
	const struct pod_sink sink = pod_set_sink(&pods);

	if (strings_contain(listed, namespace))
		return 0;
	if (pod_list(session->client, &(struct query){.namespace = namespace, .node = session->node}, &sink,
	             deadline, err) < 0 ||
	    (pods.count == 0 &&
	     kube_check_exists(session->client, session->node, session->namespace, deadline, err) < 0))
		return -1;
	strings_add(listed, namespace);
	ARRAY_FOREACH (pod, pods)
		pod_set_put(all, pod);
	return 0;
}

static const struct pod *find_failed_installer(const struct pod_status *status, const struct pod_set *pods)
{
	const struct pod *newest = NULL;
	struct attempt highest = {.revision = history_cluster_revision(&status->pod), .retry = INT64_MAX},
	               attempt;

	ARRAY_FOREACH (each, status->installers.pods) {
		const struct pod *pod = pod_set_find(pods, each->namespace, each->name);

		if (attempt_parse(pod->name, pod->node, &attempt) &&
		    attempt_compare(&attempt, &highest) > 0) {
			highest = attempt;
			newest = pod;
		}
	}
	return newest && newest->phase == PHASE_FAILED ? newest : NULL;
}

static void judge_cluster(struct pod_status *status, const struct pod_set *pods,
                          const char *installer_namespace, const char *node)
{
	const struct manifest *live = &status->pod.live.manifest;
	AUTO_FREE char *name = manifest_mirror_name(&status->identity, node);
	const struct cutover cutover = cutover_of_live(&status->pod);

	status->cluster_seen = true;
	installer_list_take(&status->installers, &(struct claim){.revision = NO_REVISION},
	                    &(struct installer_evidence){.namespace = installer_namespace, .pods = pods});
	status->failed_installer = find_failed_installer(status, pods);
	status->mirror = pod_set_find(pods, status->identity.namespace, name);
	if (!status->mirror)
		return;
	status->health = health_judge(status->mirror, &status->health_reason);
	status->mirror_is_current =
	        live->name &&
	        wall_now() >= mirror_current_from(&cutover, live->revision_label, status->mirror, wall_now());
	ARRAY_FOREACH (container, status->mirror->containers)
		if (container->restarts > 0)
			status->restarted_at = later(status->restarted_at, container->started_at);
}

int status_ask_cluster(struct session *session, struct deadline deadline, struct node_status *status,
                       struct error *err)
{
	AUTO(strings_clear) struct strings listed = {0};
	struct error *problem = &status->cluster_problem;

	deadline = deadline_in(earlier(deadline_length(deadline) ?: NEVER, CLUSTER_BUDGET));
	if (!session->node || session_connect(session, problem) < 0)
		return 0;
	ARRAY_FOREACH (each, status->pods) {
		const char *own = (*each)->identity.namespace, *installers = session->namespace ?: own;

		if (!is_dns_label(own) || deadline_passed(deadline))
			continue;
		if (list_once(session, deadline, own, &listed, &status->cluster_pods, err) == 0 &&
		    list_once(session, deadline, installers, &listed, &status->cluster_pods, err) == 0)
			judge_cluster(*each, &status->cluster_pods, installers, session->node);
		else if (err->code >= FAILURE_SIGNAL)
			return -1;
		else
			*problem = *err;
	}
	status->cluster_down = problem->code && deadline_passed(deadline);
	return 0;
}
