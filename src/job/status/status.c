/* Reads the disk, then asks the runtime, then the API server. The others work with any of them missing. */
#include "guard/job/status/status.h"

#include "guard/job/status/status_cluster.h"
#include "guard/job/status/status_disk.h"
#include "guard/job/status/status_runtime.h"

static int rank(const struct pod_status *pod)
{
	if (run_state_is_trouble(pod->run.state))
		return (int)pod->tier;
	return TIER_OTHER + 1;
}

static int compare_pods(const void *first, const void *second)
{
	const struct pod_status *a = *(struct pod_status *const *)first;
	const struct pod_status *b = *(struct pod_status *const *)second;

	if (rank(a) != rank(b))
		return COMPARE(rank(a), rank(b));
	return strcmp(a->snapshot.name, b->snapshot.name);
}

int status_gather(struct session *session, const struct status_request *request, struct node_status *status,
                  struct error *err)
{
	if (status_read_disk(request, session->node, status, err) < 0)
		return -1;
	/* Without the node's name, neither a sandbox nor a mirror pod can be found. */
	if (status->pods.count == 0 || !session->node)
		return 0;

	status_find_namespaces(session, status);
	if (status_ask_runtime(session, status, err) < 0)
		return -1;
	if (!request->offline && status_ask_cluster(session, request->timeout, status, err) < 0)
		return -1;
	status_judge_namespaces(session, status);

	ARRAY_SORT(status->pods, compare_pods);
	if (rank(status->pods.items[0]) < TIER_OTHER)
		status->root_cause = status->pods.items[0];
	return 0;
}
