/* Evicts a pod, or removes a scheduling gate from one. */
#include "guard/kube/actions.h"

#include "guard/kube/object.h"

int kube_evict(struct client *client, const struct pod *pod, struct deadline deadline,
               struct eviction *eviction, struct error *err)
{
	AUTO(json_writer_clear) struct json_writer json = {0};
	const struct object_header header = {
	        .api_version = "policy/v1",
	        .kind = "Eviction",
	        .namespace = pod->namespace,
	        .name = pod->name,
	};

	object_begin(&json, &header);
	json_begin_object(&json, "deleteOptions");
	json_begin_object(&json, "preconditions");
	json_put_string(&json, "uid", text_or(pod->uid, ""));
	json_end_object(&json);
	json_end_object(&json);
	json_end_object(&json);

	const struct api_request request = {
	        .verb = "create",
	        .resource = "pods/eviction",
	        .namespace = pod->namespace,
	        .name = pod->name,
	        .body = json.out.data,
	        .kind = "Status",
	        .tolerated = ANSWER_NOT_FOUND | ANSWER_CONFLICT | ANSWER_PROTECTED,
	};
	AUTO(call_clear) struct call call = call_for(request);
	if (client_call(client, &call, 1, deadline, err) < 0)
		return -1;

	bool has_other_uid = call.answer == ANSWER_CONFLICT && strstr(call.error.message, "UID");
	*eviction = (struct eviction){.in_doubt = call.maybe_applied, .refusal = call.error};
	if (call.answer == ANSWER_OK)
		eviction->result = EVICTION_DONE;
	else if (call.answer == ANSWER_NOT_FOUND || has_other_uid)
		eviction->result = EVICTION_GONE;
	else
		eviction->result = EVICTION_REFUSED;
	return 0;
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
                     struct gate_answer *answer, struct error *err)
{
	AUTO(json_writer_clear) struct json_writer json = {0};
	AUTO_FREE char *gate = xformat("/spec/schedulingGates/%zu", removal->index);
	AUTO_FREE char *gate_name = xformat("%s/name", gate);

	json_begin_array(&json, NULL);
	put_operation(&json, "test", "/metadata/uid", text_or(removal->uid, ""));
	put_operation(&json, "test", "/metadata/resourceVersion", text_or(removal->version, ""));
	put_operation(&json, "test", gate_name, removal->gate);
	put_operation(&json, "remove", gate, NULL);
	json_end_array(&json);

	const struct api_request request = {
	        .verb = "patch",
	        .resource = "pods",
	        .namespace = removal->namespace,
	        .name = removal->name,
	        .body = json.out.data,
	        .kind = "Pod",
	        .tolerated = ANSWER_NOT_FOUND | ANSWER_CONFLICT | ANSWER_PROTECTED | ANSWER_FORBIDDEN |
	                     ANSWER_TRANSIENT,
	};
	AUTO(call_clear) struct call call = call_for(request);
	if (client_call(client, &call, 1, deadline, err) < 0)
		return -1;

	*answer = (struct gate_answer){.retry_after = call.exchange.retry_after};
	switch (call.answer) {
	case ANSWER_OK:
		answer->result = GATE_REMOVED;
		break;
	case ANSWER_NOT_FOUND:
		answer->result = GATE_POD_GONE;
		break;
	case ANSWER_CONFLICT:
		answer->result = GATE_POD_CHANGED;
		break;
	case ANSWER_TRANSIENT:
		answer->result = GATE_UNANSWERED;
		client_fail(client, &call, &answer->problem);
		break;
	default:
		answer->result = GATE_REFUSED;
		client_fail(client, &call, &answer->problem);
		break;
	}
	return 0;
}
