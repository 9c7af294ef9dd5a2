/* Reads the journal backwards, through libsystemd. */
#include "guard/node/kubelet_journal.h"

#include <systemd/sd-journal.h>

#include "guard/model/log_cause.h"

#define MOST_LINE_BYTES 2000

/* A field of the present entry, or NULL. The caller frees it. */
static char *field(sd_journal *journal, const char *name)
{
	size_t skipped = strlen(name) + strlen("="), size;
	const void *data;

	if (sd_journal_get_data(journal, name, &data, &size) < 0 || size < skipped)
		return NULL;
	return xformat("%.*s", (int)earlier((msec_t)(size - skipped), MOST_LINE_BYTES),
	               (const char *)data + skipped);
}

struct kubelet_log kubelet_log_read(int64_t except)
{
	AUTO(sd_journal_closep) sd_journal *journal = NULL;
	struct kubelet_log log = {0};
	int64_t chosen = 0;
	sd_id128_t boot;

	if (sd_id128_get_boot(&boot) < 0 ||
	    sd_journal_open(&journal, SD_JOURNAL_LOCAL_ONLY | SD_JOURNAL_SYSTEM) < 0)
		return log;

	/* Any user can log under any name, but journald itself notes the user. */
	AUTO_FREE char *this_boot = xformat("_BOOT_ID=" SD_ID128_FORMAT_STR, SD_ID128_FORMAT_VAL(boot));
	const char *const matches[] = {"SYSLOG_IDENTIFIER=kubelet", "_UID=0", this_boot};
	for (size_t i = 0; i < LENGTH_OF(matches); i++)
		if (sd_journal_add_match(journal, matches[i], 0) < 0)
			return log;

	sd_journal_seek_tail(journal);
	for (size_t seen = 0; seen < LOG_CAUSE_LINES && sd_journal_previous(journal) > 0; seen++) {
		AUTO_FREE char *process = field(journal, "_PID");
		AUTO_FREE char *message = field(journal, "MESSAGE");
		int64_t pid = parse_number(text_or(process, ""));
		uint64_t microseconds = 0;

		if (pid == except || is_empty(message))
			continue;
		if (chosen && pid != chosen)
			break;
		sd_journal_get_realtime_usec(journal, &microseconds);
		chosen = pid;
		log.from = (msec_t)(microseconds / 1000);
		log.until = later(log.until, log.from);
		strings_add(&log.lines, message);
	}

	for (size_t i = 0; i < log.lines.count / 2; i++) {
		char **first = &log.lines.items[i], **last = &log.lines.items[log.lines.count - 1 - i];
		char *swapped = *first;

		*first = *last;
		*last = swapped;
	}
	return log;
}

void kubelet_log_clear(struct kubelet_log *log)
{
	strings_clear(&log->lines);
}

char *kubelet_complaint_about(const char *subject)
{
	AUTO(kubelet_log_clear) struct kubelet_log log = kubelet_log_read(0);

	for (size_t i = log.lines.count; i-- > 0;)
		if (log.lines.items[i][0] == 'E' && strstr(log.lines.items[i], "Error syncing pod") &&
		    strstr(log.lines.items[i], subject))
			return log_cause(&(struct strings){.items = &log.lines.items[i], .count = 1});
	return NULL;
}
