/* Reads the disk, then asks the runtime, then the API server. Each can be missing without harming the others.
 */
#include "guard/job/status.h"

#include "guard/base/loop.h"
#include "guard/job/disk.h"
#include "guard/job/validate.h"
#include "guard/kube/names.h"
#include "guard/kube/pods.h"
#include "guard/model/manifest_images.h"
#include "guard/model/pod_parse.h"
#include "guard/node/container_log.h"
#include "guard/node/probe.h"
#include "guard/policy/mirror.h"
#include "guard/store/manifest_index.h"
#include "guard/store/trial_file.h"

/* Someone is waiting at a terminal, perhaps in an outage, so no source gets long. */
#define CLUSTER_BUDGET 2500
#define RUNTIME_BUDGET SECONDS(2)
#define PROBE_BUDGET 100
#define ALL_PROBES_BUDGET 200

static void pod_status_free(struct pod_status *pod)
{
	snapshot_clear(&pod->snapshot);
	free(pod->dropped);
	hold_clear(&pod->hold);
	findings_clear(&pod->drift);
	strings_clear(&pod->duplicates);
	free(pod->damaged.items);
	buffer_clear(&pod->edited_image);
	pod_probes_clear(&pod->spec);
	buffer_clear(&pod->run_reason);
	free(pod->log_path);
	free(pod->last_log_line);
	buffer_clear(&pod->health_reason);
	buffer_clear(&pod->next_step);
	free(pod);
}

void status_clear(struct node_status *status)
{
	ARRAY_FOREACH (pod, status->pods)
		pod_status_free(*pod);
	ARRAY_CLEAR(status->pods);
	ARRAY_FOREACH (namespace, status->namespaces) {
		installer_list_clear(&(*namespace)->installers);
		free(*namespace);
	}
	ARRAY_CLEAR(status->namespaces);
	strings_clear(&status->other_manifests);
	strings_clear(&status->unreadable_trials);
	strings_clear(&status->names);
	sandboxes_clear(&status->static_sandboxes);
	sandboxes_clear(&status->installer_sandboxes);
	pod_set_clear(&status->cluster_pods);
}

/* Keeps a failure as the reason why something was not seen. Only a stop signal ends the job. */
static int tolerate(const struct error *err, struct error *problem)
{
	if (err->code >= FAILURE_SIGNAL)
		return -1;
	*problem = *err;
	return 0;
}

/* What is read once, for all pods. */
struct node_disk {
	struct store store;
	struct manifest_index manifests;
	struct found_trials trials;
};

static void node_disk_clear(struct node_disk *disk)
{
	found_trials_clear(&disk->trials);
	manifest_index_clear(&disk->manifests);
	store_close(&disk->store);
}

/* With its manifest gone or broken, a pod may still run: from a copy, or until the kubelet notices. */
static const struct manifest *find_identity(const struct pod_status *pod)
{
	const struct examined_revision *target = snapshot_find_examined(&pod->snapshot, pod->rollback_target);

	if (pod->snapshot.live.manifest.name)
		return &pod->snapshot.live.manifest;
	if (target && target->manifest.name)
		return &target->manifest;
	return NULL;
}

static void find_trial(const struct found_trials *trials, struct pod_status *pod)
{
	ARRAY_FOREACH (found, *trials) {
		if (!streq(found->trial.pod, pod->snapshot.name))
			continue;
		/* A trial of a manifest that is no longer live is void. */
		if (!digest_equal(&found->trial.manifest, &pod->snapshot.live.version.manifest))
			continue;
		pod->trial = found->abandoned ? TRIAL_STANDING_ABANDONED : TRIAL_STANDING_OPEN;
		pod->trial_started_at = found->trial.started_at;
	}
}

static int find_edited_image(const struct store *store, struct pod_status *pod, struct error *err)
{
	int64_t installed = history_edited_from(&pod->snapshot);

	if (!history_is_edited(&pod->snapshot))
		return 0;
	if (!snapshot_find_examined(&pod->snapshot, installed) &&
	    revision_examine(store, &pod->snapshot, installed, err) < 0)
		return -1;

	const struct examined_revision *before = snapshot_find_examined(&pod->snapshot, installed);
	if (before)
		manifest_image_change(&before->manifest, &pod->snapshot.live.manifest, &pod->edited_image);
	return 0;
}

static int read_pod(const struct node_disk *disk, const char *name, const char *node, struct pod_status *pod,
                    struct error *err)
{
	const struct store *store = &disk->store;
	const struct snapshot *snapshot = &pod->snapshot;

