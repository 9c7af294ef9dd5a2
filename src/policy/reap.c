#include "guard/policy/reap.h"

#include <inttypes.h>

#include "guard/policy/installer.h"

#define CRITICAL_PRIORITY 2000000000

static bool counts(const struct reap_rules *rules, const struct container *container)
{
	return container->kind == CONTAINER_REGULAR ||
	       (container->kind == CONTAINER_INIT && rules->include_init_containers);
}

/* For about half of the time, a crash loop shows as terminated rather than as waiting. */
static bool awaits_another_restart(const struct pod *pod, const struct container *container)
{
	return container->state == CONTAINER_TERMINATED && container->current.exit_code != 0 &&
	       container->restarts > 0 && container->restart_policy != RESTART_NEVER && !pod_finished(pod);
}

static bool match_state(const struct reap_rules *rules, const struct pod *pod, const char *state,
                        struct buffer *reason)
{
	if (streq(state, phase_name(pod->phase)) || streq(state, pod->reason)) {
		describe_phase(pod, reason);
		return true;
	}
	ARRAY_FOREACH (container, pod->containers)
		if (counts(rules, container) &&
		    (streq(state, container->current.reason) ||
		     (streq(state, "CrashLoopBackOff") && awaits_another_restart(pod, container)))) {
			describe_container(container, reason);
			buffer_printf(reason, " is in %s", state);
			return true;
		}
	return false;
}

static bool match_exit_code(const struct reap_rules *rules, const struct pod *pod, const char *code,
                            struct buffer *reason)
{
	ARRAY_FOREACH (container, pod->containers) {
		const struct cause *exit =
		        container->state == CONTAINER_TERMINATED ? &container->current
		        : container->state == CONTAINER_WAITING && container->terminated_before
		                ? &container->last
		                : NULL;

		if (counts(rules, container) && exit && exit->exit_code == strtoll(code, NULL, 10)) {
			describe_container(container, reason);
			buffer_printf(reason, " exited with %s", code);
			return true;
		}
	}
	return false;
}

static bool match_condition(const struct reap_rules *rules, const struct pod *pod, const char *wanted,
                            msec_t now, struct buffer *reason)
{
	size_t type_size = strcspn(wanted, "=");
	AUTO_FREE char *type = xformat("%.*s", (int)type_size, wanted);
	const struct condition *condition = pod_condition(pod, type);

	if (!wanted[type_size] || !condition_is(condition, wanted + type_size + 1))
		return false;
	if (rules->condition_for > 0 &&
	    (!condition->changed_at || now - condition->changed_at < rules->condition_for))
		return false;
	buffer_puts(reason, wanted);
	if (rules->condition_for > 0)
		buffer_printf(reason, " for %s", duration_text(now - condition->changed_at).text);
	return true;
}

/* Ignores case: a mistyped exclusion would evict what it was meant to spare. */
static bool has_owner(const struct pod *pod, const char *kind)
{
	ARRAY_FOREACH (owner, pod->owners)
		if (owner->kind && strcasecmp(owner->kind, kind) == 0)
			return true;
	return false;
}

enum filter {
	FILTER_STATE,
	FILTER_EXIT_CODE,
	FILTER_CONDITION,
	FILTER_OWNER
};

static bool match_value(const struct reap_rules *rules, const struct pod *pod, enum filter filter,
                        const char *value, msec_t now, struct buffer *reason)
{
	switch (filter) {
	case FILTER_STATE:
		return match_state(rules, pod, value, reason);
	case FILTER_EXIT_CODE:
		return match_exit_code(rules, pod, value, reason);
	case FILTER_CONDITION:
		return match_condition(rules, pod, value, now, reason);
	default:
		if (has_owner(pod, value))
			buffer_printf(reason, "owned by a %s", value);
		return has_owner(pod, value);
	}
}

static bool match_lists(const struct reap_rules *rules, const struct pod *pod, msec_t now,
                        struct buffer *reason)
{
	const struct strings *const lists[] = {[FILTER_STATE] = &rules->states,
	                                       [FILTER_EXIT_CODE] = &rules->exit_codes,
	                                       [FILTER_CONDITION] = &rules->conditions,
	                                       [FILTER_OWNER] = &rules->owner_kinds};

	for (enum filter filter = FILTER_STATE; filter <= FILTER_OWNER; filter++) {
		bool matched = lists[filter]->count == 0;

		if (!matched)
			buffer_separate(reason, "; ");
		ARRAY_FOREACH (value, *lists[filter])
			matched = matched || match_value(rules, pod, filter, *value, now, reason);
		if (!matched)
			return false;
	}
	return true;
}

