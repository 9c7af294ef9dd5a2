#include "guard/kube/call.h"

#include "guard/codec/document.h"
#include "guard/kube/endpoint.h"

void call_clear(struct call *call)
{
	document_clear(&call->result);
	buffer_clear(&call->path);
	json_stream_reset(&call->stream);
	buffer_clear(&call->exchange.refusal);
}

void call_describe(const struct call *call, struct buffer *out)
{
	buffer_printf(out, "%s %s", call->verb, call->resource);
	if (call->name)
		buffer_printf(out, " %s", call->name);
	if (call->namespace)
		buffer_printf(out, " in namespace %s", call->namespace);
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

	return call->handler.item(call->handler.context, item, err);
}

static void build_path(struct call *call)
{
	int resource_size = (int)strcspn(call->resource, "/");

	buffer_puts(&call->path, "/api/v1");
	if (call->namespace) {
		buffer_puts(&call->path, "/namespaces/");
		url_escape(&call->path, call->namespace);
	}
	buffer_printf(&call->path, "/%.*s", resource_size, call->resource);
	if (call->name) {
		buffer_puts(&call->path, "/");
		url_escape(&call->path, call->name);
	}
	buffer_puts(&call->path, call->resource + resource_size);
	if (call->query)
		buffer_printf(&call->path, "?%s", call->query);
}

void call_prepare(struct call *call, msec_t deadline)
{
	const struct json_handler keeper = {
	        .item = call->handler.item ? pass_item : NULL, .document = keep_result, .context = call};
	bool patch = streq(call->verb, "patch");

	call_clear(call);
	build_path(call);
	call->answer = ANSWER_NONE;
	call->stream.handler = call->handler.document ? call->handler : keeper;
	call->exchange =
	        (struct exchange){.method = patch        ? "PATCH"
	                                    : call->body ? "POST"
	                                                 : "GET",
	                          .path = call->path.data,
	                          .content_type = patch ? "application/json-patch+json" : "application/json",
	                          .body = call->body,
	                          .stream = &call->stream,
	                          .deadline = deadline};
}

/* A budget refuses with 429, as an overloaded server does, and with 500 if a pod has two of them. */
static bool names_budget(const struct value *status)
{
	const char *message = value_text(status, "message") ?: "";

	return strstr(message, "disruption budget") || strstr(message, "DisruptionBudget");
}

static enum answer classify(const struct call *call, long code, const struct value *status)
{
	if ((call->tolerated & ANSWER_PROTECTED) && names_budget(status))
		return ANSWER_PROTECTED;
	switch (code) {
	case 401:
		return ANSWER_UNAUTHORIZED;
	case 403:
	case 405:
		return ANSWER_FORBIDDEN;
	case 404:
		return value_text(value_get(status, "details"), "name") ? ANSWER_NOT_FOUND : ANSWER_TRANSIENT;
	case 409:
	case 422:
		return ANSWER_CONFLICT;
	case 410:
		return ANSWER_EXPIRED;
	default:
		return code == 408 || code == 429 || code >= 500 ? ANSWER_TRANSIENT : ANSWER_FATAL;
	}
}

static enum answer read_refusal(struct call *call)
{
	AUTO(document_clear) struct document body = {0};
	long code = call->exchange.status;
	bool is_status = document_parse_json(&call->exchange.refusal, &body, &call->error) == 0 &&
	                 streq(value_text(body.root, "kind"), "Status");
	const struct value *status = is_status ? body.root : NULL;
	const char *otherwise = code / 100 == 3 ? "a redirect, which is never followed"
	                                        : "not an answer of the Kubernetes API";
	enum answer answer = classify(call, code, status);

	error_set(&call->error, FAILURE_API, "HTTP %ld: %.600s", code,
	          text_or(value_text(status, "message"), otherwise));
	/* An authorizer says 'cannot <verb> resource "<resource>"'. Any other refusal is about the object. */
	if (status && (code == 400 || code == 403) && (call->tolerated & ANSWER_PROTECTED) &&
	    !strstr(call->error.message, " resource \""))
		return ANSWER_PROTECTED;
	if (answer == ANSWER_FORBIDDEN && status)
		error_advise(&call->error,
		             "Grant the verb \"%s\" on the resource \"%s\" to these credentials", call->verb,
		             call->resource);
	else if (answer == ANSWER_UNAUTHORIZED)
		error_advise(
		        &call->error,
		        "Check that the token or client certificate is current, and is for this cluster");
	return answer;
}

static enum answer read_answer(struct call *call)
{
	if (call->exchange.state != EXCHANGE_ANSWERED) {
		call->error = call->exchange.error;
		return call->exchange.state == EXCHANGE_HOPELESS ? ANSWER_FATAL : ANSWER_TRANSIENT;
	}
	if (call->exchange.status / 100 != 2)
		return read_refusal(call);
	if (!call->kind || streq(value_text(call->result.root, "kind"), call->kind))
		return ANSWER_OK;
	error_set(&call->error, FAILURE_API, "bad answer: it is not a %s", call->kind);
	return ANSWER_TRANSIENT;
}

void call_conclude(struct call *call)
{
	call->answer = read_answer(call);
}
