/* A list of tokens looks like any other text. So only the kinds of file that are known to be public are
 * shown. */
#include "guard/model/side_file_diff.h"

#include "guard/base/diff.h"
#include "guard/codec/document.h"

static bool is_public_kind(const char *kind)
{
	return IS_ONE_OF(kind, "Policy", "AdmissionConfiguration", "PodSecurityConfiguration",
	                 "Configuration", "AuthenticationConfiguration", "AuthorizationConfiguration",
	                 "EgressSelectorConfiguration", "TracingConfiguration", "KubeSchedulerConfiguration");
}

static bool may_hold_secret(const struct buffer *text)
{
	/* A comment, or the settings of a scheduler's extender, can hold one even in a file of a public kind.
	 */
	static const char *const signs[] = {"PRIVATE KEY", "password", "secret:", "secret\"",
	                                    "token:",      "token\"",  "keyData", "key-data"};
	AUTO(document_clear) struct document document = {0};
	struct error ignored;

	if (text->size == 0)
		return false;
	/* The signs could not be found in UTF-16. */
	if (strlen(text->data) != text->size)
		return true;
	for (size_t i = 0; i < LENGTH_OF(signs); i++)
		if (strcasestr(text->data, signs[i]))
			return true;
	return document_parse(text, &document, NULL, &ignored) < 0 ||
	       !is_public_kind(value_text(document.root, "kind"));
}

void side_file_diff_hidden(const char *path, struct strings *lines)
{
	ARRAY_APPEND(*lines, xformat("File %s changes; its content is not shown", path));
}

void side_file_diff(const char *path, const struct buffer *before, const struct buffer *after,
                    struct strings *lines)
{
	size_t count = lines->count;

	if (!may_hold_secret(before) && !may_hold_secret(after))
		diff_files(path, before, path, after, lines);
	if (lines->count == count)
		side_file_diff_hidden(path, lines);
}