bool reap_matches(const struct reap_rules *rules, const struct pod *pod, msec_t now, struct buffer *reason)
{
	int64_t restarts = pod_restarts(pod, rules->include_init_containers);

	ARRAY_FOREACH (kind, rules->excluded_owner_kinds)
		if (has_owner(pod, *kind))
			return false;
	if (strings_contain(&rules->excluded_namespaces, pod->namespace) || restarts < rules->min_restarts ||
	    (rules->older_than > 0 && (!pod->created_at || now - pod->created_at <= rules->older_than)) ||
	    !match_lists(rules, pod, now, reason))
		return false;
	if (rules->min_restarts >= 0) {
		buffer_separate(reason, "; ");
		buffer_printf(reason, "%" PRId64 " restart%s", restarts, plural((size_t)restarts));
	}
	if (rules->older_than >= 0) {
		buffer_separate(reason, "; ");
		buffer_printf(reason, "%s old", duration_text(now - pod->created_at).text);
	}
	return true;
}

static bool is_numbered_installer(const struct pod *pod, struct attempt *attempt)
{
	return has_installer_label(pod) && attempt_parse(pod->name, pod->node, attempt) &&
	       attempt->revision != NO_REVISION;
}

bool reap_is_stuck_installer(const struct pod *pod, const struct pod_set *others, struct buffer *reason)
{
	AUTO(buffer_clear) struct buffer state = {0};
	struct attempt own, theirs;

	if (!is_numbered_installer(pod, &own) || pod_running_container(pod) ||
	    (installer_terminated(pod, &state) && pod->phase != PHASE_FAILED))
		return false;
	for (size_t i = others->count; i-- > 0;) {
		const struct pod *other = others->items[i];

		if (streq(other->namespace, pod->namespace) && streq(other->node, pod->node) &&
		    is_numbered_installer(other, &theirs) && attempt_compare(&theirs, &own) > 0) {
			buffer_printf(reason, "replaced by %s; %s", other->name, state.data);
			return true;
		}
	}
	return false;
}

const char *reap_protection(const struct reap_rules *rules, const struct pod *pod)
{
	const struct {
		const char *name, *why;
		bool applies;
	} liftable[] = {
	        {"daemonset", "a DaemonSet's pod (lift with --unprotect=daemonset)",
	         has_owner(pod, "DaemonSet")},
	        {"critical", "a critical pod (lift with --unprotect=critical)",
	         pod->priority >= CRITICAL_PRIORITY},
	        {"local-storage", "has local storage (lift with --unprotect=local-storage)",
	         pod->local_storage},
	        {"bare", "a bare pod, which no owner would replace (lift with --unprotect=bare)",
	         pod->owners.count == 0},
	};

	if (pod->annotations.mirror)
		return "a mirror pod: evicting it would stop nothing";
	if (pod->deleted_at)
		return "already being deleted";
	if (streq(pod->name, rules->own_pod))
		return "our own pod";
	if (pod->annotations.prefer_no_eviction)
		return "annotated prefer-no-eviction";
	if (pod->annotations.evict || rules->stuck_installers)
		return NULL;
	for (size_t i = 0; i < LENGTH_OF(liftable); i++)
		if (liftable[i].applies && !strings_contain(&rules->unprotected, liftable[i].name))
			return liftable[i].why;
	return NULL;
}

const char *reap_likely_state(const char *state)
{
	static const char *const known[] = {"Pending",
	                                    "Running",
	                                    "Succeeded",
	                                    "Failed",
	                                    "Unknown",
	                                    "Evicted",
	                                    "NodeShutdown",
	                                    "NodeLost",
	                                    "NodeAffinity",
	                                    "Shutdown",
	                                    "Terminated",
	                                    "Preempting",
	                                    "DeadlineExceeded",
	                                    "UnexpectedAdmissionError",
	                                    "OutOfcpu",
	                                    "OutOfmemory",
	                                    "OutOfpods",
	                                    "CrashLoopBackOff",
	                                    "ImagePullBackOff",
	                                    "ErrImagePull",
	                                    "ErrImageNeverPull",
	                                    "InvalidImageName",
	                                    "ImageInspectError",
	                                    "ContainerCreating",
	                                    "PodInitializing",
	                                    "CreateContainerConfigError",
	                                    "CreateContainerError",
	                                    "RunContainerError",
	                                    "PostStartHookError",
	                                    "Completed",
	                                    "Error",
	                                    "OOMKilled",
	                                    "StartError",
	                                    "ContainerCannotRun",
	                                    "ContainerStatusUnknown",
	                                    NULL};
	struct suggestion suggestion = {.word = state};

	if (is_one_of(state, known))
		return NULL;
	for (const char *const *name = known; *name; name++)
		suggestion_offer(&suggestion, *name);
	return suggestion.best;
}