	if (snapshot_read(store, name, &pod->snapshot, err) < 0)
		return -1;
	pod->last_good = history_last_good(snapshot);
	pod->rollback_target = history_rollback_target(snapshot).revision;
	pod->identity = find_identity(pod);
	if (pod->identity) {
		pod->tier = tier_of(pod->identity->name);
		manifest_index_duplicates(&disk->manifests, snapshot->live_name, pod->identity,
		                          &pod->duplicates);
	}
	if (pod->is_hidden)
		return 0;

	if (snapshot->live.manifest.name)
		pod->dropped = validate_why_dropped(&snapshot->live.manifest, node);
	find_trial(&disk->trials, pod);
	if (snapshot->record.last.rollback)
		pod->rolled_back_at = snapshot->record.last.cutover.at;
	if (find_edited_image(store, pod, err) < 0)
		return -1;
	if (hold_read(store, name, &pod->hold, err) < 0)
		return -1;
	if (inspect_drift(store, snapshot, &pod->drift, err) < 0)
		return -1;
	ARRAY_FOREACH (revision, snapshot->on_disk) {
		AUTO(findings_clear) struct findings findings = {0};

		if (inspect_revision(store, snapshot, *revision, &findings, err) < 0)
			return -1;
		if (findings_first_harmful(&findings))
			ARRAY_APPEND(pod->damaged, *revision);
	}
	return 0;
}

/* Going by the file's name, as kubeadm and OpenShift choose it, spares reading every manifest's history. */
static bool may_be_needed_by_others(const char *name)
{
	return IS_ONE_OF(name, "etcd", "etcd-pod", "kube-apiserver", "kube-apiserver-pod");
}

static void find_other_manifests(const struct manifest_index *manifests, struct node_status *status)
{
	ARRAY_FOREACH (file, manifests->files) {
		bool is_shown = false;

		if (has_suffix(file->file, ".yaml"))
			continue;
		ARRAY_FOREACH (pod, status->pods)
			if (streq((*pod)->snapshot.live_name, file->file) ||
			    strings_contain(&(*pod)->duplicates, file->path))
				is_shown = true;
		if (!is_shown)
			strings_add(&status->other_manifests, file->path);
	}
}

static int read_disk(const struct status_request *request, const char *node, struct node_status *status,
                     struct error *err)
{
	AUTO(node_disk_clear) struct node_disk disk = {0};

	if (request->pod && disk_check_known(request->layout, request->pod, err) < 0)
		return -1;
	if (store_open(request->layout, &disk.store, err) < 0)
		return -1;
	if (store_keep_listing(&disk.store, err) < 0)
		return -1;
	if (inspect_static_pods(&disk.store, &status->names, err) < 0)
		return -1;
	if (manifest_index_read(&disk.store, &disk.manifests, err) < 0)
		return -1;
	if (trial_files_find(&disk.store, request->pod, &disk.trials, err) < 0)
		return -1;

	status->has_manifest_dir = disk.store.manifests.path != NULL;
	ARRAY_FOREACH (found, disk.trials)
		if (found->unreadable.code)
			strings_add(&status->unreadable_trials, found->unreadable.message);
	if (request->pod)
		strings_add_once(&status->names, request->pod);

	ARRAY_FOREACH (name, status->names) {
		bool is_hidden = request->pod && !streq(*name, request->pod);

		if (is_hidden && !may_be_needed_by_others(*name))
			continue;

		struct pod_status *pod = xcalloc(1, sizeof *pod);
		pod->is_hidden = is_hidden;
		pod->tier = TIER_OTHER;
		pod->last_good = NO_REVISION;
		pod->rollback_target = NO_REVISION;
		ARRAY_APPEND(status->pods, pod);
		if (read_pod(&disk, *name, node, pod, err) < 0 && tolerate(err, &pod->unreadable) < 0)
			return -1;
	}
	if (!request->pod)
		find_other_manifests(&disk.manifests, status);
	return 0;
}

/* A run that has just begun has said nothing of why the one before it crashed. */
static void read_last_log_line(struct pod_status *pod)
{
	const struct pod_run *run = &pod->run;
	const struct runtime_container *container = run->container;
	AUTO(strings_clear) struct strings lines = {0};
	struct error ignored = {0};

	if (!container)
		return;
	if (run->last_crash && wall_now() - run->last_crash->finished_at < RECENTLY)
		container = run->last_crash;

	AUTO_FREE char *path = container_log_path(run->sandbox, container);
	if (path && container_log_tail(path, 1, &lines, &ignored) == 0 && lines.count > 0) {
		pod->log_path = TAKE(path);
		pod->last_log_line = xstrdup(lines.items[0]);
	}
}

