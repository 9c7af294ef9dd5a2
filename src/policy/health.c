#include "guard/policy/health.h"

#include <inttypes.h>

const char *health_name(enum health health)
{
	static const char *const names[] = {[HEALTH_DEGRADED] = "Degraded",
	                                    [HEALTH_UNKNOWN] = "Unknown",
	                                    [HEALTH_PROGRESSING] = "Progressing",
	                                    [HEALTH_HEALTHY] = "Healthy"};

	return names[health];
}

static bool is_hook(const struct annotations *annotations)
{
	if (annotations->argo_hook)
		return !streq(annotations->argo_hook, "Skip");
	return annotations->helm_hook && !streq(annotations->helm_hook, "crd-install");
}

static bool is_long_running(const struct pod *pod)
{
	return pod->restart_policy == RESTART_ALWAYS ||
	       (streq(pod->annotations.ignore_restart_policy, "true") && !is_hook(&pod->annotations));
}

static bool waits_on_error(const struct container *container)
{
	const char *reason = container->current.reason;

	return container->kind != CONTAINER_EPHEMERAL && container->state == CONTAINER_WAITING &&
	       (after_prefix(reason, "Err") || has_suffix(reason, "Error") || has_suffix(reason, "BackOff") ||
	        streq(reason, "InvalidImageName"));
}

static bool is_unready(const struct container *container)
{
	return container->kind == CONTAINER_REGULAR && !container->ready;
}

static bool is_unready_after_exit(const struct container *container)
{
	return is_unready(container) &&
	       (container->state == CONTAINER_TERMINATED || container->terminated_before);
}

static bool has_failed(const struct container *container)
{
	return container->state == CONTAINER_TERMINATED && container->current.exit_code != 0;
}

static bool holds_up_start(const struct container *container)
{
	return container->state != CONTAINER_UNREPORTED && !container->ready &&
	       (container->state != CONTAINER_TERMINATED || has_failed(container));
}

static void describe_exit(const struct cause *cause, struct buffer *out)
{
	buffer_printf(out, "exited with %" PRId64, cause->exit_code);
	describe_cause(cause->reason, cause->message, out);
}

/* Describes the first container that passes the test, if any does. */
static bool blame(const struct pod *pod, bool (*test)(const struct container *), struct buffer *out)
{
	ARRAY_FOREACH (container, pod->containers) {
		if (!test(container))
			continue;
		describe_container(container, out);
		if (container->state == CONTAINER_TERMINATED) {
			buffer_puts(out, " ");
			describe_exit(&container->current, out);
			return true;
		}
		buffer_puts(out, container->state == CONTAINER_WAITING ? " is waiting" : " is not ready");
		describe_cause(container->current.reason,
		               container->terminated_before ? NULL : container->current.message, out);
		if (container->terminated_before) {
			buffer_puts(out, "; last time it ");
			describe_exit(&container->last, out);
		}
		return true;
	}
	return false;
}

static enum health judge_running(const struct pod *pod, struct buffer *reason)
{
	bool long_running = is_long_running(pod);

	if (long_running && blame(pod, is_unready_after_exit, reason))
		return HEALTH_DEGRADED;
	if (blame(pod, is_unready, reason))
		return HEALTH_PROGRESSING;
	if (!long_running) {
		buffer_puts(reason, "running, and expected to finish");
		return HEALTH_PROGRESSING;
	}
	bool ready = condition_is(pod_condition(pod, "Ready"), "True");
	buffer_puts(reason, ready ? "ready" : "the containers are ready, but the pod is not");
	return ready ? HEALTH_HEALTHY : HEALTH_PROGRESSING;
}

enum health health_judge(const struct pod *pod, struct buffer *reason)
{
	if (pod->deleted_at) {
		buffer_puts(reason, "being deleted");
		return HEALTH_PROGRESSING;
	}
	if (pod->phase == PHASE_SUCCEEDED) {
		describe_phase(pod, reason);
		return HEALTH_HEALTHY;
	}
	if (pod->phase == PHASE_FAILED) {
		bool blamed = blame(pod, has_failed, reason);

		if (!blamed || pod->reason || pod->message) {
			buffer_puts(reason, blamed ? "; " : "");
			describe_phase(pod, reason);
		}
		return HEALTH_DEGRADED;
	}
	if (is_long_running(pod) && blame(pod, waits_on_error, reason))
		return HEALTH_DEGRADED;
	if (pod->phase == PHASE_RUNNING)
		return judge_running(pod, reason);
	if (pod->phase != PHASE_PENDING || !blame(pod, holds_up_start, reason))
		describe_phase(pod, reason);
	return pod->phase == PHASE_PENDING ? HEALTH_PROGRESSING : HEALTH_UNKNOWN;
}
