/* Asks the kubelet for its configuration through the API server's proxy, and says whose fault a failure is.
 */
#include "guard/check/kubelet_access.h"

struct symptom {
	/* The kubelet answers in plain text, which the API server passes on. Its own answers are JSON. */
	const char *kubelet_says;
	const char *server_says;
	bool is_certain;
	const char *advice;
};

/* Any other failure may be the kubelet's or a tunnel's, and is not held against the change. */
static const struct symptom symptoms[] = {
        {.server_says = "x509: ",
         .is_certain = true,
         .advice =
                 "With --kubelet-certificate-authority, each kubelet needs a serving certificate from that authority. Set serverTLSBootstrap in their configuration first, and approve their requests"},
        {.server_says = "no preferred addresses found",
         .is_certain = true,
         .advice = "Keep in --kubelet-preferred-address-types a type of address that the Node has"},
        {.server_says = ": lookup ",
         .advice = "Put InternalIP first in --kubelet-preferred-address-types, or enter the nodes in DNS"},
        {.kubelet_says = "Unauthorized",
         .is_certain = true,
         .advice = "The server's --kubelet-client-certificate must be signed by the kubelet's clientCAFile"},
        {.kubelet_says = "Forbidden (",
         .advice =
                 "The user in the server's --kubelet-client-certificate needs the role system:kubelet-api-admin"},
};

static const struct symptom *find_symptom(const struct call *call)
{
	if (call->exchange.state != HTTP_ANSWERED)
		return NULL;
	for (const struct symptom *symptom = symptoms; symptom < symptoms + LENGTH_OF(symptoms); symptom++) {
		if (symptom->kubelet_says &&
		    after_prefix(buffer_text(&call->exchange.body), symptom->kubelet_says))
			return symptom;
		if (symptom->server_says && strstr(call->error.message, symptom->server_says))
			return symptom;
	}
	return NULL;
}

static void judge(const struct call *call, struct checks *checks)
{
	const char *node = call->request.name;

	if (call->answer == ANSWER_OK) {
		checks_add(checks, KUBELET_ACCESS_CHECK, CHECK_PASSED,
		           "the API server can call the kubelet of %s", node);
		return;
	}

	const struct symptom *symptom = find_symptom(call);
	if (!symptom) {
		checks_add(checks, KUBELET_ACCESS_CHECK, CHECK_NOT_SEEN,
		           "we did not get through to the kubelet of %s: %s", node, call->error.message);
		return;
	}

	const char *words = symptom->kubelet_says ? buffer_text(&call->exchange.body) : call->error.message;
	struct check *failure = checks_add(
	        checks, KUBELET_ACCESS_CHECK, CHECK_FAILED,
	        "the API server cannot call the kubelet of %s, so 'kubectl logs' and 'exec' fail: %.*s", node,
	        (int)strcspn(words, "\n"), words);
	failure->is_certain = symptom->is_certain;
	checks_advise(checks, "%s", symptom->advice);
}

static int ask(const struct cluster_target *target, struct deadline deadline, struct checks *checks,
               struct error *err)
{
	/* This answer is small, and a kubelet that serves no logs does not give it either. */
	const struct api_request request = {
	        .verb = "get", .resource = "nodes/proxy/configz", .name = target->node};
	AUTO(api_link_clear) struct api_link link = {0};
	AUTO(call_clear) struct call call = {0};

	if (!target->node) {
		checks_add(checks, KUBELET_ACCESS_CHECK, CHECK_NOT_SEEN, "this node's name is not known");
		return 0;
	}
	if (api_link_open(&link, target, API_ADMIN, API_OWN_SERVER, deadline.at, err) < 0)
		return -1;
	if (!link.client) {
		checks_add(checks, KUBELET_ACCESS_CHECK, CHECK_NOT_SEEN, "%s", link.problem.message);
		return 0;
	}

	api_start(&link, &call, request, deadline.at);
	if (api_await(&link, &call, err) < 0)
		return -1;
	judge(&call, checks);
	return 0;
}

int kubelet_access_check_before(const struct cluster_target *target, struct deadline deadline,
                                struct baseline *baseline, struct checks *checks, struct error *err)
{
	AUTO(checks_clear) struct checks answer = {0};

	if (!baseline_add_if_unasked(NULL, target->skipped, KUBELET_ACCESS_CHECK, &answer) &&
	    ask(target, deadline, &answer, err) < 0)
		return -1;
	baseline_note(baseline, &answer);
	checks_add_copy(checks, &answer.list.items[0]);
	return 0;
}

int kubelet_access_check_after(const struct cluster_target *target, struct deadline deadline,
                               const struct baseline *baseline, struct checks *checks, struct error *err)
{
	if (baseline_add_if_unasked(baseline, NULL, KUBELET_ACCESS_CHECK, checks))
		return 0;
	return ask(target, deadline, checks, err);
}
