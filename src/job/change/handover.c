/*
 * The steps of a handover. Start reading at handover_begin() and handover_finish().
 *
 * The stand-in is published as a rehearsal's pod is, and so is removed as soon as nobody holds its file. The
 * steering holds that file too. So a kill before the steering leaves no stand-in, and a kill after it leaves
 * one for just as long as the steering lasts. The record is written before anything that it names is made.
 */
#include "guard/job/change/handover.h"

#include "guard/base/file.h"
#include "guard/base/loop.h"
#include "guard/check/cluster.h"
#include "guard/job/change/checkup.h"
#include "guard/node/listeners.h"
#include "guard/node/steering.h"
#include "guard/policy/change/stand_in.h"
#include "guard/store/handover_file.h"
#include "handover_check.h"
#include "handover_service.h"
#include "rehearsal_pod.h"

/* A large cluster's server takes long to fill its caches, and meanwhile nobody is kept waiting but the admin.
 */
#define TIME_TO_START MINUTES(3)
/* How long a stand-in that is ready may go on failing a check. */
#define TIME_TO_PASS SECONDS(30)
#define TIME_TO_ASK SECONDS(5)
#define TIME_TO_LOCK SECONDS(10)
/* A server renews its endpoint every 10 s. */
#define TIME_TO_PUBLISH SECONDS(25)
#define TIME_TO_EXIT SECONDS(45)
#define LOOK_INTERVAL 500

struct handover {
	struct session *session;
	struct stored_handover stored;
	int lock;
	/* It is zero in a process that has taken the handover over. */
	struct rehearsal_pod stand_in;
};

const char *handover_outcome_name(enum handover_outcome outcome)
{
	static const char *const names[] = {
	        [HANDOVER_COMPLETE] = "complete", [HANDOVER_BROKEN] = "broken", [HANDOVER_OPEN] = "open"};

	return names[outcome];
}

static struct handover *handover_new(struct session *session)
{
	struct handover *handover = xcalloc(1, sizeof *handover);

	handover->session = session;
	handover->lock = -1;
	return handover;
}

void handover_free(struct handover **pointer)
{
	struct handover *handover = TAKE(*pointer);

	if (!handover)
		return;
	rehearsal_file_let_go(&handover->stand_in.file);
	rehearsal_pod_clear(&handover->stand_in);
	stored_handover_clear(&handover->stored);
	close_fd(&handover->lock);
	free(handover);
}

/* Asks as the admin, and verifies the certificate. Neither the real server's address nor the spare is
 * steered. */
static int ask_if_ready(const struct cluster_target *target, bool *is_ready, struct error *err)
{
	AUTO(api_link_clear) struct api_link link = {0};
	msec_t until = monotonic_now() + CLUSTER_CHECK_TIME;
	long status = 0;

	if (api_link_open(&link, target, API_ADMIN, API_OWN_SERVER, until, err) < 0)
		return -1;
	if (link.client && client_ask_readiness(link.client, until, &status, err) < 0)
		return -1;
	*is_ready = status == 200;
	return 0;
}

static int lock_store(struct session *session, msec_t patience, struct store *store, struct error *err)
{
	struct verdict busy;

	if (disk_lock_store(session, deadline_in(patience), store, &busy, err) < 0)
		return -1;
	if (busy.kind != VERDICT_OK)
		return fail(err, FAILURE_GENERAL, "%s", busy.reason);
	return 0;
}

/* A later phase only informs: what is done next goes by whether the steering runs. So this may fail. */
static void store_phase(struct handover *handover, enum handover_phase phase)
{
	AUTO(store_close) struct store store = {0};
	struct error ignored = {0};

	if (handover->stored.phase == phase)
		return;
	handover->stored.phase = phase;
	if (lock_store(handover->session, SECONDS(1), &store, &ignored) == 0)
		handover_file_write(&store, &handover->stored, &handover->lock, &ignored);
}

/* `resume` runs in another directory, and without our environment. */
static const char *absolute_path(struct arena *arena, const char *path)
{
	AUTO_FREE char *resolved = is_empty(path) ? NULL : realpath(path, NULL);

	return arena_strdup(arena, resolved);
}

