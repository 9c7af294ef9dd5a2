/* Starts the new program beside the live one, cut off from everything that it could change. */
#include "rehearsal_start.h"

#include "guard/base/file.h"
#include "guard/check/cluster.h"
#include "guard/check/kubelet_access.h"
#include "guard/check/node_view.h"
#include "guard/codec/kubelet_document.h"
#include "guard/node/memory_use.h"
#include "guard/node/runtime_socket.h"
#include "guard/policy/change/rehearsal_config.h"
#include "guard/store/rehearsal_view.h"
#include "rehearsal_copy.h"

/* About twice what the pods take, so that the live ones keep some room to grow. */
#define MEMORY_FOR_API_SERVER 768
#define MEMORY_FOR_OTHERS 320

/* How long the program may take to start. */
#define PATIENCE SECONDS(60)
#define COPY_TIME SECONDS(15)
/* A program may answer just before it finds a fault, so it must stay up for this long. */
#define STEADY_TIME 700

struct start {
	const struct session *session;
	const struct rehearsal_request *request;
	const struct component *component;
	const char *program;
	struct rehearsal_findings *findings;

	struct component live;
	struct rehearsal_view view;
	struct rehearsal_setting setting;
	struct rehearsal_pod pod;

	/* The rest is for kube-apiserver. */
	struct rehearsal_copy copy;
	struct cluster_checker checker;
	struct baseline baseline;
	struct rehearsal_streak streak;
	/* Why it could fail a check here that it would pass for real, or NULL. */
	const char *handicap;
};

static void start_clear(struct start *start)
{
	rehearsal_pod_clear(&start->pod);
	rehearsal_copy_clear(&start->copy);
	rehearsal_view_clear(&start->view);
	component_clear(&start->live);
	cluster_checker_clear(&start->checker);
	baseline_clear(&start->baseline);
}

/* The deadline for one step. */
static msec_t within(const struct start *start, msec_t time)
{
	return earlier(start->request->deadline, monotonic_now() + time);
}

static struct deadline deadline_for_checks(const struct start *start)
{
	return deadline_in(later(1, within(start, CLUSTER_CHECK_TIME) - monotonic_now()));
}

static bool is_skipped(const struct start *start, const char *check)
{
	return start->request->skipped_checks && strings_contain(start->request->skipped_checks, check);
}

static int require_room(const struct start *start, struct error *err)
{
	int needed =
	        start->component->program == PROGRAM_API_SERVER ? MEMORY_FOR_API_SERVER : MEMORY_FOR_OTHERS;
	struct socket_peer runtime;
	int64_t available;

	if (runtime_socket_knock(runtime_socket(start->session->runtime), &runtime) != 0 ||
	    !socket_peer_shares_network(&runtime))
		return fail(err, FAILURE_GENERAL,
		            "we are not on the node's network, and so could not reach it");

	if (memory_available(&available, err) < 0)
		return -1;
	if (available < needed)
		return fail(err, FAILURE_GENERAL,
		            "the node has %d MiB of memory available, and a rehearsal wants %d",
		            (int)available, needed);
	return 0;
}

/* Parses what the program would find at `path`. `file` says where that is, once links are followed. */
static int read_config(const struct start *start, const char *flag, const char *path, struct node_file *file,
                       struct document *document, struct error *err)
{
	const struct node_view node = {.side_files = start->request->side_files};
	AUTO(buffer_clear) struct buffer text = {0};
	AUTO(quirks_clear) struct quirks quirks = {0};

	/* An empty file leads nowhere, and the program is left to say what it makes of one. */
	*file = node_file_find(&node, start->component, path);
	if (node_file_read(file, &text, err) < 0 ||
	    (text.size > 0 && kubelet_document_parse(&text, document, &quirks, err) < 0))
		return fail_within(err, "cannot tell whom it would call, from %s of --%s", path, flag);
	return 0;
}

