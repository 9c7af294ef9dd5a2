/* Notices that our own pod has gone, or never was where we look for it. */
#include "guard/job/guard/own_pod.h"

#include "guard/policy/guard/installer.h"

const struct pod *own_pod_find(const struct own_pod *own, const struct session *session,
                               const struct pod_set *pods)
{
	if (!own->name)
		return NULL;
	return pod_set_find(pods, session->namespace, own->name);
}

void own_pod_note_change(struct own_pod *own, const struct pod *before, const struct pod *after)
{
	if (before && streq(before->name, own->name) && (!after || !streq(before->uid, after->uid)))
		own->deleted = true;
}

/* Our pod is not among the node's installers: it was deleted before we looked, or the node is the wrong one.
 */
static int look_elsewhere(struct own_pod *own, struct session *session, struct deadline deadline,
                          struct error *err)
{
	const struct query query = {.namespace = session->namespace, .name = own->name};
	AUTO(pod_set_clear) struct pod_set found = {0};
	const struct pod_sink sink = pod_set_sink(&found);

	if (pod_list(session->client, &query, &sink, deadline, err) < 0)
		return -1;
	if (found.count == 0) {
		own->deleted = true;
		return 0;
	}

	const struct pod *pod = found.items[0];
	own->deleted |= pod->deleted_at != 0;
	if (streq(pod->node, session->node))
		return 0;
	error_set(err, FAILURE_INPUT, "our own pod %s is on node %s, not %s", own->name,
	          text_or(pod->node, "(none)"), session->node);
	return fail_advising(err, "Correct --node, NODE_NAME or POD_NAME");
}

int own_pod_check(struct own_pod *own, struct session *session, const struct pod_watch *installers,
                  struct deadline deadline, struct error *err)
{
	const struct pod *pod = own_pod_find(own, session, &installers->pods);
	struct attempt attempt;

	/* A pod with any other kind of name may well be in another namespace. */
	attempt_parse(own->name, session->node, &attempt);
	if (pod)
		own->deleted |= pod->deleted_at != 0;
	else if (attempt.revision != NO_REVISION && installers->watch.fresh &&
	         look_elsewhere(own, session, deadline, err) < 0)
		return -1;
	if (!own->deleted)
		return 0;

	report_blame(session->report, NULL, own->name);
	error_set(err, FAILURE_GENERAL,
	          "our own pod %s (POD_NAME) in namespace %s was deleted, so nothing was changed", own->name,
	          session->namespace);
	return fail_advising(err, "Leave the node to the installer pod that replaces it");
}
