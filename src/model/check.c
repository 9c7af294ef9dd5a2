/* A list of answers, which owns their words. */
#include "guard/model/check.h"

const char *check_result_name(enum check_result result)
{
	static const char *const names[] = {
	        [CHECK_NOT_SEEN] = "not-seen",
	        [CHECK_PASSED] = "passed",
	        [CHECK_FAILED] = "failed",
	        [CHECK_SKIPPED] = "skipped",
	};

	return names[result];
}

static struct check *last_of(struct checks *checks)
{
	return &checks->list.items[checks->list.count - 1];
}

struct check *checks_add(struct checks *checks, const char *name, enum check_result result,
                         const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *reason = xvformat(format, arguments);
	va_end(arguments);

	checks_add_copy(checks, &(struct check){.name = name, .result = result, .reason = reason});
	return last_of(checks);
}

void checks_advise(struct checks *checks, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *advice = xvformat(format, arguments);
	va_end(arguments);

	last_of(checks)->advice = arena_strdup(&checks->arena, advice);
}

void checks_set_subject(struct checks *checks, const char *subject)
{
	last_of(checks)->subject = arena_strdup(&checks->arena, subject);
}

void checks_add_copy(struct checks *checks, const struct check *check)
{
	struct check copy = *check;

	copy.reason = arena_strdup(&checks->arena, check->reason);
	copy.advice = arena_strdup(&checks->arena, check->advice);
	copy.subject = arena_strdup(&checks->arena, check->subject);
	ARRAY_APPEND(checks->list, copy);
}

const struct check *checks_find(const struct checks *checks, const char *name, enum check_result result)
{
	ARRAY_FOREACH (check, checks->list)
		if (check->result == result && (!name || streq(check->name, name)))
			return check;
	return NULL;
}

bool checks_passed(const struct checks *checks, const char *name)
{
	return checks_find(checks, name, CHECK_PASSED) && !checks_find(checks, name, CHECK_FAILED);
}

void checks_skip(struct checks *checks, const struct strings *names)
{
	ARRAY_FOREACH (check, checks->list)
		if (strings_contain(names, check->name))
			check->result = CHECK_SKIPPED;
}

void checks_write_json(const struct checks *checks, struct json_writer *json)
{
	json_begin_array(json, "checks");
	ARRAY_FOREACH (check, checks->list) {
		json_begin_object(json, NULL);
		json_put_string(json, "name", check->name);
		json_put_string(json, "result", check_result_name(check->result));
		json_put_string(json, "reason", check->reason);
		json_put_string(json, "advice", check->advice);
		json_end_object(json);
	}
	json_end_array(json);
}

void checks_clear(struct checks *checks)
{
	arena_clear(&checks->arena);
	ARRAY_CLEAR(checks->list);
}