/* A kubeconfig names no others, so `depth` only ends a loop of files that name each other. */
static int cut_off_file(struct start *start, const char *flag, const char *path, int depth, struct error *err)
{
	AUTO(node_file_clear) struct node_file file = {0};
	AUTO(document_clear) struct document document = {0};
	AUTO(rehearsal_config_clear) struct rehearsal_config config = {0};

	if (read_config(start, flag, path, &file, &document, err) < 0)
		return -1;
	rehearsal_cut_off(flag, document.root, &config);
	if (config.obstacle)
		return fail(err, FAILURE_GENERAL, "by its --%s, %s", flag, config.obstacle);
	if (config.copy.size > 0)
		rehearsal_view_replace(&start->view, file.path, &config.copy);

	if (config.copy.size > 0 && after_prefix(flag, "authorization-"))
		start->handicap = "the authorization webhook was cut off";
	ARRAY_FOREACH (kubeconfig, config.kubeconfigs)
		if (depth == 0 && cut_off_file(start, flag, *kubeconfig, depth + 1, err) < 0)
			return -1;
	return 0;
}

/* Decides what the program finds in its files. A file that we cannot read might lead anywhere, so that fails.
 */
static int prepare_files(struct start *start, struct error *err)
{
	const char *encryption = component_flag(start->component, "encryption-provider-config");
	AUTO(node_file_clear) struct node_file file = {0};
	AUTO(document_clear) struct document document = {0};

	rehearsal_view_add_side_files(&start->view, start->request->side_files);
	for (const char *const *flag = rehearsal_config_flags; *flag; flag++) {
		const char *path = component_flag(start->component, *flag);

		if (!is_empty(path) && cut_off_file(start, *flag, path, 0, err) < 0)
			return -1;
	}

	if (is_empty(encryption))
		return 0;
	if (read_config(start, "encryption-provider-config", encryption, &file, &document, err) < 0)
		return -1;
	start->setting.leaves_out_encryption = rehearsal_needs_kms(document.root);
	if (start->setting.leaves_out_encryption)
		start->findings->omission = "encryption was left out, so as not to call the KMS plugin";
	return 0;
}

/* Gives the HTTP status, or 0. As for the kubelet's probes, the certificate is not verified. */
static int ask_anonymously(const struct start *start, const char *url, long *status, struct error *err)
{
	AUTO(http_pool_clear) struct http_pool pool = {0};
	AUTO(http_exchange_clear) struct http_exchange exchange = {0};
	const struct http_request request = {
	        .route = &(struct http_route){.direct = true, .insecure = true},
	        .method = "GET",
	        .url = url,
	        .deadline = within(start, CLUSTER_CHECK_TIME),
	        .limit = MIB(1),
	};

	if (http_perform(&pool, &request, &exchange, err) < 0)
		return -1;
	*status = exchange.state == HTTP_ANSWERED ? exchange.status : 0;
	return 0;
}

/* A server that admits no anonymous user is asked again as the admin. */
static int ask_readiness(const struct start *start, const struct cluster_target *target, const char *address,
                         long *status, struct error *err)
{
	AUTO_FREE char *url = xformat("https://%s/readyz", address);
	AUTO(api_link_clear) struct api_link admin = {0};
	AUTO(call_clear) struct call call = {0};
	msec_t until = within(start, CLUSTER_CHECK_TIME);

	if (ask_anonymously(start, url, status, err) < 0)
		return -1;
	if (*status != 401 && *status != 403)
		return 0;

	if (api_link_open(&admin, target, API_ADMIN, API_OWN_SERVER, until, err) < 0)
		return -1;
	api_start(&admin, &call, (struct api_request){.verb = "get", .path = "/readyz", .accept = "*/*"},
	          until);
	if (api_await(&admin, &call, err) < 0)
		return -1;
	if (call.exchange.state == HTTP_ANSWERED)
		*status = call.exchange.status;
	return 0;
}

static struct cluster_target target_for(const struct start *start, const struct component *api_server)
{
	return (struct cluster_target){
	        .api_server = api_server,
	        .kubeconfig = start->session->kubeconfig,
	        .context = start->session->context,
	        .manifest_dir = start->session->layout->manifest_dir,
	        .node = start->session->node,
	        .may_write = true,
	};
}

