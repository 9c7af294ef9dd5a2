/*
 * The runtime knows what runs, and is right even when the API server is down. The mirror pod knows why a
 * container could not be made, and what the probes say that we cannot run. Each is used for what it knows.
 */
#include "guard/policy/readiness.h"

#include <inttypes.h>
#include <stdio.h>

#include "guard/policy/mirror.h"
#include "guard/policy/pods/health.h"

/* The kubelet creates a container right after its sandbox, unless it fails to or must pull the image. */
#define PATIENCE_WITH_A_CAUSE SECONDS(15)
#define PATIENCE_WITHOUT_ONE SECONDS(45)

static void conclude(struct readiness *readiness, enum pod_state state, const char *format, ...)
        PRINTF_LIKE(3);
static void conclude(struct readiness *readiness, enum pod_state state, const char *format, ...)
{
	va_list arguments;

	readiness->state = state;
	va_start(arguments, format);
	vsnprintf(readiness->reason, sizeof readiness->reason, format, arguments);
	va_end(arguments);
}

static struct readiness judge_mirror(const struct static_pod_evidence *evidence, msec_t now)
{
	struct readiness readiness = {.changes_at = NEVER};
	const struct pod *mirror = evidence->mirror;
	AUTO(buffer_clear) struct buffer reason = {0};

	if (!evidence->mirror_seen) {
		conclude(&readiness, POD_UNSEEN, "the pod cannot be seen");
		readiness.detail = evidence->problem;
		return readiness;
	}
	if (!mirror) {
		conclude(&readiness, POD_NOT_STARTED, "there is no mirror pod yet");
		return readiness;
	}

	msec_t current_from = mirror_current_from(&evidence->cutover, evidence->revision_label, mirror, now);
	if (now < current_from) {
		conclude(&readiness, POD_NOT_STARTED, "the mirror pod is still the old one");
		readiness.changes_at = current_from;
		return readiness;
	}

	enum health health = health_judge(mirror, &reason);
	readiness.restarts = pod_restarts(mirror, true);
	if (health != HEALTH_HEALTHY) {
		conclude(&readiness, health == HEALTH_DEGRADED ? POD_FAILING : POD_UNREADY, "%s",
		         reason.data);
		return readiness;
	}

	const struct condition *ready = pod_condition(mirror, "Ready");
	snprintf(readiness.run, sizeof readiness.run, "%.64s/%" PRId64 "/%" PRId64, text_or(mirror->uid, ""),
	         readiness.restarts, ready ? ready->changed_at : 0);
	readiness.needs_fresh_mirror = !evidence->mirror_is_fresh;
	conclude(&readiness, POD_WELL, "%s", reason.data);
	return readiness;
}

/* Whether the mirror pod that was judged is the live manifest's own, and so has an opinion. */
static bool has_opinion(const struct readiness *mirror)
{
	return mirror->state != POD_UNSEEN && mirror->state != POD_NOT_STARTED;
}

const struct sandbox *readiness_find_sandbox(const struct static_pod_evidence *evidence, msec_t now)
{
	ARRAY_FOREACH (sandbox, evidence->sandboxes->list)
		if (now >= sandbox_current_from(&evidence->cutover, evidence->revision_label, sandbox,
		                                evidence->spec->grace_period, now))
			return sandbox;
	return NULL;
}

static bool has_running_container(const struct sandbox *sandbox)
{
	ARRAY_FOREACH (container, sandbox->containers)
		if (container->state == RUNTIME_STATE_RUNNING)
			return true;
	return false;
}

static bool must_keep_running(const struct pod_probes *spec, const char *name)
{
	ARRAY_FOREACH (container, spec->containers)
		if (streq(container->name, name))
			return spec->restarts_always;
	return false;
}

/* Exit code 0 is the proper end of an init container, but not of a server. */
static bool has_crashed(const struct pod_probes *spec, const struct runtime_container *container)
{
	return container->state == RUNTIME_STATE_EXITED && container->has_status &&
	       (container->exit_code != 0 || must_keep_running(spec, container->name));
}

/* The kubelet stops the sandbox of such a pod, which must not be taken for one that has yet to start. */
static bool has_run_to_its_end(const struct pod_probes *spec, const struct sandbox *sandbox)
{
	ARRAY_FOREACH (wanted, spec->containers) {
		const struct runtime_container *container = sandbox_container(sandbox, wanted->name);

		if (!container || container->state != RUNTIME_STATE_EXITED || !container->has_status ||
		    has_crashed(spec, container))
			return false;
	}
	return !spec->restarts_always;
}

