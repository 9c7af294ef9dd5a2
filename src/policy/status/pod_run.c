/* Asks policy/readiness about each source of evidence, and words what the runtime shows. */
#include "guard/policy/status/pod_run.h"

#include <inttypes.h>

static bool has_exited_with_0(const struct runtime_container *container)
{
	return container->state == RUNTIME_STATE_EXITED && container->has_status && container->exit_code == 0;
}

static const struct runtime_container *find_last_crash(const struct sandbox *sandbox,
                                                       const struct runtime_container *latest)
{
	ARRAY_FOREACH (container, sandbox->containers)
		if (container != latest && streq(container->name, latest->name))
			return container->has_status && container->exit_code != 0 ? container : NULL;
	return NULL;
}

static void show(struct pod_run *run, const char *word, const char *name)
{
	run->word = word;
	run->container_name = name;
	run->container = name ? sandbox_container(run->sandbox, name) : NULL;
	if (run->container && run->container->state == RUNTIME_STATE_RUNNING)
		run->last_crash = find_last_crash(run->sandbox, run->container);
}

/* The sandbox may be an earlier manifest's, of which readiness says only that it is not the new one. */
static void show_most_telling(struct pod_run *run, const struct pod_probes *spec)
{
	const struct sandbox *sandbox = run->sandbox;
	const struct runtime_container *live = sandbox_live_container(sandbox);
	const char *running = NULL, *missing = NULL, *finished = NULL;
	bool live_is_init = live != NULL;

	ARRAY_FOREACH (container, sandbox->containers) {
		if (container->state == RUNTIME_STATE_EXITED && !has_exited_with_0(container) &&
		    container == sandbox_container(sandbox, container->name)) {
			show(run, "exited", container->name);
			return;
		}
	}
	ARRAY_FOREACH (wanted, spec->containers) {
		const struct runtime_container *container = sandbox_container(sandbox, wanted->name);

		if (container == live)
			live_is_init = false;
		if (container && container->state == RUNTIME_STATE_EXITED)
			finished = text_or(finished, wanted->name);
		else if (!container || container->state != RUNTIME_STATE_RUNNING)
			missing = text_or(missing, wanted->name);
		else if (!running || find_last_crash(sandbox, container))
			running = wanted->name;
	}

	if (finished && spec->restarts_always)
		show(run, "exited", finished);
	else if (missing)
		show(run, "starting", live_is_init ? live->name : missing);
	else if (running)
		show(run, "running", running);
	else
		show(run, finished ? "finished" : "starting", finished);
}

struct pod_run pod_run_of(const struct static_pod_evidence *evidence, msec_t now)
{
	struct static_pod_evidence of_node = *evidence, of_mirror = *evidence;

	of_node.mirror_seen = false;
	of_mirror.sandboxes = &(struct sandboxes){0};

	const struct readiness on_node = readiness_judge(&of_node, now);
	struct pod_run run = {
	        .on_node = on_node.state,
	        .by_mirror = readiness_judge(&of_mirror, now).state,
	        .sandbox = evidence->sandboxes->list.items,
	};

	if (run.sandbox) {
		run.is_current = run.sandbox == on_node.sandbox;
		if (on_node.state == POD_UNREADY && on_node.culprit && run.is_current) {
			show(&run, "unready", on_node.culprit->name);
			run.failed_probe = on_node.detail;
		} else {
			show_most_telling(&run, evidence->spec);
		}
	} else if (evidence->sandboxes->seen) {
		run.word = "absent";
	}

	/* The mirror pod freezes while the kubelet cannot reach the API server, so it is no evidence against
	 * trouble that the runtime shows. */
	run.state = pod_state_is_trouble(run.on_node) ? run.on_node : readiness_judge(evidence, now).state;
	return run;
}

static void describe_exit(const struct runtime_container *container, msec_t now, struct buffer *out)
{
	buffer_puts(out, "exited");
	if (!container->has_status)
		return;
	buffer_printf(out, " with code %" PRId64, container->exit_code);
	if (container->reason && !IS_ONE_OF(container->reason, "Error", "Completed"))
		buffer_printf(out, " (%s)", container->reason);
	if (container->finished_at)
		buffer_printf(out, " %s ago", age_text(container->finished_at, now).text);
}

void pod_run_describe(const struct pod_run *run, msec_t now, struct buffer *out)
{
	const struct runtime_container *container = run->container;

	if (!run->sandbox) {
		buffer_puts(out, run->word ? "the runtime has no such pod" : "unknown");
		return;
	}
	if (!container) {
		buffer_printf(out, "the pod was set up %s ago, but ",
		              age_text(run->sandbox->created_at, now).text);
		if (run->container_name)
			buffer_printf(out, "container %s has not been created", run->container_name);
		else
			buffer_puts(out, "has no container");
		return;
	}

	buffer_printf(out, "container %s ", container->name);
	switch (container->state) {
	case RUNTIME_STATE_RUNNING:
		buffer_printf(out, "has run for %s",
		              age_text(later(container->started_at, container->created_at), now).text);
		break;
	case RUNTIME_STATE_EXITED:
		describe_exit(container, now, out);
		break;
	case RUNTIME_STATE_CREATED:
		buffer_puts(out, "was created, but has not started");
		break;
	case RUNTIME_STATE_UNKNOWN:
		buffer_puts(out, "is in a state that the runtime does not know");
		break;
	}
	/* A container that could not start has no log, and only this says why. */
	if (container->state == RUNTIME_STATE_EXITED && container->message)
		buffer_printf(out, ": %.400s", container->message);
	if (container->attempt > 0)
		buffer_printf(out, ", after %" PRId64 " restart%s", container->attempt,
		              plural((size_t)container->attempt));
	if (run->last_crash) {
		buffer_puts(out, "; the run before ");
		describe_exit(run->last_crash, now, out);
	}
	if (run->failed_probe)
		buffer_printf(out, "; its probe fails: %s", run->failed_probe);
}
