/* One round of checks: first all the requests, mostly in parallel, and then a judgement of each answer. */
#include "guard/check/cluster.h"

#include "guard/codec/crypto.h"
#include "guard/kube/object.h"

const char *const cluster_check_names[] = {
        IDENTITY_CHECK, API_ADMIN_CHECK, API_KUBELET_CHECK, WRITE_CHECK,
        SECRETS_CHECK,  TOKEN_CHECK,     ADDRESS_CHECK,     NULL,
};

/* The dot keeps it apart from the Leases of turns. */
#define WRITTEN_LEASE "installer-guard.write-check"
/* The shortest life that the API server grants. */
#define TOKEN_LIFE MINUTES(10)
/* The Lease is deleted even if its write has used up the round's time. */
#define LEAST_DELETE_TIME 500

/* The subjects of the two answers about a kubeconfig's address. */
static const char *const address_subjects[] = {[API_ADMIN] = NULL, [API_KUBELET] = "kubelet"};

struct round {
	struct cluster_checker *checker;
	const struct cluster_target *target;
	/* NULL in the round before the change. */
	const struct baseline *before;
	struct checks *checks;
	msec_t until;

	/* The links to this node's own server. */
	struct api_link *admin, *kubelet;
	struct call kube_system, node, write, delete, secrets, new_token, review, keys, discovery, version[2];
};

static void round_clear(struct round *round)
{
	struct call *calls[] = {&round->kube_system, &round->node,       &round->write,     &round->delete,
	                        &round->secrets,     &round->new_token,  &round->review,    &round->keys,
	                        &round->discovery,   &round->version[0], &round->version[1]};

	for (size_t i = 0; i < LENGTH_OF(calls); i++)
		call_clear(calls[i]);
	for (enum api_user user = API_ADMIN; user <= API_KUBELET; user++) {
		api_link_hang_up(&round->checker->own_server[user]);
		api_link_hang_up(&round->checker->kubeconfig_address[user]);
	}
}

static void forget_token(struct cluster_checker *checker)
{
	if (checker->token)
		explicit_bzero(checker->token, strlen(checker->token));
	free(TAKE(checker->token));
}

void cluster_checker_clear(struct cluster_checker *checker)
{
	for (enum api_user user = API_ADMIN; user <= API_KUBELET; user++) {
		api_link_clear(&checker->own_server[user]);
		api_link_clear(&checker->kubeconfig_address[user]);
	}
	forget_token(checker);
}

static bool is_skipped(const struct round *round, const char *name)
{
	if (round->target->skipped && strings_contain(round->target->skipped, name))
		return true;
	return round->before && strings_contain(&round->before->skipped, name);
}

static bool is_asked(const struct round *round, const char *name, const char *subject)
{
	return !is_skipped(round, name) &&
	       (!round->before || baseline_has_passed(round->before, name, subject));
}

/* Whether the server has let the user in, and has come to a decision on the request. */
static bool was_heard(const struct call *call)
{
	return call->answer & (ANSWER_OK | ANSWER_NOT_FOUND | ANSWER_FORBIDDEN);
}

static const char *uid_of(const struct call *call)
{
	return call->answer == ANSWER_OK ? value_text(value_get(call->result.root, "metadata"), "uid") : NULL;
}

/* The requests. */

static struct api_request written_lease(const char *verb)
{
	return (struct api_request){.verb = verb,
	                            .api = "coordination.k8s.io/v1",
	                            .resource = "leases",
	                            .namespace = "kube-system",
	                            .name = WRITTEN_LEASE};
}

/* The time makes it a real write even if a run that was killed has left the Lease behind. */
static void start_write(struct round *round)
{
	AUTO(json_writer_clear) struct json_writer json = {0};
	struct api_request request = written_lease("patch");
	AUTO_FREE char *holder = xformat("%s_%lld", text_or(round->target->node, ""), (long long)wall_now());

	object_begin(&json, &(struct object_header){.api_version = request.api,
	                                            .kind = "Lease",
	                                            .namespace = request.namespace,
	                                            .name = request.name});
	json_begin_object(&json, "spec");
	json_put_string(&json, "holderIdentity", holder);
	json_end_object(&json);
	json_end_object(&json);

	request.applies = true;
	request.query = "fieldManager=installer-guard&force=true";
	request.body = json.out.data;
	request.kind = "Lease";
	api_start(round->admin, &round->write, request, round->until);
}

