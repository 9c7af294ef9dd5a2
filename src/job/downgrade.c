/* The runtime shows that a mistyped image has never run, and that an unconfirmed upgrade does run. */
#include "guard/job/downgrade.h"

#include "guard/policy/cutover.h"
#include "guard/policy/mirror.h"

#define TIME_TO_ASK SECONDS(2)
/* A program that refuses its flags has exited by then, and has touched no data. */
#define TIME_TO_REFUSE MINUTES(1)

static bool runs_now(struct session *session, const struct snapshot *snapshot, const char *container_name,
                     msec_t deadline)
{
	const struct manifest *live = &snapshot->live.manifest;
	const struct cutover cutover = cutover_of_live(snapshot);
	AUTO(sandboxes_clear) struct sandboxes sandboxes = {0};
	AUTO_FREE char *name = manifest_mirror_name(live, text_or(session->node, ""));
	const struct sandbox_query query = {.namespace = live->namespace, .name = name};
	struct error ignored = {0};
	msec_t now = wall_now();

	runtime_list(session->runtime, &query, deadline, &sandboxes, &ignored);
	ARRAY_FOREACH (sandbox, sandboxes.list) {
		const struct runtime_container *container = sandbox_container(sandbox, container_name);

		if (container && container->state == RUNTIME_STATE_RUNNING &&
		    now - container->created_at > TIME_TO_REFUSE &&
		    now >= sandbox_current_from(&cutover, NULL, sandbox, 0, now))
			return true;
	}
	return false;
}

struct release downgrade_floor(struct session *session, const struct snapshot *snapshot)
{
	const struct release if_absent = history_release_that_ran(snapshot, LIVE_IMAGE_ABSENT);
	const struct release if_running = history_release_that_ran(snapshot, LIVE_RUNS);
	AUTO(component_clear) struct component live = component_of(&snapshot->live.manifest);
	enum image_presence presence = IMAGE_NOT_SEEN;
	msec_t deadline = monotonic_now() + TIME_TO_ASK;
	struct error ignored = {0};

	if (if_absent.major == if_running.major && if_absent.minor == if_running.minor)
		return if_running;

	if (!session->runtime)
		runtime_open(session->runtime_endpoint, deadline, &session->runtime, &ignored);
	runtime_find_image(session->runtime, live.image, deadline, &presence, &ignored);
	if (presence == IMAGE_ABSENT)
		return if_absent;
	if (runs_now(session, snapshot, value_text(live.container, "name"), deadline))
		return if_running;
	return history_release_that_ran(snapshot, LIVE_NOT_SEEN);
}
