/* The requests behind a turn. model/turn_lease.c has the Lease's format. */
#include "guard/kube/lease.h"

#include <stdio.h>

#include "guard/kube/object.h"

const struct resource_type lease_type = {
        .api = "coordination.k8s.io/v1",
        .resource = "leases",
        .list_kind = "LeaseList",
};

static struct call call_on(const struct lease_address *address, const char *verb, unsigned tolerated)
{
	return call_for((struct api_request){
	        .verb = verb,
	        .api = lease_type.api,
	        .resource = lease_type.resource,
	        .namespace = address->namespace,
	        .name = address->name.text,
	        .kind = "Lease",
	        .tolerated = tolerated,
	});
}

/*
 * A server-side apply, by a field manager that no other run shares. The server refuses it if the field has a
 * value that another manager set, and it compares and writes in one step.
 */
enum lease_claim lease_claim(const struct lease_address *address, const struct turn_holder *holder,
                             struct deadline deadline, struct turn_lease *granted, struct error *err)
{
	AUTO(call_clear) struct call call = call_on(address, "patch", ANSWER_CONFLICT | ANSWER_NOT_FOUND);
	AUTO(json_writer_clear) struct json_writer json = {0};
	AUTO(buffer_clear) struct buffer query = {0};

	object_begin(&json, &(struct object_header){.api_version = lease_type.api,
	                                            .kind = "Lease",
	                                            .namespace = address->namespace,
	                                            .name = address->name.text});
	turn_lease_format_spec(&(struct turn_lease){.holder = *holder, .since = wall_now()}, &json);
	json_end_object(&json);

	/* A manager's name is too short for every node's, so it has only the random part of the holder's. */
	buffer_puts(&query, "fieldManager=installer-guard");
	url_escape(&query, strrchr(holder->id, '_'));
	call.request.applies = true;
	call.request.query = query.data;
	call.request.body = json.out.data;
	if (client_call_if_permitted(address->client, &call, deadline, err) < 0)
		return CLAIM_FAILED;

	if (call.answer == ANSWER_OK) {
		*granted = turn_lease_parse(call.result.root);
		return CLAIM_GRANTED;
	}
	if (call.exchange.status == 409)
		return CLAIM_CONTESTED;
	client_fail(address->client, &call, err);
	return CLAIM_REFUSED;
}

int lease_get(const struct lease_address *address, struct deadline deadline, struct turn_lease *lease,
              struct error *err)
{
	AUTO(call_clear) struct call call = call_on(address, "get", ANSWER_NOT_FOUND);

	if (client_call(address->client, &call, 1, deadline, err) < 0)
		return -1;
	*lease = turn_lease_parse(call.result.root);
	return 0;
}

int lease_amend(const struct lease_address *address, lease_edit *edit, const void *context,
                struct deadline deadline, struct turn_lease *lease, struct error *err)
{
	for (;;) {
		AUTO(call_clear)
		struct call call = call_on(address, "update", ANSWER_CONFLICT | ANSWER_NOT_FOUND);
		AUTO(json_writer_clear) struct json_writer json = {0};
		struct turn_lease wanted = *lease;

		if (!edit(&wanted, context))
			return 0;
		turn_lease_format(&wanted, address->name.text, &json);
		call.request.body = json.out.data;
		if (client_call(address->client, &call, 1, deadline, err) < 0)
			return -1;
		if (call.answer == ANSWER_OK) {
			*lease = turn_lease_parse(call.result.root);
			return 0;
		}

		if (lease_get(address, deadline, lease, err) < 0)
			return -1;
		/* Nobody else has written, so the server objects to what we wrote. */
		if (streq(lease->version, wanted.version))
			return client_fail(address->client, &call, err);
	}
}

/* The role lets us list Leases, but get only those of the turns. */
int kubelet_lease_get(struct client *client, const char *node, struct deadline deadline,
                      struct kubelet_lease *lease, struct error *err)
{
	AUTO(buffer_clear) struct buffer query = {0};

	query_encode(&(struct query){.name = node}, &query);
	AUTO(call_clear)
	struct call call = call_for((struct api_request){
	        .verb = "list",
	        .api = lease_type.api,
	        .resource = lease_type.resource,
	        .namespace = "kube-node-lease",
	        .query = query.data,
	        .kind = lease_type.list_kind,
	});

	*lease = (struct kubelet_lease){0};
	if (client_call_if_permitted(client, &call, deadline, err) < 0)
		return -1;

	const struct value *object = value_first(value_get(call.result.root, "items"));
	snprintf(lease->version, sizeof lease->version, "%s",
	         text_or(value_text(value_get(object, "metadata"), "resourceVersion"), ""));
	if (!timestamp_parse(text_or(value_text(value_get(object, "spec"), "renewTime"), ""),
	                     &lease->renewed_at))
		lease->renewed_at = 0;
	return 0;
}