/* The runtime knows nothing of readiness, so we ask each container as the kubelet would. */
static int probe_pod(struct runtime *runtime, msec_t deadline, struct pod_status *pod,
                     struct probe_result *result, struct error *err)
{
	ARRAY_FOREACH (wanted, pod->spec.containers) {
		const struct runtime_container *container = sandbox_container(pod->run.sandbox, wanted->name);
		const struct probe *probe = &wanted->readiness;
		msec_t until = earlier(monotonic_now() + PROBE_BUDGET, deadline);

		if (probe->kind == PROBE_NONE)
			probe = &wanted->liveness;
		if (!container || probe->kind == PROBE_NONE || monotonic_now() >= deadline)
			continue;
		if (probe_run(runtime, pod->run.sandbox, container, probe, until, result, err) < 0)
			return -1;
		if (result->outcome == PROBE_NOT_RUN && monotonic_now() >= until)
			pod->probe_is_slow = true;
		if (result->outcome == PROBE_FAILED) {
			pod_run_note_failed_probe(&pod->run, container);
			break;
		}
	}
	return 0;
}

static int judge_run(struct runtime *runtime, const struct sandboxes *sandboxes, const char *node,
                     msec_t probe_deadline, struct pod_status *pod, struct error *err)
{
	AUTO_FREE char *name = manifest_mirror_name(pod->identity, node);
	const struct manifest *live = &pod->snapshot.live.manifest;
	const struct cutover cutover = cutover_of_live(&pod->snapshot);
	struct probe_result probe = {0};
	msec_t now = wall_now();

	pod_probes_read(pod->identity, &pod->spec);
	pod->run = pod_run_judge(sandboxes, pod->identity->namespace, name, &pod->spec);
	if (pod->run.sandbox && live->name)
		pod->run_is_current =
		        now >= sandbox_current_from(&cutover, live->revision_label, pod->run.sandbox,
		                                    pod->spec.grace_period, now);
	/* An older pod need not answer the live manifest's probes. */
	if (pod->run.state == RUN_RUNNING && pod->run_is_current &&
	    probe_pod(runtime, probe_deadline, pod, &probe, err) < 0)
		return -1;

	pod_run_describe(&pod->run, now, &pod->run_reason);
	if (pod->run.state == RUN_UNREADY)
		buffer_printf(&pod->run_reason, "; its probe fails: %s", probe.detail);
	else if (pod->probe_is_slow)
		buffer_puts(&pod->run_reason, "; its probe gave no answer in time");
	read_last_log_line(pod);
	return 0;
}

static int list_sandboxes(struct session *session, struct node_status *status, struct error *err)
{
	const struct label installer_label = {.key = "app", .value = "installer"};
	const struct sandbox_query static_pods = {.only_static = true, .with_status = true};
	const struct sandbox_query installers = {
	        .labels = &installer_label, .label_count = 1, .with_status = true};
	msec_t deadline = monotonic_now() + RUNTIME_BUDGET;

	if (session_open_runtime(session, err) < 0)
		return -1;
	if (runtime_list(session->runtime, &static_pods, deadline, &status->static_sandboxes, err) < 0)
		return -1;
	return runtime_list(session->runtime, &installers, deadline, &status->installer_sandboxes, err);
}

static int ask_runtime(struct session *session, struct node_status *status, struct error *err)
{
	if (list_sandboxes(session, status, err) < 0 && tolerate(err, &status->runtime_problem) < 0)
		return -1;
	if (!status->static_sandboxes.seen)
		return 0;

	/* The time for probes may run out, so those that others need go first. */
	msec_t probe_deadline = monotonic_now() + ALL_PROBES_BUDGET;
	for (enum tier tier = TIER_ETCD; tier <= TIER_OTHER; tier++) {
		ARRAY_FOREACH (each, status->pods) {
			struct pod_status *pod = *each;

			if (pod->tier != tier || !pod->identity)
				continue;
			if (judge_run(session->runtime, &status->static_sandboxes, session->node,
			              probe_deadline, pod, err) < 0)
				return -1;
		}
	}
	return 0;
}

static struct namespace_status *namespace_named(struct node_status *status, const char *name)
{
	ARRAY_FOREACH (known, status->namespaces)
		if (streq((*known)->name, name))
			return *known;

	struct namespace_status *namespace = xcalloc(1, sizeof *namespace);
	namespace->name = name;
	ARRAY_APPEND(status->namespaces, namespace);
	return namespace;
}

static bool has_namespace(const struct pod_status *pod)
{
	return !pod->is_hidden && pod->identity && is_dns_label(pod->identity->namespace);
}

