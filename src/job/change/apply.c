/* Works out an install's request from the node, and runs it. Start reading at apply_run(), at the end. */
#include "guard/job/change/apply.h"

#include <inttypes.h>

#include "guard/base/diff.h"
#include "guard/job/change/disruption.h"
#include "guard/model/restart_mark.h"
#include "guard/policy/change/change.h"
#include "guard/policy/change/peers.h"
#include "guard/store/find_pod.h"
#include "guard/store/side_files.h"

/* How long the API server gets to answer at all. An admin with a pod to mend should not be kept waiting. */
#define SERVER_PATIENCE SECONDS(10)
#define SERVER_PATIENCE_IN_OUTAGE SECONDS(2)

void apply_clear(struct apply *apply)
{
	install_clear(&apply->install);
	disk_clear(&apply->disk);
	strings_clear(&apply->diff);
	buffer_clear(&apply->typed_text);
	free(apply->selector);
	free(apply->pod);
	*apply = (struct apply){0};
}

static int read_bundle(struct bundle *bundle, const struct buffer *text, struct error *err)
{
	struct buffer copy = {0};

	buffer_append(&copy, buffer_text(text), text->size);
	bundle_clear(bundle);
	return bundle_read_plain(bundle, &copy, err);
}

static int choose_pod(struct apply *apply, struct error *err)
{
	AUTO(store_close) struct store store = {0};
	AUTO_FREE char *stem = manifest_stem(basename(apply->request.file));

	if (apply->request.pod) {
		apply->pod = xstrdup(apply->request.pod);
		return 0;
	}
	if (store_open(apply->session->layout, &store, err) < 0)
		return -1;
	return find_pod(&store, &apply->install.bundle.main, stem, &apply->pod, err);
}

/* A side file may hold a key, so the diff only names it. */
static int compare_side_files(struct apply *apply, struct error *err)
{
	ARRAY_FOREACH (file, *apply->request.side_files) {
		const struct bundle_files one = {.items = file, .count = 1};
		bool differs;

		if (side_files_differ(&one, &differs, err) < 0)
			return -1;
		if (differs)
			ARRAY_APPEND(apply->diff,
			             xformat("File %s changes; its content is not shown", file->name));
		apply->side_files_change |= differs;
	}
	return 0;
}

int apply_prepare(struct apply *apply, struct session *session, const struct apply_request *request,
                  const struct buffer *text, struct error *err)
{
	struct bundle *bundle = &apply->install.bundle;
	const struct live_manifest *live = &apply->disk.snapshot.live;
	AUTO(buffer_clear) struct buffer final_text = {0};
	struct error problem = {0};

	apply->session = session;
	apply->request = *request;
	if (read_bundle(bundle, text, &problem) < 0) {
		/* The validator has more to say about a file that is no Pod. */
		if (validate_plain(&request->validation, request->file, text, err) == 0)
			*err = problem;
		return -1;
	}
	if (choose_pod(apply, err) < 0)
		return -1;
	if (disk_read(session->layout, apply->pod, &apply->disk, err) < 0)
		return -1;
	if (request->side_files && compare_side_files(apply, err) < 0)
		return -1;

	if (request->is_restart)
		restart_mark_renew(text, &bundle->main, restart_mark_of(&live->manifest), wall_now(),
		                   &final_text);
	else
		final_text = apply_final_text(live, bundle, apply->side_files_change, wall_now());
	buffer_append(&apply->typed_text, text->data, text->size);
	if (read_bundle(bundle, &final_text, err) < 0)
		return -1;

	AUTO_FREE char *live_path =
	        xformat("%s/%s", session->layout->manifest_dir, apply->disk.snapshot.live_name);
	if (!request->is_restart)
		diff_files(live_path, &live->text, request->file, &bundle->main_text, &apply->diff);
	return 0;
}

