/* The list of findings on one manifest. */
#include "guard/model/diagnostic.h"

enum {
	MOST_OF_EACH_SEVERITY = 100
};

bool diagnostics_have_room(const struct diagnostics *list, enum severity severity)
{
	if (severity == SEVERITY_ERROR)
		return list->errors < MOST_OF_EACH_SEVERITY;
	return list->warnings < MOST_OF_EACH_SEVERITY;
}

static bool has_error_at(const struct diagnostics *list, const char *path)
{
	ARRAY_FOREACH (known, *list)
		if (known->severity == SEVERITY_ERROR && streq(known->path, path))
			return true;
	return false;
}

void diagnostics_add(struct diagnostics *list, enum severity severity, unsigned line, const char *path,
                     const char *message)
{
	bool has_room = diagnostics_have_room(list, severity);

	if (has_room && !is_empty(path) && has_error_at(list, path))
		return;
	if (severity == SEVERITY_ERROR)
		list->errors++;
	else
		list->warnings++;
	if (!has_room)
		return;

	size_t position = list->count;
	ARRAY_APPEND(*list, (struct diagnostic){0});
	for (; position > 0 && list->items[position - 1].line > line; position--)
		list->items[position] = list->items[position - 1];
	list->items[position] = (struct diagnostic){
	        .severity = severity, .line = line, .path = xstrdup(path), .message = xstrdup(message)};
}

const struct diagnostic *diagnostics_first_error(const struct diagnostics *list)
{
	ARRAY_FOREACH (diagnostic, *list)
		if (diagnostic->severity == SEVERITY_ERROR)
			return diagnostic;
	return NULL;
}

void diagnostics_clear(struct diagnostics *list)
{
	ARRAY_FOREACH (diagnostic, *list) {
		free(diagnostic->path);
		free(diagnostic->message);
	}
	free(list->items);
	*list = (struct diagnostics){0};
}

char *diagnostic_text(const struct diagnostic *diagnostic)
{
	if (diagnostic->line == 0)
		return xstrdup(diagnostic->message);
	if (is_empty(diagnostic->path))
		return xformat("line %u: %s", diagnostic->line, diagnostic->message);
	return xformat("line %u: %s: %s", diagnostic->line, diagnostic->path, diagnostic->message);
}

const char *severity_name(enum severity severity)
{
	return severity == SEVERITY_ERROR ? "error" : "warning";
}
