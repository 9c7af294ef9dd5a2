/* Sums up a static pod's containers as one state. */
#include "guard/policy/status/pod_run.h"

#include <inttypes.h>

static const struct sandbox *newest_sandbox(const struct sandboxes *sandboxes, const char *namespace,
                                            const char *name)
{
	ARRAY_FOREACH (sandbox, sandboxes->list)
		if (streq(sandbox->name, name) && streq(sandbox->namespace, namespace))
			return sandbox;
	return NULL;
}

static bool has_failed(const struct runtime_container *container)
{
	return container->state == RUNTIME_STATE_EXITED && container->has_status && container->exit_code != 0;
}

static bool has_succeeded(const struct runtime_container *container)
{
	return container->state == RUNTIME_STATE_EXITED && container->has_status && container->exit_code == 0;
}

static const struct runtime_container *find_last_crash(const struct sandbox *sandbox,
                                                       const struct runtime_container *latest)
{
	ARRAY_FOREACH (container, sandbox->containers)
		if (container != latest && streq(container->name, latest->name))
			return has_failed(container) ? container : NULL;
	return NULL;
}

static struct pod_run judge_container(const struct sandbox *sandbox, const char *name, bool may_finish)
{
	const struct runtime_container *container = sandbox_container(sandbox, name);
	struct pod_run run = {
	        .state = RUN_STARTING, .sandbox = sandbox, .container_name = name, .container = container};

	if (!container)
		return run;
	if (container->state == RUNTIME_STATE_RUNNING) {
		run.state = RUN_RUNNING;
		run.last_crash = find_last_crash(sandbox, container);
	} else if (may_finish && has_succeeded(container)) {
		run.state = RUN_FINISHED;
	} else if (container->state == RUNTIME_STATE_EXITED) {
		run.state = RUN_EXITED;
	}
	return run;
}

/* Of two that run, the one that has crashed says more. */
static void keep_worse(struct pod_run *worst, struct pod_run run)
{
	bool says_more = run.state == worst->state && run.last_crash && !worst->last_crash;

	if (worst->state == RUN_NOT_SEEN || run.state < worst->state || says_more)
		*worst = run;
}

static bool is_wanted(const struct pod_probes *wanted, const char *name)
{
	ARRAY_FOREACH (container, wanted->containers)
		if (streq(container->name, name))
			return true;
	return false;
}

struct pod_run pod_run_judge(const struct sandboxes *sandboxes, const char *namespace, const char *name,
                             const struct pod_probes *wanted)
{
	struct pod_run worst = {.state = RUN_NOT_SEEN};

	if (!sandboxes->seen)
		return worst;

	const struct sandbox *sandbox = newest_sandbox(sandboxes, namespace, name);
	if (!sandbox)
		return (struct pod_run){.state = RUN_ABSENT};

	ARRAY_FOREACH (container, wanted->containers)
		keep_worse(&worst, judge_container(sandbox, container->name, !wanted->restarts_always));
	/* This adds the init containers, whose failure is why the others are missing. */
	ARRAY_FOREACH (container, sandbox->containers)
		keep_worse(&worst, judge_container(sandbox, container->name, true));

	if (worst.state == RUN_NOT_SEEN)
		return (struct pod_run){.state = RUN_STARTING, .sandbox = sandbox};

	/* While an init container runs, it says more than that the others are missing. */
	const struct runtime_container *live = sandbox_live_container(sandbox);
	if (!worst.container && live && !is_wanted(wanted, live->name)) {
		worst.container_name = live->name;
		worst.container = live;
	}
	return worst;
}

void pod_run_note_failed_probe(struct pod_run *run, const struct runtime_container *container)
{
	*run = judge_container(run->sandbox, container->name, false);
	run->state = RUN_UNREADY;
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
		buffer_puts(out, run->state == RUN_ABSENT ? "the runtime has no such pod" : "unknown");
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
}

bool run_state_is_trouble(enum run_state state)
{
	return state != RUN_NOT_SEEN && state < RUN_RUNNING;
}

const char *run_state_name(enum run_state state)
{
	static const char *const names[] = {
	        [RUN_ABSENT] = "absent",   [RUN_EXITED] = "exited",   [RUN_STARTING] = "starting",
	        [RUN_UNREADY] = "unready", [RUN_RUNNING] = "running", [RUN_FINISHED] = "finished",
	};

	return names[state];
}

enum tier tier_of(const char *name)
{
	if (streq(name, "etcd"))
		return TIER_ETCD;
	if (streq(name, "kube-apiserver"))
		return TIER_API_SERVER;
	if (IS_ONE_OF(name, "kube-controller-manager", "kube-scheduler", "openshift-kube-scheduler"))
		return TIER_API_CLIENT;
	return TIER_OTHER;
}

bool tier_needs(enum tier tier, enum tier other)
{
	return tier != TIER_OTHER && other < tier;
}
