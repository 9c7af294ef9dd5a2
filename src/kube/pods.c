/* Passes each object of a list through the pod's parser. */
#include "guard/kube/pods.h"

#include "guard/model/pod_parse.h"

const struct resource_type pod_type = {.resource = "pods", .list_kind = "PodList"};

static int add_pod(void *context, const struct value *object, struct error *err)
{
	const struct pod_sink *sink = context;
	AUTO(pod_free) struct pod *pod = NULL;

	if (pod_parse(object, &pod, err) < 0)
		return -1;
	sink->add(sink->context, &pod);
	return 0;
}

static void reset_pods(void *context)
{
	const struct pod_sink *sink = context;

	sink->reset(sink->context);
}

int pod_list(struct client *client, const struct query *query, const struct pod_sink *sink,
             struct deadline deadline, struct error *err)
{
	const struct list_sink objects = {.add = add_pod, .reset = reset_pods, .context = (void *)sink};
	struct query pods = *query;

	pods.type = &pod_type;
	return kube_list(client, &pods, &objects, deadline, err);
}
