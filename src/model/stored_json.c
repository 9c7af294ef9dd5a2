/* Parses a stored file, and checks its format version. */
#include "guard/model/stored_json.h"

#include "guard/model/names.h"

int stored_json_parse(const struct buffer *text, int version, struct document *document, struct error *err)
{
	AUTO(document_clear) struct document parsed = {0};

	if (document_parse_json(text, &parsed, err) < 0)
		return -1;

	int64_t found = parse_number(value_text(parsed.root, "version"));
	if (found < 0)
		return fail(err, FAILURE_GENERAL, "it has no format version");
	if (found != version) {
		error_set(err, FAILURE_GENERAL,
		          "it has format version %s, and this release reads only version %d",
		          value_text(parsed.root, "version"), version);
		return fail_advising(err, "Use the newer installer-guard that wrote it");
	}
	*document = TAKE(parsed);
	return 0;
}
