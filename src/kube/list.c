/* Pages through a list, retries a page that fails, and starts over when the sink has seen part of one. */
#include "guard/kube/list.h"

#include "guard/base/limits.h"
#include "guard/base/loop.h"

enum {
	PAGE_SIZE = 500
};

void query_encode(const struct query *query, struct buffer *out)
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

void listing_clear(struct listing *listing)
{
	call_clear(&listing->call);
	buffer_clear(&listing->parameters);
	free(listing->page_token);
	free(listing->version);
	*listing = (struct listing){0};
}

void listing_begin(struct listing *listing, struct client *client, const struct query *query,
                   const struct list_sink *sink, bool patient)
{
	listing_clear(listing);
	listing->state = LIST_PAUSED;
	listing->client = client;
	listing->query = *query;
	listing->sink = *sink;
	listing->retry.patient = patient;
}

static int take_object(void *context, const struct value *object, struct error *err)
{
	struct listing *listing = context;

	listing->objects++;
	if (listing->objects > LIMIT_PODS)
		return fail_limit(err, "it lists more than the limit of %d %s", LIMIT_PODS,
		                  listing->query.type->resource);
	return listing->sink.add(listing->sink.context, object, err);
}

static int request_page(struct listing *listing, struct deadline deadline, bool wakes, struct error *err)
{
	const struct query *query = &listing->query;

	/* We never ask for resourceVersion=0, which may be answered from the past. */
	buffer_truncate(&listing->parameters, 0);
	buffer_printf(&listing->parameters, "limit=%d", PAGE_SIZE);
	query_encode(query, &listing->parameters);
	if (listing->page_token) {
		buffer_puts(&listing->parameters, "&continue=");
		url_escape(&listing->parameters, listing->page_token);
	}

	listing->call.request = (struct api_request){
	        .verb = "list",
	        .api = query->type->api,
	        .resource = query->type->resource,
	        .namespace = query->namespace,
	        .query = listing->parameters.data,
	        .kind = query->type->list_kind,
	        .handler = {.item = take_object, .context = listing},
	};
	listing->objects_before_page = listing->objects;
	listing->state = LIST_FETCHING;
	if (client_renew_credentials(listing->client, false, deadline.at, err) < 0)
		return -1;
	return client_start(listing->client, &listing->call, retry_attempt_end(&listing->retry, deadline),
	                    wakes, err);
}

/* Leaves the list done, or paused until its next request. */
static int conclude_page(struct listing *listing, struct deadline deadline, struct error *err)
{
	struct call *call = &listing->call;

	client_conclude(listing->client, call);
	listing->state = LIST_PAUSED;

	const struct value *metadata = value_get(call->result.root, "metadata");
	const char *next_page = text_or(value_text(metadata, "continue"), NULL);
	if (call->answer == ANSWER_OK && next_page && streq(next_page, listing->page_token)) {
		call->answer = ANSWER_EXPIRED;
		error_set(&call->error, FAILURE_API, "bad answer: the same page again");
	}

	if (call->answer == ANSWER_OK) {
		client_end_outage(listing->client);
		string_replace(&listing->page_token, next_page);
		string_replace(&listing->version, value_text(metadata, "resourceVersion"));
		if (!next_page)
			listing->state = LIST_DONE;
		return 0;
	}

	if (call->exchange.status == 400 && listing->query.labels) {
		call->error.code = FAILURE_INPUT;
		error_advise(&call->error, "Check the label selector");
	}
	if (retry_plan(&listing->retry, listing->client, call, deadline, err) < 0)
		return -1;

	/* A page cannot be asked for again once the sink has some of it, nor once its token has expired. */
	if (call->answer == ANSWER_EXPIRED || listing->objects > listing->objects_before_page) {
		listing->sink.reset(listing->sink.context);
		listing->objects = 0;
		string_replace(&listing->page_token, NULL);
	}
	return 0;
}

int listing_advance(struct listing *listing, struct deadline deadline, bool wakes, msec_t *wake,
                    struct error *err)
{
	deadline = deadline_for_requests(deadline);

	if (listing->state == LIST_FETCHING && listing->call.exchange.state != HTTP_RUNNING)
		if (conclude_page(listing, deadline, err) < 0)
			return -1;
	if (listing->state != LIST_PAUSED)
		return 0;

	if (monotonic_now() < listing->retry.due) {
		*wake = earlier(*wake, listing->retry.due);
		return 0;
	}
	if (listing->retry.cause.code && deadline_passed(deadline))
		return retry_give_up(&listing->retry, listing->client, &listing->call, err);
	return request_page(listing, deadline, wakes, err);
}

int listing_finish(struct listing *listing, struct deadline deadline, struct error *err)
{
	for (;;) {
		msec_t wake = NEVER;

		if (listing_advance(listing, deadline, false, &wake, err) < 0)
			return -1;
		if (listing->state == LIST_DONE)
			return 0;
		if (loop_run_once(wake, err) < 0)
			return -1;
	}
}

int kube_list(struct client *client, const struct query *query, const struct list_sink *sink,
              struct deadline deadline, struct error *err)
{
	AUTO(listing_clear) struct listing listing = {0};

	listing_begin(&listing, client, query, sink, false);
	return listing_finish(&listing, deadline, err);
}
