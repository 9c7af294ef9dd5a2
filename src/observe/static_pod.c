/* The mirror pod is watched. The runtime offers no watch that every version has, so it is polled. */
#include "guard/observe/static_pod.h"

#include <stdio.h>

#include "guard/base/signals.h"
#include "guard/node/probe.h"
#include "guard/policy/cutover.h"
#include "guard/policy/mirror.h"
#include "guard/policy/probing.h"
#include "guard/policy/readiness.h"

#define RUNTIME_INTERVAL 250
#define LEAST_CLOCK_STEP 250
#define PROBE_INTERVAL SECONDS(1)
/* After a failure that retrying has not repaired, such as a credential plugin's. */
#define API_RETRY_INTERVAL SECONDS(1)

void static_pod_watch_open(struct static_pod_watch *watch, const struct evidence_sources *sources,
                           const struct snapshot *snapshot)
{
	const struct manifest *manifest = &snapshot->live.manifest;

	*watch = (struct static_pod_watch){
	        .namespace = xstrdup(manifest->namespace),
	        .name = manifest_mirror_name(manifest, sources->node),
	        .booted_at = wall_time_of_boot(),
	        .runtime = sources->runtime,
	        .revision_label = xstrdup(manifest->revision_label),
	};
	pod_probes_read(manifest, &watch->spec);
	watch->probes = xcalloc(watch->spec.containers.count, sizeof *watch->probes);
	watch->evidence = (struct static_pod_evidence){
	        .spec = &watch->spec,
	        .revision_label = watch->revision_label,
	        .cutover = cutover_of_live(snapshot),
	        .sandboxes = &watch->sandboxes,
	        .probes = watch->probes,
	};

	if (sources->client) {
		const struct query query = {
		        .namespace = watch->namespace, .name = watch->name, .node = sources->node};

		pod_watch_open(&watch->mirror, sources->client, &query, &sources->watch_options, NULL);
	}
}

void static_pod_watch_clear(struct static_pod_watch *watch)
{
	pod_watch_clear(&watch->mirror);
	sandboxes_clear(&watch->sandboxes);
	pod_probes_clear(&watch->spec);
	free(watch->probes);
	free(watch->revision_label);
	free(watch->namespace);
	free(watch->name);
	*watch = (struct static_pod_watch){0};
}

/* A time in the future will come to look plausible, so the distrust has to be remembered. */
static void distrust_if_in_future(struct static_pod_watch *watch, msec_t seen)
{
	if (seen_is_in_future(seen, wall_now() + watch->evidence.cutover.set_back))
		watch->evidence.cutover.distrusted_seen = seen;
}

static void update_mirror(struct static_pod_watch *watch, struct deadline deadline, msec_t *wake)
{
	struct watch *mirror = &watch->mirror.watch;
	struct static_pod_evidence *evidence = &watch->evidence;

	if (!mirror->client)
		return;
	if (monotonic_now() >= watch->api_retry_at &&
	    watch_update(mirror, deadline, wake, &watch->api_problem) < 0)
		watch->api_retry_at = monotonic_now() + API_RETRY_INTERVAL;
	else if (mirror->listing.retry.cause.code)
		watch->api_problem = mirror->listing.retry.cause;
	else if (mirror->fresh)
		watch->api_problem.code = FAILURE_NONE;

	/* While the API server is away, the kubelet cannot tell it of a crash. What we last heard is then
	 * worthless. */
	evidence->mirror_seen = mirror->listed && !mirror->client->in_outage;
	evidence->mirror_is_fresh = mirror->fresh;
	evidence->mirror = pod_set_find(&watch->mirror.pods, watch->namespace, watch->name);
	if (evidence->mirror)
		distrust_if_in_future(watch, mirror_seen_at(evidence->mirror));
}

static int probe_container(struct static_pod_watch *watch, const struct sandbox *sandbox, size_t index,
                           bool due, msec_t until, struct error *err)
{
	const struct probed_container *wanted = &watch->spec.containers.items[index];
	const struct runtime_container *container = sandbox_container(sandbox, wanted->name);
	struct container_probes *probes = &watch->probes[index];
	struct probe_result result = {0};

	if (!container || container->state != RUNTIME_STATE_RUNNING)
		return 0;

	if (!streq(probes->container_id, container->id)) {
		*probes = (struct container_probes){0};
		snprintf(probes->container_id, sizeof probes->container_id, "%s", container->id);
	} else if (!due) {
		return 0;
	}

	const struct probe *probe = probing_next(wanted, probes);
	if (probe && probe_run(watch->runtime, sandbox, container, probe, until, &result, err) < 0)
		return -1;
	probing_note(wanted, probe, &result, probes);

	probe = probing_next_liveness(wanted, probes);
	if (!probe)
		return 0;
	if (probe_run(watch->runtime, sandbox, container, probe, until, &result, err) < 0)
		return -1;
	probing_note_liveness(wanted, &result, probes);
	return 0;
}

