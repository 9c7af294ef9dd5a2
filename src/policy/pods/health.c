/*
 * Judges one pod. health_assess() is the list of rules, and the first that fits decides.
 *
 * It differs from Argo CD on purpose:
 * - An init container or a sidecar that crashes or cannot pull is Degraded, as the pod is as broken as when a
 *   main container does. So is InvalidImageName, which never clears by itself.
 * - An unready container is Degraded from its first crash, or the verdict would depend on the moment of the
 *   look. A container that once crashed and is ready now does not count.
 * - A Ready pod with an unready container or an unmet readiness gate is not Healthy, as the condition can lag
 *   behind what it sums up.
 * - A Failed or Succeeded pod goes by its phase, as a waiting container's status is left over.
 * - ignore-restart-policy must be "true", since "false" should mean no. It covers waiting errors too.
 * - Progressing can have a deadline, and passes or fails, because a script needs a yes or a no.
 */
#include "guard/policy/pods/health.h"

#include <inttypes.h>

static const struct assessment healthy = {.health = HEALTH_HEALTHY};
static const struct assessment on_course = {.health = HEALTH_PROGRESSING, .on_course = true};
static const struct assessment in_trouble = {.health = HEALTH_PROGRESSING};
static const struct assessment degraded = {.health = HEALTH_DEGRADED};
static const struct assessment unknown = {.health = HEALTH_UNKNOWN};

const char *health_name(enum health health)
{
	static const char *const names[] = {
	        [HEALTH_DEGRADED] = "Degraded",
	        [HEALTH_UNKNOWN] = "Unknown",
	        [HEALTH_PROGRESSING] = "Progressing",
	        [HEALTH_HEALTHY] = "Healthy",
	};

	return names[health];
}

static bool is_hook(const struct annotations *annotations)
{
	if (annotations->argo_hook)
		return !streq(annotations->argo_hook, "Skip");
	return annotations->helm_hook && !streq(annotations->helm_hook, "crd-install");
}

/* Whether the pod is meant to stay up, rather than to finish. */
static bool is_long_running(const struct pod *pod)
{
	if (pod->restart_policy == RESTART_ALWAYS)
		return true;
	return streq(pod->annotations.ignore_restart_policy, "true") && !is_hook(&pod->annotations);
}

typedef bool container_test(const struct container *container);

/* The first container that passes the test, or NULL. An ephemeral one is a debugger, and never counts. */
static const struct container *find_container(const struct pod *pod, container_test *test)
{
	ARRAY_FOREACH (container, pod->containers)
		if (container->kind != CONTAINER_EPHEMERAL && test(container))
			return container;
	return NULL;
}

static bool has_failed(const struct container *container)
{
	return container->state == CONTAINER_TERMINATED && container->current.exit_code != 0;
}

static bool has_succeeded(const struct container *container)
{
	return container->state == CONTAINER_TERMINATED && container->current.exit_code == 0;
}

/* Sidecars are killed when a pod ends, so their exit codes seldom say why it failed. */
static bool has_failed_and_is_no_sidecar(const struct container *container)
{
	return has_failed(container) && !container->sidecar;
}

static bool waits_on_error(const struct container *container)
{
	const char *reason = container->current.reason;

	if (container->state != CONTAINER_WAITING)
		return false;
	return after_prefix(reason, "Err") || has_suffix(reason, "Error") || has_suffix(reason, "BackOff") ||
	       streq(reason, "InvalidImageName");
}

/* A crash loop is in turn terminated, waiting and running again. Each of the three must count. */
static bool is_crashing_init_container(const struct container *container)
{
	if (container->kind != CONTAINER_INIT || container->ready)
		return false;
	if (container->sidecar)
		return container->state == CONTAINER_TERMINATED || container->terminated_before;
	if (container->state == CONTAINER_TERMINATED)
		return has_failed(container);
	return container->terminated_before && container->last.exit_code != 0;
}

