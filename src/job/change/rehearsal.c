/* Hands the kubelet a rehearsal's pod, and watches it in the container runtime until it can be judged. */
#include "guard/job/change/rehearsal.h"

#include <sys/random.h>

#include "guard/base/loop.h"
#include "guard/model/rehearsal.h"
#include "guard/node/container_log.h"
#include "guard/policy/change/rehearsal.h"
#include "guard/store/rehearsal_file.h"

/* The runtime tells us of no change, so we ask: often at first, as most rehearsals end within a second. */
#define SHORTEST_PAUSE 50
#define LONGEST_PAUSE 500
/* The controller manager's usage text alone has 400. */
#define LOG_LINES 2000

struct rehearsal {
	struct rehearsal_plan plan;
	char *name;
	struct rehearsal_file file;
	struct sandboxes sandboxes;
	struct rehearsal_evidence evidence; /* it points into `sandboxes` */
};

static void rehearsal_clear(struct rehearsal *rehearsal)
{
	rehearsal_file_remove(&rehearsal->file);
	sandboxes_clear(&rehearsal->sandboxes);
	free(rehearsal->name);
}

static int start_pod(struct rehearsal *rehearsal, const struct layout *layout, struct error *err)
{
	AUTO(buffer_clear) struct buffer text = {0};

	rehearsal_write_pod(&rehearsal->plan, rehearsal->name, &text);
	return rehearsal_file_create(layout->manifest_dir, rehearsal->name, &text, &rehearsal->file, err);
}

static int observe(struct rehearsal *rehearsal, struct runtime *runtime, msec_t deadline, struct error *err)
{
	const struct sandbox_query query = {.namespace = REHEARSAL_NAMESPACE, .with_status = true};
	struct rehearsal_evidence *evidence = &rehearsal->evidence;

	evidence->sandbox = NULL;
	if (runtime_list(runtime, &query, deadline, &rehearsal->sandboxes, err) < 0)
		return -1;
	if (!rehearsal->sandboxes.seen)
		return fail(err, FAILURE_GENERAL, "no container runtime can be asked (%s)",
		            runtime_absence(runtime));

	/* The kubelet appends the node's name to the pod's. */
	ARRAY_FOREACH (sandbox, rehearsal->sandboxes.list)
		if (!evidence->sandbox && after_prefix(sandbox->name, rehearsal->name))
			evidence->sandbox = sandbox;

	if (evidence->image == IMAGE_PRESENT)
		return 0;
	if (runtime_find_image(runtime, rehearsal->plan.image, deadline, &evidence->image, err) < 0)
		return -1;
	if (evidence->image == IMAGE_ABSENT)
		evidence->image_absent_at = monotonic_now();
	return 0;
}

/* Returns once the judgement is no longer pending. */
static int run(struct rehearsal *rehearsal, struct report *report, struct runtime *runtime,
               const struct layout *layout, msec_t deadline, struct rehearsal_judgement *judgement,
               struct error *err)
{
	uint32_t word;

	/* The name is new each time, so neither an earlier rehearsal's exited pod nor a concurrent one can
	 * answer. */
	if (getrandom(&word, sizeof word, 0) < 0)
		return fail_errno(err, FAILURE_GENERAL, "cannot get a random number");
	rehearsal->name = xformat(REHEARSAL_PREFIX "%08x", word);
	rehearsal->evidence.started_at = monotonic_now();

	for (;;) {
		if (observe(rehearsal, runtime, deadline, err) < 0)
			return -1;

		msec_t now = monotonic_now();
		*judgement = rehearsal_judge(&rehearsal->plan, &rehearsal->evidence, now);
		if (judgement->outcome != REHEARSAL_PENDING)
			return 0;
		if (now >= deadline)
			return fail(err, FAILURE_GENERAL, "the time ran out while %s", judgement->reason);

		/* Only now do we know that the runtime answers, and that the pod is worth starting. */
		if (!rehearsal->file.path && start_pod(rehearsal, layout, err) < 0)
			return -1;

		AUTO_FREE char *progress = xformat("rehearsing: %s", judgement->reason);
		msec_t pause =
		        clamp((now - rehearsal->evidence.started_at) / 20, SHORTEST_PAUSE, LONGEST_PAUSE);
		report_progress(report, progress,
		                earlier(deadline, rehearsal->evidence.started_at + REHEARSAL_PULL));
		if (loop_sleep(now + pause, err) < 0)
			return -1;
	}
}

/* The kubelet deletes the log soon after the pod's file is removed, so this comes first. */
static int fail_with_complaint(const struct rehearsal *rehearsal, const struct rehearsal_judgement *judgement,
                               struct error *err)
{
	AUTO(strings_clear) struct strings log = {0};
	AUTO_FREE char *path = NULL;
	struct error unreadable = {0};

	if (judgement->container)
		path = container_log_path(rehearsal->evidence.sandbox, judgement->container);
	if (path)
		container_log_tail(path, LOG_LINES, &log, &unreadable);

	const char *complaint = text_or(rehearsal_complaint(&log), unreadable.message);
	if (is_empty(complaint))
		error_set(err, FAILURE_INPUT, "the rehearsal failed: %s", judgement->reason);
	else
		error_set(err, FAILURE_INPUT, "the rehearsal failed: %s: %s", judgement->reason, complaint);
	return fail_advising(err, "Nothing was changed. Correct the manifest, and run the command again");
}

int rehearse(struct session *session, const struct rehearsal_request *request,
             struct checks *checks __attribute__((unused)), struct error *err)
{
	struct report *report = session->report;
	struct runtime *runtime = session->runtime;
	const struct layout *layout = session->layout;
	const struct manifest *manifest = request->manifest;
	msec_t deadline = request->deadline;
	AUTO(rehearsal_clear) struct rehearsal rehearsal = {.plan = rehearsal_plan(manifest)};
	struct rehearsal_judgement judgement;
	struct error problem;

	rehearsal_files_sweep(layout->manifest_dir);
	if (rehearsal.plan.obstacle) {
		report_detail(report, 0, "%s is not rehearsed: %s", manifest->name, rehearsal.plan.obstacle);
		return 0;
	}

	int result = run(&rehearsal, report, runtime, layout, deadline, &judgement, &problem);
	report_progress(report, NULL, 0);
	if (result < 0 && problem.code >= FAILURE_SIGNAL) {
		*err = problem;
		return -1;
	}
	if (result < 0) {
		report_warning(report, "%s is not rehearsed: %s", manifest->name, problem.message);
		return 0;
	}

	switch (judgement.outcome) {
	case REHEARSAL_PASSED:
		report_detail(report, 0, "rehearsed: %s in %s accepts its flags", rehearsal.plan.program,
		              rehearsal.plan.image);
		return 0;
	case REHEARSAL_FAILED:
		return fail_with_complaint(&rehearsal, &judgement, err);
	case REHEARSAL_NO_IMAGE:
		error_set(err, FAILURE_INPUT, "the rehearsal failed: %s", judgement.reason);
		return fail_advising(
		        err,
		        "Nothing was changed. Check the image's name, or fetch it first with 'crictl pull %s'",
		        shell_word(rehearsal.plan.image).text);
	default:
		report_warning(report, "%s is not rehearsed: %s", manifest->name, judgement.reason);
		return 0;
	}
}