static bool node_lacks(struct static_pod_watch *watch, const char *image, msec_t until)
{
	enum image_presence presence = IMAGE_NOT_SEEN;
	struct error ignored = {0};

	runtime_find_image(watch->runtime, image, until, &presence, &ignored);
	return presence == IMAGE_ABSENT;
}

static void find_absent_image(struct static_pod_watch *watch, const struct sandbox *sandbox, msec_t until)
{
	struct static_pod_evidence *evidence = &watch->evidence;

	ARRAY_FOREACH (wanted, watch->spec.containers) {
		if (!sandbox_container(sandbox, wanted->name) && node_lacks(watch, wanted->image, until)) {
			evidence->absent_image = wanted->image;
			evidence->absent_image_is_never_pulled = wanted->never_pulls;
			return;
		}
	}
	if (sandbox_live_container(sandbox))
		return;
	ARRAY_FOREACH (image, watch->spec.init_images)
		if (node_lacks(watch, *image, until))
			evidence->absent_image = *image;
}

static int update_node(struct static_pod_watch *watch, msec_t until, struct error *err)
{
	const struct sandbox_query query = {
	        .namespace = watch->namespace, .name = watch->name, .with_status = true};

	watch->evidence.absent_image = NULL;
	watch->evidence.absent_image_is_never_pulled = false;
	watch->runtime_problem.code = FAILURE_NONE;
	if (runtime_list(watch->runtime, &query, until, &watch->sandboxes, &watch->runtime_problem) < 0)
		return 0;

	watch->has_had_sandbox |= watch->sandboxes.list.count > 0;
	ARRAY_FOREACH (each, watch->sandboxes.list)
		distrust_if_in_future(watch, each->config_seen);

	const struct sandbox *sandbox = readiness_find_sandbox(&watch->evidence, wall_now());
	if (!sandbox || !sandbox->ready)
		return 0;
	find_absent_image(watch, sandbox, until);

	bool due = monotonic_now() >= watch->probes_due;
	for (size_t i = 0; i < watch->spec.containers.count; i++)
		if (probe_container(watch, sandbox, i, due, until, err) < 0)
			return -1;
	if (due)
		watch->probes_due = monotonic_now() + PROBE_INTERVAL;
	return 0;
}

/* The kubelet and the runtime stamp what they do with the wall clock, before a step of it and after. */
static void note_clock_steps(struct static_pod_watch *watch)
{
	struct cutover *cutover = &watch->evidence.cutover;
	msec_t step = wall_time_of_boot() - watch->booted_at;

	/* Two clocks are never read at quite the same moment. */
	if (step < -LEAST_CLOCK_STEP)
		cutover->set_back = later(cutover->set_back, -step);
	if (step > LEAST_CLOCK_STEP)
		cutover->set_forward = later(cutover->set_forward, step);
}

int static_pod_watch_update(struct static_pod_watch *watch, struct deadline deadline, msec_t *wake,
                            struct error *err)
{
	struct static_pod_evidence *evidence = &watch->evidence;

	note_clock_steps(watch);

	/* The node comes first. Asking it runs the loop, which may replace the mirror pod. */
	if (runtime_present(watch->runtime)) {
		if (update_node(watch, later(deadline.at, monotonic_now() + SECONDS(2)), err) < 0)
			return -1;
		*wake = earlier(*wake, monotonic_now() + RUNTIME_INTERVAL);
	}
	update_mirror(watch, deadline, wake);

	/* A runtime that we only found, and that has never had a pod which the kubelet runs, is not the
	 * kubelet's. */
	bool kubelet_runs_it =
	        evidence->mirror_seen && evidence->mirror && pod_running_container(evidence->mirror);
	if (kubelet_runs_it && !watch->has_had_sandbox && !runtime_was_named(watch->runtime))
		sandboxes_clear(&watch->sandboxes);

	evidence->problem = NULL;
	if (watch->api_problem.code)
		evidence->problem = watch->api_problem.message;
	if (watch->runtime_problem.code)
		evidence->problem = watch->runtime_problem.message;
	return signals_check(err);
}

int static_pod_watch_arm(struct static_pod_watch *watch, struct deadline deadline, msec_t *wake,
                         struct error *err)
{
	struct watch *mirror = &watch->mirror.watch;

	if (!mirror->client)
		return 0;
	if (monotonic_now() >= watch->api_retry_at &&
	    watch_arm(mirror, deadline, wake, &watch->api_problem) < 0) {
		watch_ask_again(mirror);
		watch->api_retry_at = monotonic_now() + API_RETRY_INTERVAL;
	}
	if (monotonic_now() < watch->api_retry_at)
		*wake = earlier(*wake, watch->api_retry_at);
	return signals_check(err);
}
