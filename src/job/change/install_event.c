/* The Event is in the Go installer's words, because operators and alerts match on them. */
#include "internal.h"

#include <inttypes.h>

#include "rehearsal.h"

/* The controller of our pod, or else our pod, or else the namespace. */
static struct owner event_subject(const struct install *install)
{
	const struct pod *own = guard_own_pod(&install->guard);

	if (!own)
		return (struct owner){
		        .api_version = "v1", .kind = "Namespace", .name = install->session->namespace};
	ARRAY_FOREACH (owner, own->owners)
		if (owner->controller && owner->name)
			return *owner;
	return (struct owner){.api_version = "v1", .kind = "Pod", .name = own->name, .uid = own->uid};
}

void install_post_event(const struct install *install, struct deadline deadline,
                        const struct verdict *verdict, const struct error *failure)
{
	struct session *session = install->session;
	int64_t revision = install->request.source.revision;
	AUTO(buffer_clear) struct buffer message = {0};
	struct event event = {
	        .namespace = session->namespace,
	        .object = event_subject(install),
	        .component = "static-pod-installer",
	        .host = session->node,
	};

	if (session->client->in_outage || (failure && failure->code >= FAILURE_SIGNAL))
		return;

	if (failure || verdict->kind != VERDICT_OK) {
		/* A trial's verdict and a rehearsal's may quote the container's log, which must stay on this
		 * node. */
		const char *reason = text_or(install->trial.outcome.summary, verdict->reason);

		if (checks_find(&install->checks, CHECK_REHEARSAL, CHECK_FAILED))
			reason = "the rehearsal failed";
		else if (failure)
			reason = failure->message;
		buffer_printf(&message, "Installing revision %" PRId64 ": %.900s", revision, reason);
		event.reason = "StaticPodInstallerFailed";
		event.warning = true;
	} else {
		buffer_printf(&message, "Successfully installed revision %" PRId64, revision);
		event.reason = "StaticPodInstallerCompleted";
	}
	event.message = message.data;

	/* A trial has a budget of its own, so the install's deadline may be long past. */
	if (install->committed)
		deadline = deadline_in(0);
	session_post_event(session, &event, deadline);
}