static int store_first_phase(struct handover *handover, const char *pod, int port, bool needs_slice,
                             struct error *err)
{
	struct session *session = handover->session;
	struct stored_handover *stored = &handover->stored;
	struct arena *arena = &stored->arena;
	const char *name = handover->stand_in.file.name;
	AUTO(store_close) struct store store = {0};

	stored->pod = arena_strdup(arena, pod);
	stored->started_at = wall_now();
	stored->stand_in = arena_strdup(arena, name);
	stored->port = port;
	if (needs_slice)
		stored->slice = arena_format(arena, "installer-guard-handover-%s",
		                             after_prefix(name, REHEARSAL_PREFIX));
	stored->node = arena_strdup(arena, session->node);
	stored->manifest_dir = absolute_path(arena, session->layout->manifest_dir);
	stored->runtime_endpoint = arena_format(arena, "unix://%s", runtime_socket(session->runtime));
	stored->kubeconfig = absolute_path(arena, text_or(session->kubeconfig, getenv("KUBECONFIG")));
	stored->context = arena_strdup(arena, session->context);

	if (lock_store(session, TIME_TO_LOCK, &store, err) < 0)
		return -1;
	if (handover_refuse_second(session, &store, err) < 0)
		return -1;
	return handover_file_write(&store, stored, &handover->lock, err);
}

/* Sets `*container` to the stand-in's if it runs. It fails if that has exited. */
static int look_at_stand_in(struct handover *handover, const struct runtime_container **container,
                            struct error *err)
{
	struct rehearsal_pod *pod = &handover->stand_in;

	if (rehearsal_pod_observe(pod, handover->session, NEVER, err) < 0)
		return -1;

	const struct runtime_container *exited = rehearsal_exited_container(&pod->evidence);
	if (exited) {
		AUTO_FREE char *complaint = rehearsal_pod_complaint(pod);

		return fail(err, FAILURE_GENERAL,
		            "the live manifest no longer starts: its stand-in exited with %d: %.400s",
		            (int)exited->exit_code,
		            text_or(complaint, text_or(exited->message, "it said nothing")));
	}
	*container =
	        pod->evidence.sandbox ? sandbox_container(pod->evidence.sandbox, STAND_IN_CONTAINER) : NULL;
	if (*container && (*container)->state != RUNTIME_STATE_RUNNING)
		*container = NULL;
	return 0;
}

/* Waits until the stand-in is ready, and passes every check that the live server passes. */
static int await_stand_in(struct handover *handover, struct cluster_target target, const char *address,
                          const struct runtime_container **container, struct error *err)
{
	AUTO(cluster_checker_clear) struct cluster_checker checker = {0};
	AUTO(baseline_clear) struct baseline baseline = {0};
	AUTO(checks_clear) struct checks answers = {0};
	struct deadline deadline = deadline_in(TIME_TO_START);

	if (cluster_check_before(&checker, &target, deadline_in(CLUSTER_CHECK_TIME), &baseline, &answers,
	                         err) < 0)
		return -1;

	target.address = address;
	for (;;) {
		bool is_ready = false;

		checks_clear(&answers);
		if (look_at_stand_in(handover, container, err) < 0)
			return -1;
		if (*container && ask_if_ready(&target, &is_ready, err) < 0)
			return -1;
		if (*container && cluster_check_after(&checker, &target, deadline_in(CLUSTER_CHECK_TIME),
		                                      &baseline, &answers, err) < 0)
			return -1;

		const struct check *failure = checks_find(&answers, NULL, CHECK_FAILED);
		if (is_ready && !failure)
			return 0;
		if (is_ready || (failure && failure->is_certain))
			deadline.at = earlier(deadline.at, monotonic_now() + TIME_TO_PASS);
		if (deadline_passed(deadline) && failure)
			return fail(err, FAILURE_GENERAL, "the stand-in fails the check %s: %s",
			            failure->name, failure->reason);
		if (deadline_passed(deadline))
			return fail(err, FAILURE_GENERAL, "the stand-in %s in %s",
			            *container ? "was not ready" : "was not started",
			            duration_text(deadline_length(deadline)).text);

		report_progress(handover->session->report, "waiting for the stand-in", deadline.at);
		if (loop_sleep(monotonic_now() + LOOK_INTERVAL, err) < 0)
			return -1;
	}
}

