/* Stops a static pod's containers through the runtime, and sees the kubelet start them again. */
#include "guard/job/change/in_place.h"

#include "guard/base/loop.h"
#include "guard/model/probe.h"
#include "guard/node/kubelet_process.h"

#define LOOK_INTERVAL 250
/* The kubelet forgets a container's earlier restarts once it has run for this long. */
#define BACK_OFF_MEMORY MINUTES(10)

static bool has_pre_stop_hook(const struct manifest *manifest)
{
	const struct value *spec = value_get(manifest->document.root, "spec");
	const struct value *lists[] = {value_get(spec, "containers"), value_get(spec, "initContainers")};

	for (size_t i = 0; i < LENGTH_OF(lists); i++)
		VALUE_FOREACH (container, lists[i])
			if (value_get(value_get(container, "lifecycle"), "preStop"))
				return true;
	return false;
}

/* Sets `*sandbox` to the pod's newest one if that is ready, and else to NULL. */
static int find_sandbox(struct session *session, const struct manifest *manifest, struct sandboxes *sandboxes,
                        const struct sandbox **sandbox, struct error *err)
{
	AUTO_FREE char *name = manifest_mirror_name(manifest, session->node);
	const struct sandbox_query query = {.namespace = manifest->namespace, .name = name};

	*sandbox = NULL;
	if (runtime_list(session->runtime, &query, NEVER, sandboxes, err) < 0)
		return -1;
	if (sandboxes->list.count > 0 && sandboxes->list.items[0].ready)
		*sandbox = &sandboxes->list.items[0];
	return 0;
}

static int refuse(const struct session *session, const char *pod, const char *why, struct error *err)
{
	error_set(err, FAILURE_INPUT, "%s cannot be restarted in place: %s", pod, why);
	return fail_advising(err, "Nothing was changed. '%s' makes a new pod instead",
	                     our_command(session->layout, "restart %s", pod).text);
}

int in_place_check(struct session *session, const struct disk *disk, struct error *err)
{
	const struct manifest *manifest = &disk->snapshot.live.manifest;
	const char *pod = disk->snapshot.name;
	AUTO(kubelet_process_clear) struct kubelet_process kubelet = kubelet_process_find();
	AUTO(pod_probes_clear) struct pod_probes spec = {0};
	AUTO(sandboxes_clear) struct sandboxes sandboxes = {0};
	const struct sandbox *sandbox;
	bool is_on_trial;

	pod_probes_read(manifest, &spec);
	if (!spec.restarts_always)
		return refuse(session, pod, "its restartPolicy is not Always, so it might stay down", err);
	if (has_pre_stop_hook(manifest))
		return refuse(session, pod, "it has a preStop hook, which only the kubelet runs", err);
	if (!runtime_present(session->runtime))
		return refuse(session, pod, "there is no container runtime to stop it", err);

	if (disk_is_on_trial(disk, &is_on_trial, err) < 0)
		return -1;
	if (is_on_trial)
		return refuse(session, pod,
		              "its last change is on trial, which would take the stop for a crash", err);

	if (find_sandbox(session, manifest, &sandboxes, &sandbox, err) < 0)
		return -1;
	if (!sandbox)
		return refuse(session, pod, "the kubelet has not started its pod", err);
	if (kubelet.pid)
		return 0;

	error_set(err, FAILURE_INPUT, "no kubelet runs here, so nothing would start %s again", pod);
	return fail_advising(err, "Nothing was changed. Start it with 'systemctl start kubelet'");
}

/* A sidecar comes before the containers that it serves, and so is stopped after them. */
static int stop_containers(struct session *session, const struct pod_probes *spec,
                           const struct sandbox *sandbox, struct error *err)
{
	for (size_t i = spec->containers.count; i-- > 0;) {
		const char *name = spec->containers.items[i].name;
		const struct runtime_container *container = sandbox_container(sandbox, name);

		if (!container || container->state != RUNTIME_STATE_RUNNING) {
			report_warning(
			        session->report,
			        "container %s does not run, and the kubelet may wait 5m to try it again; 'systemctl restart kubelet' ends that wait",
			        name);
			continue;
		}
		if (container->attempt > 0 && wall_now() - container->created_at < BACK_OFF_MEMORY)
			report_warning(
			        session->report,
			        "container %s was last restarted %s ago, so the kubelet may wait 10s or more to start it",
			        name, age_text(container->created_at, wall_now()).text);

		report_detail(session->report, 0, "stopping container %s of %s in place", name,
		              sandbox->name);
		if (runtime_stop_container(session->runtime, container->id, spec->grace_period, err) < 0)
			return fail_within(err, "container %s may or may not have stopped", name);
	}
	return 0;
}

/* The name of a container that the kubelet has yet to make anew, or NULL. */
static const char *find_awaited(const struct pod_probes *spec, const struct sandbox *before,
                                const struct sandbox *now)
{
	ARRAY_FOREACH (wanted, spec->containers) {
		const struct runtime_container *old = sandbox_container(before, wanted->name);
		const struct runtime_container *new = now ? sandbox_container(now, wanted->name) : NULL;

		if (!new || (old && streq(old->id, new->id)))
			return wanted->name;
	}
	return NULL;
}

int in_place_restart(struct session *session, const struct manifest *manifest, msec_t patience,
                     struct verdict *verdict, struct error *err)
{
	AUTO(pod_probes_clear) struct pod_probes spec = {0};
	AUTO(sandboxes_clear) struct sandboxes old_list = {0}, new_list = {0};
	const struct sandbox *before, *now;

	pod_probes_read(manifest, &spec);
	if (find_sandbox(session, manifest, &old_list, &before, err) < 0)
		return -1;
	if (!before)
		return fail(err, FAILURE_GENERAL, "the pod of %s has gone since we looked", manifest->name);
	if (stop_containers(session, &spec, before, err) < 0)
		return -1;

	const struct deadline deadline = deadline_in(patience);
	const char *awaited;
	for (;;) {
		/* A runtime that fails for a moment shows no new container, and we look again. */
		if (find_sandbox(session, manifest, &new_list, &now, err) < 0 && err->code >= FAILURE_SIGNAL)
			return -1;
		awaited = find_awaited(&spec, before, now);
		if (!awaited || deadline_passed(deadline))
			break;
		report_progress(session->report, "waiting for the kubelet", deadline.at);
		if (loop_sleep(monotonic_now() + LOOK_INTERVAL, err) < 0)
			return -1;
	}

	report_progress(session->report, NULL, 0);
	if (!awaited)
		return 0;
	verdict_set(verdict, VERDICT_UNCONFIRMED,
	            "container %s of %s has stopped, and the kubelet has not started it again in %s", awaited,
	            before->name, duration_text(patience).text);
	verdict_advise(
	        verdict,
	        "If the kubelet is backing off, 'systemctl restart kubelet' ends that wait. Look with '%s'",
	        our_command(session->layout, "status").text);
	return 0;
}
