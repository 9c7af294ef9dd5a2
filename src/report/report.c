/* Decides what is worth saying, and says it to the journal, standard error and the service manager. */
#include "guard/report/report.h"

#include <search.h>
#include <stdio.h>
#include <syslog.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "journal.h"

/* One message, for all who listen. */
struct line {
	const char *text;
	int priority;
	/* NULL unless it is a change of state. */
	const struct notice *notice;
	/* The word before the text on standard error, or NULL, and its colour. */
	const char *prefix;
	enum tone tone;
	bool is_for_journal_only;
};

void report_open(struct report *report)
{
	*report = (struct report){.revision = -1, .stderr_is_journal = stderr_is_journal()};
}

void report_close(struct report *report)
{
	progress_clear(&report->progress);
	tdestroy(report->said, free);
	tdestroy(report->said_before, free);
	strings_clear(&report->ending);
	free(report->blamed_pod);
	free(report->blamed_namespace);
}

void report_be_brief(struct report *report)
{
	if (report->verbosity == 0 && !report->stderr_is_journal)
		report->phase_began = monotonic_now();
}

bool report_is_brief(const struct report *report)
{
	return report->phase_began != 0;
}

msec_t report_phase_age(const struct report *report)
{
	return monotonic_now() - report->phase_began;
}

static bool send_to_journal(const struct report *report, const struct line *line)
{
	struct journal_entry entry = {
	        .priority = line->priority,
	        .text = line->text,
	        .node = report->node,
	        .namespace = report->namespace,
	        .revision = report->revision,
	};

	if (line->notice) {
		entry.state = state_info(line->notice->state);
		entry.namespace = text_or(line->notice->namespace, report->namespace);
		entry.pod = line->notice->pod;
		entry.reason = line->notice->reason;
	}
	return journal_send(&entry);
}

static void write_to_stderr(struct report *report, const struct line *line)
{
	AUTO(buffer_clear) struct buffer out = {0};

	if (line->prefix) {
		AUTO_FREE char *prefix = xformat("%s:", line->prefix);

		append_in_tone(&out, STDERR_FILENO, line->tone, prefix);
		buffer_puts(&out, " ");
	}
	append_printable(&out, line->text);
	buffer_puts(&out, "\n");

	progress_make_room(&report->progress);
	fputs(buffer_text(&out), stderr);
}

static void emit(struct report *report, const struct line *line)
{
	bool is_in_journal = false;

	if (line->priority < LOG_DEBUG)
		is_in_journal = send_to_journal(report, line);
	if (line->is_for_journal_only)
		return;
	if (!is_in_journal || !report->stderr_is_journal)
		write_to_stderr(report, line);
}

static void emit_state(struct report *report, const struct notice *notice, const char *prefix,
                       const char *text)
{
	const struct state_info *info = state_info(notice->state);
	const struct line line = {
	        .text = text,
	        .priority = info->priority,
	        .notice = notice,
	        .prefix = prefix,
	        .tone = info->tone,
	        .is_for_journal_only = notice->is_routine && report_is_brief(report),
	};
	AUTO_FREE char *status = xformat("%s: %s", info->name, text);

	emit(report, &line);
	report_status(status);
}

static int compare_keys(const void *a, const void *b)
{
	return strcmp(a, b);
}

/* Notes that this look has something to say. Returns false if this look or the last has said it already. */
static bool note_if_new(struct report *report, const char *key)
{
	if (tfind(key, &report->said, compare_keys))
		return false;

	char *copy = xstrdup(key);
	if (!tsearch(copy, &report->said, compare_keys))
		free(copy);
	return !tfind(key, &report->said_before, compare_keys);
}

void report_next_look(struct report *report)
{
	tdestroy(report->said_before, free);
	report->said_before = TAKE(report->said);
}

/* Each look finds these again for as long as they last. The others are events, which happen once. */
static bool is_lasting(enum state state)
{
	return state == STATE_WAITING || state == STATE_SETTLING || state == STATE_WOULD_RELEASE;
}

void report_state(struct report *report, const struct notice *notice, const char *format, ...)
{
	va_list arguments;

	if (is_lasting(notice->state)) {
		AUTO_FREE char *key =
		        xformat("%d/%d/%s/%s/%s", notice->state,
		                notice->is_routine && report_is_brief(report), text_or(notice->namespace, ""),
		                text_or(notice->pod, ""), text_or(notice->reason, ""));

		if (!note_if_new(report, key))
			return;
	}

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

	const struct line line = {
	        .text = text, .priority = LOG_WARNING, .prefix = "warning", .tone = TONE_PENDING};
	if (note_if_new(report, text))
		emit(report, &line);
}

void report_quote(struct report *report, const char *line)
{
	AUTO_FREE char *text = xformat("  | %s", line);

	emit(report, &(struct line){.text = text, .priority = LOG_INFO});
}

void report_detail(struct report *report, int level, const char *format, ...)
{
	va_list arguments;

	if (report->verbosity < level)
		return;

	va_start(arguments, format);
	AUTO_FREE char *text = xvformat(format, arguments);
	va_end(arguments);

	emit(report, &(struct line){.text = text, .priority = level == 0 ? LOG_INFO : LOG_DEBUG});
}

void report_phase(struct report *report, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *text = xvformat(format, arguments);
	va_end(arguments);

	if (!report_is_brief(report)) {
		report_detail(report, 0, "%s", text);
		return;
	}
	report_detail(report, 0, "%s (%.1fs)", text, (double)report_phase_age(report) / 1000);
	report->phase_began = monotonic_now();
}

void report_ending(struct report *report, const char *format, ...)
{
	va_list arguments;

	if (!report_is_brief(report))
		return;
	va_start(arguments, format);
	ARRAY_APPEND(report->ending, xvformat(format, arguments));
	va_end(arguments);
}

void report_blame(struct report *report, const char *namespace, const char *pod)
{
	string_replace(&report->blamed_namespace, namespace);
	string_replace(&report->blamed_pod, pod);
}

static void end_sentence(struct buffer *text)
{
	if (!has_suffix(text->data, ".") && !has_suffix(text->data, "?"))
		buffer_puts(text, ".");
}

void report_failure(struct report *report, const struct error *err)
{
	AUTO(buffer_clear) struct buffer text = {0};
	const struct notice notice = {
	        .state = state_of_failure(err->code),
	        .namespace = report->blamed_namespace,
	        .pod = report->blamed_pod,
	        .reason = err->message,
	        .is_routine = report->ending.count > 0,
	};
	const char *prefix = notice.state == STATE_FAILED ? "error" : state_name(notice.state);

	buffer_puts(&text, err->message);
	if (!is_empty(err->advice)) {
		end_sentence(&text);
		buffer_printf(&text, " %s", err->advice);
		end_sentence(&text);
	}
	progress_clear(&report->progress);
	emit_state(report, &notice, prefix, buffer_text(&text));

	for (size_t i = 0; i < report->ending.count; i++) {
		bool is_last = i + 1 == report->ending.count;

		write_to_stderr(report, &(struct line){.text = report->ending.items[i],
		                                       .prefix = is_last ? prefix : NULL,
		                                       .tone = TONE_BAD});
	}
}

void report_progress(struct report *report, const char *text, msec_t deadline)
{
	if (text)
		progress_show(&report->progress, text, deadline);
	else
		progress_clear(&report->progress);
}

void report_ready(void)
{
	sd_notify(0, "READY=1");
}

void report_status(const char *text)
{
	AUTO(buffer_clear) struct buffer status = {0};

	buffer_puts(&status, "STATUS=");
	append_printable(&status, text);
	sd_notify(0, buffer_text(&status));
}
