/* Evicts a pod, or removes a scheduling gate from one. */
#include "guard/kube/actions.h"

#include "guard/kube/object.h"

int kube_evict(struct client *client, const struct pod *pod, struct buffer *refusal, struct deadline deadline,
               struct error *err)
{
	AUTO(json_writer_clear) struct json_writer json = {0};

	object_begin(&json, &(struct object_header){.api_version = "policy/v1",
	                                            .kind = "Eviction",
	                                            .namespace = pod->namespace,
	                                            .name = pod->name});
	json_begin_object(&json, "deleteOptions");
	json_begin_object(&json, "preconditions");
	json_put_string(&json, "uid", pod->uid ?: "");
	json_end_object(&json);
	json_end_object(&json);
	json_end_object(&json);

	AUTO(call_clear)
	struct call call = call_for((struct api_request){
	        .verb = "create",
	        .resource = "pods/eviction",
	        .namespace = pod->namespace,
	        .name = pod->name,
	        .body = json.out.data,
	        .kind = "Status",
	        .tolerated = ANSWER_NOT_FOUND | ANSWER_CONFLICT | ANSWER_PROTECTED,
	});
	if (client_call(client, &call, 1, deadline, err) < 0)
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

int kube_remove_gate(struct client *client, const struct gate_removal *removal, struct deadline deadline,
                     struct error *err)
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
	struct call call = call_for((struct api_request){
	        .verb = "patch",
	        .resource = "pods",
	        .namespace = removal->namespace,
	        .name = removal->name,
	        .body = json.out.data,
	        .kind = "Pod",
	        .tolerated = ANSWER_NOT_FOUND | ANSWER_CONFLICT,
	});
	return client_call(client, &call, 1, deadline, err) < 0 ? -1 : (int)call.answer;
}
