/* The checks that many rules have in common, and their wording. */
#include "review.h"

#include <inttypes.h>

#include "guard/model/lookalike.h"

static const struct {
	bool (*test)(const char *text);
	const char *name, *cure;
} formats[] = {
        [FORMAT_DNS_LABEL] = {is_dns_label, "name",
                              "use up to 63 lower-case letters, digits and '-', with no '-' at either end"},
        [FORMAT_DNS_SUBDOMAIN] =
                {is_dns_subdomain, "name",
                 "use up to 253 lower-case letters, digits, '-' and '.', with a letter or a digit at each end and beside each '.'"},
        [FORMAT_FILE_KEY] = {is_file_key, "key", "use up to 253 letters, digits, '-', '_' and '.'"},
        [FORMAT_LABEL_KEY] =
                {is_label_key, "key",
                 "use up to 63 letters, digits, '-', '_' and '.', with a letter or a digit at each end, after an optional prefix such as example.com/"},
        [FORMAT_LABEL_VALUE] =
                {is_label_value, "label value",
                 "use up to 63 letters, digits, '-', '_' and '.', with a letter or a digit at each end"},
        [FORMAT_ANNOTATION_KEY] =
                {is_annotation_key, "key",
                 "use up to 63 letters, digits, '-', '_' and '.', with a letter or a digit at each end, after an optional prefix such as example.com/"},
        [FORMAT_PORT_NAME] =
                {is_port_name, "port name",
                 "use up to 15 lower-case letters, digits and single '-', with at least one letter; a port's number goes without quotes"},
        [FORMAT_ENV_NAME] = {is_env_name, "variable name",
                             "use letters, digits, '_', '-' and '.', and do not start with a digit"},
        [FORMAT_HEADER_NAME] = {is_header_name, "header name", "use letters, digits and '-'"},
        [FORMAT_SYSCTL_NAME] = {is_sysctl_name, "sysctl name", "write it like net.core.somaxconn"},
        [FORMAT_IP_ADDRESS] = {is_ip_address, "IP address", "write it like 10.0.0.1 or fd00::1"},
        [FORMAT_FORWARD_PATH] = {is_forward_path, "path", "write it without '..'"},
        [FORMAT_INNER_PATH] = {is_inner_path, "path", "write a relative one, without '..'"},
};

bool kubelet_is_at_least(struct review *review, int version)
{
	review->admission->depends_on_version = true;
	return review->kubelet.version >= version;
}

enum severity error_from(struct review *review, int version)
{
	return kubelet_is_at_least(review, version) ? SEVERITY_ERROR : SEVERITY_WARNING;
}

enum severity error_before(struct review *review, int version)
{
	return kubelet_is_at_least(review, version) ? SEVERITY_WARNING : SEVERITY_ERROR;
}

static bool is_within_malformed(const struct field *field)
{
	for (; field; field = field->parent)
		if (field->malformed)
			return true;
	return false;
}

void object_to(struct review *review, enum severity severity, const struct field *field, const char *format,
               ...)
{
	struct diagnostics *diagnostics = &review->admission->diagnostics;
	AUTO(buffer_clear) struct buffer path = {0}, message = {0}, lookalike = {0};
	va_list arguments;

	if (is_within_malformed(field))
		return;

	va_start(arguments, format);
	AUTO_FREE char *fault = xvformat(format, arguments);
	va_end(arguments);

	buffer_puts(&message, fault);
	if (field->key && lookalike_describe(field->key, strlen(field->key), &lookalike))
		buffer_printf(&message, "; its key has %s", lookalike.data);
	else if (lookalike_describe(field->text, strlen(field->text), &lookalike))
		buffer_printf(&message, "; it has %s", lookalike.data);

	field_path(field, &path);
	diagnostics_add(diagnostics, severity, field->line, buffer_text(&path), message.data);
}

void refuse_loaded(struct review *review, const struct field *field, const char *message)
{
	const struct diagnostics *diagnostics = &review->admission->diagnostics;
	size_t before = diagnostics->errors;

	refuse(review, field, "%s", message);
	review->admission->errors_once_loaded += diagnostics->errors - before;
}