static int steer(struct handover *handover, const struct runtime_container *container, int spare_port,
                 struct error *err)
{
	const struct rehearsal_file *file = &handover->stand_in.file;
	struct steering_request request = {.port = handover->stored.port,
	                                   .kept_fds = {file->lock, file->lifeline}};
	AUTO(listeners_clear) struct listeners listeners = {0};

	if (runtime_container_pid(handover->session->runtime, container->id, NEVER, &request.pid, err) < 0)
		return -1;
	if (!listeners_read(spare_port, &listeners) || listeners.count != 1)
		return fail(err, FAILURE_GENERAL, "port %d is not the stand-in's alone", spare_port);
	request.inode = listeners.items[0].inode;
	return steering_start(&request, err);
}

static int begin(struct handover *handover, const struct handover_request *request, struct error *err)
{
	struct session *session = handover->session;
	const struct snapshot *snapshot = &request->disk->snapshot;
	AUTO(component_clear) struct component live = component_of(&snapshot->live.manifest);
	AUTO(buffer_clear) struct buffer manifest = {0};
	struct cluster_target target = checkup_target(session, &live);
	struct rehearsal_setting spare = {0};
	const struct runtime_container *container;
	size_t servers;

	/* With other servers the Service stays open anyway, and a slice could outlast this node and mislead
	 * pods. */
	if (service_count_endpoints(session->client, deadline_in(TIME_TO_LOCK), &servers, err) < 0)
		return -1;
	if (rehearsal_pod_prepare(&handover->stand_in, session, &spare, err) < 0)
		return -1;
	if (store_first_phase(handover, snapshot->name, stand_in_steered_port(&live), servers == 1, err) < 0)
		return -1;

	/* The slice comes first, so that kube-proxy has it well before the server withdraws its own. */
	if (handover->stored.slice &&
	    service_add_slice(session->client, handover->stored.slice, deadline_in(TIME_TO_LOCK), err) < 0)
		return -1;

	const struct stand_in_setting setting = {
	        .name = spare.name, .port = spare.port, .scratch_dir = spare.files_dir};
	const char *host = stand_in_address(&live);
	AUTO_FREE char *address =
	        strchr(host, ':') ? xformat("[%s]:%d", host, spare.port) : xformat("%s:%d", host, spare.port);
	stand_in_write_pod(&snapshot->live.manifest, &setting, &manifest);
	report_detail(session->report, 0, "starting a stand-in for %s on %s", snapshot->name, address);
	if (rehearsal_pod_start(&handover->stand_in, &manifest, err) < 0)
		return -1;

	target.skipped = request->skipped_checks;
	if (await_stand_in(handover, target, address, &container, err) < 0)
		return -1;
	if (steer(handover, container, spare.port, err) < 0)
		return -1;
	store_phase(handover, HANDOVER_SERVING);
	report_phase(session->report, "steered: the stand-in takes new connections to port %d",
	             handover->stored.port);
	return 0;
}

int handover_begin(struct handover **begun, struct session *session, const struct handover_request *request,
                   struct error *err)
{
	struct handover *handover = handover_new(session);

	handover->stored.manifest = request->disk->snapshot.live.version.manifest;
	int result = begin(handover, request, err);
	report_progress(session->report, NULL, 0);

	/* Until the record is ours, there is nothing to finish. */
	if (handover->lock < 0)
		handover_free(&handover);
	*begun = handover;
	return result < 0 ? handover_refuse(err) : 0;
}

int handover_verify(const struct handover *handover, const struct snapshot *snapshot, struct error *err)
{
	if (!digest_equal(&handover->stored.manifest, &snapshot->live.version.manifest))
		error_set(err, FAILURE_INPUT, "someone has changed %s since its stand-in started",
		          snapshot->live_name);
	else if (!steering_find(handover->stored.port))
		error_set(err, FAILURE_INPUT, "the stand-in has ended");
	else
		return 0;
	return handover_refuse(err);
}

