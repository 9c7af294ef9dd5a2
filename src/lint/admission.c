/* Takes the kubelet's steps in its order: read the file, decode the Pod, validate it. Then adds advice of our
 * own. */
#include "guard/lint/admission.h"

#include "guard/model/lookalike.h"
#include "internal.h"

void admission_clear(struct admission *admission)
{
	diagnostics_clear(&admission->diagnostics);
	ARRAY_FOREACH (needed, admission->host_paths) {
		free(needed->path);
		free(needed->field);
	}
	free(admission->host_paths.items);
	*admission = (struct admission){0};
}

/* The reader knows a quirk only by its line. This finds the field that is there. */
static const struct field *field_on_line(const struct field *parent, unsigned line)
{
	FIELD_FOREACH (child, parent) {
		const struct field *found = field_on_line(child, line);

		if (found)
			return found;
	}
	return parent->line == line ? parent : NULL;
}

static void add_quirks(const struct quirks *quirks, const struct field *pod, struct diagnostics *diagnostics)
{
	ARRAY_FOREACH (quirk, *quirks) {
		AUTO(buffer_clear) struct buffer path = {0};
		const struct field *field = field_on_line(pod, quirk->line);
		enum severity severity = quirk->effect == QUIRK_REFUSED ? SEVERITY_ERROR : SEVERITY_WARNING;

		/* The line may hold several fields. Only one that is alone on it is surely the right one. */
		if (field && !(field->next && field->next->line == field->line))
			field_path(field, &path);
		diagnostics_add(diagnostics, severity, quirk->line, buffer_text(&path), quirk->message);
	}
}

void admission_judge(const struct manifest *manifest, const struct kubelet *kubelet,
                     struct admission *admission)
{
	AUTO(arena_clear) struct arena arena = {0};
	struct review review = {.admission = admission, .arena = &arena, .kubelet = *kubelet};

	if (kubelet->version == KUBELET_UNKNOWN)
		review.kubelet.version = KUBELET_NEWEST;

	const struct field *pod = decode_pod(&review, manifest->document.root);
	review.metadata = field_get(pod, "metadata");
	review.spec = field_get(pod, "spec");

	admission->readable = manifest_validate(manifest, &(struct error){0}) == 0;
	add_quirks(&manifest->quirks, pod, &admission->diagnostics);
	check_references(&review);
	check_required_and_choices(&review, review.metadata);
	check_required_and_choices(&review, review.spec);
	check_metadata(&review);
	check_spec(&review);
	give_advice(&review);
}

/* libyaml often notices a pasted character only a line or two after it, and says nothing of what it is. */
static void name_lookalike(const struct buffer *text, unsigned error_line, struct buffer *message)
{
	const char *at = buffer_text(text), *end = at + text->size;

	for (unsigned line = 1; line <= error_line && at < end; line++) {
		AUTO(buffer_clear) struct buffer description = {0};
		const char *line_end = memchr(at, '\n', (size_t)(end - at));

		if (!line_end)
			line_end = end;

		bool is_near = line + 2 >= error_line, is_comment = at[strspn(at, " ")] == '#';
		size_t skipped = line == 1 && after_prefix(at, "\ufeff") ? strlen("\ufeff") : 0;
		if (is_near && !is_comment &&
		    lookalike_describe(at + skipped, (size_t)(line_end - at) - skipped, &description)) {
			buffer_printf(message, "; line %u has %s", line, description.data);
			return;
		}
		if (line == error_line && at[strspn(at, " ")] == '\t')
			buffer_puts(message, "; the line is indented with a tab: use spaces");
		if (line == error_line && after_prefix(at, "```"))
			buffer_puts(message, "; the line is a fence of Markdown: remove it");
		at = line_end + 1;
	}
}

bool admission_parse(const struct buffer *text, struct manifest *manifest, struct admission *admission)
{
	AUTO(buffer_clear) struct buffer message = {0};
	struct error problem;
	int64_t line;

	if (manifest_parse(text, manifest, &problem) == 0)
		return true;

	const char *rest = scan_number(after_prefix(problem.message, "line "), &line);
	if (rest && after_prefix(rest, ": ")) {
		buffer_puts(&message, after_prefix(rest, ": "));
		name_lookalike(text, (unsigned)line, &message);
	} else {
		buffer_puts(&message, problem.message);
		line = 1;
	}
	diagnostics_add(&admission->diagnostics, SEVERITY_ERROR, (unsigned)line, "", message.data);
	return false;
}

char *admission_why_dropped(const struct manifest *manifest, const struct kubelet *kubelet)
{
	AUTO(admission_clear) struct admission admission = {0};

	admission_judge(manifest, kubelet, &admission);
	if (admission.diagnostics.errors == 0)
		return NULL;
	if (kubelet->version == KUBELET_UNKNOWN && admission.depends_on_version)
		return admission_why_dropped(
		        manifest, &(struct kubelet){.version = KUBELET_OLDEST, .node = kubelet->node});
	return diagnostic_text(diagnostics_first_error(&admission.diagnostics));
}

static bool is_loaded_by(const struct manifest *manifest, int version)
{
	AUTO(admission_clear) struct admission admission = {0};

	admission_judge(manifest, &(struct kubelet){.version = version}, &admission);
	return admission.diagnostics.errors == admission.errors_once_loaded;
}

bool admission_may_load(const struct manifest *manifest)
{
	return is_loaded_by(manifest, KUBELET_NEWEST) || is_loaded_by(manifest, KUBELET_OLDEST);
}
