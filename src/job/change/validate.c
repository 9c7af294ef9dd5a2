/* Adds to lint/admission the kubelet's version, which paths exist, and the checks of the program's flags. */
#include "guard/job/change/validate.h"

#include <errno.h>
#include <unistd.h>

#include "guard/check/node.h"
#include "guard/model/manifest_compare.h"
#include "guard/node/kubelet_version.h"

/*
 * Parses the text into `manifest`, and judges it. Asks for the kubelet's version only if the findings depend
 * on it. Returns the version, if it is known.
 */
static int judge_for_node(const struct kubelet *given, const struct buffer *text, struct manifest *manifest,
                          struct admission *admission)
{
	struct kubelet kubelet = *given;

	if (admission_parse(text, manifest, admission))
		admission_judge(manifest, &kubelet, admission);
	if (kubelet.version != KUBELET_UNKNOWN || !admission->depends_on_version)
		return kubelet.version;

	kubelet.version = kubelet_version_of_node();
	if (kubelet.version != KUBELET_UNKNOWN) {
		admission_clear(admission);
		admission_judge(manifest, &kubelet, admission);
	}
	return kubelet.version;
}

static void look_for_host_paths(const struct bundle_files *side_files, struct admission *admission)
{
	ARRAY_FOREACH (needed, admission->host_paths) {
		if (side_files && bundle_files_find(side_files, needed->path))
			continue;
		if (access(needed->path, F_OK) == 0 || errno != ENOENT)
			continue;

		AUTO_FREE char *message = xformat(
		        "%.300s does not exist on this machine, and with this type the pod waits until it does: create it first, or correct the path",
		        needed->path);
		diagnostics_add(&admission->diagnostics, SEVERITY_WARNING, needed->line, needed->field,
		                message);
	}
}

static size_t index_in(const struct value *list, const struct value *item)
{
	size_t index = 0;

	VALUE_FOREACH (each, list) {
		if (each == item)
			return index;
		index++;
	}
	return SIZE_MAX;
}

/* An answer's subject starts with a flag or with a probe. Anything else is put at the container. */
static void add_answer(const struct manifest *manifest, const struct check *check,
                       struct admission *admission)
{
	AUTO(component_clear) struct component component = component_of(manifest);
	const struct value *containers = value_get(value_get(manifest->document.root, "spec"), "containers");
	AUTO_FREE char *name = xformat("%.*s", (int)strcspn(check->subject, "="), check->subject);
	AUTO_FREE char *message = xformat("%s. %s", check->reason, check->advice);
	const struct value *probe = value_get(component.container, name), *word = NULL;
	AUTO(buffer_clear) struct buffer path = {0};
	unsigned line = component.container->line;

	ARRAY_FOREACH (flag, component.flags)
		if (streq(flag->name, after_prefix(name, "--")))
			word = flag->word;

	buffer_printf(&path, "spec.containers[%zu]", index_in(containers, component.container));
	if (word) {
		bool in_command = index_in(value_get(component.container, "command"), word) != SIZE_MAX;
		const char *list = in_command ? "command" : "args";

		buffer_printf(&path, ".%s[%zu]", list, index_in(value_get(component.container, list), word));
		line = word->line;
	} else if (probe) {
		buffer_printf(&path, ".%s", name);
		line = probe->line;
	}
	diagnostics_add(&admission->diagnostics, SEVERITY_WARNING, line, path.data, message);
}

/* The kubelet runs such a pod all the same, so these are warnings. */
static void check_program(const struct manifest *manifest, struct admission *admission)
{
	AUTO(checks_clear) struct checks checks = {0};

	if (!admission->readable)
		return;
	check_manifest(manifest, &checks);
	ARRAY_FOREACH (check, checks.list)
		if (check->advice)
			add_answer(manifest, check, admission);
}

void validate_text(const struct kubelet *kubelet, const struct buffer *text, struct admission *admission)
{
	AUTO(manifest_clear) struct manifest manifest = {0};

	judge_for_node(kubelet, text, &manifest, admission);
	look_for_host_paths(NULL, admission);
	check_program(&manifest, admission);
}

