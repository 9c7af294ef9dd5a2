/* A rehearsal has two parts: the program parses its flags, and then it starts. This decides what refuses. */
#include "rehearsal.h"

#include "guard/node/kubelet_journal.h"
#include "rehearsal_pod.h"
#include "rehearsal_start.h"

/* Runs the program with --version, which also gets its image pulled. Returns once that has been judged. */
static int try_flags(const struct session *session, const struct component *component, msec_t deadline,
                     struct rehearsal_pod *pod, struct rehearsal_judgement *judgement, struct error *err)
{
	struct rehearsal_evidence *evidence = &pod->evidence;
	AUTO(buffer_clear) struct buffer text = {0};

	evidence->started_at = monotonic_now();
	if (evidence->started_at >= deadline)
		return fail(err, FAILURE_GENERAL, "no time is left for it");

	for (;;) {
		if (rehearsal_pod_observe(pod, session, deadline, err) < 0)
			return -1;
		if (evidence->image != IMAGE_PRESENT &&
		    runtime_find_image(session->runtime, component->image, deadline, &evidence->image, err) <
		            0)
			return -1;
		if (evidence->image == IMAGE_ABSENT)
			evidence->image_absent_at = monotonic_now();

		/* CRI-O keeps no container that it failed to create, so only the kubelet knows why. */
		bool lacks_container = evidence->sandbox && evidence->sandbox->containers.count == 0;
		AUTO_FREE char *complaint = lacks_container ? kubelet_complaint_about(pod->file.name) : NULL;

		*judgement = rehearsal_judge_flags(component, evidence, complaint, monotonic_now());
		if (judgement->outcome == REHEARSAL_SKIPPED)
			return fail(err, FAILURE_GENERAL, "%s%s%s", judgement->reason, complaint ? ": " : "",
			            text_or(complaint, ""));
		if (judgement->outcome != REHEARSAL_PENDING)
			return 0;

		/* Only now do we know that the runtime answers, and that the pod is worth starting. */
		if (!pod->file.name) {
			if (rehearsal_file_open(session->layout->manifest_dir, &pod->file, err) < 0)
				return -1;
			rehearsal_write_flags_pod(component, pod->file.name, &text);
			if (rehearsal_pod_start(pod, &text, err) < 0)
				return -1;
		}
		if (rehearsal_pod_pause(pod, session, judgement->reason, deadline, err) < 0)
			return -1;
	}
}

/* Gives 1 if the program accepts its flags, and 0 if that is not known. */
static int rehearse_flags(const struct session *session, const struct rehearsal_request *request,
                          const struct component *component, struct checks *checks, struct error *err)
{
	AUTO(rehearsal_pod_clear) struct rehearsal_pod pod = {0};
	struct rehearsal_judgement judgement;
	struct error problem;

	int result = try_flags(session, component, request->deadline, &pod, &judgement, err);
	report_progress(session->report, NULL, 0);
	if (result < 0) {
		if (error_keep(err, &problem) < 0)
			return -1;
		checks_add(checks, CHECK_REHEARSAL, CHECK_NOT_SEEN, "%s", problem.message);
		report_warning(session->report, "%s is not rehearsed: %s", request->manifest->name,
		               problem.message);
		return 0;
	}
	if (judgement.outcome == REHEARSAL_PASSED)
		return 1;

	AUTO_FREE char *complaint = rehearsal_pod_complaint(&pod);
	const struct check *failure =
	        checks_add(checks, CHECK_REHEARSAL, CHECK_FAILED, "%s%s%s", judgement.reason,
	                   complaint ? ": " : "", text_or(complaint, ""));
	error_set(err, FAILURE_INPUT, "the rehearsal failed: %s", failure->reason);
	if (judgement.outcome == REHEARSAL_NO_IMAGE)
		return fail_advising(
		        err,
		        "Nothing was changed. Check the image's name, or fetch it first with 'crictl pull %s'",
		        shell_word(component->image).text);
	return fail_advising(err, "Nothing was changed. Correct the manifest, and run the command again");
}

