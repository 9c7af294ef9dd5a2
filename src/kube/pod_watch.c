#include "guard/kube/pod_watch.h"

#include "guard/base/limits.h"
#include "guard/kube/endpoint.h"

/* A watch that lasted this long was no failure, whatever ended it. */
#define HEALTHY_WATCH SECONDS(1)
/* Then we try to watch again: the server may only have been starting up. */
#define POLLING_SPELL MINUTES(1)

static void notify(struct pod_watch *watch, const struct pod *before, const struct pod *after)
{
	if (before == after || (before && after && after->version && streq(before->version, after->version)))
		return;
	watch->changed = true;
	if (watch->on_change)
		watch->on_change(watch->context, before, after);
}

static bool is_polling(const struct pod_watch *watch)
{
	return monotonic_now() < watch->poll_until;
}

static bool is_wanted(const struct pod_watch *watch, const struct pod *pod)
{
	return !watch->keep || watch->keep(watch->context, pod);
}

int pod_watch_apply(void *context, struct document *event, struct error *err)
{
	struct pod_watch *watch = context;
	const char *type = value_text(event->root, "type");
	const struct value *object = value_get(event->root, "object");
	const char *version = value_text(value_get(object, "metadata"), "resourceVersion");
	AUTO(pod_free) struct pod *pod = NULL;

	if (streq(type, "ERROR")) {
		int64_t seconds = parse_number(value_text(value_get(object, "details"), "retryAfterSeconds"));

		watch->watch_at = monotonic_now() + SECONDS(clamp(seconds, 0, INT32_MAX));
		return fail(err, FAILURE_API, "the watch failed: %.300s",
		            value_text(object, "message") ?: "no reason given");
	}
	if (!IS_ONE_OF(type, "ADDED", "MODIFIED", "DELETED", "BOOKMARK") || is_empty(version))
		return fail(err, FAILURE_API, "it is not a watch event");
	if (!streq(type, "BOOKMARK")) {
		if (pod_parse(object, &pod, err) < 0)
			return -1;
		if (watch->pods.count >= LIMIT_PODS)
			return fail_limit(err, "it adds more than the limit of %d pods", LIMIT_PODS);

		bool present = !streq(type, "DELETED") && is_wanted(watch, pod);
		notify(watch, pod_set_find(&watch->pods, pod->namespace, pod->name), present ? pod : NULL);
		if (present)
			pod_set_put(&watch->pods, &pod);
		else
			pod_set_remove(&watch->pods, pod);
	}
	string_replace(&watch->version, version);
	return 0;
}

void pod_watch_suspend(struct pod_watch *watch)
{
	if (watch->client)
		transport_cancel(watch->client->transport, &watch->call.exchange);
	watch->call.exchange.state = EXCHANGE_IDLE;
}

void pod_watch_clear(struct pod_watch *watch)
{
	pod_watch_suspend(watch);
	call_clear(&watch->call);
	buffer_clear(&watch->parameters);
	pod_set_clear(&watch->pods);
	free(watch->version);
	*watch = (struct pod_watch){0};
}

struct relisting {
	const struct pod_watch *watch;
	struct pod_set pods;
};

static void relist_add(void *context, struct pod **pod)
{
	struct relisting *relisting = context;

	if (is_wanted(relisting->watch, *pod))
		pod_set_put(&relisting->pods, pod);
}

static void relist_reset(void *context)
{
	pod_set_clear(&((struct relisting *)context)->pods);
}

int pod_watch_refresh(struct pod_watch *watch, struct error *err)
{
	struct relisting relisting = {.watch = watch};
	const struct pod_sink sink = {.add = relist_add, .reset = relist_reset, .context = &relisting};

	pod_watch_suspend(watch);
	watch->fresh = false;
	watch->list_at = 0;
	if (pod_list(watch->client, &watch->query, &sink, &watch->version, err) < 0) {
		pod_set_clear(&relisting.pods);
		return -1;
	}
	ARRAY_FOREACH (pod, watch->pods)
		notify(watch, *pod, pod_set_find(&relisting.pods, (*pod)->namespace, (*pod)->name));
	ARRAY_FOREACH (pod, relisting.pods)
		if (!pod_set_find(&watch->pods, (*pod)->namespace, (*pod)->name))
			notify(watch, NULL, *pod);
	pod_set_clear(&watch->pods);
	watch->pods = relisting.pods;
	watch->listed = watch->fresh = true;
	watch->list_at = is_polling(watch) || is_empty(watch->version)
	                         ? monotonic_now() + watch->poll_interval
	                         : NEVER;
	return 0;
}