static int drop_item(void *context, const struct value *item, struct error *err)
{
	(void)context, (void)item, (void)err;
	return 0;
}

/* The server must decrypt a Secret to give its metadata, so we need not be sent its data. */
static void start_reading_secrets(struct round *round)
{
	const struct api_request request = {
	        .verb = "list",
	        .resource = "secrets",
	        .query = "limit=20",
	        .accept = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1",
	        .kind = "PartialObjectMetadataList",
	        .handler = {.item = drop_item},
	};

	api_start(round->admin, &round->secrets, request, round->until);
}

/* The token has the audience that pods get, and is for an account that has no rights unless it was given
 * some. */
static void start_token_request(struct round *round)
{
	AUTO_FREE char *body =
	        xformat("{\"spec\": {\"expirationSeconds\": %d}}", (int)(TOKEN_LIFE / SECONDS(1)));
	const struct api_request request = {
	        .verb = "create",
	        .resource = "serviceaccounts/token",
	        .namespace = "kube-system",
	        .name = "default",
	        .body = body,
	        .kind = "TokenRequest",
	};

	api_start(round->admin, &round->new_token, request, round->until);
}

static void start_token_review(struct round *round)
{
	AUTO(json_writer_clear) struct json_writer json = {0};

	/* A token that is about to expire could fail through no fault of the server. */
	if (wall_now() + SECONDS(30) > round->checker->token_expires)
		forget_token(round->checker);
	if (!round->checker->token || !round->target->may_write)
		return;

	json_begin_object(&json, NULL);
	json_begin_object(&json, "spec");
	json_put_string(&json, "token", round->checker->token);
	json_end_object(&json);
	json_end_object(&json);

	const struct api_request request = {
	        .verb = "create",
	        .api = "authentication.k8s.io/v1",
	        .resource = "tokenreviews",
	        .body = json.out.data,
	        .kind = "TokenReview",
	};
	api_start(round->admin, &round->review, request, round->until);
}

static struct api_request get_path(const char *path)
{
	return (struct api_request){.verb = "get", .path = path, .accept = "*/*"};
}

static void keep_token(struct round *round)
{
	const struct value *status = value_get(round->new_token.result.root, "status");

	string_replace(&round->checker->token, value_text(status, "token"));
	if (!timestamp_parse(text_or(value_text(status, "expirationTimestamp"), ""),
	                     &round->checker->token_expires))
		forget_token(round->checker);
}

/* What only a server that lets the admin in can be asked. */
static int ask_as_admin(struct round *round, struct error *err)
{
	bool asks_token = is_asked(round, TOKEN_CHECK, NULL);

	if (is_asked(round, WRITE_CHECK, NULL) && round->target->may_write)
		start_write(round);
	if (is_asked(round, SECRETS_CHECK, NULL))
		start_reading_secrets(round);
	if (asks_token) {
		api_start(round->admin, &round->keys, get_path("/openid/v1/jwks"), round->until);
		api_start(round->admin, &round->discovery, get_path("/.well-known/openid-configuration"),
		          round->until);
	}
	if (asks_token && !round->before && round->target->may_write) {
		start_token_request(round);
		if (api_await(round->admin, &round->new_token, err) < 0)
			return -1;
		keep_token(round);
	}
	if (asks_token)
		start_token_review(round);

	struct call *calls[] = {&round->write, &round->secrets, &round->keys, &round->discovery,
	                        &round->review};
	for (size_t i = 0; i < LENGTH_OF(calls); i++)
		if (api_await(round->admin, calls[i], err) < 0)
			return -1;

	if (round->write.answer != ANSWER_OK)
		return 0;
	api_start(round->admin, &round->delete, written_lease("delete"),
	          later(round->until, monotonic_now() + LEAST_DELETE_TIME));
	return api_await(round->admin, &round->delete, err);
}

