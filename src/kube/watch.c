/* A watch continues from a list, and any failure of it leads to a new list. */
#include "guard/kube/watch.h"

/* A stream that lasted this long was no failure, whatever ended it. */
#define HEALTHY_STREAM SECONDS(1)
/* After a refusal we poll for this long, and then try to watch again: the server may have been starting. */
#define POLLING_TIME MINUTES(1)

void watch_open(struct watch *watch, struct client *client, const struct query *query,
                const struct watch_options *options, const struct watch_handler *handler)
{
	*watch = (struct watch){.client = client, .query = *query, .options = *options, .handler = *handler};
}

void watch_suspend(struct watch *watch)
{
	call_clear(&watch->stream);
	listing_clear(&watch->listing);
}

void watch_clear(struct watch *watch)
{
	watch_suspend(watch);
	buffer_clear(&watch->parameters);
	free(watch->version);
	*watch = (struct watch){0};
}

static bool is_polling(const struct watch *watch)
{
	return monotonic_now() < watch->polling_until;
}

int watch_apply_event(void *context, struct document *event, struct error *err)
{
	struct watch *watch = context;
	const char *type = value_text(event->root, "type");
	const struct value *object = value_get(event->root, "object");
	const char *version = value_text(value_get(object, "metadata"), "resourceVersion");

	if (streq(type, "ERROR")) {
		int64_t seconds = parse_number(value_text(value_get(object, "details"), "retryAfterSeconds"));

		watch->not_before = monotonic_now() + SECONDS(clamp(seconds, 0, INT32_MAX));
		return fail(err, FAILURE_API, "the watch failed: %.300s",
		            text_or(value_text(object, "message"), "no reason given"));
	}
	if (!IS_ONE_OF(type, "ADDED", "MODIFIED", "DELETED", "BOOKMARK") || is_empty(version))
		return fail(err, FAILURE_API, "it is not a watch event");

	if (!streq(type, "BOOKMARK"))
		if (watch->handler.changed(watch->handler.list.context, object, streq(type, "DELETED"), err) <
		    0)
			return -1;
	string_replace(&watch->version, version);
	return 0;
}

/*
 * A silent stream cannot be told from a dead one, and bookmarks may never come. So the server is asked to end
 * each stream soon, and one that outlives that time is dead.
 */
static int start_stream(struct watch *watch, struct deadline deadline, struct error *err)
{
	msec_t length = deadline_length(deadline);
	msec_t lifetime = clamp(length / 4, SECONDS(1), SECONDS(10));
	msec_t margin = clamp(length / 8, SECONDS(1), SECONDS(3));

	if (watch->options.renewal)
		lifetime = jitter(watch->options.renewal);
	int seconds = (int)(lifetime / 1000);

	buffer_truncate(&watch->parameters, 0);
	buffer_printf(&watch->parameters,
	              "watch=true&allowWatchBookmarks=true&timeoutSeconds=%d&resourceVersion=", seconds);
	url_escape(&watch->parameters, watch->version);
	query_encode(&watch->query, &watch->parameters);
	watch->stream.request = (struct api_request){
	        .verb = "watch",
	        .api = watch->query.type->api,
	        .resource = watch->query.type->resource,
	        .namespace = watch->query.namespace,
	        .query = watch->parameters.data,
	        .handler = {.document = watch_apply_event, .context = watch},
	};

	if (client_renew_credentials(watch->client, false, deadline.at, err) < 0)
		return -1;
	watch->stream_began_at = monotonic_now();
	return client_start(watch->client, &watch->stream, watch->stream_began_at + SECONDS(seconds) + margin,
	                    true, err);
}

