/* The states that pods are known to have, and the words that people take for states. */
#include "guard/policy/pods/reap_state.h"

/* A runtime or a controller may make up others, which is why an unknown state is only warned about. */
static const char *const known_states[] = {
        /* Phases. */
        "Pending", "Running", "Succeeded", "Failed", "Unknown",
        /* Reasons of a pod. */
        "Evicted", "NodeShutdown", "NodeLost", "NodeAffinity", "NodeName", "NodePorts", "Shutdown",
        "Terminated", "Preempting", "DeadlineExceeded", "UnexpectedAdmissionError", "TopologyAffinityError",
        "SysctlForbidden", "OutOfcpu", "OutOfmemory", "OutOfpods",
        /* Reasons of a waiting container. */
        "CrashLoopBackOff", "ImagePullBackOff", "ErrImagePull", "ErrImageNeverPull", "InvalidImageName",
        "ImageInspectError", "RegistryUnavailable", "ContainerCreating", "PodInitializing",
        "CreateContainerConfigError", "CreateContainerError", "RunContainerError", "PreCreateHookError",
        "PreStartHookError", "PostStartHookError",
        /* Reasons of a terminated container. */
        "Completed", "Error", "OOMKilled", "StartError", "ContainerCannotRun", "ContainerStatusUnknown",
        NULL};

/* What kubectl or the scheduler shows about a pod, but is neither a phase nor one of those reasons. */
static const struct {
	const char *word;
	const char *advice;
} false_states[] = {
        {"Terminating", "such a pod is being deleted already, so evicting it would change nothing"},
        {"NotReady", "did you mean --condition=Ready=False?"},
        {"Ready", "did you mean --condition=Ready=True?"},
        {"Unschedulable", "did you mean --all-nodes --condition=PodScheduled=False?"},
        {"SchedulingGated", "did you mean --all-nodes --condition=PodScheduled=False?"},
};

static bool is_known(const char *state)
{
	/* The kubelet puts the name of any resource after OutOf. */
	return is_one_of(state, known_states) || !is_empty(after_prefix(state, "OutOf"));
}

/* The known state that `state` looks like a misspelling of, or NULL. */
static const char *likely_state(const char *state)
{
	struct suggestion suggestion = {.word = state};

	for (const char *const *name = known_states; *name; name++)
		suggestion_offer(&suggestion, *name);
	return suggestion.best;
}

/* Appends what to give instead, if `state` is from the STATUS column of `kubectl get pods`. */
static bool translate_kubectl_status(const char *state, struct buffer *advice)
{
	const char *of_init_container = after_prefix(state, "Init:");
	const char *exit_code = after_prefix(state, "ExitCode:");

	for (size_t i = 0; i < LENGTH_OF(false_states); i++) {
		if (strcasecmp(state, false_states[i].word) == 0) {
			buffer_puts(advice, false_states[i].advice);
			return true;
		}
	}
	if (exit_code) {
		buffer_printf(advice, "did you mean --exit-code=%.20s?", exit_code);
		return true;
	}
	if (!of_init_container)
		return false;

	if (is_known(of_init_container))
		buffer_printf(advice, "did you mean --state=%.100s --include-init-containers?",
		              of_init_container);
	else
		buffer_puts(advice, "did you mean PodInitializing?");
	return true;
}

bool reap_doubts_state(const char *state, struct buffer *warning)
{
	AUTO(buffer_clear) struct buffer advice = {0};

	if (is_known(state))
		return false;
	if (translate_kubectl_status(state, &advice)) {
		buffer_printf(warning, "--state=%.100s matches no pod, as it is no phase or reason; %s",
		              state, advice.data);
		return true;
	}

	const char *likely = likely_state(state);
	if (likely)
		buffer_printf(warning, "--state=%.100s is not a state that we know; did you mean %s?", state,
		              likely);
	else
		buffer_printf(
		        warning,
		        "--state=%.100s is not a state that we know, so it may match no pod; give a phase such as Failed, or a reason such as CrashLoopBackOff",
		        state);
	return true;
}