static bool holds_up_start(const struct container *container)
{
	return container->state != CONTAINER_UNREPORTED && !container->ready && !has_succeeded(container);
}

static bool is_running_main_container(const struct container *container)
{
	return container->kind == CONTAINER_REGULAR && container->state == CONTAINER_RUNNING;
}

static bool is_unfinished_main_container(const struct container *container)
{
	return container->kind == CONTAINER_REGULAR && !has_succeeded(container);
}

/* A pod's readiness depends on its main containers and its sidecars. */
static bool is_unready(const struct container *container)
{
	return (container->kind == CONTAINER_REGULAR || container->sidecar) && !container->ready;
}

static bool is_unready_after_exit(const struct container *container)
{
	return is_unready(container) &&
	       (container->state == CONTAINER_TERMINATED || container->terminated_before);
}

/* In a pod that is meant to finish, a main container that has done so is no fault. */
static bool is_unready_with_work_left(const struct container *container)
{
	return is_unready(container) && (container->sidecar || !has_succeeded(container));
}

/* The first readiness gate whose condition is not True, or NULL. */
static const char *unmet_readiness_gate(const struct pod *pod)
{
	ARRAY_FOREACH (gate, pod->readiness_gates)
		if (!condition_is(pod_condition(pod, *gate), "True"))
			return *gate;
	return NULL;
}

/*
 * When a node stops reporting, the node controller takes Ready from its pods and leaves the rest of their
 * statuses as they were. The kubelet takes it only for a container or a readiness gate, and says so.
 */
static bool is_on_lost_node(const struct pod *pod)
{
	const struct condition *ready = pod_condition(pod, "Ready");

	if (pod_finished(pod))
		return false;
	if (streq(pod->reason, "NodeLost"))
		return true;
	if (pod->phase != PHASE_RUNNING || !ready || condition_is(ready, "True"))
		return false;
	if (IS_ONE_OF(ready->reason, "ContainersNotReady", "ReadinessGatesNotReady"))
		return false;
	return !find_container(pod, is_unready) && !unmet_readiness_gate(pod);
}

static void describe_exit(const struct cause *cause, struct buffer *out)
{
	buffer_printf(out, "exited with %" PRId64, cause->exit_code);
	describe_container_cause(cause, out);
}

/* Names the container, and says what it is doing and how it last ended. */
static void describe_fault(const struct container *container, struct buffer *out)
{
	describe_container(container, out);
	if (container->state == CONTAINER_TERMINATED) {
		buffer_puts(out, " ");
		describe_exit(&container->current, out);
		return;
	}

	buffer_puts(out, container->state == CONTAINER_WAITING ? " is waiting" : " is not ready");
	if (!container->terminated_before) {
		describe_container_cause(&container->current, out);
		return;
	}
	/* The present message is only about the back-off. The cause is in the last one. */
	describe_cause(container->current.reason, NULL, out);
	buffer_puts(out, "; last time it ");
	describe_exit(&container->last, out);
}

static void describe_failed(const struct pod *pod, struct buffer *out)
{
	const struct container *container = find_container(pod, has_failed_and_is_no_sidecar);

	if (!container)
		container = find_container(pod, has_failed);
	if (!container) {
		describe_phase(pod, out);
		return;
	}
	describe_fault(container, out);
	if (pod->reason || pod->message) {
		buffer_puts(out, "; ");
		describe_phase(pod, out);
	}
}