/* If the stream has ended, decides whether another can continue from it, or a list must come first. */
static void conclude_stream(struct watch *watch, struct deadline deadline)
{
	struct call *stream = &watch->stream;
	msec_t now = monotonic_now();

	if (stream->exchange.state == HTTP_IDLE || stream->exchange.state == HTTP_RUNNING)
		return;
	client_conclude(watch->client, stream);

	bool lasted = now - watch->stream_began_at >= HEALTHY_STREAM;
	if (lasted)
		watch->pause = 0;
	if (stream->answer == ANSWER_FORBIDDEN)
		watch->polling_until = now + POLLING_TIME;

	if (!lasted || stream->answer != ANSWER_OK) {
		msec_t pause = watch->options.poll_interval;

		if (!is_polling(watch))
			pause = retry_back_off(&watch->pause, deadline);
		watch->list_due = later(watch->not_before, now + later(pause, stream->exchange.retry_after));
	}
	call_clear(stream);
}

/* A pause that follows a failure is not cut short for the last look. */
static msec_t next_list(const struct watch *watch, struct deadline deadline)
{
	msec_t last_look = deadline.at - earlier(SECONDS(1), deadline_length(deadline) / 4);
	bool backing_off = watch->list_due != NEVER && !is_polling(watch);

	if (!watch->options.last_look || backing_off || watch->list_began_at >= last_look)
		return watch->list_due;
	return earlier(watch->list_due, last_look);
}

static void begin_list_if_due(struct watch *watch, struct deadline deadline)
{
	conclude_stream(watch, deadline);
	if (watch->listing.state != LIST_IDLE || monotonic_now() < next_list(watch, deadline))
		return;

	call_clear(&watch->stream);
	watch->fresh = false;
	watch->list_due = 0;
	watch->list_began_at = monotonic_now();
	watch->handler.list.reset(watch->handler.list.context);
	listing_begin(&watch->listing, watch->client, &watch->query, &watch->handler.list,
	              watch->options.patient);
}

static void take_list(struct watch *watch)
{
	string_replace(&watch->version, watch->listing.version);
	listing_clear(&watch->listing);
	watch->handler.listed(watch->handler.list.context);
	watch->listed = true;
	watch->fresh = true;

	watch->list_due = NEVER;
	if (is_polling(watch) || is_empty(watch->version))
		watch->list_due = monotonic_now() + watch->options.poll_interval;
}

int watch_sync(struct watch *watch, struct deadline deadline, struct error *err)
{
	begin_list_if_due(watch, deadline);
	if (watch->listing.state == LIST_IDLE)
		return 0;

	if (listing_finish(&watch->listing, deadline, err) < 0) {
		watch->forbidden = err->code == FAILURE_API && watch->listing.call.answer == ANSWER_FORBIDDEN;
		listing_clear(&watch->listing);
		return -1;
	}
	take_list(watch);
	return 0;
}

int watch_update(struct watch *watch, struct deadline deadline, msec_t *wake, struct error *err)
{
	begin_list_if_due(watch, deadline);
	if (watch->listing.state == LIST_IDLE)
		return 0;

	if (listing_advance(&watch->listing, deadline, true, wake, err) < 0) {
		listing_clear(&watch->listing);
		return -1;
	}
	if (watch->listing.state == LIST_DONE)
		take_list(watch);
	return 0;
}

void watch_ask_again(struct watch *watch)
{
	watch->list_due = 0;
}

int watch_arm(struct watch *watch, struct deadline deadline, msec_t *wake, struct error *err)
{
	watch->fresh = false;
	if (watch->listing.state != LIST_IDLE)
		return 0;

	conclude_stream(watch, deadline);
	*wake = earlier(*wake, next_list(watch, deadline));
	if (watch->list_due == NEVER && watch->stream.exchange.state == HTTP_IDLE)
		return start_stream(watch, deadline_for_requests(deadline), err);
	return 0;
}

bool watch_ran_out_of_time(const struct watch *watch, struct deadline deadline, const struct error *err)
{
	return err->code == FAILURE_API && watch->listed && !watch->client->in_outage &&
	       deadline_passed(deadline_for_requests(deadline));
}