void expect_text_format(struct review *review, enum severity severity, const struct field *field,
                        const char *text, enum format format)
{
	if (!formats[format].test(text))
		object_to(review, severity, field, "\"%.80s\" is not a valid %s: %s", text,
		          formats[format].name, formats[format].cure);
}

void expect_format(struct review *review, const struct field *field, enum format format)
{
	if (field->present)
		expect_text_format(review, SEVERITY_ERROR, field, field->text, format);
}

void expect_format_unless_empty(struct review *review, const struct field *field, enum format format)
{
	if (!is_empty(field->text))
		expect_format(review, field, format);
}

void expect_not_empty(struct review *review, const struct field *field)
{
	if (field->present && is_empty(field->text))
		refuse(review, field, "cannot be empty: give it a value, or remove it");
}

void expect_range(struct review *review, const struct field *field, int64_t least, int64_t most)
{
	if (!field->present || (field->number >= least && field->number <= most))
		return;
	if (most == INT64_MAX)
		refuse(review, field, "must be at least %" PRId64 ", but is %" PRId64, least, field->number);
	else
		refuse(review, field, "must be from %" PRId64 " to %" PRId64 ", but is %" PRId64, least, most,
		       field->number);
}

static void append_alternatives(struct buffer *out, const char *const *words)
{
	for (const char *const *word = words; *word; word++) {
		buffer_separate(out, word[1] ? ", " : " or ");
		buffer_puts(out, *word);
	}
}

void expect_choice_up_to(struct review *review, const struct field *field, const char *const *choices,
                         int newest)
{
	AUTO(buffer_clear) struct buffer alternatives = {0};
	struct suggestion suggestion = {.word = field->text};

	if (!field->present || is_one_of(field->text, choices))
		return;

	for (const char *const *choice = choices; *choice; choice++)
		suggestion_offer(&suggestion, *choice);
	if (suggestion.best) {
		refuse(review, field, "\"%.80s\" is not a value that it can have: did you mean %s?",
		       field->text, suggestion.best);
		return;
	}

	/* A kubelet that is newer than the list may know more values than we do. */
	append_alternatives(&alternatives, choices);
	object_to(review, error_before(review, newest + 1), field,
	          "\"%.80s\" is not a value that it can have: use %s", field->text, alternatives.data);
}

void expect_choice(struct review *review, const struct field *field, const char *const *choices)
{
	expect_choice_up_to(review, field, choices, KUBELET_NEWEST);
}

void expect_labels(struct review *review, const struct field *labels)
{
	FIELD_FOREACH (label, labels) {
		expect_text_format(review, SEVERITY_ERROR, label, label->key, FORMAT_LABEL_KEY);
		expect_format(review, label, FORMAT_LABEL_VALUE);
	}
}

void expect_one_member(struct review *review, const struct field *object, const char *const *keys)
{
	AUTO(buffer_clear) struct buffer alternatives = {0};
	const struct field *first = NULL;

	FIELD_FOREACH (member, object) {
		if (!is_one_of(member->key, keys))
			continue;
		if (first)
			refuse(review, member, "cannot go with %s on line %u: keep only one of them",
			       first->key, first->line);
		else
			first = member;
	}
	if (first || !object->present)
		return;

	append_alternatives(&alternatives, keys);
	refuse(review, object, "needs one of %s", alternatives.data);
}

void expect_unique(struct review *review, struct field_index *seen, const struct field *field,
                   const char *what)
{
	if (is_empty(field->text))
		return;

	const struct field *earlier = field_index_add(seen, field->text, field->parent);
	if (earlier)
		refuse(review, field,
		       "a second %s has \"%.80s\", like the one on line %u: change or remove one of them",
		       what, field->text, earlier->line);
}

void require(struct review *review, const struct field *field)
{
	if (!field->present)
		refuse(review, field, "is missing: add it");
	else if (is_empty(field->text) && !field->first)
		refuse(review, field, "is empty: give it a value");
}

void require_range(struct review *review, const struct field *field, int64_t least, int64_t most)
{
	require(review, field);
	expect_range(review, field, least, most);
}
