/* policy/change/stand_in.c judges the manifests, and this file the node. Start reading at find_obstacle(). */
#include "handover_check.h"

#include <inttypes.h>

#include "guard/base/file.h"
#include "guard/base/signals.h"
#include "guard/check/flags.h"
#include "guard/node/control_plane.h"
#include "guard/node/kubelet_process.h"
#include "guard/node/memory_use.h"
#include "guard/node/runtime_socket.h"
#include "guard/node/steering.h"
#include "guard/policy/change/stand_in.h"
#include "guard/policy/readiness.h"
#include "guard/store/handover_file.h"
#include "guard/store/side_files.h"
#include "handover_service.h"

#define TIME_TO_ASK SECONDS(5)

int handover_refuse(struct error *err)
{
	if (err->code >= FAILURE_SIGNAL)
		return -1;
	err->code = FAILURE_INPUT;
	error_prefix(err, "no handover is possible");
	return fail_advising(
	        err, "Nothing was changed. To accept an outage of the API server, leave out --handover");
}

int handover_refuse_second(const struct session *session, const struct store *store, struct error *err)
{
	AUTO(stored_handover_clear) struct stored_handover other = {0};
	enum lookup lookup = handover_file_read(store, &other, err);

	if (lookup == LOOKUP_ABSENT)
		return 0;
	if (lookup == LOOKUP_FAILED)
		return -1;
	error_set(err, FAILURE_INPUT, "an earlier one is still open");
	if (!other.is_abandoned)
		return fail_advising(err, "Nothing was changed. Run again once it has ended");
	return fail_advising(err, "Nothing was changed. Finish it with '%s'",
	                     our_command(session->layout, "resume").text);
}

int handover_find_server(struct session *session, const struct snapshot *snapshot,
                         struct static_pod_watch *pod, const struct runtime_container **server,
                         struct error *err)
{
	const struct evidence_sources sources = {.runtime = session->runtime, .node = session->node};
	AUTO(component_clear) struct component live = component_of(&snapshot->live.manifest);
	msec_t wake = NEVER;

	*server = NULL;
	if (!snapshot->live.manifest.name)
		return 0;
	static_pod_watch_open(pod, &sources, snapshot);
	if (static_pod_watch_update(pod, deadline_in(TIME_TO_ASK), &wake, err) < 0)
		return -1;

	const struct readiness readiness = readiness_judge(&pod->evidence, wall_now());
	if (readiness.sandbox && !readiness.old_pod_runs)
		*server = sandbox_container(readiness.sandbox, value_text(live.container, "name"));
	if (*server && (*server)->state != RUNTIME_STATE_RUNNING)
		*server = NULL;
	return 0;
}

/* The stand-in shares the node's files, so it would take up a bad one just as the new server does. */
static int check_side_file(const struct handover_request *request, const struct component *live,
                           const char *flag, const char *named, struct error *err)
{
	AUTO_FREE char *on_host = component_host_path(live, named);
	AUTO_FREE char *path = on_host ? realpath(on_host, NULL) : NULL;
	const struct bundle_file *file = path ? bundle_files_find(request->side_files, path) : NULL;
	enum side_file_news news = SIDE_FILE_SAME;

	if (!file || !is_one_of(flag, stand_in_reloaded_flags))
		return 0;
	if (side_file_compare(&request->disk->store, &request->disk->snapshot, file, &news, err) < 0)
		return -1;
	if (news == SIDE_FILE_DIFFERS)
		return fail(err, FAILURE_INPUT, "it changes the file of --%s, which the stand-in uses too",
		            flag);
	return 0;
}

int handover_check_side_files(const struct handover_request *request, struct error *err)
{
	AUTO(component_clear) struct component live = component_of(&request->disk->snapshot.live.manifest);
	AUTO(flag_files_clear) struct flag_files files = flag_files_of(&live);

	if (!request->side_files)
		return 0;
	ARRAY_FOREACH (file, files.list)
		if (check_side_file(request, &live, file->flag, file->path, err) < 0 ||
		    check_side_file(request, &live, file->key_flag, file->key_path, err) < 0)
			return -1;
	return 0;
}

/* The stand-in would start with the new keys, and write what the running server cannot read. */
static int check_keys_are_loaded(const struct component *live, msec_t started_at, struct error *err)
{
	AUTO_FREE char *path = component_host_path(live, component_flag(live, "encryption-provider-config"));
	struct stat status;

	if (!path || streq(component_flag(live, "encryption-provider-config-automatic-reload"), "true"))
		return 0;
	if (stat(path, &status) == 0 && msec_of(status.st_ctim) <= started_at)
		return 0;
	return fail(err, FAILURE_INPUT,
	            "it is a change of encryption (%s has changed since the server started)", path);
}

