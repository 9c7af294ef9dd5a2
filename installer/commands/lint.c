/* installer-guard lint: says what the kubelet or the program would object to in a manifest. */
#include "cli/output.h"
#include "cli/validation_flags.h"
#include "guard/base/file.h"
#include "guard/base/limits.h"

struct lint_options {
	struct validation_options validation;
	bool strict;
};

#define OPTION(member) offsetof(struct lint_options, member)

static const struct flag flags[] = {
        {.group = kubelet_version_flags, .offset = OPTION(validation)},
        {.name = "strict", .type = FLAG_SWITCH, .offset = OPTION(strict), .help = "Fail for warnings too."},
        {0},
};

/* What all the files come to. */
struct tally {
	size_t errors, warnings;
	struct buffer first_error, first_warning;
};

static void tally_clear(struct tally *tally)
{
	buffer_clear(&tally->first_error);
	buffer_clear(&tally->first_warning);
}

/* A file that cannot be read is a finding like any other, so that the rest are still looked at. */
static void judge_file(const struct kubelet *kubelet, const char *path, struct admission *admission)
{
	AUTO(buffer_clear) struct buffer text = {0};
	struct error problem;

	if (file_read(path, LIMIT_OBJECT, &text, &problem) == 0) {
		validate_text(kubelet, &text, admission);
		return;
	}

	/* The finding names the file already. */
	AUTO_FREE char *name = xformat("%s: ", input_name(path));
	const char *cause = after_prefix(problem.message, name);
	diagnostics_add(&admission->diagnostics, SEVERITY_ERROR, 0, "", text_or(cause, problem.message));
}

static void put_finding(struct json_writer *json, const char *file, const struct diagnostic *diagnostic)
{
	json_begin_object(json, NULL);
	json_put_string(json, "file", file);
	json_put_integer(json, "line", diagnostic->line);
	json_put_string(json, "path", diagnostic->path);
	json_put_string(json, "severity", severity_name(diagnostic->severity));
	json_put_string(json, "message", diagnostic->message);
	json_end_object(json);
}

static void print_findings(struct invocation *invocation, const char *file,
                           const struct diagnostics *diagnostics, struct tally *tally)
{
	size_t unlisted = diagnostics->errors + diagnostics->warnings - diagnostics->count;

	ARRAY_FOREACH (diagnostic, *diagnostics) {
		AUTO_FREE char *text = diagnostic_text(diagnostic);
		bool is_error = diagnostic->severity == SEVERITY_ERROR;
		struct buffer *first = is_error ? &tally->first_error : &tally->first_warning;

		if (invocation->json)
			put_finding(result_members(invocation), file, diagnostic);
		else
			print_line(is_error ? TONE_BAD : TONE_PENDING, "%s: %s: %s",
			           severity_name(diagnostic->severity), file, text);
		if (first->size == 0)
			buffer_printf(first, "%s: %s", file, text);
	}
	if (unlisted > 0)
		report_warning(&invocation->report, "%s has %zu more findings, which are not listed", file,
		               unlisted);

	tally->errors += diagnostics->errors;
	tally->warnings += diagnostics->warnings;
}

static int run(struct invocation *invocation, struct error *err)
{
	const struct lint_options *options = invocation->options;
	AUTO(tally_clear) struct tally tally = {0};
	struct validation validation;

	if (validation_from(invocation, &options->validation, &validation, err) < 0)
		return -1;

	if (invocation->json)
		json_begin_array(result_begin_listing(invocation), "findings");
	ARRAY_FOREACH (path, invocation->arguments) {
		AUTO(admission_clear) struct admission admission = {0};

		judge_file(&validation.kubelet, *path, &admission);
		print_findings(invocation, input_name(*path), &admission.diagnostics, &tally);
	}
	if (invocation->json)
		json_end_array(result_members(invocation));

	/* The findings come before the last line, even where both go to one pipe. */
	fflush(stdout);
	if (tally.errors > 0)
		return fail(err, FAILURE_INPUT, "%zu error%s, starting with %s", tally.errors,
		            plural(tally.errors), tally.first_error.data);
	if (tally.warnings > 0 && options->strict)
		return fail(err, FAILURE_INPUT, "%zu warning%s under --strict, starting with %s",
		            tally.warnings, plural(tally.warnings), tally.first_warning.data);
	return 0;
}

static const struct example examples[] = {
        {.purpose = "Check this node's manifests",
         .command = "installer-guard lint /etc/kubernetes/manifests/*"},
        {.purpose = "In CI, before the nodes are upgraded",
         .command = "installer-guard lint --strict --kubelet-version 1.34 manifests/*.yaml"},
        {0},
};

const struct command lint_command = {
        .name = "lint",
        .summary = "Say what the kubelet or the program would object to in a manifest",
        .description =
                "An error is something for which the kubelet is certain to drop the pod, and gives exit 2. A warning is something that it loads, but that cannot do what was meant. It needs no root, node or server. '-' is standard input.",
        .examples = examples,
        .arguments = {.kind = ARGUMENT_FILE, .usage = "FILE...", .least = 1, .most = ANY_NUMBER},
        .flags = flags,
        .options_size = sizeof(struct lint_options),
        .run = run,
};