/* The kubelet may use the address of this node, while the admin uses that of a load balancer. */
static bool kubelet_has_own_address(const struct round *round)
{
	const struct client *admin = round->checker->kubeconfig_address[API_ADMIN].client;
	const struct client *kubelet = round->checker->kubeconfig_address[API_KUBELET].client;

	if (round->before)
		return baseline_has_passed(round->before, ADDRESS_CHECK, address_subjects[API_KUBELET]);
	return kubelet && (!admin || !streq(admin->endpoint.server, kubelet->endpoint.server));
}

/* A rehearsal's server is not the one at the kubeconfig's address. */
static bool asks_address(const struct round *round, enum api_user user)
{
	return is_asked(round, ADDRESS_CHECK, address_subjects[user]) && !round->target->address;
}

static int ask(struct round *round, struct error *err)
{
	struct api_link *addresses = round->checker->kubeconfig_address;
	const struct cluster_target *target = round->target;

	for (enum api_user user = API_ADMIN; user <= API_KUBELET; user++) {
		if (api_link_open(&round->checker->own_server[user], target, user, API_OWN_SERVER,
		                  round->until, err) < 0)
			return -1;
		if (asks_address(round, user) && api_link_open(&addresses[user], target, user,
		                                               API_KUBECONFIG_ADDRESS, round->until, err) < 0)
			return -1;
	}

	/* A get that names no resource version is answered from etcd, and never from the server's cache. */
	api_start(
	        round->admin, &round->kube_system,
	        (struct api_request){
	                .verb = "get", .resource = "namespaces", .name = "kube-system", .kind = "Namespace"},
	        round->until);
	if (target->node)
		api_start(round->kubelet, &round->node,
		          (struct api_request){
		                  .verb = "get", .resource = "nodes", .name = target->node, .kind = "Node"},
		          round->until);
	/* This needs no etcd, so it fails only if the address leads to no API server that knows the user. */
	for (enum api_user user = API_ADMIN; user <= API_KUBELET; user++)
		if (asks_address(round, user) && (user == API_ADMIN || kubelet_has_own_address(round)))
			api_start(&addresses[user], &round->version[user], get_path("/version"),
			          round->until);

	if (api_await(round->admin, &round->kube_system, err) < 0)
		return -1;
	if (was_heard(&round->kube_system) && ask_as_admin(round, err) < 0)
		return -1;
	for (enum api_user user = API_ADMIN; user <= API_KUBELET; user++)
		if (api_await(&addresses[user], &round->version[user], err) < 0)
			return -1;
	return api_await(round->kubelet, &round->node, err);
}

/* The judgements. */

/* Answers for a check that was not asked, and returns whether it is one. */
static bool add_if_unasked(struct round *round, const char *name, const char *subject,
                           const struct api_link *link)
{
	if (is_skipped(round, name))
		checks_add(round->checks, name, CHECK_SKIPPED, "--skip-check names it");
	else if (!is_asked(round, name, subject))
		checks_add(round->checks, name, CHECK_NOT_SEEN, "it did not pass before the change");
	else if (link && !link->client)
		checks_add(round->checks, name, CHECK_NOT_SEEN, "%s", link->problem.message);
	else
		return false;
	return true;
}

static const char *advice_for(const struct call *call)
{
	const char *message = call->error.message;

	if (strstr(message, "database space exceeded"))
		return "etcd is full. Raise its --quota-backend-bytes, or compact and defragment it; then run `etcdctl alarm disarm`";
	if (call->exchange.state == HTTP_UNTRUSTED)
		return "The server's --tls-cert-file must be current, be signed by the kubeconfig's certificate authority, and name the kubeconfig's server";
	if (call->exchange.state == HTTP_UNREACHABLE)
		return "Check that kube-apiserver runs, and its --bind-address and --secure-port";
	if (call->answer == ANSWER_UNAUTHORIZED)
		return "The kubeconfig's credentials must be current, and a client certificate must be signed by the server's --client-ca-file";
	if (call->answer == ANSWER_FORBIDDEN)
		return "Check the server's --authorization-mode, which needs Node and RBAC, and that etcd still has the cluster's roles";
	if (call->answer == ANSWER_FATAL)
		return text_or(call->error.advice, "Read kube-apiserver's log");
	if (streq(call->request.resource, "secrets") && call->exchange.state == HTTP_ANSWERED)
		return "The server's --encryption-provider-config must have every key with which a stored Secret was written";
	return "Unless the server is still starting, check that etcd runs, and listens at the server's --etcd-servers";
}

