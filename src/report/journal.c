/* Writes structured entries to the journal. */
#include "journal.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <sys/uio.h>
#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>
#include <unistd.h>

#include "guard/base/text.h"

bool stderr_is_journal(void)
{
	struct stat status;

	/* In a chroot or a container the socket may be out of reach, and libsystemd would not say so. */
	if (access("/run/systemd/journal/socket", W_OK) < 0)
		return false;
	if (fstat(STDERR_FILENO, &status) < 0)
		return false;

	AUTO_FREE char *identity = xformat("%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
	return streq(getenv("JOURNAL_STREAM"), identity);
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

bool journal_send(const struct journal_entry *entry)
{
	AUTO(strings_clear) struct strings fields = {0};

	if (entry->state) {
		AUTO_FREE char *message = xformat("%s: %s", entry->state->name, entry->text);

		add_field(&fields, "MESSAGE", message);
		add_field(&fields, "MESSAGE_ID", entry->state->message_id);
		add_field(&fields, "GUARD_STATE", entry->state->name);
	} else {
		add_field(&fields, "MESSAGE", entry->text);
	}
	add_field(&fields, "SYSLOG_IDENTIFIER", "installer-guard");
	ARRAY_APPEND(fields, xformat("PRIORITY=%d", entry->priority));
	add_field(&fields, "GUARD_NODE", entry->node);
	add_field(&fields, "GUARD_NAMESPACE", entry->namespace);
	if (entry->revision >= 0)
		ARRAY_APPEND(fields, xformat("GUARD_REVISION=%" PRId64, entry->revision));
	add_field(&fields, "GUARD_POD", entry->pod);
	add_field(&fields, "GUARD_REASON", entry->reason);

	AUTO_FREE struct iovec *vector = xcalloc(fields.count, sizeof *vector);
	for (size_t i = 0; i < fields.count; i++)
		vector[i] = (struct iovec){.iov_base = fields.items[i], .iov_len = strlen(fields.items[i])};
	return sd_journal_sendv(vector, (int)fields.count) >= 0;
}
