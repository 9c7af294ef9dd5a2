/* Parses and applies label selectors. Each parsing function moves `*at` past what it has read. */
#include "guard/model/selector.h"

#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./"

/* Skips blanks, and then `symbol` if that comes next. */
static bool consume(const char **at, const char *symbol)
{
	*at += strspn(*at, " \t");

	const char *rest = after_prefix(*at, symbol);
	if (rest)
		*at = rest;
	return rest != NULL;
}

static char *take_word(const char **at)
{
	*at += strspn(*at, " \t");

	size_t size = strspn(*at, WORD);
	char *word = xformat("%.*s", (int)size, *at);
	*at += size;
	return word;
}

/* Reads "(a, b)". */
static bool parse_set(const char **at, struct strings *values)
{
	if (!consume(at, "("))
		return false;
	do
		ARRAY_APPEND(*values, take_word(at));
	while (consume(at, ","));
	return consume(at, ")");
}

/* Reads "key", "!key", "key=value", "key==value", "key!=value", "key in (...)" or "key notin (...)". */
static bool parse_requirement(const char **at, struct requirement *requirement)
{
	requirement->negated = consume(at, "!");
	requirement->key = take_word(at);
	if (is_empty(requirement->key))
		return false;
	if (requirement->negated)
		return true;

	if (consume(at, "==") || consume(at, "=")) {
		ARRAY_APPEND(requirement->values, take_word(at));
		return true;
	}
	if (consume(at, "!=")) {
		requirement->negated = true;
		ARRAY_APPEND(requirement->values, take_word(at));
		return true;
	}
	if (consume(at, "in"))
		return parse_set(at, &requirement->values);
	if (consume(at, "notin")) {
		requirement->negated = true;
		return parse_set(at, &requirement->values);
	}
	return true;
}

int selector_parse(const char *text, struct selector *selector, struct error *err)
{
	AUTO(selector_clear) struct selector parsed = {0};
	const char *at = text;
	bool valid;

	do {
		ARRAY_APPEND(parsed, (struct requirement){0});
		valid = parse_requirement(&at, &parsed.items[parsed.count - 1]);
	} while (valid && consume(&at, ","));
	if (!valid || *at) {
		error_set(err, FAILURE_INPUT, "the label selector '%s' is malformed at character %td", text,
		          at - text + 1);
		return fail_advising(err, "Write it like 'app=etcd,tier!=web' or 'app in (a,b)'");
	}
	*selector = TAKE(parsed);
	return 0;
}

bool selector_matches(const struct selector *selector, const struct pod *pod)
{
	ARRAY_FOREACH (requirement, *selector) {
		const char *value = pod_label(pod, requirement->key);
		bool found = value != NULL;

		if (found && requirement->values.count > 0)
			found = strings_contain(&requirement->values, value);
		if (found == requirement->negated)
			return false;
	}
	return true;
}

void selector_clear(struct selector *selector)
{
	ARRAY_FOREACH (requirement, *selector) {
		free(requirement->key);
		strings_clear(&requirement->values);
	}
	ARRAY_CLEAR(*selector);
}
