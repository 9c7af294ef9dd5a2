#include "guard/report/report.h"

#include <inttypes.h>
#include <search.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <syslog.h>
#include <systemd/sd-daemon.h>
#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

/* One message, for all who listen. */
struct line {
	const struct notice *notice; /* NULL if it is no state */
	int priority;
	enum tone tone;
	const char *prefix, *text;
};

static bool stderr_is_journal(void)
{
	struct stat status;

	/* In a chroot or a container the socket may be out of reach, and libsystemd would not say so. */
	if (fstat(STDERR_FILENO, &status) < 0 || access("/run/systemd/journal/socket", W_OK) < 0)
		return false;

	AUTO_FREE char *identity = xformat("%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
	return streq(getenv("JOURNAL_STREAM"), identity);
}

void report_open(struct report *report)
{
	uint64_t microseconds = 0;

	*report = (struct report){.revision = -1,
	                          .stderr_is_journal = stderr_is_journal(),
	                          .terminal = is_terminal(STDERR_FILENO),
	                          .colour = has_colour(STDERR_FILENO)};
	if (sd_watchdog_enabled(0, &microseconds) > 0)
		report->watchdog_interval = later((msec_t)(microseconds / 2000), 1);
}

void report_close(struct report *report)
{
	report_progress(report, NULL, 0);
	tdestroy(report->said, free);
	tdestroy(report->said_before, free);
	free(report->culprit);
	free(report->culprit_namespace);
}

static void erase_progress(struct report *report)
{
	if (TAKE(report->progress_drawn_at))
		fputs(ERASE_LINE, stderr);
}

static void add_field(struct strings *fields, const char *name, const char *value)
{
	struct buffer field = {0};

	if (!value)
		return;
	buffer_printf(&field, "%s=", name);
	append_printable(&field, value);
	ARRAY_APPEND(*fields, field.data);
}

static bool send_to_journal(const struct report *report, const struct line *line)
{
	AUTO(strings_clear) struct strings fields = {0};
	AUTO_FREE char *message = xformat("%s%s%s", line->notice ? state_name(line->notice->state) : "",
	                                  line->notice ? ": " : "", line->text);
	const struct notice *notice = line->notice ?: &(struct notice){0};

	add_field(&fields, "MESSAGE", message);
	add_field(&fields, "SYSLOG_IDENTIFIER", "installer-guard");
	ARRAY_APPEND(fields, xformat("PRIORITY=%d", line->priority));
	if (line->notice) {
		add_field(&fields, "MESSAGE_ID", state_info(notice->state)->message_id);
		add_field(&fields, "GUARD_STATE", state_name(notice->state));
	}
	add_field(&fields, "GUARD_NODE", report->node);
	add_field(&fields, "GUARD_NAMESPACE", notice->namespace ?: report->namespace);
	if (report->revision >= 0)
		ARRAY_APPEND(fields, xformat("GUARD_REVISION=%" PRId64, report->revision));
	add_field(&fields, "GUARD_POD", notice->pod);
	add_field(&fields, "GUARD_REASON", notice->reason);

	AUTO_FREE struct iovec *vector = xcalloc(fields.count, sizeof *vector);
	for (size_t i = 0; i < fields.count; i++)
		vector[i] = (struct iovec){fields.items[i], strlen(fields.items[i])};
	return sd_journal_sendv(vector, (int)fields.count) >= 0;
}

static void emit(struct report *report, const struct line *line)
{
	AUTO(buffer_clear) struct buffer out = {0};
	bool for_journal = line->priority < LOG_DEBUG;

	if (for_journal && send_to_journal(report, line) && report->stderr_is_journal)
		return;
	erase_progress(report);
	if (line->prefix)
		buffer_printf(&out, "%s%s:%s ", report->colour ? tone_start(line->tone) : "", line->prefix,
		              report->colour ? TONE_END : "");
	append_printable(&out, line->text);
	buffer_puts(&out, "\n");
	fputs(out.data, stderr);
}

static int compare_keys(const void *a, const void *b)
{
	return strcmp(a, b);
}

/* Takes the key. */
static bool is_news(struct report *report, char *key)
{
	bool said_before = tfind(key, &report->said_before, compare_keys);
	char *const *said = tsearch(key, &report->said, compare_keys);

	if (said && *said == key)
		return !said_before;
	free(key);
	return false;
}

void report_next_look(struct report *report)
{
	tdestroy(report->said_before, free);
	report->said_before = TAKE(report->said);
}

void report_status(const char *text)
{
	AUTO(buffer_clear) struct buffer status = {0};

	buffer_puts(&status, "STATUS=");
	append_printable(&status, text);
	sd_notify(0, status.data);
}

void report_ready(void)
{
	sd_notify(0, "READY=1");
}

static void emit_state(struct report *report, const struct notice *notice, const char *prefix,
                       const char *text)
{
	const struct state_info *info = state_info(notice->state);
	AUTO_FREE char *status = xformat("%s: %s", info->name, text);

	emit(report, &(struct line){notice, info->priority, info->tone, prefix, text});
	report_status(status);
}

void report_state(struct report *report, const struct notice *notice, const char *format, ...)
{
	bool lasting = notice->state == STATE_WAITING || notice->state == STATE_SETTLING ||
	               notice->state == STATE_WOULD_RELEASE;
	va_list arguments;

	if (lasting && !is_news(report, xformat("%d/%s/%s/%s", notice->state, notice->namespace ?: "",
	                                        notice->pod ?: "", notice->reason ?: "")))
		return;
	va_start(arguments, format);
	AUTO_FREE char *text = xvformat(format, arguments);
	va_end(arguments);
	emit_state(report, notice, state_name(notice->state), text);
}

void report_warning(struct report *report, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *text = xvformat(format, arguments);
	va_end(arguments);
	if (is_news(report, xstrdup(text)))
		emit(report, &(struct line){NULL, LOG_WARNING, TONE_PENDING, "warning", text});
}

void report_detail(struct report *report, int level, const char *format, ...)
{
	va_list arguments;

	if (report->verbosity < level)
		return;
	va_start(arguments, format);
	AUTO_FREE char *text = xvformat(format, arguments);
	va_end(arguments);
	emit(report, &(struct line){NULL, level > 0 ? LOG_DEBUG : LOG_INFO, TONE_PLAIN, NULL, text});
}

void report_blame(struct report *report, const char *namespace, const char *pod)
{
	string_replace(&report->culprit_namespace, namespace);
	string_replace(&report->culprit, pod);
}

void report_failure(struct report *report, const struct error *err)
{
	const struct notice notice = {.state = state_of_failure(err->code),
	                              .namespace = report->culprit_namespace,
	                              .pod = report->culprit,
	                              .reason = err->message};
	const char *stop = has_suffix(err->message, ".") || has_suffix(err->message, "?") ? "" : ".";
	AUTO_FREE char *text = err->advice[0] ? xformat("%s%s %s%s", err->message, stop, err->advice,
	                                                has_suffix(err->advice, "?") ? "" : ".")
	                                      : xstrdup(err->message);

	report_progress(report, NULL, 0);
	emit_state(report, &notice, notice.state == STATE_FAILED ? "error" : state_name(notice.state), text);
}

void report_progress(struct report *report, const char *text, msec_t deadline)
{
	if (!report->terminal || streq(text, report->progress))
		return;
	erase_progress(report);
	string_replace(&report->progress, text);
	report->progress_deadline = deadline;
}

static void draw_progress(struct report *report, msec_t now)
{
	AUTO(buffer_clear) struct buffer line = {0};
	struct winsize size = {0};

	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	buffer_printf(&line, "[%s left] ",
	              duration_text((report->progress_deadline - now + 500) / 1000 * 1000).text);
	append_printable(&line, report->progress);

	/* A line that wraps cannot be erased. */
	size_t width = (size.ws_col ?: 80U) - 1;
	while (width > 0 && width < line.size && (line.data[width] & 0xc0) == 0x80)
		width--;
	buffer_truncate(&line, width);
	fprintf(stderr, ERASE_LINE "%s", line.data);
	report->progress_drawn_at = now;
}

msec_t report_tick(struct report *report)
{
	msec_t now = monotonic_now(), next = NEVER;

	if (report->watchdog_interval) {
		if (now >= report->watchdog_due) {
			sd_notify(0, "WATCHDOG=1");
			report->watchdog_due = now + report->watchdog_interval;
		}
		next = report->watchdog_due;
	}
	if (report->progress) {
		if (now - report->progress_drawn_at >= SECONDS(1))
			draw_progress(report, now);
		next = earlier(next, report->progress_drawn_at + SECONDS(1));
	}
	return next;
}
