/* Applies lists and events to a set of pods, and tells the observer what differs. */
#include "guard/observe/pod_watch.h"

#include "guard/base/limits.h"
#include "guard/base/loop.h"
#include "guard/model/pod_parse.h"

static bool is_wanted(const struct pod_watch *pod_watch, const struct pod *pod)
{
	const struct pod_observer *observer = &pod_watch->observer;

	return !observer->keep || observer->keep(observer->context, pod);
}

static bool is_change(const struct pod *before, const struct pod *after)
{
	if (before && after)
		return !after->version || !streq(before->version, after->version);
	return before || after;
}

static void announce(const struct pod_watch *pod_watch, const struct pod *before, const struct pod *after)
{
	const struct pod_observer *observer = &pod_watch->observer;

	if (observer->changed && is_change(before, after))
		observer->changed(observer->context, before, after);
}

static int on_event(void *context, const struct value *object, bool deleted, struct error *err)
{
	struct pod_watch *pod_watch = context;
	AUTO(pod_free) struct pod *pod = NULL;

	if (pod_parse(object, &pod, err) < 0)
		return -1;
	if (pod_watch->pods.count >= LIMIT_PODS)
		return fail_limit(err, "it adds more than the limit of %d pods", LIMIT_PODS);

	const struct pod *before = pod_set_find(&pod_watch->pods, pod->namespace, pod->name);
	const struct pod *after = !deleted && is_wanted(pod_watch, pod) ? pod : NULL;
	if (is_change(before, after))
		loop_wake();
	announce(pod_watch, before, after);

	if (after)
		pod_set_put(&pod_watch->pods, &pod);
	else
		pod_set_remove(&pod_watch->pods, pod);
	return 0;
}

static int on_list_item(void *context, const struct value *object, struct error *err)
{
	struct pod_watch *pod_watch = context;
	AUTO(pod_free) struct pod *pod = NULL;

	if (pod_parse(object, &pod, err) < 0)
		return -1;
	if (is_wanted(pod_watch, pod))
		pod_set_put(&pod_watch->incoming, &pod);
	return 0;
}

static void on_list_reset(void *context)
{
	struct pod_watch *pod_watch = context;

	pod_set_clear(&pod_watch->incoming);
}

static void on_listed(void *context)
{
	struct pod_watch *pod_watch = context;

	ARRAY_FOREACH (old, pod_watch->pods)
		announce(pod_watch, *old,
		         pod_set_find(&pod_watch->incoming, (*old)->namespace, (*old)->name));
	ARRAY_FOREACH (new, pod_watch->incoming)
		if (!pod_set_find(&pod_watch->pods, (*new)->namespace, (*new)->name))
			announce(pod_watch, NULL, *new);

	pod_set_clear(&pod_watch->pods);
	pod_watch->pods = TAKE(pod_watch->incoming);
}

void pod_watch_open(struct pod_watch *pod_watch, struct client *client, const struct query *query,
                    const struct watch_options *options, const struct pod_observer *observer)
{
	const struct watch_handler handler = {
	        .list = {.add = on_list_item, .reset = on_list_reset, .context = pod_watch},
	        .listed = on_listed,
	        .changed = on_event,
	};
	struct query pods = *query;

	pods.type = &pod_type;
	*pod_watch = (struct pod_watch){0};
	if (observer)
		pod_watch->observer = *observer;
	watch_open(&pod_watch->watch, client, &pods, options, &handler);
}

void pod_watch_clear(struct pod_watch *pod_watch)
{
	watch_clear(&pod_watch->watch);
	pod_set_clear(&pod_watch->pods);
	pod_set_clear(&pod_watch->incoming);
}