/* Why the real server cannot have its clients back. */
struct obstacle {
	/* NULL if it can. */
	const char *reason;
	/* Only the admin can remove it. */
	bool is_final;
};

static int judge_real_server(struct handover *handover, struct obstacle *obstacle, struct error *err)
{
	struct session *session = handover->session;
	AUTO(disk_clear) struct disk disk = {0};
	AUTO(stored_change_clear) struct stored_change change = {0};
	AUTO(static_pod_watch_clear) struct static_pod_watch pod = {0};
	const struct runtime_container *server;
	struct error unreadable = {0};
	bool is_on_trial, is_ready = false;

	*obstacle = (struct obstacle){0};
	if (disk_read(session->layout, handover->stored.pod, &disk, &unreadable) < 0 ||
	    disk_is_on_trial(&disk, &is_on_trial, &unreadable) < 0) {
		report_warning(session->report, "%s", unreadable.message);
		obstacle->reason = "its files cannot be read";
		return 0;
	}
	/* Whoever took the manifest away wants no server here. */
	if (!disk.snapshot.live.exists)
		return 0;
	if (is_on_trial) {
		obstacle->reason = "it is on trial";
		return 0;
	}

	/* A trial can end with no verdict, so any other manifest than the stand-in's needs proof that it
	 * works. */
	bool has_failed = disk_read_change(&disk, &change) && change.phase == CHANGE_FAILED &&
	                  !history_is_confirmed(&disk.snapshot);
	bool is_unproven = !digest_equal(&disk.snapshot.live.version.manifest, &handover->stored.manifest) &&
	                   !history_has_worked(&disk.snapshot);
	if (has_failed || is_unproven) {
		*obstacle = (struct obstacle){.reason = "it has not passed its trial", .is_final = true};
		return 0;
	}

	/* A server that is about to be replaced is ready too, so we first make sure whose answer it will be.
	 */
	AUTO(component_clear) struct component live = component_of(&disk.snapshot.live.manifest);
	const struct cluster_target target = checkup_target(session, &live);
	if (handover_find_server(session, &disk.snapshot, &pod, &server, err) < 0)
		return -1;
	if (server && ask_if_ready(&target, &is_ready, err) < 0)
		return -1;
	if (!is_ready)
		obstacle->reason = server ? "it is not ready" : "it does not run";
	return 0;
}

/* It also returns with no obstacle if the steering ends by itself. */
static int await_real_server(struct handover *handover, msec_t patience, struct obstacle *obstacle,
                             struct error *err)
{
	struct report *report = handover->session->report;
	const struct deadline deadline = deadline_in(patience);

	for (;;) {
		*obstacle = (struct obstacle){0};
		if (steering_find(handover->stored.port) && judge_real_server(handover, obstacle, err) < 0)
			return -1;
		if (!obstacle->reason)
			return 0;

		const struct notice notice = {
		        .state = STATE_WAITING, .pod = handover->stored.pod, .reason = obstacle->reason};
		report_state(report, &notice, "to hand back to %s: %s", notice.pod, notice.reason);
		if (obstacle->is_final || deadline_passed(deadline))
			return 0;
		report_progress(report, "the stand-in serves", deadline.at);
		if (loop_sleep(monotonic_now() + LOOK_INTERVAL, err) < 0)
			return -1;
		report_next_look(report);
	}
}

/* With the steering gone, its janitor does the same, unless that was killed too. */
static void remove_stand_in(struct handover *handover)
{
	const char *manifest_dir = handover->session->layout->manifest_dir;
	AUTO_FREE char *path = xformat("%s/%s.json", manifest_dir, handover->stored.stand_in);

	rehearsal_file_let_go(&handover->stand_in.file);
	rehearsal_files_sweep(manifest_dir);
	unlink(path);
}

