/* First we find whether a pod can still write, and then whether that matters to the one who asks. */
#include "guard/policy/guard/installer.h"

#include <inttypes.h>

const char *installer_verdict_name(enum installer_verdict verdict)
{
	static const char *const names[] = {
	        [INSTALLER_TERMINATED] = "terminated", [INSTALLER_BLOCKING] = "blocking",
	        [INSTALLER_NEWER] = "newer",           [INSTALLER_SELF] = "self",
	        [INSTALLER_IGNORED] = "ignored",
	};

	return names[verdict];
}

/* Reads a number that ends the name or is followed by a dash, and returns what comes after that; or NULL. */
static const char *scan_part(const char *text, int64_t *number)
{
	int64_t scanned = 0;
	const char *rest = scan_number(text, &scanned);

	if (!rest || (*rest != '\0' && *rest != '-'))
		return NULL;
	*number = scanned;
	return *rest == '-' ? rest + 1 : rest;
}

bool attempt_parse(const char *name, const char *node, struct attempt *attempt)
{
	const char *rest = after_prefix(name, "installer-");

	*attempt = (struct attempt){.revision = NO_REVISION, .retry = -1};
	if (!rest)
		return false;

	/* A node's name may itself look like a revision or a retry. */
	if (streq(rest, node))
		return true;
	rest = scan_part(rest, &attempt->revision);
	if (rest && !streq(rest, node))
		scan_part(after_prefix(rest, "retry-"), &attempt->retry);
	return true;
}

int attempt_compare(const struct attempt *a, const struct attempt *b)
{
	if (a->revision != b->revision)
		return COMPARE(a->revision, b->revision);
	return COMPARE(a->retry, b->retry);
}

bool has_installer_label(const struct pod *pod)
{
	return streq(pod_label(pod, "app"), "installer");
}

bool installer_disturbs(const struct claim *claim, const struct pod *pod)
{
	return after_prefix(pod->name, "installer-") && !streq(pod->name, claim->own_pod) &&
	       !strings_contain(&claim->ignored, pod->name);
}

static bool may_run_again(const struct container *container)
{
	if (container->state != CONTAINER_TERMINATED || container->restart_policy == RESTART_ALWAYS)
		return true;
	return container->restart_policy == RESTART_ON_FAILURE && container->current.exit_code != 0;
}

static const struct container *first_that_may_run(const struct pod *pod)
{
	ARRAY_FOREACH (container, pod->containers)
		if (may_run_again(container))
			return container;
	return NULL;
}

bool installer_terminated(const struct pod *pod, struct buffer *reason)
{
	const struct container *running = pod_running_container(pod);
	const struct container *unfinished = first_that_may_run(pod);

	if (!running && pod_finished(pod)) {
		describe_phase(pod, reason);
		return true;
	}
	if (!unfinished && pod->containers.count > 0) {
		buffer_puts(reason, "every container has terminated, and none can restart");
		return true;
	}

	if (pod->deleted_at)
		buffer_puts(reason, "being deleted, but ");
	if (running) {
		describe_container(running, reason);
		buffer_puts(reason, " is running");
		if (pod_finished(pod))
			buffer_printf(reason, ", although the phase is %s", phase_name(pod->phase));
		return false;
	}

	describe_phase(pod, reason);
	if (!unfinished || unfinished->state == CONTAINER_UNREPORTED) {
		buffer_puts(reason, ", and has yet to run");
		return false;
	}
	buffer_puts(reason, ", and ");
	describe_container(unfinished, reason);
	buffer_puts(reason, unfinished->state == CONTAINER_WAITING ? " is waiting" : " may be restarted");
	describe_cause(unfinished->current.reason, NULL, reason);
	return false;
}

static bool has_exited_for_good(const struct pod *pod, const struct sandbox *sandbox)
{
	ARRAY_FOREACH (container, pod->containers) {
		const struct runtime_container *run = sandbox_container(sandbox, container->name);

		/* A container that the runtime does not have may have yet to start. */
		if (!run || run->state != RUNTIME_STATE_EXITED || container->restart_policy != RESTART_NEVER)
			return false;
	}
	return pod->containers.count > 0;
}

static bool terminated_on_node(const struct pod *pod, const struct sandboxes *sandboxes,
                               struct buffer *reason)
{
	AUTO(buffer_clear) struct buffer by_status = {0};
	bool terminated = installer_terminated(pod, &by_status);
	bool exited = false;

