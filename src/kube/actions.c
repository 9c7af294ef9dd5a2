#include "guard/kube/actions.h"

#include <inttypes.h>
#include <unistd.h>

#include "guard/codec/json_write.h"

static int fail_no_node(const char *node, struct error *err)
{
	error_set(err, FAILURE_INPUT, "node %s does not exist", node);
	return fail_advising(err, "Set --node or NODE_NAME to a name from 'kubectl get nodes'");
}

int kube_check_exists(struct client *client, const char *node, const char *namespace, struct error *err)
{
	const unsigned tolerated = ANSWER_NOT_FOUND | ANSWER_FORBIDDEN;
	struct call calls[] = {
	        {.verb = "get", .resource = "nodes", .name = node, .kind = "Node", .tolerated = tolerated},
	        {.verb = "get",
	         .resource = "namespaces",
	         .name = namespace,
	         .kind = "Namespace",
	         .tolerated = tolerated},
	};
	int result = client_call(client, calls + !node, (size_t)(node != NULL) + (namespace != NULL), err);

	call_clear(&calls[0]);
	call_clear(&calls[1]);
	if (result < 0)
		return -1;
	if (calls[0].answer == ANSWER_NOT_FOUND)
		return fail_no_node(node, err);
	if (calls[1].answer != ANSWER_NOT_FOUND)
		return 0;
	error_set(err, FAILURE_INPUT, "namespace %s does not exist", namespace);
	return fail_advising(err, "Set --namespace to a name from 'kubectl get namespaces'");
}

int kube_node_hostname(struct client *client, const char *node, char **hostname, bool *forbidden,
                       struct error *err)
{
	AUTO(call_clear)
	struct call call = {.verb = "get",
	                    .resource = "nodes",
	                    .name = node,
	                    .kind = "Node",
	                    .tolerated = ANSWER_NOT_FOUND};

	if (client_call_if_permitted(client, &call, err) < 0)
		return -1;
	if (call.answer == ANSWER_NOT_FOUND)
		return fail_no_node(node, err);
	*forbidden = call.answer == ANSWER_FORBIDDEN;
	string_replace(hostname, value_text(value_get(value_get(call.result.root, "metadata"), "labels"),
	                                    HOSTNAME_LABEL));
	return 0;
}

static void begin_object(struct json_writer *json, const char *api_version, const char *kind,
                         const char *namespace, const char *name)
{
	json_begin_object(json, NULL);
	json_put_string(json, "apiVersion", api_version);
	json_put_string(json, "kind", kind);
	json_begin_object(json, "metadata");
	json_put_string(json, "namespace", namespace);
	json_put_string(json, "name", name);
	json_end_object(json);
}

int kube_post_event(struct client *client, const struct event *event, struct error *err)
{
	AUTO(json_writer_clear) struct json_writer json = {0};
	/* Named by us, so that a retry cannot post it twice. */
	AUTO_FREE char *name =
	        xformat("%s.%" PRIx64 "%x", strlen(event->object.name) <= 200 ? event->object.name : "event",
	                (uint64_t)wall_now(), (unsigned)getpid());
	struct time_text now = timestamp_text(wall_now());

	begin_object(&json, "v1", "Event", event->namespace, name);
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
	struct call call = {.verb = "create",
	                    .resource = "events",
	                    .namespace = event->namespace,
	                    .body = json.out.data,
	                    .kind = "Event",
	                    .tolerated = ANSWER_CONFLICT};
	if (client_call(client, &call, 1, err) < 0)
		return -1;
	if (call.answer == ANSWER_OK || call.exchange.status == 409)
		return 0;
	*err = call.error;
	return -1;
}

int kube_evict(struct client *client, const struct pod *pod, struct buffer *refusal, struct error *err)
{
	AUTO(json_writer_clear) struct json_writer json = {0};

	begin_object(&json, "policy/v1", "Eviction", pod->namespace, pod->name);
	json_begin_object(&json, "deleteOptions");
	json_begin_object(&json, "preconditions");
	json_put_string(&json, "uid", pod->uid ?: "");
	json_end_object(&json);
	json_end_object(&json);
	json_end_object(&json);

	AUTO(call_clear)
	struct call call = {.verb = "create",
	                    .resource = "pods/eviction",
	                    .namespace = pod->namespace,
	                    .name = pod->name,
	                    .body = json.out.data,
	                    .kind = "Status",
	                    .tolerated = ANSWER_NOT_FOUND | ANSWER_CONFLICT | ANSWER_PROTECTED};
	if (client_call(client, &call, 1, err) < 0)
		return -1;
	if (call.answer == ANSWER_OK)
		return ANSWER_OK;
	if (call.answer == ANSWER_NOT_FOUND ||
	    (call.answer == ANSWER_CONFLICT && strstr(call.error.message, "UID")))
		return ANSWER_NOT_FOUND;
	buffer_puts(refusal, call.error.message);
	return ANSWER_PROTECTED;
}

static void put_operation(struct json_writer *json, const char *operation, const char *path,
                          const char *value)
{
	json_begin_object(json, NULL);
	json_put_string(json, "op", operation);
	json_put_string(json, "path", path);
	if (value)
		json_put_string(json, "value", value);
	json_end_object(json);
}

int kube_remove_gate(struct client *client, const struct gate_removal *removal, struct error *err)
{
	AUTO(json_writer_clear) struct json_writer json = {0};
	AUTO_FREE char *gate = xformat("/spec/schedulingGates/%zu", removal->index),
	               *gate_name = xformat("%s/name", gate);

	json_begin_array(&json, NULL);
	put_operation(&json, "test", "/metadata/uid", removal->uid ?: "");
	put_operation(&json, "test", "/metadata/resourceVersion", removal->version ?: "");
	put_operation(&json, "test", gate_name, removal->gate);
	put_operation(&json, "remove", gate, NULL);
	json_end_array(&json);

	AUTO(call_clear)
	struct call call = {.verb = "patch",
	                    .resource = "pods",
	                    .namespace = removal->namespace,
	                    .name = removal->name,
	                    .body = json.out.data,
	                    .kind = "Pod",
	                    .tolerated = ANSWER_NOT_FOUND | ANSWER_CONFLICT};
	return client_call(client, &call, 1, err) < 0 ? -1 : (int)call.answer;
}
