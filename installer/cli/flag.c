/* Checks a flag's value and stores it. */
#include "cli/flag.h"

#include "guard/base/clock.h"
#include "guard/model/names.h"
#include "guard/model/selector.h"

bool flag_has_choices(const struct flag *flag)
{
	return flag->placeholder && strchr(flag->placeholder, '|');
}

bool flag_needs_value(const struct flag *flag)
{
	return flag->type != FLAG_SWITCH && !flag->implied;
}

bool flag_collects(const struct flag *flag)
{
	return flag->list || flag->repeated;
}

static bool holds_number(const struct flag *flag)
{
	return flag->type == FLAG_NUMBER || flag->type == FLAG_INTEGER || flag->type == FLAG_DURATION;
}

void flag_reset(const struct flag *flag, void *member)
{
	if (flag_collects(flag))
		strings_clear(member);
	else if (flag->type == FLAG_SWITCH)
		*(bool *)member = false;
	else if (holds_number(flag))
		*(int64_t *)member = NOT_GIVEN;
	else
		string_replace(member, NULL);
}

static bool is_choice(const char *choices, const char *value)
{
	AUTO_FREE char *all = xformat("|%s|", choices);
	AUTO_FREE char *one = xformat("|%s|", value);

	return !strchr(value, '|') && strstr(all, one);
}

/* Returns whether the value is valid. If the flag holds a number, that goes to `number`. */
static bool parse_value(const struct flag *flag, const char *value, int64_t *number)
{
	if (flag->type == FLAG_INTEGER && value[0] == '-') {
		*number = -parse_number(value + 1);
		return *number <= 0;
	}
	switch (flag->type) {
	case FLAG_SWITCH:
		return IS_ONE_OF(value, "true", "false");
	case FLAG_NUMBER:
	case FLAG_INTEGER:
		*number = parse_number(value);
		return *number >= 0;
	case FLAG_DURATION:
		return duration_parse(value, number);
	case FLAG_NAME:
		return is_dns_subdomain(value);
	case FLAG_STATIC_POD:
		return is_static_pod_name(value) && !has_suffix(value, ".yaml");
	default:
		if (flag_has_choices(flag))
			return is_choice(flag->placeholder, value);
		return !is_empty(value);
	}
}

static const char *expected_value(const struct flag *flag)
{
	switch (flag->type) {
	case FLAG_SWITCH:
		return "true or false";
	case FLAG_NUMBER:
	case FLAG_INTEGER:
		return "a whole number such as 7";
	case FLAG_DURATION:
		return "a duration with its unit, such as 90s or 1m30s";
	case FLAG_NAME:
		return "a name of lower-case letters, digits, '-' and '.'";
	case FLAG_STATIC_POD:
		return "a manifest's name without its directory and '.yaml', such as etcd-pod";
	default:
		if (flag_has_choices(flag))
			return flag->placeholder;
		return "a value";
	}
}

bool flag_accepts(const struct flag *flag, const char *value)
{
	int64_t number;

	return parse_value(flag, value, &number);
}

static int add_to_selector(char **selector, const char *value, struct error *err)
{
	AUTO(selector_clear) struct selector parsed = {0};

	if (selector_parse(value, &parsed, err) < 0)
		return -1;

	AUTO_FREE char *before = TAKE(*selector);
	if (before)
		*selector = xformat("%s,%s", before, value);
	else
		*selector = xstrdup(value);
	return 0;
}

static int store_one(const struct flag *flag, const char *value, void *member, struct error *err)
{
	int64_t number = 0;

	if (!parse_value(flag, value, &number))
		return fail(err, FAILURE_INPUT, "--%s takes %s, not \"%.200s\"", flag->name,
		            expected_value(flag), value);

	if (flag_collects(flag))
		strings_add_once(member, value);
	else if (flag->type == FLAG_SELECTOR)
		return add_to_selector(member, value, err);
	else if (flag->type == FLAG_SWITCH)
		*(bool *)member = streq(value, "true");
	else if (holds_number(flag))
		*(int64_t *)member = number;
	else
		string_replace(member, value);
	return 0;
}

int flag_store(const struct flag *flag, const char *value, void *member, struct error *err)
{
	if (!flag->list)
		return store_one(flag, value, member, err);

	AUTO_FREE char *copy = xstrdup(value);
	char *rest = NULL;
	for (const char *item = strtok_r(copy, ", ", &rest); item; item = strtok_r(NULL, ", ", &rest))
		if (store_one(flag, item, member, err) < 0)
			return -1;
	return 0;
}