/* A failure that cannot be trusted is a warning, and is handed on as "not seen". */
static int conclude(struct report *report, const struct component *component,
                    const struct rehearsal_findings *findings, struct checks *checks, struct error *err)
{
	const struct check *failure = checks_find(&findings->answers, NULL, CHECK_FAILED);
	const char *doubt = findings->doubt;
	AUTO(buffer_clear) struct buffer passed = {0};

	ARRAY_FOREACH (answer, findings->answers.list) {
		if (answer->result == CHECK_FAILED && doubt)
			checks_add(checks, answer->name, CHECK_NOT_SEEN, "%s; but %s", answer->reason, doubt);
		else
			checks_add_copy(checks, answer);

		if (answer->result == CHECK_PASSED && !streq(answer->name, CHECK_REHEARSAL))
			buffer_printf(&passed, "%s%s", passed.size ? ", " : ", and passes ", answer->name);
	}

	if (failure && !doubt) {
		if (streq(failure->name, CHECK_REHEARSAL))
			error_set(err, FAILURE_INPUT, "the rehearsal failed: %s", failure->reason);
		else
			error_set(err, FAILURE_INPUT, "the rehearsal failed the check %s: %s", failure->name,
			          failure->reason);
		return fail_advising(err,
		                     "Nothing was changed. %s. To go on all the same, add --skip-check %s",
		                     text_or(failure->advice, "Correct the manifest"), failure->name);
	}

	if (failure)
		report_warning(report, "the rehearsal failed, but the change goes on, as %s: %s", doubt,
		               failure->reason);
	else
		report_phase(report, "rehearsed: %s%s",
		             checks_find(&findings->answers, CHECK_REHEARSAL, CHECK_PASSED)->reason,
		             buffer_text(&passed));
	if (findings->omission)
		report_warning(report, "in the rehearsal of %s, %s", program_info(component->program)->name,
		               findings->omission);
	return 0;
}

int rehearse(struct session *session, const struct rehearsal_request *request, struct checks *checks,
             struct error *err)
{
	AUTO(component_clear) struct component component = component_of(request->manifest);
	AUTO(rehearsal_findings_clear) struct rehearsal_findings findings = {0};
	const char *obstacle = rehearsal_flags_obstacle(&component);
	const char *program = program_info(component.program)->name;
	struct error problem;

	rehearsal_files_sweep(session->layout->manifest_dir);
	if (obstacle) {
		checks_add(checks, CHECK_REHEARSAL, CHECK_NOT_SEEN, "%s", obstacle);
		report_detail(session->report, 0, "%s is not rehearsed: %s", request->manifest->name,
		              obstacle);
		return 0;
	}

	int accepted = rehearse_flags(session, request, &component, checks, err);
	if (accepted <= 0)
		return accepted;

	if (request->flags_only) {
		checks_add(checks, CHECK_REHEARSAL, CHECK_PASSED, "%s accepts its flags", program);
	} else if (request->skipped_checks && strings_contain(request->skipped_checks, CHECK_REHEARSAL)) {
		checks_add(checks, CHECK_REHEARSAL, CHECK_SKIPPED, "--skip-check names it");
	} else {
		int result = rehearsal_start(session, request, &component, &findings, err);

		report_progress(session->report, NULL, 0);
		if (result == 0)
			return conclude(session->report, &component, &findings, checks, err);
		if (error_keep(err, &problem) < 0)
			return -1;
		checks_add(checks, CHECK_REHEARSAL, CHECK_NOT_SEEN, "%s", problem.message);
		report_warning(session->report, "only the flags of %s are rehearsed: %s", program,
		               problem.message);
	}
	report_phase(session->report, "rehearsed: %s in %s accepts its flags", program, component.image);
	return 0;
}