static bool restarts_pod(const struct apply *apply)
{
	return !manifest_same_pod(&apply->disk.snapshot.live.manifest, &apply->install.bundle.main);
}

/* The text that the admin wrote is judged, so that the findings have the lines of that file. */
static int lint(const struct apply *apply, struct error *err)
{
	const struct apply_request *request = &apply->request;

	if (request->is_restart)
		return 0;
	if (validate_plain(&request->validation, request->file, &apply->typed_text, err) < 0)
		return -1;
	if (!request->validation.skip)
		report_detail(apply->session->report, 0, "linted: the kubelet will load %s", request->file);
	return 0;
}

/* The commit would refuse this too, but only after a rehearsal and a turn. */
static int check_plan(struct apply *apply, struct error *err)
{
	AUTO(commit_clear) struct commit commit = {.dry_run = true, .side_files = apply->request.side_files};
	AUTO(disk_clear) struct disk disk = {0};

	if (disk_read(apply->session->layout, apply->pod, &disk, err) < 0)
		return -1;
	return commit_plain(&disk.store, &disk.snapshot, &apply->install.bundle, &commit, err);
}

/* Any answer but a refusal of the connection or the credentials will do. */
static int reach_server(struct session *session, msec_t patience, struct error *err)
{
	struct call call = call_for((struct api_request){
	        .verb = "get", .resource = "nodes", .name = session->node, .tolerated = ANSWER_NOT_FOUND});

	if (!session->client && session_connect(session, err) < 0)
		return -1;

	int result = client_call_if_permitted(session->client, &call, deadline_in(patience), err);
	call_clear(&call);
	return result;
}

/* Leaves the session with no client if we must, and may, do without the API server. */
static int open_server(struct apply *apply, const struct apply_facts *facts, msec_t timeout,
                       struct error *err)
{
	struct session *session = apply->session;
	msec_t patience = facts->pod_is_down ? SERVER_PATIENCE_IN_OUTAGE : SERVER_PATIENCE;

	if (reach_server(session, earlier(patience, timeout), err) == 0)
		return session_default_namespace(session, err);

	/* Credentials that were named are meant to be used. */
	bool was_named = session->kubeconfig || session->context;
	if (err->code >= FAILURE_SIGNAL || (!session->client && was_named))
		return -1;

	bool risks_quorum = apply->request.peers.selector && restarts_pod(apply) && !facts->pod_is_down;
	if (risks_quorum || !runtime_present(session->runtime)) {
		if (risks_quorum)
			error_set(
			        err, FAILURE_API,
			        "%s is not seen to be down, and its peers cannot be seen, so a restart might take down the last one: %s",
			        apply->pod, err->message);
		else
			error_set(err, FAILURE_API,
			          "neither a container runtime nor the API server can confirm the change: %s",
			          err->message);
		return fail_advising(
		        err,
		        "Nothing was changed. Mend the API server first, starting with '%s', or pass --offline to go ahead regardless",
		        our_command(session->layout, "status").text);
	}

	report_warning(session->report, "going on with this node's evidence alone: %s", err->message);
	client_close(&session->client);
	return 0;
}

static int gather_facts(struct apply *apply, struct apply_facts *facts, struct error *err)
{
	const struct snapshot *snapshot = &apply->disk.snapshot;

	*facts = (struct apply_facts){
	        .changes_nothing = buffer_equal(&snapshot->live.text, &apply->install.bundle.main_text),
	        .is_restart = apply->request.is_restart,
	        .live_is_ours = snapshot->live.activation != NULL,
	        .live_is_confirmed = history_is_confirmed(snapshot),
	};
	if (session_open_runtime(apply->session, err) < 0)
		return -1;
	if (!restarts_pod(apply))
		return 0;
	return disruption_pod_is_down(apply->session, apply->pod, &facts->pod_is_down, err);
}

