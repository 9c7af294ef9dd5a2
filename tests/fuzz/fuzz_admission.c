/* The validator, and the reader of manifests below it. */
#include "guard/lint/admission.h"
#include "support.h"

static void require_sound(const struct diagnostics *diagnostics)
{
	unsigned line = 1;

	REQUIRE(diagnostics->count <= diagnostics->errors + diagnostics->warnings);
	REQUIRE((diagnostics->errors > 0) == (diagnostics_first_error(diagnostics) != NULL));
	ARRAY_FOREACH (diagnostic, *diagnostics) {
		REQUIRE(diagnostic->line >= line && diagnostic->path && !is_empty(diagnostic->message));
		line = diagnostic->line;
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(buffer_clear) struct buffer text = buffer_of(data, size);
	AUTO(admission_clear) struct admission newest = {0}, other = {0};
	AUTO(manifest_clear) struct manifest manifest = {0};
	int version = KUBELET_OLDEST + (int)(size % (KUBELET_NEWEST - KUBELET_OLDEST + 2));

	if (!admission_parse(&text, &manifest, &newest)) {
		require_sound(&newest.diagnostics);
		REQUIRE(newest.diagnostics.errors == 1);
		return 0;
	}
	admission_judge(&manifest, &(struct kubelet){.version = KUBELET_NEWEST}, &newest);
	admission_judge(&manifest, &(struct kubelet){.version = version}, &other);
	require_sound(&newest.diagnostics);
	require_sound(&other.diagnostics);

	/* What passes can be stored, and so be rolled back to. */
	REQUIRE(newest.readable || newest.diagnostics.errors > 0);
	/* The node is asked for its version only when this says that it matters. */
	if (!newest.depends_on_version) {
		REQUIRE(other.diagnostics.errors == newest.diagnostics.errors);
		REQUIRE(other.diagnostics.warnings == newest.diagnostics.warnings);
	}
	return 0;
}