/* Learns which checks the live server passes. Only those are put to the new one. */
static int examine_live_api_server(struct start *start, struct error *err)
{
	AUTO_FREE char *address = api_server_address(&start->live);
	AUTO(strings_clear) struct strings skipped = {0};
	AUTO(checks_clear) struct checks answers = {0};
	struct cluster_target target = target_for(start, &start->live);
	long readiness = 0;

	if (address && ask_readiness(start, &target, address, &readiness, err) < 0)
		return -1;
	if (readiness != 200)
		return fail(err, FAILURE_GENERAL, "the live one is not ready, so this may be a repair");

	/* Without the check that writes, this stores nothing: a token is only signed. */
	strings_add(&skipped, WRITE_CHECK);
	for (const char *const *name = cluster_check_names; *name; name++)
		if (is_skipped(start, *name))
			strings_add(&skipped, *name);
	if (is_skipped(start, KUBELET_ACCESS_CHECK))
		strings_add(&skipped, KUBELET_ACCESS_CHECK);
	target.skipped = &skipped;
	if (cluster_check_before(&start->checker, &target, deadline_for_checks(start), &start->baseline,
	                         &answers, err) < 0)
		return -1;
	if (checks_find(&answers, NULL, CHECK_FAILED) && !checks_find(&answers, NULL, CHECK_PASSED))
		return fail(err, FAILURE_GENERAL, "the live one serves no client, so this may be a repair");
	if (kubelet_access_check_before(&target, deadline_for_checks(start), &start->baseline, &answers,
	                                err) < 0)
		return -1;

	const struct client *admin = start->checker.own_server[API_ADMIN].client;
	if (admin && admin->credentials.token)
		start->handicap = "the admin's token may need a webhook or an issuer to be accepted";
	return 0;
}

/* Brings up the throw-away etcd, and fills it. With no data to copy, the server is tried on an empty one. */
static int prepare_api_server(struct start *start, struct error *err)
{
	const struct rehearsal_source source = {
	        .api_server = start->component,
	        .live = &start->live,
	        .node = start->session->node,
	        .wants_secrets = !is_skipped(start, SECRETS_CHECK),
	        .only_plain = start->setting.leaves_out_encryption,
	};
	struct rehearsal_copy *copy = &start->copy;
	struct error unread;

	if (examine_live_api_server(start, err) < 0 ||
	    rehearsal_copy_start(copy, start->session, start->request->deadline, err) < 0 ||
	    rehearsal_copy_await(copy, start->session, start->request->deadline, err) < 0)
		return -1;

	if (rehearsal_copy_fill(copy, &source, within(start, COPY_TIME), err) < 0) {
		if (error_keep(err, &unread) < 0)
			return -1;
		report_detail(start->session->report, 1, "nothing was copied: %s", unread.message);
		start->findings->omission = "it had none of the cluster's data, as etcd could not be read";
		baseline_clear(&start->baseline);
		start->baseline = (struct baseline){0};
	}
	start->handicap = text_or(start->handicap, copy->gap);
	report_detail(start->session->report, 1, "the throw-away etcd has %zu key%s", copy->keys,
	              plural(copy->keys));

	start->setting.etcd_client_port = copy->port;
	if (rehearsal_pod_provide(&start->pod, REHEARSAL_CERTIFICATE, &copy->certificate, err) < 0)
		return -1;
	return rehearsal_pod_provide(&start->pod, REHEARSAL_KEY, &copy->key, err);
}

static int ignore_entry(void *context, const struct etcd_entry *entry, struct error *err)
{
	(void)context, (void)entry, (void)err;
	return 0;
}

/* A member that runs may still have no quorum. */
static int examine_live_etcd(const struct start *start, struct error *err)
{
	const struct etcd_range any_key = {.prefix = "health", .is_exact = true, .receive = ignore_entry};
	AUTO(etcd_access_clear) struct etcd_access access = etcd_access_of(&start->live, NULL);
	AUTO(etcd_client_clear) struct etcd_client client = {0};
	msec_t until = within(start, CLUSTER_CHECK_TIME);

	if (etcd_connect(&access, until, &client, err) < 0 || etcd_range(&client, &any_key, until, err) < 0)
		return fail_within(err, "the live one is not seen to work, so this may be a repair");
	return 0;
}

/*
 * Keeps the answers of the last round, but for those that say nothing about the new server. A certain failure
 * ends the rehearsal at once, when other checks may still fail only because the server is starting.
 */
