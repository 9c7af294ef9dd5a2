/* Reads files that the user named, which may be pipes, within a limit and until a stop signal. */
#include "guard/base/file.h"

#include <errno.h>
#include <unistd.h>

#include "guard/base/signals.h"
#include "guard/base/text.h"

void close_fd(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

void close_stream(FILE **stream)
{
	if (*stream && *stream != stdin)
		fclose(*stream);
	*stream = NULL;
}

const char *input_name(const char *path)
{
	return streq(path, "-") ? "standard input" : path;
}

int fail_too_large(struct error *err, const char *what, size_t limit)
{
	return fail_limit(err, "%s is larger than the limit of %zu MiB", what, limit / MIB(1));
}

FILE *input_open(const char *path, size_t limit, struct error *err)
{
	FILE *stream = stdin;
	struct stat status;

	if (!streq(path, "-"))
		stream = fopen(path, "re");
	if (!stream) {
		/* Opening a named pipe blocks, and a stop signal ends that. */
		if (signals_check(err) == 0)
			error_set_errno(err, FAILURE_INPUT, "cannot open %s", path);
		return NULL;
	}
	if (fstat(fileno(stream), &status) == 0 && (uintmax_t)status.st_size > limit) {
		fail_too_large(err, input_name(path), limit);
		close_stream(&stream);
		return NULL;
	}
	return stream;
}

int input_read(FILE *stream, void *data, size_t size, size_t *got, struct error *err)
{
	if (signals_check(err) < 0)
		return -1;
	*got = fread(data, 1, size, stream);
	if (!ferror(stream))
		return 0;
	if (signals_check(err) < 0)
		return -1;
	return fail_errno(err, FAILURE_INPUT, "cannot read it");
}

int file_read(const char *path, size_t limit, struct buffer *content, struct error *err)
{
	AUTO(close_stream) FILE *stream = input_open(path, limit, err);
	AUTO(buffer_clear) struct buffer bytes = {0};
	char chunk[16384];
	size_t got = sizeof chunk;

	if (!stream)
		return -1;
	while (got == sizeof chunk) {
		if (input_read(stream, chunk, sizeof chunk, &got, err) < 0)
			return fail_within(err, "%s", input_name(path));
		buffer_append(&bytes, chunk, got);
		if (bytes.size > limit)
			return fail_too_large(err, input_name(path), limit);
	}
	buffer_clear(content);
	*content = TAKE(bytes);
	return 0;
}

char *path_beside(const char *file, const char *path)
{
	const char *slash = strrchr(file, '/');

	if (path[0] == '/')
		return xstrdup(path);
	if (!slash)
		return xformat("./%s", path);
	return xformat("%.*s/%s", (int)(slash - file), file, path);
}

const char *path_within(const char *path, const char *directory)
{
	const char *rest = after_prefix(path, directory);

	if (rest && has_suffix(directory, "/"))
		return rest - 1;
	return rest && (*rest == '\0' || *rest == '/') ? rest : NULL;
}
