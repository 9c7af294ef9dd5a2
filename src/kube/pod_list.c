#include "guard/kube/pod_list.h"

#include "guard/base/limits.h"
#include "guard/kube/endpoint.h"

enum {
	PAGE_SIZE = 500
};

struct listing {
	const struct pod_sink *sink;
	size_t pods;
};

void pod_query_encode(const struct pod_query *query, struct buffer *out)
{
	AUTO(buffer_clear) struct buffer fields = {0};

	if (query->labels) {
		buffer_puts(out, "&labelSelector=");
		url_escape(out, query->labels);
	}
	if (query->node)
		buffer_printf(&fields, "spec.nodeName=%s", query->node);
	if (query->name) {
		buffer_separate(&fields, ",");
		buffer_printf(&fields, "metadata.name=%s", query->name);
	}
	if (fields.size > 0) {
		buffer_puts(out, "&fieldSelector=");
		url_escape(out, fields.data);
	}
}

static int take_pod(void *context, const struct value *item, struct error *err)
{
	struct listing *listing = context;
	AUTO(pod_free) struct pod *pod = NULL;

	if (++listing->pods > LIMIT_PODS)
		return fail_limit(err, "it lists more than the limit of %d pods", LIMIT_PODS);
	if (pod_parse(item, &pod, err) < 0)
		return -1;
	listing->sink->add(listing->sink->context, &pod);
	return 0;
}

/* Never asks for resourceVersion=0, which may answer with the past. */
static void encode_page(const struct pod_query *query, const char *token, struct buffer *out)
{
	buffer_printf(out, "limit=%d", PAGE_SIZE);
	pod_query_encode(query, out);
	if (token) {
		buffer_puts(out, "&continue=");
		url_escape(out, token);
	}
}

int pod_list(struct client *client, const struct pod_query *query, const struct pod_sink *sink,
             char **version, struct error *err)
{
	struct listing listing = {.sink = sink};
	struct retry retry = {0};
	AUTO_FREE char *token = NULL;

	for (;;) {
		AUTO(buffer_clear) struct buffer parameters = {0};
		encode_page(query, token, &parameters);
		AUTO(call_clear)
		struct call call = {.verb = "list",
		                    .resource = "pods",
		                    .namespace = query->namespace,
		                    .query = parameters.data,
		                    .kind = "PodList",
		                    .handler = {.item = take_pod, .context = &listing}};
		size_t pods_before = listing.pods;

		if (client_attempt(client, &call, 1, &retry, err) < 0)
			return -1;

		const struct value *metadata = value_get(call.result.root, "metadata");
		const char *next = value_text(metadata, "continue");
		if (call.answer == ANSWER_OK && is_empty(next)) {
			if (version)
				string_replace(version, value_text(metadata, "resourceVersion"));
			return 0;
		}
		if (call.answer == ANSWER_OK && !streq(next, token)) {
			string_replace(&token, next);
			continue;
		}
		if (call.answer == ANSWER_OK) {
			call.answer = ANSWER_EXPIRED;
			error_set(&call.error, FAILURE_API, "bad answer: the same page again");
		}
		if (call.exchange.status == 400 && query->labels) {
			call.error.code = FAILURE_INPUT;
			error_advise(&call.error, "Check the label selector");
		}
		if (client_recover(client, &call, &retry, err) < 0)
			return -1;
		if (call.answer == ANSWER_EXPIRED || listing.pods > pods_before) {
			sink->reset(sink->context);
			listing.pods = 0;
			string_replace(&token, NULL);
		}
	}
}