static void keep_answers(struct start *start, const struct checks *answers)
{
	bool has_certain_failure = false;

	ARRAY_FOREACH (answer, answers->list)
		has_certain_failure |= answer->result == CHECK_FAILED && answer->is_certain;
	ARRAY_FOREACH (answer, answers->list) {
		if (has_certain_failure && answer->result == CHECK_FAILED && !answer->is_certain)
			continue;
		if (streq(answer->name, WRITE_CHECK) || answer->result == CHECK_NOT_SEEN)
			continue;
		if (streq(answer->name, SECRETS_CHECK) && start->setting.leaves_out_encryption)
			continue;
		checks_add_copy(&start->findings->answers, answer);
	}
}

/* A server that cannot decrypt never gets ready, and tells a client only to try again. Its log says why. */
static bool fails_to_decrypt(struct start *start)
{
	AUTO(strings_clear) struct strings log = {0};
	struct checks *answers = &start->findings->answers;

	if (!baseline_has_passed(&start->baseline, SECRETS_CHECK, NULL))
		return false;
	rehearsal_pod_log(&start->pod, &log);

	AUTO_FREE char *failure = rehearsal_decryption_failure(&log);
	if (!failure)
		return false;
	checks_add(answers, SECRETS_CHECK, CHECK_FAILED, "kube-apiserver cannot read what etcd holds: %s",
	           failure);
	checks_advise(answers,
	              "Keep every key that has written an object in the --encryption-provider-config, and "
	              "the identity provider if some are not encrypted");
	return true;
}

static bool has_rbac(const struct component *api_server)
{
	AUTO(strings_clear) struct strings modes = {0};

	component_flag_items(api_server, "authorization-mode", &modes);
	return strings_contain(&modes, "RBAC");
}

/* One look at kube-apiserver. */
static int ask_api_server(struct start *start, struct rehearsal_judgement *judgement, struct error *err)
{
	AUTO_FREE char *address = xformat("127.0.0.1:%d", start->setting.port);
	AUTO(checks_clear) struct checks answers = {0};
	struct cluster_target target = target_for(start, start->component);
	struct rehearsal_round round = {.answers = &answers};

	target.address = address;
	if (ask_readiness(start, &target, address, &round.readiness, err) < 0)
		return -1;
	if (round.readiness != 0 && fails_to_decrypt(start)) {
		judgement->outcome = REHEARSAL_FAILED;
		return 0;
	}

	/* With RBAC, it forbids /readyz only until it has read its roles, however long a busy node takes. */
	if (round.readiness == 403 && has_rbac(start->component))
		round.readiness = 503;

	/* The checks cost a starting server time, and it may not have the keys of tokens yet. */
	if (round.readiness != 0 && round.readiness < 500) {
		struct deadline deadline = deadline_for_checks(start);

		if (cluster_check_after(&start->checker, &target, deadline, &start->baseline, &answers, err) <
		    0)
			return -1;
		if (kubelet_access_check_after(&target, deadline, &start->baseline, &answers, err) < 0)
			return -1;
		round.was_slow = deadline_passed(deadline);
	}

	*judgement = rehearsal_judge_round(&start->streak, &round, monotonic_now());
	if (judgement->outcome == REHEARSAL_PASSED)
		checks_add(&start->findings->answers, CHECK_REHEARSAL, CHECK_PASSED,
		           "kube-apiserver gets ready on a copy of %zu key%s", start->copy.keys,
		           plural(start->copy.keys));
	if (judgement->outcome == REHEARSAL_FAILED)
		start->findings->doubt = start->handicap;
	if (judgement->outcome != REHEARSAL_PENDING)
		keep_answers(start, &answers);
	return 0;
}

/* One look at any other program. With no API server to authorize us, any answer of Kubernetes' will do. */
static int ask_health(struct start *start, msec_t *well_since, struct rehearsal_judgement *judgement,
                      struct error *err)
{
	bool is_etcd = start->component->program == PROGRAM_ETCD;
	AUTO_FREE char *url = is_etcd ? xformat("http://127.0.0.1:%d/health", start->setting.port)
	                              : xformat("https://127.0.0.1:%d/healthz", start->setting.port);
	long status;

	if (ask_anonymously(start, url, &status, err) < 0)
		return -1;
	if (status == 0 || (is_etcd && status != 200))
		*well_since = NEVER;
	else
		*well_since = earlier(*well_since, monotonic_now());

