/* Checks a flag's value and stores it. */
#include "options.h"

#include "guard/model/names.h"
#include "guard/model/selector.h"

static void *target(const struct flag *flag, struct options *options)
{
	return (char *)options + flag->offset;
}

void flag_reset(const struct flag *flag, struct options *options)
{
	if (flag->list)
		strings_clear(target(flag, options));
	else if (flag->type >= FLAG_TEXT)
		string_replace(target(flag, options), NULL);
	else if (flag->type != FLAG_SWITCH)
		*(int64_t *)target(flag, options) = -1;
}

static bool is_choice(const char *choices, const char *value)
{
	AUTO_FREE char *all = xformat("|%s|", choices), *one = xformat("|%s|", value);

	return !strchr(value, '|') && strstr(all, one);
}

/* Returns what the value should have been, or NULL. */
static const char *check(const struct flag *flag, const char *value, int64_t *number)
{
	bool negative = flag->type == FLAG_INTEGER && value[0] == '-';

	switch (flag->type) {
	case FLAG_SWITCH:
		*number = streq(value, "true");
		return IS_ONE_OF(value, "true", "false") ? NULL : "true or false";
	case FLAG_NUMBER:
	case FLAG_INTEGER:
		*number = parse_number(value + negative);
		if (*number < 0)
			return "a whole number such as 7";
		*number *= negative ? -1 : 1;
		return NULL;
	case FLAG_DURATION:
		return duration_parse(value, number) ? NULL
		                                     : "a duration with its unit, such as 90s or 1m30s";
	case FLAG_NAME:
		return is_dns_subdomain(value) ? NULL : "a name of lower-case letters, digits, '-' and '.'";
	case FLAG_STATIC_POD:
		return is_static_pod_name(value) && !has_suffix(value, ".yaml")
		               ? NULL
		               : "a manifest's name without its directory and '.yaml', such as etcd-pod";
	default:
		if (flag_has_choices(flag))
			return is_choice(flag->placeholder, value) ? NULL : flag->placeholder;
		return *value ? NULL : "a value";
	}
}

static int store_selector(char **selector, const char *value, struct error *err)
{
	AUTO(selector_clear) struct selector parsed = {0};
	AUTO_FREE char *before = TAKE(*selector);

	*selector = before ? xformat("%s,%s", before, value) : xstrdup(value);
	return selector_parse(value, &parsed, err);
}

static int store_one(const struct flag *flag, const char *value, void *stored, struct error *err)
{
	int64_t number = 0;
	const char *expected = check(flag, value, &number);

	if (expected)
		return fail(err, FAILURE_INPUT, "--%s takes %s, not \"%.200s\"", flag->name, expected, value);
	if (flag->list)
		strings_add_once(stored, value);
	else if (flag->type == FLAG_SELECTOR)
		return store_selector(stored, value, err);
	else if (flag->type >= FLAG_TEXT)
		string_replace(stored, value);
	else if (flag->type == FLAG_SWITCH)
		*(bool *)stored = number;
	else
		*(int64_t *)stored = number;
	return 0;
}

int flag_store(const struct flag *flag, const char *value, struct options *options, struct error *err)
{
	AUTO_FREE char *copy = xstrdup(value);
	char *rest = NULL;

	if (!flag->list)
		return store_one(flag, value, target(flag, options), err);
	for (const char *item = strtok_r(copy, ", ", &rest); item; item = strtok_r(NULL, ", ", &rest))
		if (store_one(flag, item, target(flag, options), err) < 0)
			return -1;
	return 0;
}