/* These are the server's own words. A KMS plugin that is away has others, and may come back. */
static bool lacks_a_key(const struct call *call)
{
	static const char *const symptoms[] = {
	        "no matching key was found",     "no matching prefix found",
	        "tried to read encrypted data",  "invalid padding",
	        "message authentication failed", "output array was not large enough",
	};

	for (size_t i = 0; i < LENGTH_OF(symptoms); i++)
		if (call->exchange.status == 500 && strstr(call->error.message, symptoms[i]))
			return true;
	return false;
}

/* A server that is starting refuses in many ways, but it has its certificates and keys from the first moment.
 */
static bool is_certain(const struct api_link *link, const struct call *call)
{
	if (call->exchange.state == HTTP_UNTRUSTED)
		return !strstr(call->error.message, "not yet valid");
	if (lacks_a_key(call))
		return true;
	return call->answer == ANSWER_UNAUTHORIZED && !link->client->credentials.token;
}

/* After `resume`, the credentials may be others than those that passed before. */
static bool has_other_credentials(const struct round *round, const struct api_link *link)
{
	bool is_admins = link == round->admin || link == &round->checker->kubeconfig_address[API_ADMIN];

	return round->before && is_admins && !streq(round->before->credentials, link->client->config.origin);
}

/* Adds the answer for a request that was not granted. */
static void add_refusal(struct round *round, const char *name, const struct api_link *link,
                        const struct call *call)
{
	AUTO(buffer_clear) struct buffer what = {0};
	enum check_result result = CHECK_FAILED;

	if (call->answer == ANSWER_FORBIDDEN && !round->before)
		result = CHECK_NOT_SEEN;
	if (has_other_credentials(round, link) &&
	    (call->answer & (ANSWER_FORBIDDEN | ANSWER_UNAUTHORIZED | ANSWER_FATAL)))
		result = CHECK_NOT_SEEN;

	call_describe(call, &what);
	struct check *check =
	        checks_add(round->checks, name, result, "cannot %s at %s with %s: %s", what.data,
	                   api_link_address(link), link->client->config.origin, call->error.message);
	if (result != CHECK_FAILED)
		return;
	check->is_certain = is_certain(link, call);
	checks_advise(round->checks, "%s", advice_for(call));
}

/* Like add_if_unasked(), for a check that needs the admin to be let in. One cause then gives one failure. */
static bool add_if_shut_out(struct round *round, const char *name)
{
	if (add_if_unasked(round, name, NULL, round->admin))
		return true;
	if (was_heard(&round->kube_system))
		return false;

	if (is_asked(round, API_ADMIN_CHECK, NULL) || is_skipped(round, API_ADMIN_CHECK))
		checks_add(round->checks, name, CHECK_NOT_SEEN, "it needs " API_ADMIN_CHECK " to pass");
	else
		add_refusal(round, name, round->admin, &round->kube_system);
	return true;
}

/* That the object is missing is a matter for the cluster's identity. */
static void judge_access(struct round *round, const char *name, const struct api_link *link,
                         const struct call *call)
{
	if (add_if_unasked(round, name, NULL, link))
		return;

	if (call->answer == ANSWER_NONE)
		checks_add(round->checks, name, CHECK_NOT_SEEN, "the node's name is not known");
	else if (call->answer & (ANSWER_OK | ANSWER_NOT_FOUND))
		checks_add(round->checks, name, CHECK_PASSED, "the API server at %s accepts %s%s",
		           api_link_address(link), link->client->config.origin,
		           link->client->config.insecure ? ", which does not verify its certificate" : "");
	else
		add_refusal(round, name, link, call);
}