static int check_memory(struct session *session, const struct runtime_container *server, struct error *err)
{
	int64_t taken, available;
	int pid;

	if (runtime_container_pid(session->runtime, server->id, NEVER, &pid, err) < 0)
		return -1;
	if (pid == 0)
		return fail(err, FAILURE_INPUT,
		            "the container runtime does not say which process a container is");
	if (memory_of_process(pid, &taken, err) < 0 || memory_available(&available, err) < 0)
		return -1;
	if (available >= stand_in_memory_needed(taken))
		return 0;
	return fail(err, FAILURE_INPUT,
	            "the node has %" PRId64 " MiB of memory available, and a second server of %" PRId64
	            " MiB needs %" PRId64,
	            available, taken, stand_in_memory_needed(taken));
}

static int check_running_server(struct session *session, const struct snapshot *snapshot,
                                const struct component *live, struct error *err)
{
	AUTO(static_pod_watch_clear) struct static_pod_watch pod = {0};
	const struct runtime_container *server;
	struct socket_peer runtime;

	if (!runtime_present(session->runtime) ||
	    runtime_socket_knock(runtime_socket(session->runtime), &runtime) != 0)
		return fail(err, FAILURE_INPUT, "no container runtime can be asked");
	if (!socket_peer_shares_network(&runtime) || !socket_peer_shares_pids(&runtime))
		return fail(err, FAILURE_INPUT, "we do not run as root on the node itself");

	if (handover_find_server(session, snapshot, &pod, &server, err) < 0)
		return -1;
	if (!server)
		return fail(err, FAILURE_INPUT,
		            "the live manifest's server does not run, so nothing can stand in for it");
	if (check_keys_are_loaded(live, server->started_at, err) < 0)
		return -1;
	return check_memory(session, server, err);
}

/* The error is only the reason. The cheap questions come first. */
static int find_obstacle(struct session *session, const struct handover_request *request, struct error *err)
{
	const struct snapshot *snapshot = &request->disk->snapshot;
	AUTO(component_clear) struct component live = component_of(&snapshot->live.manifest);
	AUTO(buffer_clear) struct buffer why = {0};

	if (stand_in_is_ruled_out(&snapshot->live.manifest, request->next, &why))
		return fail(err, FAILURE_INPUT, "%s", why.data);
	if (strings_contain(request->skipped_checks, "api-admin"))
		return fail(err, FAILURE_INPUT,
		            "with --skip-check api-admin, nothing would show when to hand back");
	if (handover_check_side_files(request, err) < 0)
		return -1;
	if (handover_refuse_second(session, &request->disk->store, err) < 0)
		return -1;
	if (check_running_server(session, snapshot, &live, err) < 0)
		return -1;
	if (!session->client)
		return fail(err, FAILURE_INPUT, "the API server cannot be reached");
	return steering_check(err);
}

static void warn_if_at_localhost(struct session *session, const char *client, const char *kubeconfig,
                                 int port)
{
	AUTO(kube_config_clear) struct kube_config config = {0};
	struct error unreadable;

	if (!kubeconfig || kube_config_load(kubeconfig, NULL, &config, &unreadable) < 0)
		return;
	for (const char *const *host = (const char *const[]){"127.0.0.1", "localhost", "[::1]", NULL}; *host;
	     host++) {
		AUTO_FREE char *url = xformat("https://%s:%d", *host, port);
		const char *rest = after_prefix(config.server, url);

		if (IS_ONE_OF(rest, "", "/"))
			report_warning(
			        session->report,
			        "%s will have the usual outage: %s names %s, and localhost cannot be steered",
			        client, kubeconfig, url);
	}
}

static void warn_of_local_clients(struct session *session)
{
	AUTO(control_plane_clear)
	struct control_plane plane = control_plane_read(session->layout->manifest_dir);
	AUTO(kubelet_process_clear) struct kubelet_process kubelet = kubelet_process_find();
	int port = stand_in_steered_port(&plane.components[PROGRAM_API_SERVER]);

	warn_if_at_localhost(session, "the kubelet", kubelet_kubeconfig(&kubelet), port);
	for (enum program program = PROGRAM_CONTROLLER_MANAGER; program <= PROGRAM_SCHEDULER; program++) {
		const struct component *client = &plane.components[program];
		AUTO_FREE char *kubeconfig =
		        component_host_path(client, component_flag(client, "kubeconfig"));

		warn_if_at_localhost(session, program_info(program)->name, kubeconfig, port);
	}
}

int handover_check(struct session *session, const struct handover_request *request, struct error *err)
{
	if (find_obstacle(session, request, err) < 0)
		return handover_refuse(err);
	warn_of_local_clients(session);
	return 0;
}

int handover_suggest(struct session *session, const struct handover_request *request, struct error *err)
{
	struct error problem = {0};
	size_t servers = 0;

	if (!session->client || program_of(request->next) != PROGRAM_API_SERVER)
		return 0;
	if (find_obstacle(session, request, &problem) == 0 &&
	    service_count_endpoints(session->client, deadline_in(TIME_TO_ASK), &servers, &problem) == 0 &&
	    servers == 1)
		report_detail(
		        session->report, 0,
		        "note: this takes the cluster's only API server down for up to a minute; with --handover it would stay up");
	return signals_check(err);
}