	*judgement = (struct rehearsal_judgement){.outcome = REHEARSAL_PENDING};
	snprintf(judgement->reason, sizeof judgement->reason, "waiting for %s to serve", start->program);
	if (monotonic_now() - *well_since < STEADY_TIME)
		return 0;
	judgement->outcome = REHEARSAL_PASSED;
	checks_add(&start->findings->answers, CHECK_REHEARSAL, CHECK_PASSED, "%s starts %s", start->program,
	           is_etcd ? "on an empty data directory" : "away from the cluster");
	return 0;
}

static int explain_exit(struct start *start, const struct runtime_container *container, struct error *err)
{
	AUTO_FREE char *complaint = rehearsal_pod_complaint(&start->pod);
	AUTO(strings_clear) struct strings replaced = {0};

	ARRAY_FOREACH (file, start->view.replaced)
		strings_add(&replaced, file->name);

	struct rehearsal_judgement judgement =
	        rehearsal_judge_early_exit(start->component, container, complaint, &replaced);
	if (judgement.outcome != REHEARSAL_FAILED)
		return fail(err, FAILURE_GENERAL, "%s: %s", judgement.reason,
		            text_or(complaint, "it has no log"));

	checks_add(&start->findings->answers, CHECK_REHEARSAL, CHECK_FAILED, "%s: %s", judgement.reason,
	           complaint);
	checks_advise(&start->findings->answers, "Correct the manifest, or the file that it names");
	return 0;
}

/* Watches the pod until it has exited, or has been judged by its answers. */
static int follow(struct start *start, struct error *err)
{
	msec_t deadline = within(start, PATIENCE);
	msec_t well_since = NEVER;

	for (;;) {
		struct rehearsal_judgement judgement;

		if (rehearsal_pod_observe(&start->pod, start->session, start->request->deadline, err) < 0)
			return -1;

		const struct runtime_container *exited = rehearsal_exited_container(&start->pod.evidence);
		if (exited)
			return explain_exit(start, exited, err);

		int result = start->component->program == PROGRAM_API_SERVER
		                     ? ask_api_server(start, &judgement, err)
		                     : ask_health(start, &well_since, &judgement, err);
		if (result < 0)
			return -1;
		if (judgement.outcome != REHEARSAL_PENDING)
			return 0;
		if (rehearsal_pod_pause(&start->pod, start->session, judgement.reason, deadline, err) < 0)
			return -1;
	}
}

int rehearsal_start(const struct session *session, const struct rehearsal_request *request,
                    const struct component *component, struct rehearsal_findings *findings, struct error *err)
{
	const char *obstacle = rehearsal_start_obstacle(request->manifest, component);
	bool is_api_server = component->program == PROGRAM_API_SERVER;
	AUTO(buffer_clear) struct buffer text = {0};
	AUTO(start_clear)
	struct start start = {
	        .session = session,
	        .request = request,
	        .component = component,
	        .program = program_info(component->program)->name,
	        .findings = findings,
	        .view.component = component,
	};

	if (obstacle)
		return fail(err, FAILURE_GENERAL, "%s", obstacle);
	if (request->live)
		start.live = component_of(request->live);
	if (require_room(&start, err) < 0 || prepare_files(&start, err) < 0)
		return -1;

	if (rehearsal_pod_prepare(&start.pod, session, &start.setting, err) < 0 ||
	    rehearsal_view_build(&start.view, start.pod.file.scratch, err) < 0)
		return -1;
	if (is_api_server && prepare_api_server(&start, err) < 0)
		return -1;
	if (component->program == PROGRAM_ETCD && examine_live_etcd(&start, err) < 0)
		return -1;

	start.setting.mounts = start.view.mounts;
	rehearsal_write_real_pod(request->manifest, component, &start.setting, &text);
	if (rehearsal_pod_start(&start.pod, &text, err) < 0 || follow(&start, err) < 0)
		return -1;

	/* A server that has lost its etcd fails through no fault of its own. */
	if (!is_api_server || !checks_find(&findings->answers, NULL, CHECK_FAILED))
		return 0;
	if (rehearsal_pod_observe(&start.copy.pod, session, request->deadline, err) < 0)
		return -1;
	if (!start.copy.pod.evidence.sandbox || rehearsal_exited_container(&start.copy.pod.evidence))
		findings->doubt = "the throw-away etcd has stopped";
	return 0;
}

void rehearsal_findings_clear(struct rehearsal_findings *findings)
{
	checks_clear(&findings->answers);
}