/* Compares an object with what it was. Returns false if there is nothing to compare. */
static bool compare_identity(struct round *round, const char *what, const struct call *call,
                             const char *old_uid)
{
	const char *uid = uid_of(call);
	struct check *check;

	if (uid && (!round->before || streq(uid, old_uid))) {
		checks_add(round->checks, IDENTITY_CHECK, CHECK_PASSED, "%s has the UID %s", what, uid);
		return true;
	}
	if (old_uid && uid)
		check = checks_add(
		        round->checks, IDENTITY_CHECK, CHECK_FAILED,
		        "this is another cluster's data, or an empty one's: %s had the UID %s, and now has %s",
		        what, old_uid, uid);
	else if (old_uid && call->answer == ANSWER_NOT_FOUND)
		check = checks_add(round->checks, IDENTITY_CHECK, CHECK_FAILED,
		                   "this is another cluster's data, or an empty one's: %s is gone", what);
	else
		return false;

	/* A Node may also have been deleted, or have joined again since a snapshot was taken. */
	check->is_certain = call == &round->kube_system;
	checks_advise(
	        round->checks,
	        "Check etcd's --data-dir and the hostPath behind it, and the API server's --etcd-servers and --etcd-prefix");
	return true;
}

/* An empty cluster has lost the admin's role binding too. The kubelet needs none, so it is the second
 * witness. */
static void judge_identity(struct round *round)
{
	const struct baseline *before = round->before ? round->before : &(struct baseline){0};

	if (add_if_unasked(round, IDENTITY_CHECK, NULL, NULL))
		return;
	if (compare_identity(round, "the namespace kube-system", &round->kube_system,
	                     before->kube_system_uid))
		return;
	if (compare_identity(round, "this Node", &round->node, before->node_uid))
		return;

	/* Both requests have failed, which the checks that own them report. */
	checks_add(round->checks, IDENTITY_CHECK, CHECK_NOT_SEEN,
	           "neither the namespace kube-system nor this Node can be read");
}

static void judge_write(struct round *round)
{
	if (add_if_shut_out(round, WRITE_CHECK))
		return;

	/* The conflict is with another node's check, and it is etcd that has found it. */
	if (round->write.answer == ANSWER_OK || round->write.exchange.status == 409)
		checks_add(round->checks, WRITE_CHECK, CHECK_PASSED, "etcd has stored a Lease");
	else if (round->write.answer == ANSWER_NONE)
		checks_add(round->checks, WRITE_CHECK, CHECK_NOT_SEEN, "this run writes nothing");
	else
		add_refusal(round, WRITE_CHECK, round->admin, &round->write);
}

static void judge_secrets(struct round *round)
{
	if (add_if_shut_out(round, SECRETS_CHECK))
		return;

	if (round->secrets.answer == ANSWER_OK)
		checks_add(round->checks, SECRETS_CHECK, CHECK_PASSED, "the API server can read Secrets");
	else
		add_refusal(round, SECRETS_CHECK, round->admin, &round->secrets);
}

static bool publishes_one_of(const struct call *keys, const struct strings *ids)
{
	VALUE_FOREACH (key, value_get(keys->result.root, "keys"))
		if (value_text(key, "kid") && strings_contain(ids, value_text(key, "kid")))
			return true;
	return false;
}

/* The discovery document names only the issuer of new tokens, but the server accepts all that its flags name.
 */
static bool accepts_issuer(const struct round *round, const char *issuer)
{
	if (streq(value_text(round->discovery.result.root, "issuer"), issuer))
		return true;
	if (round->target->api_server)
		ARRAY_FOREACH (flag, round->target->api_server->flags)
			if (streq(flag->name, "service-account-issuer") && streq(flag->value, issuer))
				return true;
	return false;
}