/* The next change counts on its memory. A stand-in that lingers has no new clients, so that is no failure. */
static int await_exit_of_stand_in(struct handover *handover, struct error *err)
{
	struct session *session = handover->session;
	AUTO_FREE char *name = xformat("%s-%s", handover->stored.stand_in, session->node);
	const struct sandbox_query query = {.namespace = REHEARSAL_NAMESPACE, .name = name};
	const struct deadline deadline = deadline_in(TIME_TO_EXIT);

	while (!deadline_passed(deadline)) {
		AUTO(sandboxes_clear) struct sandboxes found = {0};

		if (runtime_list(session->runtime, &query, NEVER, &found, err) < 0)
			return err->code >= FAILURE_SIGNAL ? -1 : 0;
		if (found.list.count == 0 || !sandbox_live_container(&found.list.items[0]))
			break;
		report_progress(session->report, "waiting for the stand-in to exit", deadline.at);
		if (loop_sleep(monotonic_now() + LOOK_INTERVAL, err) < 0)
			return -1;
	}
	return 0;
}

/* Our slice goes once the server has published its own again, or has had the time to. */
static int remove_slice(struct handover *handover, msec_t patience, struct error *err)
{
	struct session *session = handover->session;
	const struct deadline deadline = deadline_in(TIME_TO_PUBLISH);
	msec_t time_to_ask = later(patience, TIME_TO_ASK);
	size_t servers = 0;

	if (!handover->stored.slice)
		return 0;
	if (!session->client && session_connect(session, err) < 0)
		return -1;
	for (;;) {
		if (service_count_endpoints(session->client, deadline_in(time_to_ask), &servers, err) < 0)
			return -1;
		if (servers > 0 || deadline_passed(deadline))
			return service_delete_slice(session->client, handover->stored.slice,
			                            deadline_in(time_to_ask), err);
		if (loop_sleep(monotonic_now() + LOOK_INTERVAL, err) < 0)
			return -1;
	}
}

static int remove_record(const struct handover *handover, struct error *err)
{
	AUTO(store_close) struct store store = {0};

	if (store_open(handover->session->layout, &store, err) < 0)
		return -1;
	return handover_file_remove(&store, err);
}

static int hand_back(struct handover *handover, msec_t patience, enum handover_outcome *outcome,
                     struct error *err)
{
	struct report *report = handover->session->report;
	const struct stored_handover *stored = &handover->stored;
	bool was_serving = stored->phase == HANDOVER_SERVING;
	enum handover_outcome result = HANDOVER_NONE;

	/* This comes first, so that after a kill our own stop of the steering is not taken for a fault. */
	store_phase(handover, HANDOVER_CLEANING_UP);
	if (steering_find(stored->port)) {
		if (steering_stop(stored->port, err) < 0)
			return -1;
		report_phase(report, "handed back: %s takes new connections again", stored->pod);
		result = HANDOVER_COMPLETE;
	} else if (was_serving) {
		report_warning(report, "the stand-in for %s ended early, so clients may have had an outage",
		               stored->pod);
		result = HANDOVER_BROKEN;
	}

	remove_stand_in(handover);
	if (await_exit_of_stand_in(handover, err) < 0)
		return -1;
	if (remove_slice(handover, patience, err) < 0)
		return fail_within(err, "the EndpointSlice default/%s is left", stored->slice);
	if (remove_record(handover, err) < 0)
		return -1;
	*outcome = result;
	return 0;
}

int handover_finish(struct handover *handover, msec_t patience, enum handover_outcome *outcome,
                    struct verdict *why, struct error *err)
{
	const struct layout *layout = handover->session->layout;
	const char *pod = handover->stored.pod;
	struct obstacle obstacle;

	*outcome = HANDOVER_OPEN;
	*why = (struct verdict){.kind = VERDICT_OK};
	int result = await_real_server(handover, patience, &obstacle, err);
	if (result == 0 && !obstacle.reason)
		result = hand_back(handover, patience, outcome, err);
	report_progress(handover->session->report, NULL, 0);

