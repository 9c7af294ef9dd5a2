/* Writes Prometheus's text format. */
#include "guard/report/metrics.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "guard/base/file.h"

#define PREFIX "installer_guard_"
#define READABLE_BY_ALL 0644

void metrics_begin_gauge(struct buffer *out, const char *name, const char *help)
{
	buffer_printf(out, "# HELP " PREFIX "%s %s\n", name, help);
	buffer_printf(out, "# TYPE " PREFIX "%s gauge\n", name);
}

void metrics_add_sample(struct buffer *out, const char *name, const char *label, const char *text,
                        int64_t value)
{
	AUTO(buffer_clear) struct buffer quoted = {0};

	append_printable(&quoted, text);
	buffer_replace_all(&quoted, "\\", "\\\\");
	buffer_replace_all(&quoted, "\"", "\\\"");
	buffer_printf(out, PREFIX "%s{%s=\"%s\"} %" PRId64 "\n", name, label, buffer_text(&quoted), value);
}

void metrics_add_ratio(struct buffer *out, const char *name, double ratio)
{
	buffer_printf(out, PREFIX "%s %.4f\n", name, ratio);
}

/* Closes `fd`. On failure errno says why. */
static bool fill(int fd, const struct buffer *text)
{
	AUTO(close_fd) int owned = fd;

	for (size_t done = 0; done < text->size;) {
		ssize_t written = write(owned, text->data + done, text->size - done);

		if (written < 0)
			return false;
		done += (size_t)written;
	}
	return fchmod(owned, READABLE_BY_ALL) == 0;
}

/*
 * The scratch file does not end in ".prom", so the collector passes over it. It is made exclusively, as the
 * directory may be the exporter's own. Nothing is synced: the next run makes up for what a crash loses.
 */
int metrics_write_file(const char *path, const struct buffer *text, struct error *err)
{
	AUTO_FREE char *scratch = path_beside(path, ".installer-guard-XXXXXX");
	int fd = mkostemp(scratch, O_CLOEXEC);

	if (fd < 0)
		return fail_errno(err, FAILURE_GENERAL, "cannot create a file beside %s", path);
	if (fill(fd, text) && rename(scratch, path) == 0)
		return 0;
	error_set_errno(err, FAILURE_GENERAL, "cannot write %s", path);
	unlink(scratch);
	return -1;
}