/* The server reads its keys and its issuers only when it starts, so the loss of either is certain. */
static bool add_if_tokens_are_void(struct round *round)
{
	const struct baseline *before = round->before;
	struct check *check;

	if (!before || round->keys.answer != ANSWER_OK || round->discovery.answer != ANSWER_OK)
		return false;

	if (before->token_key_ids.count > 0 && !publishes_one_of(&round->keys, &before->token_key_ids)) {
		check = checks_add(
		        round->checks, TOKEN_CHECK, CHECK_FAILED,
		        "the API server no longer has the key that signed the tokens of running pods");
		check->is_certain = true;
		checks_advise(round->checks,
		              "Keep the old public key in a --service-account-key-file, beside the new one");
		return true;
	}
	if (before->token_issuer && !accepts_issuer(round, before->token_issuer)) {
		check = checks_add(
		        round->checks, TOKEN_CHECK, CHECK_FAILED,
		        "the API server no longer accepts the issuer %s, which the tokens of running pods have",
		        before->token_issuer);
		check->is_certain = true;
		checks_advise(round->checks,
		              "Keep the old issuer in a second --service-account-issuer, after the new one");
		return true;
	}
	return false;
}

static void judge_token(struct round *round)
{
	const struct value *review = value_get(round->review.result.root, "status");

	if (add_if_shut_out(round, TOKEN_CHECK))
		return;
	if (streq(value_text(review, "authenticated"), "true")) {
		checks_add(round->checks, TOKEN_CHECK, CHECK_PASSED,
		           "the API server accepts a service-account token%s",
		           round->before ? " from before the change" : "");
		return;
	}
	if (add_if_tokens_are_void(round))
		return;

	/* A token that was not accepted before the change can prove nothing after it. */
	if (!round->before)
		forget_token(round->checker);
	if (round->checker->token && round->review.answer == ANSWER_OK) {
		checks_add(round->checks, TOKEN_CHECK, CHECK_FAILED,
		           "the API server refuses a service-account token from before the change: %.400s",
		           text_or(value_text(review, "error"), "it gives no reason"));
		checks_advise(
		        round->checks,
		        "Running pods have such tokens. Keep the old values in --api-audiences, --service-account-issuer and --service-account-key-file");
		return;
	}
	if (round->checker->token && round->review.answer != ANSWER_NONE) {
		add_refusal(round, TOKEN_CHECK, round->admin, &round->review);
		return;
	}

	/* With no token, the published keys must do. A server whose issuer is no URL publishes none. */
	const struct call *missing = round->keys.answer == ANSWER_OK ? &round->discovery : &round->keys;
	if (missing->exchange.status == 404 || (round->before && !round->before->token_issuer))
		checks_add(round->checks, TOKEN_CHECK, CHECK_NOT_SEEN,
		           "we have no token, and no published keys to compare");
	else if (missing->answer != ANSWER_OK)
		add_refusal(round, TOKEN_CHECK, round->admin, missing);
	else
		checks_add(round->checks, TOKEN_CHECK, CHECK_PASSED,
		           "the API server %s its keys for the issuer %s",
		           round->before ? "still has" : "publishes",
		           text_or(value_text(round->discovery.result.root, "issuer"), "of its tokens"));
}

static void judge_address(struct round *round, enum api_user user)
{
	const struct api_link *link = &round->checker->kubeconfig_address[user];
	const struct call *call = &round->version[user];

	if (round->target->address) {
		checks_add(round->checks, ADDRESS_CHECK, CHECK_NOT_SEEN,
		           "the server under test is not at that address");
		return;
	}
	if (add_if_unasked(round, ADDRESS_CHECK, address_subjects[user], link))
		return;

	const struct client *client = link->client;
	if (was_heard(call)) {
		checks_add(round->checks, ADDRESS_CHECK, CHECK_PASSED,
		           "an API server answers at %s, the address in %s", client->endpoint.server,
		           client->config.origin);
		return;
	}

	/* A load balancer may choose another server next time, so no failure here is certain. */
	checks_add(round->checks, ADDRESS_CHECK,
	           has_other_credentials(round, link) ? CHECK_NOT_SEEN : CHECK_FAILED,
	           "%s, the address in %s, does not work: %s", client->endpoint.server, client->config.origin,
	           call->error.message);
	if (was_heard(&round->kube_system) || was_heard(&round->node))
		checks_advise(
		        round->checks,
		        "This node's API server does answer. Check what holds that address, such as kube-vip or a load balancer, and the server's --bind-address and --secure-port");
	else if (call->answer == ANSWER_TRANSIENT)
		checks_advise(round->checks,
		              "Check that an API server runs, and that the address leads to it");
	else
		checks_advise(round->checks, "%s", advice_for(call));
}