/* Installer pods are in the static pod's own namespace, unless --namespace says otherwise. */
static struct namespace_status *installers_namespace(const struct session *session,
                                                     struct node_status *status, const struct pod_status *pod)
{
	return namespace_named(status, text_or(session->namespace, pod->identity->namespace));
}

static int add_pod(void *pods, const struct value *object, struct error *err)
{
	AUTO(pod_free) struct pod *pod = NULL;

	if (pod_parse(object, &pod, err) < 0)
		return -1;
	pod_set_put(pods, &pod);
	return 0;
}

static void forget_pods(void *pods)
{
	pod_set_clear(pods);
}

/* Like pod_list(), but a server that takes no connection is not tried again: that it is down is the answer.
 */
static int list_impatiently(struct client *client, const struct query *query, struct deadline deadline,
                            struct pod_set *pods, struct error *err)
{
	const struct list_sink sink = {.add = add_pod, .reset = forget_pods, .context = pods};
	AUTO(listing_clear) struct listing listing = {0};

	listing_begin(&listing, client, query, &sink, false);
	for (;;) {
		msec_t wake = NEVER;

		if (listing_advance(&listing, deadline, false, &wake, err) < 0)
			return -1;
		if (listing.state == LIST_DONE)
			return 0;

		enum http_state attempt = listing.call.exchange.state;
		if (listing.state == LIST_PAUSED && (attempt == HTTP_UNREACHABLE || attempt == HTTP_BROKEN)) {
			client_fail(client, &listing.call, err);
			return fail_advising(err, SERVER_ADVICE);
		}
		if (loop_run_once(wake, err) < 0)
			return -1;
	}
}

/* One list gives both the mirror pods and the installer pods of a namespace. */
static int list_namespace(struct session *session, struct namespace_status *namespace,
                          struct deadline deadline, struct pod_set *all, struct error *err)
{
	AUTO(pod_set_clear) struct pod_set pods = {0};
	const struct query query = {.type = &pod_type, .namespace = namespace->name, .node = session->node};

	if (list_impatiently(session->client, &query, deadline, &pods, err) < 0)
		return -1;
	if (pods.count == 0 && !namespace->is_optional &&
	    kube_check_exists(session->client, session->node, session->namespace, deadline, err) < 0)
		return -1;
	ARRAY_FOREACH (pod, pods)
		pod_set_put(all, pod);
	namespace->listed = true;
	return 0;
}

/* The session would warn that it is trying again. We report the outage once, at the end. */
static void ignore_outage(void *context, const char *cause)
{
	(void)context;
	(void)cause;
}

/* Credentials that take no turns need not be able to see one, so a failure only leaves it "not seen". */
static int read_turns(struct client *client, struct deadline deadline, struct node_status *status,
                      struct error *err)
{
	ARRAY_FOREACH (each, status->pods) {
		struct pod_status *pod = *each;
		const struct manifest *identity = pod->identity;

		if (!has_namespace(pod) || !namespace_named(status, identity->namespace)->listed)
			continue;
		if (turn_status_read(client, identity->namespace, identity->name, deadline, &pod->turn,
		                     err) == 0)
			continue;
		if (err->code >= FAILURE_SIGNAL)
			return -1;
		if (client->in_outage || deadline_passed(deadline))
			break;
	}
	return 0;
}

/* As for `install`: with no --namespace, installers in that of the credentials block a plain manifest too. */
static void add_second_namespace(const struct session *session, struct node_status *status)
{
	const char *of_credentials = text_or(session->client->config.namespace, "default");

	if (session->namespace || !is_dns_label(of_credentials))
		return;
	ARRAY_FOREACH (pod, status->pods) {
		if (!has_namespace(*pod) || (*pod)->identity->revision_label)
			continue;
		installers_namespace(session, status, *pod)->second = of_credentials;

		size_t known = status->namespaces.count;
		struct namespace_status *second = namespace_named(status, of_credentials);
		if (status->namespaces.count > known)
			second->is_optional = true;
	}
}

static int ask_cluster(struct session *session, msec_t timeout, struct node_status *status, struct error *err)
{
	if (session_connect(session, err) < 0)
		return tolerate(err, &status->cluster_problem);

	struct deadline deadline =
	        deadline_in(timeout > 0 ? earlier(timeout, CLUSTER_BUDGET) : CLUSTER_BUDGET);
	session->client->observer.outage = ignore_outage;
	add_second_namespace(session, status);
	ARRAY_FOREACH (namespace, status->namespaces) {
		if (list_namespace(session, *namespace, deadline, &status->cluster_pods, err) == 0)
			continue;
		if ((*namespace)->is_optional && err->code == FAILURE_API && !session->client->in_outage)
			continue;
		if (tolerate(err, &status->cluster_problem) < 0)
			return -1;
		/* We may be allowed into the next namespace, but a server that is down is down for all. */
		if (session->client->in_outage || deadline_passed(deadline)) {
			status->cluster_unreachable = true;
			return 0;
		}
	}
	return read_turns(session->client, deadline, status, err);
}

