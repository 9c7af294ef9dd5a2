/* Judges a rehearsal's pod by what the runtime and its log show. Doubt is never a failure. */
#include "guard/policy/change/rehearsal.h"

#include <stdio.h>

#include "guard/model/rehearsal.h"

/* A shell, and the runtimes, report death by a signal as 128 and the signal's number. */
#define FIRST_SIGNAL_CODE 128
/* How long a check must keep failing. Until a server has read its roles, it forbids even /readyz. */
#define FAILING_WHILE_READY SECONDS(2)
#define FAILING_WHILE_FORBIDDEN SECONDS(15)

const struct runtime_container *rehearsal_exited_container(const struct rehearsal_evidence *evidence)
{
	if (!evidence->sandbox || evidence->sandbox->containers.count == 0)
		return NULL;

	const struct runtime_container *container = &evidence->sandbox->containers.items[0];
	return container->has_status && container->state == RUNTIME_STATE_EXITED ? container : NULL;
}

static struct rehearsal_judgement PRINTF_LIKE(2)
        judgement(enum rehearsal_outcome outcome, const char *format, ...)
{
	struct rehearsal_judgement result = {.outcome = outcome};
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(result.reason, sizeof result.reason, format, arguments);
	va_end(arguments);
	return result;
}

/* runc and crun word this differently, and runc also by whether the command is a path. */
static bool says_program_is_missing(const char *message, const struct component *component)
{
	/* The runtime has the same words for a missing helper of its own, so the name must be ours. */
	const char *name = program_info(component->program)->name;
	const char *from_runc = strstr(message, "exec: ");
	const char *from_crun = strstr(message, "executable file `");
	const char *complaint = from_runc ? from_runc : from_crun;
	const char *after_name = complaint ? strstr(complaint, name) : NULL;

	return after_name &&
	       (strstr(after_name, " not found") || strstr(after_name, "no such file or directory"));
}

static struct rehearsal_judgement program_is_missing(const struct component *component)
{
	return judgement(REHEARSAL_FAILED, "the image %.200s has no %s where the command looks for it",
	                 component->image, program_info(component->program)->name);
}

static struct rehearsal_judgement judge_exit(const struct component *component,
                                             const struct runtime_container *container)
{
	const char *message = text_or(container->message, "");
	long long code = container->exit_code;

	if (code == 0)
		return (struct rehearsal_judgement){.outcome = REHEARSAL_PASSED};

	if (says_program_is_missing(message, component))
		return program_is_missing(component);

	/* A kill, or a fault of the runtime, is not the manifest's doing. */
	if (code < 0 || code >= FIRST_SIGNAL_CODE)
		return judgement(REHEARSAL_SKIPPED, "its container ended with code %lld (%s)", code,
		                 text_or(message, text_or(container->reason, "no reason given")));

	return judgement(REHEARSAL_FAILED, "%s exited with code %lld", program_info(component->program)->name,
	                 code);
}

struct rehearsal_judgement rehearsal_judge_flags(const struct component *component,
                                                 const struct rehearsal_evidence *evidence,
                                                 const char *kubelet_complaint, msec_t now)
{
	const struct sandbox *sandbox = evidence->sandbox;
	const struct runtime_container *exited = rehearsal_exited_container(evidence);
	msec_t elapsed = now - evidence->started_at;

	if (exited)
		return judge_exit(component, exited);
	if (kubelet_complaint && says_program_is_missing(kubelet_complaint, component))
		return program_is_missing(component);

	if (evidence->image == IMAGE_ABSENT &&
	    streq(value_text(component->container, "imagePullPolicy"), "Never"))
		return judgement(REHEARSAL_NO_IMAGE,
		                 "the image %.200s is not on this node, and imagePullPolicy is Never",
		                 component->image);

	if (!sandbox && elapsed >= REHEARSAL_PICK_UP)
		return judgement(REHEARSAL_SKIPPED, "the kubelet did not start its pod within %s",
		                 duration_text(REHEARSAL_PICK_UP).text);
	if (!sandbox)
		return judgement(REHEARSAL_PENDING, "waiting for the kubelet");

	if (evidence->image == IMAGE_ABSENT && elapsed >= REHEARSAL_PULL)
		return judgement(REHEARSAL_NO_IMAGE,
		                 "the image %.200s is not on this node, and was not pulled within %s",
		                 component->image, duration_text(REHEARSAL_PULL).text);
	if (evidence->image == IMAGE_ABSENT)
		return judgement(REHEARSAL_PENDING, "waiting for the image %.200s", component->image);

	if (now - later(evidence->started_at, evidence->image_absent_at) >= REHEARSAL_RUN)
		return judgement(REHEARSAL_SKIPPED, "its container did not run to its end within %s",
		                 duration_text(REHEARSAL_RUN).text);
	return judgement(REHEARSAL_PENDING, "waiting for %s --version",
	                 program_info(component->program)->name);
}

