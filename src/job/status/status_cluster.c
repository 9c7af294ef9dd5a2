/* The third step of `status`: the mirror pods, the installer pods, the turns and the peers. */
#include "status_cluster.h"

#include "guard/base/loop.h"
#include "guard/kube/names.h"
#include "guard/kube/pods.h"
#include "guard/model/pod_parse.h"
#include "guard/policy/change/peers.h"

/* Someone is waiting at a terminal, perhaps in an outage. */
#define CLUSTER_BUDGET 2500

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

void status_find_namespaces(const struct session *session, struct node_status *status)
{
	ARRAY_FOREACH (pod, status->pods) {
		if (has_namespace(*pod)) {
			namespace_named(status, (*pod)->identity->namespace);
			installers_namespace(session, status, *pod);
		}
	}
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

/* Like pod_list(), but a server that takes no connection is not tried again: being down is its answer. */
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
		pod->turn = xcalloc(1, sizeof *pod->turn);
		if (turn_status_read(client, identity->namespace, identity->name, deadline, pod->turn, err) ==
		    0)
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

int status_ask_cluster(struct session *session, msec_t timeout, struct node_status *status, struct error *err)
{
	if (!session->client && session_connect(session, err) < 0)
		return error_keep(err, &status->cluster_problem);

	struct deadline deadline =
	        deadline_in(timeout > 0 ? earlier(timeout, CLUSTER_BUDGET) : CLUSTER_BUDGET);
	session->client->observer.outage = ignore_outage;
	add_second_namespace(session, status);
	ARRAY_FOREACH (namespace, status->namespaces) {
		if (list_namespace(session, *namespace, deadline, &status->cluster_pods, err) == 0)
			continue;
		if ((*namespace)->is_optional && err->code == FAILURE_API && !session->client->in_outage)
			continue;
		if (error_keep(err, &status->cluster_problem) < 0)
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

/* Installers are judged by the runtime and the API server together, or by whichever was seen. */
void status_judge_namespaces(const struct session *session, struct node_status *status)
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
			AUTO_FREE char *name = manifest_mirror_name(pod->identity, session->node);

			pod->failed_installer = find_failed_installer(pod, &status->cluster_pods);
			pod->evidence.mirror_seen = true;
			pod->evidence.mirror =
			        pod_set_find(&status->cluster_pods, pod->identity->namespace, name);
		}
	}
}

struct comparison {
	struct pod_status *pod;
	const char *node;
};

/* A mirror pod has the spec of its manifest, so it can be read as one. */
static int compare_with_peer(void *context, const struct value *object, struct error *err)
{
	const struct comparison *comparison = context;
	struct pod_status *pod = comparison->pod;
	const char *node = value_text(value_get(object, "spec"), "nodeName");
	const struct manifest manifest = {.document.root = (struct value *)object,
	                                  .name = pod->identity->name};

	(void)err;
	if (is_empty(node) || streq(node, comparison->node))
		return 0;

	AUTO_FREE char *mirror_name = manifest_mirror_name(&manifest, node);
	AUTO(component_clear) struct component peer = component_of(&manifest);
	if (streq(value_text(value_get(object, "metadata"), "name"), mirror_name))
		flag_differences_add(&pod->peer_differences, &pod->component, comparison->node, &peer, node);
	return 0;
}

static void forget_peers(void *context)
{
	flag_differences_clear(&((struct comparison *)context)->pod->peer_differences);
}

int status_compare_peers(const struct session *session, struct node_status *status, struct error *err)
{
	const struct deadline deadline = deadline_in(CLUSTER_BUDGET);
	struct error ignored;

	ARRAY_FOREACH (each, status->pods) {
		struct comparison comparison = {.pod = *each, .node = session->node};
		const struct manifest *live = &(*each)->snapshot.live.manifest;
		const struct list_sink sink = {
		        .add = compare_with_peer, .reset = forget_peers, .context = &comparison};
		AUTO_FREE char *selector = peers_selector(live, live);
		const struct query query = {
		        .type = &pod_type, .namespace = live->namespace, .labels = selector};

		/* With no label to go by, the list would be of every pod in the namespace. */
		if (!(*each)->cluster_seen || is_empty(selector))
			continue;
		if (kube_list(session->client, &query, &sink, deadline, err) < 0)
			return error_keep(err, &ignored);
	}
	return 0;
}