/* Concludes only if some container's latest run has crashed. */
static bool judge_crashes(const struct pod_probes *spec, struct readiness *readiness)
{
	const struct sandbox *sandbox = readiness->sandbox;

	ARRAY_FOREACH (container, sandbox->containers) {
		if (!has_crashed(spec, container))
			continue;
		if (!readiness->crash || container->finished_at > readiness->crash->finished_at)
			readiness->crash = container;
		if (!readiness->culprit && container == sandbox_container(sandbox, container->name))
			readiness->culprit = container;
	}
	if (!readiness->culprit)
		return false;

	AUTO(buffer_clear) struct buffer cause = {0};
	describe_cause(readiness->culprit->reason, readiness->culprit->message, &cause);
	conclude(readiness, POD_FAILING, "container %.63s exited with %" PRId64 "%s",
	         readiness->culprit->name, readiness->culprit->exit_code, buffer_text(&cause));
	return true;
}

/* The sandbox is there, but the container `name` does not run and has not crashed. */
static void judge_missing_container(const struct static_pod_evidence *evidence,
                                    const struct readiness *mirror, const char *name, msec_t now,
                                    struct readiness *readiness)
{
	const struct sandbox *sandbox = readiness->sandbox;
	msec_t last_progress = sandbox->created_at;

	conclude(readiness, POD_NOT_STARTED, "container %.63s has not started yet", name);
	ARRAY_FOREACH (container, sandbox->containers) {
		/* An init container may take as long as it likes. */
		if (container->state == RUNTIME_STATE_RUNNING &&
		    !must_keep_running(evidence->spec, container->name)) {
			readiness->culprit = container;
			return;
		}
		last_progress = later(last_progress, later(container->created_at, container->finished_at));
	}

	/* The kubelet starts no further container until a sidecar has passed its startup probe, or a hook has
	 * ended. */
	ARRAY_FOREACH (wanted, evidence->spec->containers) {
		const struct runtime_container *container = sandbox_container(sandbox, wanted->name);

		if (!container || container->state != RUNTIME_STATE_RUNNING)
			continue;
		if (wanted->has_post_start)
			last_progress = NEVER;
		else if (wanted->is_sidecar)
			last_progress = later(last_progress,
			                      container->created_at + probe_allowance(&wanted->startup));
	}
	now -= evidence->cutover.set_forward;

	if (evidence->absent_image && evidence->absent_image_is_never_pulled) {
		conclude(readiness, POD_FAILING,
		         "the node does not have the image %.300s, and imagePullPolicy is Never",
		         evidence->absent_image);
		readiness->hopeless = true;
		return;
	}
	if (mirror->state == POD_FAILING) {
		conclude(readiness, POD_FAILING, "%s", mirror->reason);
		readiness->hopeless = now >= last_progress + PATIENCE_WITH_A_CAUSE;
		return;
	}
	/* The kubelet reports no error, so it is still pulling. */
	if (has_opinion(mirror) || now < last_progress + PATIENCE_WITHOUT_ONE)
		return;

	readiness->hopeless = true;
	if (evidence->absent_image)
		conclude(readiness, POD_FAILING,
		         "the node does not have the image %.300s, and no pull has brought it in %s",
		         evidence->absent_image, duration_text(PATIENCE_WITHOUT_ONE).text);
	else
		conclude(readiness, POD_FAILING,
		         "container %.63s could not be created; 'journalctl -u kubelet' says why", name);
}

/* The container `name` runs, and has failed our probe or has not had it yet. */
static void judge_unpassed_probe(const struct container_probes *probes, const struct readiness *mirror,
                                 const char *name, struct readiness *readiness)
{
	/* A ready pod says nothing of its liveness probe, and a firewall would have kept our other probes out
	 * too. */
	bool is_about_to_be_killed =
	        probes->is_of_liveness &&
	        (probes->failure == FAILED_REFUSED || probes->failure == FAILED_UNREADY ||
	         probes->passed_startup || probes->liveness_failures_in_a_row > 0);
	/* A firewall may keep our probe out, or the probe may be meant for another process's port. */
	bool kubelet_disagrees = probes->state == PROBES_FAILING && mirror->state == POD_WELL &&
	                         !is_about_to_be_killed && !probes->is_steered;
	enum pod_state state = kubelet_disagrees ? POD_UNSEEN : POD_UNREADY;

	if (probes->failures_in_a_row == 0 && probes->liveness_failures_in_a_row == 0) {
		conclude(readiness, state, "container %.63s has yet to pass its probe", name);
		return;
	}

	readiness->failing_probes = probes;
	if (is_about_to_be_killed)
		conclude(readiness, state, "container %.63s is not ready: its liveness probe fails", name);
	else if (kubelet_disagrees)
		conclude(readiness, state,
		         "the kubelet calls container %.63s ready, but its probe fails for us", name);
	else
		conclude(readiness, state, "container %.63s is not ready: its probe fails", name);
}

/* Every container runs. */
static void judge_probes(const struct static_pod_evidence *evidence, const struct readiness *mirror,
                         struct readiness *readiness)
{
	const char *unprobed = NULL;
	const char *wavering = NULL;
	int64_t attempts = 0;