/* Whether the rehearsal's own arrangements, or a node that is short of something, could cause these words. */
static bool may_be_our_doing(const struct component *component, const char *complaint,
                             const struct strings *replaced_files)
{
	static const char *const signs[] = {
	        REHEARSAL_ROOT,           REHEARSAL_NOWHERE,     "read-only file system",
	        "address already in use", "no space left",       "out of memory",
	        "cannot allocate memory", "too many open files", "timed out",
	        "deadline exceeded",      "i/o timeout",         "temporarily unavailable",
	};

	for (size_t i = 0; i < LENGTH_OF(signs); i++)
		if (strstr(complaint, signs[i]))
			return true;
	if (!strstr(complaint, "permission denied") && !strstr(complaint, "operation not permitted"))
		return false;

	/* Our copy of a file has another SELinux label than the real one, and our pod is never privileged. */
	ARRAY_FOREACH (path, *replaced_files)
		if (strstr(complaint, *path))
			return true;
	return streq(value_text(value_get(component->container, "securityContext"), "privileged"), "true");
}

struct rehearsal_judgement rehearsal_judge_early_exit(const struct component *component,
                                                      const struct runtime_container *container,
                                                      const char *complaint,
                                                      const struct strings *replaced_files)
{
	struct rehearsal_judgement result = judge_exit(component, container);

	/* These programs end in good order when they are told to stop, as by a kubelet that evicts. */
	if (result.outcome == REHEARSAL_PASSED)
		return judgement(REHEARSAL_SKIPPED, "its container was stopped");
	if (!complaint || may_be_our_doing(component, complaint, replaced_files))
		result.outcome = REHEARSAL_SKIPPED;
	return result;
}

char *rehearsal_decryption_failure(const struct strings *log)
{
	for (size_t i = 0; i < log->count; i++) {
		const char *cause = strstr(log->items[i], "unable to transform key");

		if (cause)
			return xformat("%.*s", (int)strcspn(cause, ";"), cause);
	}
	return NULL;
}

struct rehearsal_judgement rehearsal_judge_round(struct rehearsal_streak *streak,
                                                 const struct rehearsal_round *round, msec_t now)
{
	const struct check *failure = checks_find(round->answers, NULL, CHECK_FAILED);
	bool is_ready = round->readiness == 200;

	ARRAY_FOREACH (answer, round->answers->list)
		if (answer->result == CHECK_FAILED && answer->is_certain)
			return judgement(REHEARSAL_FAILED, "%s fails", answer->name);
	if (is_ready && !failure)
		return (struct rehearsal_judgement){.outcome = REHEARSAL_PASSED};

	/* A server that is starting, or short of CPU, fails in many ways that pass by themselves. */
	if (!failure || round->was_slow || (!is_ready && round->readiness != 403))
		*streak = (struct rehearsal_streak){0};
	else if (streak->readiness != round->readiness)
		*streak = (struct rehearsal_streak){.readiness = round->readiness, .since = now};
	else if (now - streak->since >= (is_ready ? FAILING_WHILE_READY : FAILING_WHILE_FORBIDDEN))
		return judgement(REHEARSAL_FAILED, "%s fails", failure->name);

	if (is_ready)
		return judgement(REHEARSAL_PENDING, "waiting for the check %s to pass", failure->name);
	return judgement(REHEARSAL_PENDING, "waiting for kube-apiserver to be ready");
}
