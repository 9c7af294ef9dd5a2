/* Writes an Event of the core API, and creates it. */
#include "guard/kube/event.h"

#include <inttypes.h>
#include <unistd.h>

#include "guard/kube/object.h"

int kube_post_event(struct client *client, const struct event *event, struct deadline deadline,
                    struct error *err)
{
	AUTO(json_writer_clear) struct json_writer json = {0};
	struct time_text now = timestamp_text(wall_now());

	/* We choose the name, so that a retry cannot post the Event twice. */
	const char *stem = strlen(event->object.name) <= 200 ? event->object.name : "event";
	AUTO_FREE char *name = xformat("%s.%" PRIx64 "%x", stem, (uint64_t)wall_now(), (unsigned)getpid());

	object_begin(&json, &(struct object_header){.api_version = "v1",
	                                            .kind = "Event",
	                                            .namespace = event->namespace,
	                                            .name = name});
	json_begin_object(&json, "involvedObject");
	json_put_string(&json, "apiVersion", event->object.api_version);
	json_put_string(&json, "kind", event->object.kind);
	json_put_string(&json, "namespace", event->namespace);
	json_put_string(&json, "name", event->object.name);
	json_put_string(&json, "uid", event->object.uid);
	json_end_object(&json);
	json_begin_object(&json, "source");
	json_put_string(&json, "component", event->component);
	json_put_string(&json, "host", event->host);
	json_end_object(&json);
	json_put_string(&json, "type", event->warning ? "Warning" : "Normal");
	json_put_string(&json, "reason", event->reason);
	json_put_string(&json, "message", event->message);
	json_put_string(&json, "firstTimestamp", now.text);
	json_put_string(&json, "lastTimestamp", now.text);
	json_put_integer(&json, "count", 1);
	json_end_object(&json);

	AUTO(call_clear)
	struct call call = call_for((struct api_request){
	        .verb = "create",
	        .resource = "events",
	        .namespace = event->namespace,
	        .body = json.out.data,
	        .kind = "Event",
	        .tolerated = ANSWER_CONFLICT | ANSWER_FORBIDDEN,
	});
	if (client_call(client, &call, 1, deadline, err) < 0)
		return -1;

	/* A 409 says that an earlier attempt got through, although its answer did not. */
	if (call.answer == ANSWER_OK || call.exchange.status == 409)
		return 0;
	return client_fail(client, &call, err);
}
