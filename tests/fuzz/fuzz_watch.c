/* A watch's events: wherever the network cuts the stream, they must leave the same pods. */
#include "guard/observe/pod_watch.h"
#include "support.h"

struct observer {
	struct buffer transcript;
	size_t pods; /* by the changes that were announced */
};

static void note_change(void *context, const struct pod *before, const struct pod *after)
{
	struct observer *observer = context;

	REQUIRE(before || after);
	REQUIRE(!before || !after ||
	        (streq(before->name, after->name) && streq(before->namespace, after->namespace)));
	observer->pods = observer->pods + !before - !after;
	buffer_printf(&observer->transcript, "%s %s\n",
	              !before ? "added"
	              : after ? "changed"
	                      : "removed",
	              (before ?: after)->name);
}

static bool is_unfinished(void *context, const struct pod *pod)
{
	(void)context;
	return !pod_finished(pod);
}

static struct buffer transcribe(const struct buffer *events, feeder *feed)
{
	struct observer observer = {0};
	const struct pod_observer hooks = {.keep = events->size % 2 ? is_unfinished : NULL,
	                                   .changed = note_change,
	                                   .context = &observer};
	AUTO(pod_watch_clear) struct pod_watch watch = {0};
	AUTO(json_stream_reset)
	struct json_stream stream = {.handler = {.document = watch_apply_event, .context = &watch.watch}};
	struct error err = {0};

	pod_watch_open(&watch, NULL, &(struct query){0}, &(struct watch_options){0}, &hooks);
	if (feed(&stream, events, &err) < 0)
		REQUIRE(err.code != FAILURE_NONE && err.message[0]);
	REQUIRE(observer.pods == watch.pods.count);
	ARRAY_FOREACH (pod, watch.pods) {
		REQUIRE(pod_set_find(&watch.pods, (*pod)->namespace, (*pod)->name) == *pod);
		describe_verdicts(*pod, &observer.transcript);
	}
	buffer_printf(&observer.transcript, "at version %s: %s", watch.watch.version ?: "none", err.message);
	return observer.transcript;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(buffer_clear) struct buffer events = buffer_of(data, size);
	AUTO(buffer_clear) struct buffer whole = transcribe(&events, feed_whole);
	AUTO(buffer_clear) struct buffer in_pieces = transcribe(&events, feed_in_pieces);

	REQUIRE(buffer_equal(&whole, &in_pieces));
	return 0;
}
