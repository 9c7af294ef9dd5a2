/*
 * The filters of `reap`, and the protections. Each match_*() function appends what it has matched.
 *
 * It differs from the descheduler's plugins and its default evictor on purpose:
 * - CrashLoopBackOff includes a container that has just failed again, and an exit code a waiting container's
 *   last, so that one run finds every crash loop.
 * - The evict annotation does not lift every protection, and prefer-no-eviction always binds: a wrong
 *   eviction cannot be undone.
 * - Any bare pod can be allowed, as one that is stuck in Pending never fails.
 * - The case of an owner's kind is ignored, or a mistyped exclusion would evict what it was meant to spare.
 * - The oldest go first, so that --max-evictions picks the same pods for any filter.
 * - Node fit, minimum replicas and volume claims are not checked. We clear stuck pods, and do not rebalance.
 */
#include "guard/policy/pods/reap.h"

#include <inttypes.h>

#include "guard/policy/guard/installer.h"

#define CRITICAL_PRIORITY 2000000000

static bool is_considered(const struct reap_rules *rules, const struct container *container)
{
	if (container->kind == CONTAINER_INIT)
		return rules->include_init_containers;
	return container->kind == CONTAINER_REGULAR;
}

/* Ignores case: a mistyped exclusion would evict what it was meant to spare. */
static bool has_owner(const struct pod *pod, const char *kind)
{
	ARRAY_FOREACH (owner, pod->owners)
		if (owner->kind && strcasecmp(owner->kind, kind) == 0)
			return true;
	return false;
}

static bool is_excluded(const struct reap_rules *rules, const struct pod *pod)
{
	ARRAY_FOREACH (kind, rules->excluded_owner_kinds)
		if (has_owner(pod, *kind))
			return true;
	return strings_contain(&rules->excluded_namespaces, pod->namespace);
}

static bool is_in_state(const struct pod *pod, const struct container *container, const char *state)
{
	if (streq(state, container->current.reason))
		return true;
	if (!streq(state, "CrashLoopBackOff"))
		return false;

	/* For about half of the time, a crash loop shows as terminated rather than as waiting. */
	bool failed_again = container->state == CONTAINER_TERMINATED && container->current.exit_code != 0 &&
	                    container->restarts > 0;
	return failed_again && container->restart_policy != RESTART_NEVER && !pod_finished(pod);
}

static bool match_states(const struct reap_rules *rules, const struct pod *pod, struct buffer *reason)
{
	ARRAY_FOREACH (state, rules->states) {
		if (streq(*state, phase_name(pod->phase)) || streq(*state, pod->reason)) {
			buffer_separate(reason, "; ");
			describe_phase(pod, reason);
			return true;
		}
		ARRAY_FOREACH (container, pod->containers) {
			if (!is_considered(rules, container) || !is_in_state(pod, container, *state))
				continue;
			buffer_separate(reason, "; ");
			describe_container(container, reason);
			buffer_printf(reason, " is in %s", *state);
			return true;
		}
	}
	return false;
}

/* A container that waits to be restarted is judged by its last exit. */
static bool has_exited_with(const struct container *container, int64_t code)
{
	if (container->state == CONTAINER_TERMINATED)
		return container->current.exit_code == code;
	if (container->state == CONTAINER_WAITING && container->terminated_before)
		return container->last.exit_code == code;
	return false;
}

static bool match_exit_codes(const struct reap_rules *rules, const struct pod *pod, struct buffer *reason)
{
	ARRAY_FOREACH (text, rules->exit_codes) {
		int64_t code = strtoll(*text, NULL, 10);

		ARRAY_FOREACH (container, pod->containers) {
			if (!is_considered(rules, container) || !has_exited_with(container, code))
				continue;
			buffer_separate(reason, "; ");
			describe_container(container, reason);
			buffer_printf(reason, " exited with %s", *text);
			return true;
		}
	}
	return false;
}

/* The pod's condition that is as "TYPE=STATUS" says, or NULL. */
static const struct condition *find_condition(const struct pod *pod, const char *wanted)
{
	const char *equals = strchr(wanted, '=');

	if (!equals)
		return NULL;

	AUTO_FREE char *type = xformat("%.*s", (int)(equals - wanted), wanted);
	const struct condition *condition = pod_condition(pod, type);
	if (!condition_is(condition, equals + 1))
		return NULL;
	return condition;
}

static bool match_conditions(const struct reap_rules *rules, const struct pod *pod, msec_t now,
                             struct buffer *reason)
{
	bool timed = rules->condition_for > 0;