int pod_watch_sync(struct pod_watch *watch, struct error *err)
{
	return monotonic_now() >= watch->list_at ? pod_watch_refresh(watch, err) : 0;
}

/*
 * A silent watch cannot be told from a dead one, and bookmarks may never come. So the server is asked to
 * end each watch soon, and one that outlives that is dead.
 */
static int start_watch(struct pod_watch *watch, struct error *err)
{
	msec_t budget = watch->client->budget;
	msec_t seconds =
	        (watch->renewal ? jitter(watch->renewal) : clamp(budget / 4, SECONDS(1), SECONDS(10))) / 1000;

	buffer_truncate(&watch->parameters, 0);
	buffer_printf(&watch->parameters,
	              "watch=true&allowWatchBookmarks=true&timeoutSeconds=%d&resourceVersion=", (int)seconds);
	url_escape(&watch->parameters, watch->version);
	pod_query_encode(&watch->query, &watch->parameters);
	call_clear(&watch->call);
	watch->call = (struct call){.verb = "watch",
	                            .resource = "pods",
	                            .namespace = watch->query.namespace,
	                            .query = watch->parameters.data,
	                            .handler = {.document = pod_watch_apply, .context = watch}};
	watch->watch_started = monotonic_now();
	return client_start(
	        watch->client, &watch->call,
	        watch->watch_started + SECONDS(seconds) + clamp(budget / 8, SECONDS(1), SECONDS(3)), err);
}

static void end_watch(struct pod_watch *watch)
{
	msec_t now = monotonic_now();
	bool lasted = now - watch->watch_started >= HEALTHY_WATCH;

	client_conclude(watch->client, &watch->call);
	watch->call.exchange.state = EXCHANGE_IDLE;
	if (lasted)
		watch->pause = 0;
	if (lasted && watch->call.answer == ANSWER_OK)
		return;
	if (watch->call.answer == ANSWER_FORBIDDEN)
		watch->poll_until = now + POLLING_SPELL;

	msec_t pause =
	        is_polling(watch) ? watch->poll_interval : client_backoff(watch->client, &watch->pause);
	watch->list_at = later(watch->watch_at, now + later(pause, watch->call.exchange.retry_after));
}

/* Keeps the watch running, and brings `until` forward to when a list is due. */
static int tend(struct pod_watch *watch, msec_t *until, struct error *err)
{
	enum exchange_state *state = &watch->call.exchange.state;

	if (*state != EXCHANGE_IDLE && *state != EXCHANGE_RUNNING)
		end_watch(watch);
	if (*state == EXCHANGE_IDLE && watch->list_at == NEVER && start_watch(watch, err) < 0)
		return -1;
	*until = watch->changed ? 0 : earlier(*until, watch->list_at);
	return 0;
}

int pod_watch_wait(struct pod_watch *const *watches, size_t count, msec_t until, int fd, struct error *err)
{
	for (size_t i = 0; i < count; i++)
		watches[i]->fresh = false;
	for (int readable = 0; !readable;) {
		for (size_t i = 0; i < count; i++)
			if (tend(watches[i], &until, err) < 0)
				return -1;
		if (monotonic_now() >= until)
			break;
		if ((readable = client_poll(watches[0]->client, until, fd, err)) < 0)
			return -1;
	}
	for (size_t i = 0; i < count; i++)
		watches[i]->changed = false;
	return 0;
}

int pod_watch_until(struct pod_watch *watch, msec_t deadline, pod_judge *judge, void *context,
                    struct error *err)
{
	/* One list shortly before the end, so that a silent watch cannot cost the whole wait. */
	msec_t last_look = deadline - earlier(SECONDS(1), (deadline - monotonic_now()) / 4);

	for (;;) {
		msec_t wake = deadline;

		if (pod_watch_sync(watch, err) < 0) {
			/* If only our deadline cut the list short, the last verdict stands, and the server is
			 * not to blame. */
			bool cut_short = watch->listed && !watch->client->in_outage &&
			                 monotonic_now() >= watch->client->deadline;
			return err->code == FAILURE_API && cut_short ? 0 : -1;
		}
		watch->changed = false;

		int satisfied = judge(context, &watch->pods, &wake, err);
		if (satisfied < 0 || (satisfied && watch->fresh))
			return satisfied;
		if (satisfied) {
			watch->list_at = 0;
			continue;
		}
		if (monotonic_now() >= deadline)
			return 0;
		if (pod_watch_wait(&watch, 1, earlier(wake, last_look), -1, err) < 0)
			return -1;
		if (monotonic_now() >= last_look) {
			last_look = NEVER;
			if (watch->list_at == NEVER || is_polling(watch))
				watch->list_at = 0;
		}
	}
}
