/* The second step of `status`: each static pod's sandboxes, and its probes. */
#include "status_runtime.h"

#include <stdio.h>

#include "guard/node/probe.h"
#include "guard/policy/probing.h"

/* Someone is waiting at a terminal, perhaps in an outage, so nothing gets long. */
#define RUNTIME_BUDGET SECONDS(2)
#define PROBE_BUDGET 100
#define ALL_PROBES_BUDGET 200

/*
 * The runtime knows nothing of readiness, so we ask each container as the kubelet would. One look cannot
 * count passes and failures, so a container is taken to pass unless this one probe fails.
 */
static int probe_pod(struct runtime *runtime, msec_t deadline, struct pod_status *pod, struct error *err)
{
	const struct sandbox *sandbox = readiness_find_sandbox(&pod->evidence, wall_now());

	for (size_t i = 0; sandbox && i < pod->spec.containers.count; i++) {
		const struct probed_container *wanted = &pod->spec.containers.items[i];
		const struct runtime_container *container = sandbox_container(sandbox, wanted->name);
		struct container_probes *probes = &pod->probes[i];
		msec_t until = earlier(monotonic_now() + PROBE_BUDGET, deadline);
		struct probe_result result = {0};

		if (!container || container->state != RUNTIME_STATE_RUNNING)
			continue;
		*probes = (struct container_probes){.state = PROBES_PASSING, .passed_startup = true};
		snprintf(probes->container_id, sizeof probes->container_id, "%s", container->id);

		const struct probe *probe = probing_next(wanted, probes);
		if (!probe || monotonic_now() >= deadline)
			continue;
		if (probe_run(runtime, sandbox, container, probe, until, &result, err) < 0)
			return -1;
		if (result.outcome == PROBE_NOT_RUN && monotonic_now() >= until)
			pod->probe_is_slow = true;
		if (result.outcome == PROBE_FAILED || result.outcome == PROBE_CANNOT_RUN) {
			probes->state = PROBES_FAILING;
			probing_note(wanted, probe, &result, probes);
		}
	}
	return 0;
}

static void look_for_image(struct runtime *runtime, msec_t deadline, struct pod_status *pod)
{
	const struct sandbox *sandbox = readiness_find_sandbox(&pod->evidence, wall_now());
	const struct value *container = pod->component.container;
	enum image_presence presence = IMAGE_NOT_SEEN;
	struct error ignored = {0};

	if (!sandbox || !pod->component.image ||
	    sandbox_container(sandbox, text_or(value_text(container, "name"), "")))
		return;
	runtime_find_image(runtime, pod->component.image, deadline, &presence, &ignored);
	if (presence != IMAGE_ABSENT)
		return;
	pod->evidence.absent_image = pod->component.image;
	pod->evidence.absent_image_is_never_pulled = streq(value_text(container, "imagePullPolicy"), "Never");
}

static void take_sandboxes(const struct sandboxes *all, const char *node, struct pod_status *pod)
{
	AUTO_FREE char *name = manifest_mirror_name(pod->identity, node);

	pod->sandboxes.seen = true;
	ARRAY_FOREACH (sandbox, all->list)
		if (streq(sandbox->name, name) && streq(sandbox->namespace, pod->identity->namespace))
			ARRAY_APPEND(pod->sandboxes.list, *sandbox);
}

static int list_sandboxes(struct session *session, struct node_status *status, struct error *err)
{
	const struct label installer_label = {.key = "app", .value = "installer"};
	const struct sandbox_query static_pods = {.only_static = true, .with_status = true};
	const struct sandbox_query installers = {
	        .labels = &installer_label, .label_count = 1, .with_status = true};
	msec_t deadline = monotonic_now() + RUNTIME_BUDGET;

	if (!session->runtime && session_open_runtime(session, err) < 0)
		return -1;
	if (runtime_list(session->runtime, &static_pods, deadline, &status->static_sandboxes, err) < 0)
		return -1;
	return runtime_list(session->runtime, &installers, deadline, &status->installer_sandboxes, err);
}

int status_ask_runtime(struct session *session, struct node_status *status, struct error *err)
{
	if (list_sandboxes(session, status, err) < 0 && error_keep(err, &status->runtime_problem) < 0)
		return -1;
	if (!status->static_sandboxes.seen)
		return 0;

	/* The time for probes may run out, but the pods that others need come first. */
	msec_t probe_deadline = monotonic_now() + ALL_PROBES_BUDGET;
	msec_t image_deadline = monotonic_now() + RUNTIME_BUDGET;
	ARRAY_FOREACH (pod, status->pods) {
		if (!(*pod)->identity)
			continue;
		take_sandboxes(&status->static_sandboxes, session->node, *pod);
		look_for_image(session->runtime, image_deadline, *pod);
		if (probe_pod(session->runtime, probe_deadline, *pod, err) < 0)
			return -1;
	}
	return 0;
}