	ARRAY_FOREACH (sandbox, sandboxes->list) {
		if (!streq(sandbox->uid, pod->uid))
			continue;

		const struct runtime_container *live = installer_live_container(sandbox);
		if (live && !pod_running_container(pod)) {
			buffer_printf(reason, "container %.63s is %s on the node, although the phase is %s",
			              live->name, runtime_state_name(live->state), phase_name(pod->phase));
			return false;
		}
		if (live) {
			buffer_puts(reason, by_status.data);
			return false;
		}
		exited |= has_exited_for_good(pod, sandbox);
	}

	if (exited && !terminated)
		buffer_puts(reason, "every container has exited on the node, and none can restart");
	else
		buffer_puts(reason, by_status.data);
	return terminated || exited;
}

const struct runtime_container *installer_live_container(const struct sandbox *sandbox)
{
	if (sandbox->ready)
		return sandbox_live_container(sandbox);

	/* In a sandbox that has been stopped, a container that was only created can never start. */
	ARRAY_FOREACH (container, sandbox->containers)
		if (container->state == RUNTIME_STATE_RUNNING)
			return container;
	return NULL;
}

/* An installer, and whether it can still write. */
struct candidate {
	const char *name;
	const char *node;
	bool terminated;
	const char *why;
};

/* Of two live attempts at one revision, exactly one must wait for the other. Returns why it is they who wait.
 */
static const char *why_same_revision_yields(const struct claim *claim, const struct candidate *candidate,
                                            const struct attempt *theirs)
{
	struct attempt ours;

	if (!claim->own_pod && claim->in_pod)
		return "of our own revision, and may be us: POD_NAME is not set";
	if (!attempt_parse(claim->own_pod, candidate->node, &ours) || ours.revision != theirs->revision)
		return NULL;

	int order = attempt_compare(theirs, &ours);
	if (order == 0)
		order = strcmp(candidate->name, claim->own_pod);
	if (order > 0)
		return "a later attempt at our revision, which waits for us";
	return NULL;
}

static enum installer_verdict judge(const struct claim *claim, const struct candidate *candidate,
                                    struct buffer *reason)
{
	bool has_revision = claim->revision != NO_REVISION;
	struct attempt attempt;

	if (streq(candidate->name, claim->own_pod)) {
		buffer_puts(reason, "our own pod");
		return INSTALLER_SELF;
	}
	if (strings_contain(&claim->ignored, candidate->name)) {
		buffer_puts(reason, "named in --ignore-pod");
		return INSTALLER_IGNORED;
	}
	if (!attempt_parse(candidate->name, candidate->node, &attempt)) {
		buffer_puts(reason, "not an installer: its name does not start with installer-");
		return INSTALLER_IGNORED;
	}
	if (has_revision && !claim->allow_downgrade && attempt.revision > claim->revision) {
		buffer_printf(reason, "revision %" PRId64 " is newer than %" PRId64, attempt.revision,
		              claim->revision);
		return INSTALLER_NEWER;
	}

	if (!candidate->terminated && has_revision && attempt.revision == claim->revision) {
		const char *yields = why_same_revision_yields(claim, candidate, &attempt);

		if (yields) {
			buffer_puts(reason, yields);
			return INSTALLER_IGNORED;
		}
	}
	buffer_puts(reason, candidate->why);
	return candidate->terminated ? INSTALLER_TERMINATED : INSTALLER_BLOCKING;
}

enum installer_verdict installer_judge_on_node(const struct claim *claim, const struct pod *pod,
                                               const struct sandboxes *sandboxes, struct buffer *reason)
{
	AUTO(buffer_clear) struct buffer why = {0};
	struct candidate candidate = {.name = pod->name, .node = pod->node};

	candidate.terminated = terminated_on_node(pod, sandboxes, &why);
	candidate.why = why.data;
	return judge(claim, &candidate, reason);
}

enum installer_verdict installer_judge(const struct claim *claim, const struct pod *pod,
                                       struct buffer *reason)
{
	const struct sandboxes not_seen = {0};

	return installer_judge_on_node(claim, pod, &not_seen, reason);
}

enum installer_verdict installer_judge_sandbox(const struct claim *claim, const struct sandbox *sandbox,
                                               const char *node, struct buffer *reason)
{
	const struct runtime_container *live = installer_live_container(sandbox);
	AUTO_FREE char *why =
	        xformat("container %.63s is %s on the node", live->name, runtime_state_name(live->state));
	const struct candidate candidate = {.name = sandbox->name, .node = node, .why = why};

	return judge(claim, &candidate, reason);
}