/* Says what a Pending pod waits for: its gates, the scheduler, or a container. */
static void describe_pending(const struct pod *pod, struct buffer *out)
{
	enum {
		MOST_GATES_SHOWN = 3
	};
	const struct condition *scheduled = pod_condition(pod, "PodScheduled");
	const struct container *container = find_container(pod, holds_up_start);

	if (pod->gates.count > 0) {
		buffer_printf(out, "Pending, behind the scheduling gate%s %.200s", plural(pod->gates.count),
		              pod->gates.items[0]);
		for (size_t i = 1; i < pod->gates.count && i < MOST_GATES_SHOWN; i++)
			buffer_printf(out, ", %.200s", pod->gates.items[i]);
		if (pod->gates.count > MOST_GATES_SHOWN)
			buffer_printf(out, " and %zu more", pod->gates.count - MOST_GATES_SHOWN);
	} else if (condition_is(scheduled, "False")) {
		buffer_puts(out, "Pending, and not scheduled");
		describe_cause(scheduled->reason, scheduled->message, out);
	} else if (container) {
		describe_fault(container, out);
	} else {
		describe_phase(pod, out);
	}
}

static struct assessment assess_running(const struct pod *pod, struct buffer *reason)
{
	bool long_running = is_long_running(pod);
	const struct container *container = find_container(pod, is_unready_after_exit);

	if (long_running && container) {
		describe_fault(container, reason);
		return degraded;
	}
	/* Its sidecars are being stopped, so they need not be ready. */
	if (!long_running && !find_container(pod, is_unfinished_main_container)) {
		buffer_puts(reason, "its containers have finished");
		return on_course;
	}

	container = find_container(pod, is_unready_with_work_left);
	if (container) {
		describe_fault(container, reason);
		return in_trouble;
	}

	const char *gate = unmet_readiness_gate(pod);
	if (gate) {
		const struct condition *condition = pod_condition(pod, gate);

		buffer_printf(reason, "the readiness gate %.200s is not met", gate);
		if (condition)
			describe_cause(condition->reason, condition->message, reason);
		return in_trouble;
	}

	if (!long_running) {
		buffer_puts(reason, "running, and expected to finish");
		return on_course;
	}

	const struct condition *ready = pod_condition(pod, "Ready");
	if (condition_is(ready, "True")) {
		buffer_puts(reason, "ready");
		return healthy;
	}
	buffer_puts(reason, "the containers are ready, but the pod is not");
	if (!ready)
		return on_course;
	describe_cause(ready->reason, ready->message, reason);
	return in_trouble;
}

struct assessment health_assess(const struct pod *pod, struct buffer *reason)
{
	/* This comes before deletion: such a pod is deleted after some minutes, and then stays that way. */
	if (is_on_lost_node(pod)) {
		buffer_printf(reason, "its node %.253s is lost or not ready, so the pod's status is stale",
		              text_or(pod->node, "(unnamed)"));
		if (pod->phase == PHASE_UNKNOWN)
			return unknown;
		return in_trouble;
	}
	if (pod->deleted_at) {
		buffer_puts(reason, "being deleted");
		return on_course;
	}
	if (pod->phase == PHASE_SUCCEEDED) {
		describe_phase(pod, reason);
		return healthy;
	}
	if (pod->phase == PHASE_FAILED) {
		describe_failed(pod, reason);
		return degraded;
	}

	const struct container *container = find_container(pod, waits_on_error);
	if (container && is_long_running(pod)) {
		describe_fault(container, reason);
		return degraded;
	}
	if (pod->phase != PHASE_PENDING && pod->phase != PHASE_RUNNING) {
		describe_phase(pod, reason);
		return unknown;
	}

	/* Once a main container runs, or a job's have all finished, how the pod started no longer matters. */
	bool starting = find_container(pod, is_unfinished_main_container) &&
	                !find_container(pod, is_running_main_container);
	container = find_container(pod, is_crashing_init_container);
	if (container && starting) {
		describe_fault(container, reason);
		if (is_long_running(pod))
			return degraded;
		return in_trouble;
	}
	if (pod->phase == PHASE_PENDING) {
		describe_pending(pod, reason);
		return on_course;
	}
	return assess_running(pod, reason);
}

enum health health_judge(const struct pod *pod, struct buffer *reason)
{
	return health_assess(pod, reason).health;
}
