/* The requests about the EndpointSlices of the `kubernetes` Service. */
#include "handover_service.h"

#include "guard/codec/json_write.h"

#define SERVICE "kubernetes"

static struct api_request slice_request(const char *verb, const char *name)
{
	return (struct api_request){.verb = verb,
	                            .api = "discovery.k8s.io/v1",
	                            .resource = "endpointslices",
	                            .namespace = "default",
	                            .name = name};
}

int service_count_endpoints(struct client *client, struct deadline deadline, size_t *count, struct error *err)
{
	AUTO(call_clear) struct call own = call_for(slice_request("get", SERVICE));

	own.request.tolerated = ANSWER_NOT_FOUND;
	if (client_call(client, &own, 1, deadline, err) < 0)
		return -1;
	*count = own.answer == ANSWER_OK ? value_count(value_get(own.result.root, "endpoints")) : 0;
	return 0;
}

int service_add_slice(struct client *client, const char *name, struct deadline deadline, struct error *err)
{
	static const char *const copied[] = {"apiVersion", "kind", "addressType", "endpoints", "ports", NULL};
	AUTO(call_clear) struct call own = call_for(slice_request("get", SERVICE));
	AUTO(call_clear) struct call create = call_for(slice_request("create", NULL));
	AUTO(json_writer_clear) struct json_writer json = {0};

	if (client_call(client, &own, 1, deadline, err) < 0)
		return -1;

	json_begin_object(&json, NULL);
	VALUE_FOREACH (member, own.result.root)
		if (is_one_of(member->key, copied))
			json_put_value(&json, member->key, member);
	json_begin_object(&json, "metadata");
	json_put_string(&json, "name", name);
	json_begin_object(&json, "labels");
	json_put_string(&json, "kubernetes.io/service-name", SERVICE);
	json_put_string(&json, "endpointslice.kubernetes.io/managed-by", "installer-guard");
	json_end_object(&json);
	json_end_object(&json);
	json_end_object(&json);

	/* The name is new, so a conflict is with an attempt of our own whose answer was lost. */
	create.request.body = json.out.data;
	create.request.tolerated = ANSWER_CONFLICT;
	return client_call(client, &create, 1, deadline, err);
}

int service_delete_slice(struct client *client, const char *name, struct deadline deadline, struct error *err)
{
	AUTO(call_clear) struct call call = call_for(slice_request("delete", name));
	AUTO(call_clear) struct call look = call_for(slice_request("get", name));

	/* If we were not allowed to create it, a deletion would be refused too. */
	look.request.tolerated = ANSWER_NOT_FOUND;
	if (client_call(client, &look, 1, deadline, err) < 0)
		return -1;
	if (look.answer == ANSWER_NOT_FOUND)
		return 0;

	call.request.tolerated = ANSWER_NOT_FOUND;
	return client_call(client, &call, 1, deadline, err);
}