	for (size_t i = 0; i < evidence->spec->containers.count; i++) {
		const struct probed_container *wanted = &evidence->spec->containers.items[i];
		const char *name = wanted->name;
		const struct runtime_container *container = sandbox_container(readiness->sandbox, name);
		const struct container_probes *probes = &evidence->probes[i];

		attempts += container->attempt;
		if (probes->state != PROBES_PASSING) {
			readiness->culprit = container;
			readiness->detail = text_or(probes->detail, NULL);
		}
		if (probes->state == PROBES_FAILING || !streq(probes->container_id, container->id)) {
			judge_unpassed_probe(probes, mirror, name, readiness);
			return;
		}
		if (probes->state == PROBES_UNKNOWN) {
			unprobed = name;
			readiness->unprobed_for =
			        later(readiness->unprobed_for, 1 + probe_allowance(&wanted->startup) +
			                                               probe_allowance(&wanted->liveness));
		}
		if (probes->state == PROBES_WAVERING)
			wavering = name;
	}

	if (unprobed && !has_opinion(mirror)) {
		conclude(readiness, POD_UNSEEN,
		         "container %.63s runs, but we cannot run its probe, and its mirror pod is not seen",
		         unprobed);
		return;
	}
	if (unprobed && mirror->state != POD_WELL) {
		conclude(readiness, POD_UNREADY, "%s", mirror->reason);
		return;
	}

	snprintf(readiness->run, sizeof readiness->run, "%.64s/%" PRId64 "/%.128s", readiness->sandbox->id,
	         attempts, unprobed ? mirror->run : "");
	readiness->needs_fresh_mirror = unprobed && mirror->needs_fresh_mirror;
	if (wavering)
		conclude(readiness, POD_DOUBTFUL, "container %.63s has just failed a probe", wavering);
	else if (has_opinion(mirror) && mirror->state != POD_WELL)
		conclude(readiness, POD_DOUBTFUL, "it runs, but the kubelet has yet to call it ready");
	else
		conclude(readiness, POD_WELL, "ready");
}

struct readiness readiness_judge(const struct static_pod_evidence *evidence, msec_t now)
{
	const struct readiness mirror = judge_mirror(evidence, now);

	if (!evidence->sandboxes->seen)
		return mirror;

	struct readiness readiness = {
	        .from_node = true,
	        .clock_set_back = evidence->cutover.set_back,
	        .api_server_is_down = !evidence->mirror_seen,
	        .sandbox = readiness_find_sandbox(evidence, now),
	        .changes_at = NEVER,
	};
	ARRAY_FOREACH (sandbox, evidence->sandboxes->list) {
		if (sandbox == readiness.sandbox)
			continue;
		readiness.old_pod_runs |= has_running_container(sandbox);
		if (sandbox->ready)
			readiness.old_sandbox = sandbox;
	}

	/* Until the old pod has gone, it may hold the port: a crash is not the new pod's fault, nor a pass
	 * its merit. */
	if (readiness.old_pod_runs) {
		conclude(&readiness, POD_NOT_STARTED, "the old pod is still running");
		return readiness;
	}
	if (!readiness.sandbox && mirror.state == POD_FAILING) {
		conclude(&readiness, POD_FAILING, "%s", mirror.reason);
		readiness.hopeless = evidence->mirror->phase == PHASE_FAILED;
		return readiness;
	}
	/* A pod that is meant to finish has no readiness of its own to probe. */
	if (readiness.sandbox && !evidence->spec->restarts_always && has_opinion(&mirror))
		return mirror;
	if (readiness.sandbox && has_run_to_its_end(evidence->spec, readiness.sandbox)) {
		snprintf(readiness.run, sizeof readiness.run, "%.64s", readiness.sandbox->id);
		conclude(&readiness, POD_WELL, "it has run to its end");
		return readiness;
	}
	if (!readiness.sandbox || !readiness.sandbox->ready) {
		conclude(&readiness, POD_NOT_STARTED, "the kubelet has not started the pod");
		return readiness;
	}

	if (judge_crashes(evidence->spec, &readiness))
		return readiness;
	if (!evidence->spec->restarts_always) {
		conclude(&readiness, POD_UNSEEN,
		         "the pod is meant to finish, and its mirror pod is not seen");
		return readiness;
	}

	ARRAY_FOREACH (wanted, evidence->spec->containers) {
		const struct runtime_container *container =
		        sandbox_container(readiness.sandbox, wanted->name);

		if (!container || container->state != RUNTIME_STATE_RUNNING) {
			judge_missing_container(evidence, &mirror, wanted->name, now, &readiness);
			return readiness;
		}
	}
	judge_probes(evidence, &mirror, &readiness);
	return readiness;
}
