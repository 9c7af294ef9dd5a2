/* Builds a request's path, and sorts its answer into the few kinds that callers tell apart. */
#include "guard/kube/call.h"

#include "guard/codec/document.h"

void call_clear(struct call *call)
{
	http_exchange_clear(&call->exchange);
	document_clear(&call->result);
	buffer_clear(&call->path);
	json_stream_reset(&call->stream);
}

bool call_is_settled(const struct call *call)
{
	return call->answer & (ANSWER_OK | call->request.tolerated);
}

void call_describe(const struct call *call, struct buffer *out)
{
	const struct api_request *request = &call->request;

	buffer_printf(out, "%s %s", request->verb, text_or(request->path, request->resource));
	if (request->name)
		buffer_printf(out, " %s", request->name);
	if (request->namespace)
		buffer_printf(out, " in namespace %s", request->namespace);
}

const char *call_method(const struct call *call)
{
	if (streq(call->request.verb, "create"))
		return "POST";
	if (streq(call->request.verb, "update"))
		return "PUT";
	if (streq(call->request.verb, "patch"))
		return "PATCH";
	if (streq(call->request.verb, "delete"))
		return "DELETE";
	return "GET";
}

static void build_path(const struct api_request *request, struct buffer *path)
{
	int resource_size = (int)strcspn(request->resource, "/");
	const char *subresource = request->resource + resource_size;

	if (request->api)
		buffer_printf(path, "/apis/%s", request->api);
	else
		buffer_puts(path, "/api/v1");
	if (request->namespace) {
		buffer_puts(path, "/namespaces/");
		url_escape(path, request->namespace);
	}
	buffer_printf(path, "/%.*s", resource_size, request->resource);
	if (request->name) {
		buffer_puts(path, "/");
		url_escape(path, request->name);
	}
	buffer_puts(path, subresource);
	if (request->query)
		buffer_printf(path, "?%s", request->query);
}

static int keep_result(void *context, struct document *document, struct error *err)
{
	struct call *call = context;

	if (call->result.root)
		return fail(err, FAILURE_API, "it holds more than one document");
	call->result = TAKE(*document);
	return 0;
}

static int pass_item(void *context, const struct value *item, struct error *err)
{
	const struct call *call = context;
	const struct json_handler *handler = &call->request.handler;

	return handler->item(handler->context, item, err);
}

void call_prepare(struct call *call)
{
	const struct json_handler *handler = &call->request.handler;

	call_clear(call);
	call->answer = ANSWER_NONE;
	if (call->request.path)
		buffer_puts(&call->path, call->request.path);
	else
		build_path(&call->request, &call->path);

	if (handler->document) {
		call->stream.handler = *handler;
		return;
	}
	call->stream.handler = (struct json_handler){.document = keep_result, .context = call};
	if (handler->item)
		call->stream.handler.item = pass_item;
}

int call_receive(void *context, const char *data, size_t size, struct error *err)
{
	struct call *call = context;

	return json_stream_feed(&call->stream, data, size, err);
}

/* Whether a budget or admission control refused this one object, as opposed to RBAC refusing us. */
static bool protects_object(long code, const struct value *status)
{
	const char *message = text_or(value_text(status, "message"), "");

	/* A budget refuses with 429, as an overloaded server does, and with 500 if a pod has two of them. */
	if (strstr(message, "disruption budget") || strstr(message, "DisruptionBudget"))
		return true;
	/* A webhook or an admission policy chooses its own code, and some choose 429 to mean "later". */
	if (strstr(message, " denied the request") || strstr(message, " denied request"))
		return true;
	/* An authorizer says 'cannot <verb> resource "<resource>"'. Any other refusal is about the object. */
	return status && (code == 400 || code == 403) && !strstr(message, " resource \"");
}

static enum answer classify_refusal(long code, const struct value *status)
{
	switch (code) {
	case 401:
		return ANSWER_UNAUTHORIZED;
	case 403:
	case 405:
		return ANSWER_FORBIDDEN;
	case 404:
		/* A proxy or a server that is starting also says 404, but does not name the object. */
		if (value_text(value_get(status, "details"), "name"))
			return ANSWER_NOT_FOUND;
		return ANSWER_TRANSIENT;
	case 408:
	case 429:
		return ANSWER_TRANSIENT;
	case 409:
	case 422:
		return ANSWER_CONFLICT;
	case 410:
		return ANSWER_EXPIRED;
	default:
		return code >= 500 ? ANSWER_TRANSIENT : ANSWER_FATAL;
	}
}

