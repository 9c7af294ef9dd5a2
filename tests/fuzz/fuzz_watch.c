/* A watch's events: wherever the network cuts the stream, they must leave the same pods. */
#include "guard/kube/pod_watch.h"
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
	AUTO(pod_watch_clear)
	struct pod_watch watch = {.keep = events->size % 2 ? is_unfinished : NULL,
	                          .on_change = note_change,
	                          .context = &observer};
	AUTO(json_stream_reset)
	struct json_stream stream = {.handler = {.document = pod_watch_apply, .context = &watch}};
	struct error err = {0};

	if (feed(&stream, events, &err) < 0)
		REQUIRE(err.code != FAILURE_NONE && err.message[0]);
	REQUIRE(observer.pods == watch.pods.count);
	ARRAY_FOREACH (pod, watch.pods) {
		REQUIRE(pod_set_find(&watch.pods, (*pod)->namespace, (*pod)->name) == *pod);
		describe_verdicts(*pod, &observer.transcript);
	}
	buffer_printf(&observer.transcript, "at version %s: %s", watch.version ?: "none", err.message);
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
