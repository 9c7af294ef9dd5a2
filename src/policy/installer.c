#include "guard/policy/installer.h"

#include <inttypes.h>

/* A number that ends the name or is followed by a dash. */
static const char *scan_part(const char *text, int64_t *number)
{
	int64_t scanned = 0;
	const char *rest = scan_number(text, &scanned);

	if (!rest || (*rest && *rest != '-'))
		return NULL;
	*number = scanned;
	return rest + (*rest == '-');
}

bool attempt_parse(const char *name, const char *node, struct attempt *attempt)
{
	const char *rest = after_prefix(name, "installer-");

	*attempt = (struct attempt){.revision = NO_REVISION, .retry = -1};
	if (!rest)
		return false;
	/* A node's name may itself look like a revision or a retry. */
	if (!streq(rest, node) && (rest = scan_part(rest, &attempt->revision)) && !streq(rest, node))
		scan_part(after_prefix(rest, "retry-"), &attempt->retry);
	return true;
}

int attempt_compare(const struct attempt *a, const struct attempt *b)
{
	return COMPARE(a->revision, b->revision) ?: COMPARE(a->retry, b->retry);
}

bool has_installer_label(const struct pod *pod)
{
	return streq(pod_label(pod, "app"), "installer");
}

static bool may_run_again(const struct container *container)
{
	return container->state != CONTAINER_TERMINATED || container->restart_policy == RESTART_ALWAYS ||
	       (container->restart_policy == RESTART_ON_FAILURE && container->current.exit_code != 0);
}

static void describe_unfinished(const struct pod *pod, const struct container *container,
                                struct buffer *reason)
{
	describe_phase(pod, reason);
	if (!container || container->state == CONTAINER_UNREPORTED) {
		buffer_puts(reason, ", and has yet to run");
		return;
	}
	buffer_puts(reason, ", and ");
	describe_container(container, reason);
	buffer_puts(reason, container->state == CONTAINER_WAITING ? " is waiting" : " may be restarted");
	describe_cause(container->current.reason, NULL, reason);
}

bool installer_terminated(const struct pod *pod, struct buffer *reason)
{
	const struct container *running = pod_running_container(pod), *unfinished = NULL;

	if (!running && pod_finished(pod)) {
		describe_phase(pod, reason);
		return true;
	}
	ARRAY_FOREACH (container, pod->containers)
		if (!unfinished && may_run_again(container))
			unfinished = container;
	if (!unfinished && pod->containers.count > 0) {
		buffer_puts(reason, "every container has terminated, and none can restart");
		return true;
	}
	if (pod->deleted_at)
		buffer_puts(reason, "being deleted, but ");
	if (!running) {
		describe_unfinished(pod, unfinished, reason);
		return false;
	}
	describe_container(running, reason);
	buffer_puts(reason, " is running");
	if (pod_finished(pod))
		buffer_printf(reason, ", although the phase is %s", phase_name(pod->phase));
	return false;
}

/* Of two live attempts at one revision, exactly one must wait for the other. */
static const char *why_same_revision_yields(const struct claim *claim, const struct pod *pod,
                                            const struct attempt *theirs)
{
	struct attempt ours;

	if (!claim->own_pod)
		return claim->in_pod ? "of our own revision, and may be us: POD_NAME is not set" : NULL;
	if (!attempt_parse(claim->own_pod, pod->node, &ours) || ours.revision != theirs->revision)
		return NULL;
	int order = attempt_compare(theirs, &ours) ?: strcmp(pod->name, claim->own_pod);
	return order > 0 ? "a later attempt at our revision, which waits for us" : NULL;
}

static enum installer_verdict because(enum installer_verdict verdict, const char *why, struct buffer *reason)
{
	buffer_puts(reason, why);
	return verdict;
}

enum installer_verdict installer_judge(const struct claim *claim, const struct pod *pod,
                                       struct buffer *reason)
{
	bool has_revision = claim->revision != NO_REVISION;
	struct attempt attempt;

	if (streq(pod->name, claim->own_pod))
		return because(INSTALLER_SELF, "our own pod", reason);
	if (strings_contain(&claim->ignored, pod->name))
		return because(INSTALLER_IGNORED, "named in --ignore-pod", reason);
	if (!attempt_parse(pod->name, pod->node, &attempt))
		return because(INSTALLER_IGNORED, "not an installer: its name does not start with installer-",
		               reason);
	if (has_revision && !claim->allow_downgrade && attempt.revision > claim->revision) {
		buffer_printf(reason, "revision %" PRId64 " is newer than %" PRId64, attempt.revision,
		              claim->revision);
		return INSTALLER_NEWER;
	}

	size_t start = reason->size;
	if (installer_terminated(pod, reason))
		return INSTALLER_TERMINATED;
	const char *yields = has_revision && attempt.revision == claim->revision
	                             ? why_same_revision_yields(claim, pod, &attempt)
	                             : NULL;
	if (!yields)
		return INSTALLER_BLOCKING;
	buffer_truncate(reason, start);
	return because(INSTALLER_IGNORED, yields, reason);
}

bool installer_disturbs(const struct claim *claim, const struct pod *pod)
{
	return after_prefix(pod->name, "installer-") && !streq(pod->name, claim->own_pod) &&
	       !strings_contain(&claim->ignored, pod->name);
}

const char *installer_verdict_name(enum installer_verdict verdict)
{
	static const char *const names[] = {
	        [INSTALLER_TERMINATED] = "terminated", [INSTALLER_BLOCKING] = "blocking",
	        [INSTALLER_NEWER] = "newer",           [INSTALLER_SELF] = "self",
	        [INSTALLER_IGNORED] = "ignored",
	};

	return names[verdict];
}