bool error_is_full_etcd(const struct error *err)
{
	return strstr(err->message, "mvcc: database space exceeded") != NULL;
}

static enum answer read_refusal(struct call *call)
{
	AUTO(document_clear) struct document body = {0};
	const struct value *status = NULL;
	long code = call->exchange.status;

	if (document_parse_json(&call->exchange.body, &body, &call->error) == 0 &&
	    streq(value_text(body.root, "kind"), "Status"))
		status = body.root;

	const char *message = value_text(status, "message");
	if (is_empty(message) && code / 100 == 3)
		message = "a redirect, which is never followed";
	else if (is_empty(message))
		message = "not an answer of the Kubernetes API";
	error_set(&call->error, FAILURE_API, "HTTP %ld: %.600s", code, message);

	if ((call->request.tolerated & ANSWER_PROTECTED) && protects_object(code, status))
		return ANSWER_PROTECTED;
	if (error_is_full_etcd(&call->error)) {
		error_advise(&call->error, "Make room in etcd, and then run 'etcdctl alarm disarm'");
		return ANSWER_FATAL;
	}

	enum answer answer = classify_refusal(code, status);
	if (answer == ANSWER_FORBIDDEN && status)
		error_advise(&call->error,
		             "Grant the verb \"%s\" on the resource \"%s\" to these credentials",
		             call->request.verb, text_or(call->request.path, call->request.resource));
	if (answer == ANSWER_UNAUTHORIZED)
		error_advise(
		        &call->error,
		        "Check that the token or client certificate is current, and is for this cluster");
	return answer;
}

/* `call->error` says what is wrong with the body. */
static enum answer refuse_body(struct call *call)
{
	call->error.code = FAILURE_API;
	error_prefix(&call->error, "bad answer");
	return call->error.past_limit ? ANSWER_FATAL : ANSWER_TRANSIENT;
}

static enum answer read_failure(struct call *call)
{
	struct error *error = &call->error;

	*error = call->exchange.error;
	switch (call->exchange.state) {
	case HTTP_BODY_REFUSED:
		return refuse_body(call);
	case HTTP_UNTRUSTED:
		error_prefix(error, "the server is not trusted");
		error_advise(
		        error,
		        "Check the kubeconfig's certificate-authority, server and tls-server-name, and this node's clock");
		return ANSWER_FATAL;
	case HTTP_BAD_PROXY:
		error_advise(error, "Correct the kubeconfig's proxy-url, or HTTPS_PROXY");
		return ANSWER_FATAL;
	case HTTP_BAD_CERTIFICATE:
		error->code = FAILURE_INPUT;
		error_advise(
		        error,
		        "Check that the kubeconfig's client-certificate and client-key are PEM, unencrypted, and a pair");
		return ANSWER_FATAL;
	case HTTP_BAD_AUTHORITY:
		error->code = FAILURE_INPUT;
		error_advise(error, "Check that the kubeconfig's certificate-authority is PEM");
		return ANSWER_FATAL;
	default:
		return ANSWER_TRANSIENT;
	}
}

static enum answer read_answer(struct call *call)
{
	const char *kind = call->request.kind;

	if (call->exchange.state != HTTP_ANSWERED)
		return read_failure(call);
	if (call->exchange.status / 100 != 2)
		return read_refusal(call);
	if (json_stream_finish(&call->stream, &call->error) < 0)
		return refuse_body(call);
	if (kind && !streq(value_text(call->result.root, "kind"), kind)) {
		error_set(&call->error, FAILURE_API, "it is not a %s", kind);
		return refuse_body(call);
	}
	return ANSWER_OK;
}

void call_conclude(struct call *call)
{
	call->answer = read_answer(call);

	bool turned_away = call->exchange.state == HTTP_UNREACHABLE || call->exchange.status == 429;
	if (call->answer == ANSWER_TRANSIENT && !turned_away)
		call->maybe_applied = true;
}