	if (result < 0 && err->code >= FAILURE_SIGNAL)
		return -1;
	if (result < 0) {
		verdict_set(why, VERDICT_UNCONFIRMED, "the handover of %s is not cleaned up: %s", pod,
		            err->message);
		verdict_advise(why, "Finish it with '%s'", our_command(layout, "resume").text);
	} else if (obstacle.reason) {
		verdict_set(why, VERDICT_UNCONFIRMED, "the stand-in goes on serving for %s, as %s", pod,
		            obstacle.reason);
		/* A server that is only slow may be the result of a rollback, and another would go a step
		 * further. */
		if (obstacle.is_final)
			verdict_advise(
			        why,
			        "Repair it, go back with '%s', or if it works now, record that with '%s'; then hand back with '%s'",
			        our_command(layout, "rollback %s", pod).text,
			        our_command(layout, "adopt %s", pod).text,
			        our_command(layout, "resume").text);
		else
			verdict_advise(why, "Look with '%s', and once it works, hand back with '%s'",
			               our_command(layout, "status").text,
			               our_command(layout, "resume").text);
	}
	return 0;
}

/*
 * Leaves `handover->lock` at -1 unless there is an abandoned handover, and `stored.pod` NULL if there is none
 * at all. With nothing to take over, this takes no lock and creates nothing.
 */
static int take_over(struct handover *handover, msec_t patience, struct error *err)
{
	AUTO(store_close) struct store store = {0};

	if (store_open(handover->session->layout, &store, err) < 0 ||
	    handover_file_read(&store, &handover->stored, err) == LOOKUP_FAILED)
		return -1;
	if (!handover->stored.is_abandoned)
		return 0;

	/* Its owner replaces the file under this lock, and so may only have seemed to be gone. */
	store_close(&store);
	if (lock_store(handover->session, patience, &store, err) < 0)
		return -1;
	if (handover_file_adopt(&store, &handover->lock, err) < 0)
		return -1;
	stored_handover_clear(&handover->stored);
	return handover_file_read(&store, &handover->stored, err) == LOOKUP_FAILED ? -1 : 0;
}

int handover_resume(struct session *ours, msec_t patience, enum handover_outcome *outcome,
                    struct verdict *why, struct error *err)
{
	AUTO(handover_free) struct handover *handover = handover_new(ours);
	const struct stored_handover *stored = &handover->stored;

	*why = (struct verdict){.kind = VERDICT_OK};
	*outcome = HANDOVER_OPEN;
	if (take_over(handover, TIME_TO_LOCK, err) < 0)
		return -1;
	if (!stored->pod)
		*outcome = HANDOVER_NONE;
	if (!stored->pod || handover->lock < 0)
		return 0;

	struct layout layout = *ours->layout;
	layout.manifest_dir = stored->manifest_dir;
	AUTO(session_clear)
	struct session session = {
	        .report = ours->report,
	        .layout = &layout,
	        .node = stored->node,
	        .kubeconfig = ours->kubeconfig,
	        .context = ours->context,
	        .runtime = runtime_await(text_or(ours->runtime_endpoint, stored->runtime_endpoint)),
	};
	session_inherit_credentials(&session, stored->kubeconfig, stored->context);
	handover->session = &session;
	return handover_finish(handover, patience, outcome, why, err);
}

int handover_resume_at_boot(struct session *session, struct error *err)
{
	AUTO(handover_free) struct handover *handover = handover_new(session);
	const struct stored_handover *stored = &handover->stored;

	if (take_over(handover, SECONDS(1), err) < 0)
		return -1;
	if (!stored->pod || handover->lock < 0 || steering_find(stored->port))
		return 0;

	rehearsal_files_sweep(stored->manifest_dir);
	report_detail(session->report, 0, "the node restarted during a handover of %s; its stand-in is gone",
	              stored->pod);
	if (!stored->slice)
		return remove_record(handover, err);
	store_phase(handover, HANDOVER_CLEANING_UP);
	return 0;
}

bool handover_is_serving(const struct layout *layout, const char *pod)
{
	AUTO(store_close) struct store store = {0};
	AUTO(stored_handover_clear) struct stored_handover stored = {0};
	struct error ignored = {0};

	return store_open(layout, &store, &ignored) == 0 &&
	       handover_file_read(&store, &stored, &ignored) == LOOKUP_FOUND && streq(stored.pod, pod) &&
	       steering_find(stored.port);
}