	ARRAY_FOREACH (wanted, rules->conditions) {
		const struct condition *condition = find_condition(pod, *wanted);

		if (!condition)
			continue;
		if (timed && (!condition->changed_at || now - condition->changed_at < rules->condition_for))
			continue;
		buffer_separate(reason, "; ");
		buffer_puts(reason, *wanted);
		if (timed)
			buffer_printf(reason, " for %s", duration_text(now - condition->changed_at).text);
		return true;
	}
	return false;
}

static bool match_owners(const struct reap_rules *rules, const struct pod *pod, struct buffer *reason)
{
	ARRAY_FOREACH (kind, rules->owner_kinds) {
		if (!has_owner(pod, *kind))
			continue;
		buffer_separate(reason, "; ");
		buffer_printf(reason, "owned by a %s", *kind);
		return true;
	}
	return false;
}

bool reap_matches(const struct reap_rules *rules, const struct pod *pod, msec_t now, struct buffer *reason)
{
	int64_t restarts = pod_restarts(pod, rules->include_init_containers);
	msec_t age = now - pod->created_at;

	if (is_excluded(rules, pod))
		return false;
	if (restarts < rules->min_restarts)
		return false;
	if (rules->older_than > 0 && (!pod->created_at || age <= rules->older_than))
		return false;
	if (rules->states.count > 0 && !match_states(rules, pod, reason))
		return false;
	if (rules->exit_codes.count > 0 && !match_exit_codes(rules, pod, reason))
		return false;
	if (rules->conditions.count > 0 && !match_conditions(rules, pod, now, reason))
		return false;
	if (rules->owner_kinds.count > 0 && !match_owners(rules, pod, reason))
		return false;

	if (rules->min_restarts >= 0) {
		buffer_separate(reason, "; ");
		buffer_printf(reason, "%" PRId64 " restart%s", restarts, plural((size_t)restarts));
	}
	if (rules->older_than >= 0) {
		buffer_separate(reason, "; ");
		buffer_printf(reason, "%s old", duration_text(age).text);
	}
	return true;
}

static bool is_numbered_installer(const struct pod *pod, struct attempt *attempt)
{
	return has_installer_label(pod) && attempt_parse(pod->name, pod->node, attempt) &&
	       attempt->revision != NO_REVISION;
}

/* An installer pod of a later revision or retry, in the same namespace and on the same node; or NULL. */
static const struct pod *find_replacement(const struct pod *pod, const struct attempt *own,
                                          const struct pod_set *others)
{
	/* The set is in order of name, so the later revisions are mostly at its end. */
	for (size_t i = others->count; i > 0; i--) {
		const struct pod *other = others->items[i - 1];
		struct attempt theirs;

		if (!streq(other->namespace, pod->namespace) || !streq(other->node, pod->node))
			continue;
		if (is_numbered_installer(other, &theirs) && attempt_compare(&theirs, own) > 0)
			return other;
	}
	return NULL;
}

bool reap_is_stuck_installer(const struct pod *pod, const struct pod_set *others, struct buffer *reason)
{
	AUTO(buffer_clear) struct buffer state = {0};
	struct attempt own;

	if (!is_numbered_installer(pod, &own) || pod_running_container(pod))
		return false;

	bool blocks = !installer_terminated(pod, &state);
	if (!blocks && pod->phase != PHASE_FAILED)
		return false;

	const struct pod *replacement = find_replacement(pod, &own, others);
	if (!replacement)
		return false;
	buffer_printf(reason, "replaced by %s; %s", replacement->name, state.data);
	return true;
}

const char *reap_protection(const struct reap_rules *rules, const struct pod *pod)
{
	const struct strings *lifted = &rules->unprotected;

	/* Nothing lifts these. */
	if (pod->annotations.mirror)
		return "a mirror pod: evicting it would stop nothing";
	if (pod->deleted_at)
		return "already being deleted";
	if (streq(pod->name, rules->own_pod))
		return "our own pod";
	if (pod->annotations.prefer_no_eviction)
		return "annotated prefer-no-eviction";

	/* Installer pods are critical and mount the host's directories, so asking for them lifts the rest. */
	if (pod->annotations.evict || rules->stuck_installers)
		return NULL;

	if (has_owner(pod, "DaemonSet") && !strings_contain(lifted, "daemonset"))
		return "a DaemonSet's pod (lift with --unprotect=daemonset)";
	if (pod->priority >= CRITICAL_PRIORITY && !strings_contain(lifted, "critical"))
		return "a critical pod (lift with --unprotect=critical)";
	if (pod->local_storage && !strings_contain(lifted, "local-storage"))
		return "has local storage (lift with --unprotect=local-storage)";
	if (pod->owners.count == 0 && !strings_contain(lifted, "bare"))
		return "a bare pod, which no owner would replace (lift with --unprotect=bare)";
	return NULL;
}