static const struct pod *find_failed_installer(const struct pod_status *pod, const struct pod_set *pods)
{
	struct attempt highest = {.revision = history_cluster_revision(&pod->snapshot), .retry = INT64_MAX};
	const struct pod *newest = NULL;

	ARRAY_FOREACH (listed, pod->installers->pods) {
		const struct pod *installer = pod_set_find(pods, listed->namespace, listed->name);
		struct attempt attempt;

		if (!installer || !attempt_parse(installer->name, installer->node, &attempt))
			continue;
		if (attempt_compare(&attempt, &highest) > 0) {
			highest = attempt;
			newest = installer;
		}
	}
	if (newest && newest->phase == PHASE_FAILED)
		return newest;
	return NULL;
}

static void judge_mirror(struct pod_status *pod, const struct pod_set *pods, const char *node)
{
	AUTO_FREE char *name = manifest_mirror_name(pod->identity, node);
	const struct manifest *live = &pod->snapshot.live.manifest;
	const struct cutover cutover = cutover_of_live(&pod->snapshot);
	msec_t now = wall_now();

	pod->mirror = pod_set_find(pods, pod->identity->namespace, name);
	if (!pod->mirror)
		return;
	pod->health = health_judge(pod->mirror, &pod->health_reason);
	if (live->name)
		pod->mirror_is_current =
		        now >= mirror_current_from(&cutover, live->revision_label, pod->mirror, now);
	ARRAY_FOREACH (container, pod->mirror->containers)
		if (container->restarts > 0)
			pod->restarted_at = later(pod->restarted_at, container->started_at);
}

/* Installers are judged by the runtime and the API server together, or by whichever was seen. */
static void judge_namespaces(const struct session *session, struct node_status *status)
{
	const struct claim claim = {.revision = NO_REVISION};

	ARRAY_FOREACH (namespace, status->namespaces) {
		const struct installer_evidence evidence = {
		        .node = session->node,
		        .namespace = (*namespace)->name,
		        .pods = &status->cluster_pods,
		        .second_namespace = (*namespace)->second,
		        .sandboxes = &status->installer_sandboxes,
		};

		installer_list_take(&(*namespace)->installers, &claim, &evidence);
	}
	ARRAY_FOREACH (each, status->pods) {
		struct pod_status *pod = *each;

		if (!has_namespace(pod))
			continue;

		const struct namespace_status *namespace = installers_namespace(session, status, pod);
		pod->installers = &namespace->installers;
		pod->cluster_seen =
		        namespace->listed && namespace_named(status, pod->identity->namespace)->listed;
		if (pod->cluster_seen) {
			pod->failed_installer = find_failed_installer(pod, &status->cluster_pods);
			judge_mirror(pod, &status->cluster_pods, session->node);
		}
	}
}

static int rank(const struct pod_status *pod)
{
	if (run_state_is_trouble(pod->run.state))
		return (int)pod->tier;
	return TIER_OTHER + 1;
}

static int compare_pods(const void *first, const void *second)
{
	const struct pod_status *a = *(struct pod_status *const *)first;
	const struct pod_status *b = *(struct pod_status *const *)second;

	if (rank(a) != rank(b))
		return COMPARE(rank(a), rank(b));
	return strcmp(a->snapshot.name, b->snapshot.name);
}

int status_gather(struct session *session, const struct status_request *request, struct node_status *status,
                  struct error *err)
{
	if (read_disk(request, session->node, status, err) < 0)
		return -1;
	/* Without the node's name, neither a sandbox nor a mirror pod can be found. */
	if (status->pods.count == 0 || !session->node)
		return 0;

	ARRAY_FOREACH (pod, status->pods) {
		if (has_namespace(*pod)) {
			namespace_named(status, (*pod)->identity->namespace);
			installers_namespace(session, status, *pod);
		}
	}
	if (ask_runtime(session, status, err) < 0)
		return -1;
	if (!request->offline && ask_cluster(session, request->timeout, status, err) < 0)
		return -1;
	judge_namespaces(session, status);

	ARRAY_SORT(status->pods, compare_pods);
	if (rank(status->pods.items[0]) < TIER_OTHER)
		status->root_cause = status->pods.items[0];
	return 0;
}