/* Reports the findings but for the first error, which becomes the failure, and so the run's last line. */
static int conclude(const struct validation *validation, const char *file, const struct admission *admission,
                    int code, struct error *err)
{
	const struct diagnostics *diagnostics = &admission->diagnostics;
	bool lets_pass = validation->skip && admission->readable;
	const struct diagnostic *first_error = lets_pass ? NULL : diagnostics_first_error(diagnostics);

	ARRAY_FOREACH (diagnostic, *diagnostics) {
		AUTO_FREE char *text = diagnostic_text(diagnostic);

		if (diagnostic == first_error)
			error_set(err, code, "%s: %s", file, text);
		else if (diagnostic->severity == SEVERITY_ERROR && !lets_pass)
			report_detail(validation->report, 0, "error: %s: %s", file, text);
		else
			report_warning(validation->report, "%s: %s", file, text);
	}
	if (!first_error)
		return 0;

	if (!admission->readable)
		return fail_advising(err, "Nothing was changed; correct it and run again");
	if (diagnostics->errors > 1)
		return fail_advising(
		        err,
		        "Nothing was changed, as the kubelet would drop the pod; correct all %zu errors, or pass --skip-validation if we are wrong",
		        diagnostics->errors);
	return fail_advising(
	        err,
	        "Nothing was changed, as the kubelet would drop the pod; correct it, or pass --skip-validation if we are wrong");
}

int validate_plain(const struct validation *validation, const char *file, const struct buffer *text,
                   struct error *err)
{
	AUTO(admission_clear) struct admission admission = {0};
	AUTO(manifest_clear) struct manifest manifest = {0};

	judge_for_node(&validation->kubelet, text, &manifest, &admission);
	if (!validation->has_preflight) {
		look_for_host_paths(validation->side_files, &admission);
		check_program(&manifest, &admission);
	}
	return conclude(validation, file, &admission, FAILURE_INPUT, err);
}

/*
 * An installer pod sees neither the node's files nor its kubelet, and nobody can add a flag to it. So host
 * paths are not looked for, and with no version a manifest passes if the oldest kubelet loads it.
 */
static int validate_key(const struct validation *validation, const char *origin, const char *key,
                        const struct buffer *text, struct error *err)
{
	AUTO(admission_clear) struct admission admission = {0};
	AUTO(manifest_clear) struct manifest manifest = {0};
	AUTO_FREE char *file = xformat("%s: key %s", origin, key);
	struct validation settled = *validation;
	int version = judge_for_node(&validation->kubelet, text, &manifest, &admission);

	if (version == KUBELET_UNKNOWN && admission.depends_on_version && admission.diagnostics.errors > 0) {
		AUTO(admission_clear) struct admission of_oldest = {0};

		admission_judge(
		        &manifest,
		        &(struct kubelet){.version = KUBELET_OLDEST, .node = validation->kubelet.node},
		        &of_oldest);
		if (of_oldest.diagnostics.errors == 0)
			settled.skip = true;
	}
	return conclude(&settled, file, &admission, FAILURE_GENERAL, err);
}

int validate_revision(const struct validation *validation, const char *origin, const struct bundle *bundle,
                      struct error *err)
{
	if (validate_key(validation, origin, "pod.yaml", &bundle->main_text, err) < 0)
		return -1;
	ARRAY_FOREACH (file, bundle->secondary_manifests)
		if (validate_key(validation, origin, file->name, &file->content, err) < 0)
			return -1;
	return 0;
}

int validate_uid(const struct validation *validation, const char *file, const struct manifest *next,
                 const struct manifest *live, struct error *err)
{
	if (!next->uid || !live->uid || !streq(next->uid->text, live->uid->text) ||
	    manifest_same_pod(next, live))
		return 0;

	error_set(
	        err, FAILURE_INPUT,
	        "%s: line %u: metadata.uid: the kubelet does not apply a change to a pod that keeps its uid: remove it, or change it too",
	        file, next->uid->line);
	if (!validation->skip)
		return fail_advising(err, "Nothing was changed");
	report_warning(validation->report, "%s", err->message);
	return 0;
}

char *validate_why_dropped(const struct manifest *manifest, const char *node)
{
	AUTO(admission_clear) struct admission admission = {0};
	struct kubelet kubelet = {.node = node};

	admission_judge(manifest, &kubelet, &admission);
	if (admission.depends_on_version)
		kubelet.version = kubelet_version_of_node();
	else if (admission.diagnostics.errors == 0)
		return NULL;
	return admission_why_dropped(manifest, &kubelet);
}
