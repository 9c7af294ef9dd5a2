/* Knows the formats of klog, of etcd's two loggers, of logrus, and of Go's own last words. */
#include "guard/model/log_cause.h"

#include <ctype.h>

/* An error that is followed by more lines than this has been outlived. */
#define LATE_LINES 30

enum severity {
	SEVERITY_UNKNOWN,
	SEVERITY_INFO,
	SEVERITY_WARNING,
	SEVERITY_ERROR,
	SEVERITY_FATAL,
};

/* What follows a header such as "E0102 03:04:05.678901       1 run.go:72] ", or NULL. */
static const char *klog_message(const char *line)
{
	if (!isupper((unsigned char)line[0]) || strspn(line + 1, "0123456789") != 4 || line[5] != ' ')
		return NULL;

	const char *end = strstr(line, "] ");
	return end ? end + 2 : NULL;
}

static enum severity severity_of(const char *line)
{
	static const struct {
		enum severity severity;
		char klog;
		const char *marks[4];
	} levels[] = {
	        {SEVERITY_FATAL,
	         'F',
	         {"{\"level\":\"fatal\"", "{\"level\":\"panic\"", " C | ", " level=fatal "}},
	        {SEVERITY_ERROR, 'E', {"{\"level\":\"error\"", " E | ", " level=error "}},
	        {SEVERITY_WARNING, 'W', {"{\"level\":\"warn\"", " W | ", " level=warning "}},
	        {SEVERITY_INFO, 'I', {"{\"level\":\"info\"", " I | ", " level=info "}},
	};
	const char *message = klog_message(line);

	/* Kubernetes' programs log their end as a mere error. */
	if (after_prefix(message, "\"command failed\"") || after_prefix(line, "Error: "))
		return SEVERITY_FATAL;
	for (size_t i = 0; i < LENGTH_OF(levels); i++) {
		if (message && line[0] == levels[i].klog)
			return levels[i].severity;
		for (size_t m = 0; !message && m < LENGTH_OF(levels[i].marks) && levels[i].marks[m]; m++)
			if (strstr(line, levels[i].marks[m]))
				return levels[i].severity;
	}
	return SEVERITY_UNKNOWN;
}

static const char *last_of(const struct strings *lines, enum severity severity, size_t most)
{
	for (size_t back = 1; back <= lines->count && back <= most; back++)
		if (severity_of(lines->items[lines->count - back]) == severity)
			return lines->items[lines->count - back];
	return NULL;
}

static const char *choose_line(const struct strings *lines)
{
	const char *fatal = last_of(lines, SEVERITY_FATAL, lines->count);
	const char *last = lines->items[lines->count - 1];

	for (size_t i = 0; i < lines->count; i++) {
		if (!after_prefix(lines->items[i], "panic: ") &&
		    !after_prefix(lines->items[i], "fatal error: "))
			continue;
		/* A logger that panics has just said the same, with the error and the file. */
		if (i > 0 && severity_of(lines->items[i - 1]) == SEVERITY_FATAL)
			return lines->items[i - 1];
		return lines->items[i];
	}
	if (fatal)
		return fatal;
	/* etcd names a bad flag just before its usage text. */
	for (size_t i = 1; i < lines->count; i++)
		if (after_prefix(lines->items[i], "Usage:"))
			return lines->items[i - 1];
	/* What bypasses the logger is usually a program's last word. */
	if (severity_of(last) == SEVERITY_UNKNOWN)
		return last;

	const char *error = last_of(lines, SEVERITY_ERROR, LATE_LINES);
	return text_or(error, text_or(last_of(lines, SEVERITY_WARNING, LATE_LINES), last));
}

char *log_cause(const struct strings *lines)
{
	if (lines->count == 0)
		return NULL;

	const char *line = choose_line(lines);
	const char *members = after_prefix(line, "{\"level\":") ? strstr(line, "\"msg\":") : NULL;
	if (!members)
		return xstrdup(text_or(klog_message(line), line));

	/* The line may have been cut short, so it is not parsed as JSON. */
	const char *trace = strstr(members, ",\"stacktrace\":");
	size_t size = trace ? (size_t)(trace - members) : strlen(members) - has_suffix(members, "}");
	return xformat("%.*s", (int)size, members);
}
