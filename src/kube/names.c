/* Asks the server whether the node and the namespace that we were given exist. */
#include "guard/kube/names.h"

#include "guard/model/pod.h"

static int fail_no_node(const char *node, struct error *err)
{
	error_set(err, FAILURE_INPUT, "node %s does not exist", node);
	return fail_advising(err, "Set --node or NODE_NAME to a name from 'kubectl get nodes'");
}

/* With no name there is nothing to ask, so the call starts out answered. */
static struct call look_up(const char *resource, const char *kind, const char *name)
{
	struct call call = call_for((struct api_request){
	        .verb = "get",
	        .resource = resource,
	        .name = name,
	        .kind = kind,
	        .tolerated = ANSWER_NOT_FOUND | ANSWER_FORBIDDEN,
	});

	if (!name)
		call.answer = ANSWER_OK;
	return call;
}

int kube_check_exists(struct client *client, const char *node, const char *namespace,
                      struct deadline deadline, struct error *err)
{
	struct call calls[] = {look_up("nodes", "Node", node), look_up("namespaces", "Namespace", namespace)};
	int result = client_call(client, calls, LENGTH_OF(calls), deadline, err);

	call_clear(&calls[0]);
	call_clear(&calls[1]);
	if (result < 0)
		return -1;

	if (calls[0].answer == ANSWER_NOT_FOUND)
		return fail_no_node(node, err);
	if (calls[1].answer == ANSWER_NOT_FOUND) {
		error_set(err, FAILURE_INPUT, "namespace %s does not exist", namespace);
		return fail_advising(err, "Set --namespace to a name from 'kubectl get namespaces'");
	}
	return 0;
}

int kube_node_hostname(struct client *client, const char *node, struct deadline deadline, char **hostname,
                       bool *forbidden, struct error *err)
{
	AUTO(call_clear)
	struct call call = call_for((struct api_request){
	        .verb = "get",
	        .resource = "nodes",
	        .name = node,
	        .kind = "Node",
	        .tolerated = ANSWER_NOT_FOUND,
	});

	if (client_call_if_permitted(client, &call, deadline, err) < 0)
		return -1;
	if (call.answer == ANSWER_NOT_FOUND)
		return fail_no_node(node, err);

	const struct value *labels = value_get(value_get(call.result.root, "metadata"), "labels");
	string_replace(hostname, value_text(labels, HOSTNAME_LABEL));
	*forbidden = call.answer == ANSWER_FORBIDDEN;
	return 0;
}