static struct install_request install_request_for(const struct apply *apply, const struct apply_facts *facts)
{
	const struct apply_request *wish = &apply->request;
	const struct session *session = apply->session;
	const struct live_manifest *live = &apply->disk.snapshot.live;
	struct install_request request = {
	        .source = {.pod = apply->pod, .revision = NO_REVISION},
	        .validation = wish->validation,
	        .manifest_file = wish->file,
	        .side_files = wish->side_files,
	        .is_restart = wish->is_restart,
	        .based_on = wish->based_on,
	        .rehearses = wish->rehearses && restarts_pod(apply),
	        .guard = wish->guard,
	        .confirms = session->client || runtime_present(session->runtime),
	        .trial = wish->trial,
	};

	if (session->client)
		request.peers = wish->peers;
	request.peers.only_for_restart = true;
	if (!wish->trial_is_given)
		request.trial = apply_trial_rules(facts, wish->trial);
	/* With no operator, the last write was an admin's edit or kubeadm's, and it is that which we mend or
	 * adopt. */
	if (!wish->settle_is_given && !live->manifest.revision_label &&
	    (facts->pod_is_down || facts->changes_nothing))
		request.guard.timing.settle = 0;
	return request;
}

/* Says what holds for a change that is live, and that an install has no reason to say. */
static void conclude(const struct apply *apply, struct verdict *verdict)
{
	const struct install *install = &apply->install;
	const struct layout *layout = apply->session->layout;
	const char *section = kubeadm_section(&install->bundle.main);

	if (verdict->kind == VERDICT_OK && !install->request.confirms && install->commit.changed) {
		verdict_set(
		        verdict, VERDICT_UNCONFIRMED,
		        "revision %" PRId64
		        " of %s is live, but with neither the API server nor a container runtime it cannot be confirmed",
		        install->commit.version.revision, apply->pod);
		verdict_advise(verdict, "Look with '%s', or go back with '%s'",
		               our_command(layout, "status").text,
		               our_command(layout, "rollback %s", apply->pod).text);
	}
	if (verdict->kind == VERDICT_UNCONFIRMED && apply->request.is_restart)
		verdict_advise(
		        verdict,
		        "The manifest is as it was, so a rollback will not help. Look with '%s' at the pod, and at the files that it reads",
		        our_command(layout, "status").text);

	if (verdict->kind == VERDICT_OK && section && restarts_pod(apply) && !apply->request.is_restart)
		report_detail(
		        apply->session->report, 0,
		        "note: 'kubeadm upgrade' will discard this change, unless it is also under %s in 'kubectl -n kube-system edit configmap kubeadm-config'",
		        section);
}

int apply_run(struct apply *apply, msec_t timeout, struct verdict *verdict, struct error *err)
{
	struct session *session = apply->session;
	const struct live_manifest *live = &apply->disk.snapshot.live;
	struct peer_rules *peers = &apply->request.peers;
	struct apply_facts facts;

	if (lint(apply, err) < 0)
		return -1;
	if (check_plan(apply, err) < 0)
		return -1;
	if (live->manifest.revision_label)
		report_warning(session->report,
		               "an operator manages %s, and its next revision will replace this change",
		               apply->pod);

	apply->selector = peers_selector(&live->manifest, &apply->install.bundle.main);
	peers->selector = text_or(peers->selector, apply->selector);
	if (gather_facts(apply, &facts, err) < 0)
		return -1;
	if (!apply->request.offline && open_server(apply, &facts, timeout, err) < 0)
		return -1;
	if (!session->client && runtime_present(session->runtime) &&
	    session_require_runtime(session, err) < 0)
		return fail_within(err,
		                   "with no API server, only the container runtime can confirm the change");

	const struct install_request request = install_request_for(apply, &facts);
	if (install_run(&apply->install, session, &request, deadline_in(timeout), verdict, err) < 0)
		return -1;
	if (apply->install.committed && !session->dry_run)
		conclude(apply, verdict);
	return 0;
}