static void judge(struct round *round)
{
	judge_identity(round);
	judge_access(round, API_ADMIN_CHECK, round->admin, &round->kube_system);
	judge_access(round, API_KUBELET_CHECK, round->kubelet, &round->node);
	judge_write(round);
	judge_secrets(round);
	judge_token(round);
	judge_address(round, API_ADMIN);
	if (asks_address(round, API_KUBELET) && kubelet_has_own_address(round)) {
		judge_address(round, API_KUBELET);
		checks_set_subject(round->checks, address_subjects[API_KUBELET]);
	}
}

/* The facts for the baseline. */

/* A token starts with a header that names its key: JSON, in base64 for URLs and with no padding. */
static void add_key_id_of(const char *token, struct strings *ids)
{
	AUTO(buffer_clear) struct buffer encoded = {0};
	AUTO(buffer_clear) struct buffer text = {0};
	AUTO(document_clear) struct document header = {0};
	struct error ignored = {0};

	buffer_append(&encoded, token, strcspn(token, "."));
	buffer_replace_all(&encoded, "-", "+");
	buffer_replace_all(&encoded, "_", "/");
	while (encoded.size % 4 != 0)
		buffer_puts(&encoded, "=");
	if (base64_decode(buffer_text(&encoded), &text) &&
	    document_parse_json(&text, &header, &ignored) == 0 && value_text(header.root, "kid"))
		strings_add(ids, value_text(header.root, "kid"));
}

static void note_facts(const struct round *round, struct baseline *baseline)
{
	const struct client *admin = round->admin->client;

	if (!admin)
		admin = round->checker->kubeconfig_address[API_ADMIN].client;
	baseline->credentials = arena_strdup(&baseline->arena, admin ? admin->config.origin : NULL);
	baseline->kube_system_uid = arena_strdup(&baseline->arena, uid_of(&round->kube_system));
	baseline->node_uid = arena_strdup(&baseline->arena, uid_of(&round->node));

	if (round->keys.answer != ANSWER_OK || round->discovery.answer != ANSWER_OK)
		return;
	baseline->token_issuer =
	        arena_strdup(&baseline->arena, value_text(round->discovery.result.root, "issuer"));
	strings_clear(&baseline->token_key_ids);
	if (round->checker->token) {
		add_key_id_of(round->checker->token, &baseline->token_key_ids);
		return;
	}
	VALUE_FOREACH (key, value_get(round->keys.result.root, "keys"))
		if (value_text(key, "kid"))
			strings_add(&baseline->token_key_ids, value_text(key, "kid"));
}

static struct round round_for(struct cluster_checker *checker, const struct cluster_target *target,
                              struct deadline deadline, struct checks *checks)
{
	return (struct round){
	        .checker = checker,
	        .target = target,
	        .checks = checks,
	        .until = deadline.at,
	        .admin = &checker->own_server[API_ADMIN],
	        .kubelet = &checker->own_server[API_KUBELET],
	};
}

int cluster_check_before(struct cluster_checker *checker, const struct cluster_target *target,
                         struct deadline deadline, struct baseline *baseline, struct checks *checks,
                         struct error *err)
{
	AUTO(checks_clear) struct checks answers = {0};
	AUTO(round_clear) struct round round = round_for(checker, target, deadline, &answers);

	forget_token(checker);
	if (ask(&round, err) < 0)
		return -1;
	judge(&round);

	note_facts(&round, baseline);
	baseline_note(baseline, &answers);
	ARRAY_FOREACH (answer, answers.list)
		checks_add_copy(checks, answer);
	return 0;
}

int cluster_check_after(struct cluster_checker *checker, const struct cluster_target *target,
                        struct deadline deadline, const struct baseline *baseline, struct checks *checks,
                        struct error *err)
{
	AUTO(round_clear) struct round round = round_for(checker, target, deadline, checks);

	round.before = baseline;
	if (ask(&round, err) < 0)
		return -1;
	judge(&round);
	return 0;
}
