/*
 * Reads the end of a container's log. Each line of the file is "TIME STREAM TAGS TEXT". The runtime splits a
 * long line into pieces: all but the last have the tag P, and pieces of the other stream may come between
 * them.
 */
#include "guard/node/container_log.h"

#include <fcntl.h>
#include <unistd.h>

#include "guard/base/file.h"
#include "guard/model/log_cause.h"
#include "guard/model/names.h"

#define POD_LOG_DIR "/var/log/pods"

enum stream {
	STREAM_OUTPUT,
	STREAM_ERROR,
	STREAM_COUNT,
};

struct piece {
	enum stream stream;
	bool partial;
	const char *text, *end;
};

/* A line in another format, such as Docker's JSON, is taken whole: it still tells the reader something. */
static struct piece parse_piece(const char *line, const char *end)
{
	static const char *const streams[] = {[STREAM_OUTPUT] = " stdout ", [STREAM_ERROR] = " stderr "};
	const char *after_time = memchr(line, ' ', (size_t)(end - line));

	for (enum stream stream = 0; after_time && stream < STREAM_COUNT; stream++) {
		size_t length = strlen(streams[stream]);
		if ((size_t)(end - after_time) <= length || memcmp(after_time, streams[stream], length) != 0)
			continue;

		const char *tags = after_time + length;
		const char *after_tags = memchr(tags, ' ', (size_t)(end - tags));
		return (struct piece){
		        .stream = stream,
		        .partial = tags[0] == 'P',
		        .text = after_tags ? after_tags + 1 : end,
		        .end = end,
		};
	}
	return (struct piece){.stream = STREAM_OUTPUT, .text = line, .end = end};
}

/* Keeps one byte more than a line may have, which shows that it was cut. A NUL would end the string early. */
static void append_piece(struct buffer *line, const struct piece *piece)
{
	for (const char *byte = piece->text; byte < piece->end && line->size <= CONTAINER_LOG_LINE; byte++)
		if (*byte != '\0')
			buffer_append(line, byte, 1);
}

static void finish_line(struct buffer *line, struct strings *lines)
{
	if (line->size > CONTAINER_LOG_LINE) {
		buffer_truncate(line, CONTAINER_LOG_LINE - strlen("..."));
		buffer_puts(line, "...");
	}
	if (has_suffix(buffer_text(line), "\r"))
		buffer_truncate(line, line->size - 1);
	if (strspn(buffer_text(line), " \t\r") < line->size)
		strings_add(lines, line->data);
	buffer_clear(line);
}

void container_log_parse(const char *data, size_t size, bool mid_line, size_t count, struct strings *lines)
{
	AUTO(strings_clear) struct strings all = {0};
	struct buffer unfinished[STREAM_COUNT] = {0};

	for (size_t start = 0; start < size;) {
		const char *end = memchr(data + start, '\n', size - start);
		if (!end)
			end = data + size;
		if (start > 0 || !mid_line) {
			struct piece piece = parse_piece(data + start, end);
			append_piece(&unfinished[piece.stream], &piece);
			if (!piece.partial)
				finish_line(&unfinished[piece.stream], &all);
		}
		start = (size_t)(end - data) + 1;
	}
	/* A program's last words need not end in a line break. */
	for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
		finish_line(&unfinished[stream], &all);

	for (size_t i = all.count > count ? all.count - count : 0; i < all.count; i++)
		strings_add(lines, all.items[i]);
}

int container_log_tail(const char *path, size_t count, struct strings *lines, struct error *err)
{
	/* Links are followed, as cri-dockerd's logs are links. O_NONBLOCK keeps a FIFO from holding us. */
	AUTO(close_fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return fail_errno(err, FAILURE_GENERAL, "cannot read the log %s", path);
	if (!S_ISREG(status.st_mode))
		return fail(err, FAILURE_GENERAL, "cannot read the log %s: it is not a regular file", path);

	off_t start = 0;
	if (status.st_size > CONTAINER_LOG_TAIL)
		start = status.st_size - CONTAINER_LOG_TAIL;
	AUTO_FREE char *tail = xrealloc(NULL, CONTAINER_LOG_TAIL);
	ssize_t size = pread(fd, tail, CONTAINER_LOG_TAIL, start);
	if (size < 0)
		return fail_errno(err, FAILURE_GENERAL, "cannot read the log %s", path);
	container_log_parse(tail, (size_t)size, start > 0, count, lines);
	return 0;
}

char *container_log_cause(const char *path)
{
	AUTO(strings_clear) struct strings lines = {0};
	struct error ignored;

	if (!path || container_log_tail(path, LOG_CAUSE_LINES, &lines, &ignored) < 0)
		return NULL;
	return log_cause(&lines);
}

char *container_log_path(const struct sandbox *sandbox, const struct runtime_container *container)
{
	if (container->log_path && container->log_path[0] == '/')
		return xstrdup(container->log_path);

	const char *const names[] = {sandbox->namespace, sandbox->name, sandbox->uid, container->name};
	for (size_t i = 0; i < LENGTH_OF(names); i++)
		if (!names[i] || !is_file_key(names[i]))
			return NULL;
	return xformat(POD_LOG_DIR "/%s_%s_%s/%s/%lld.log", sandbox->namespace, sandbox->name, sandbox->uid,
	               container->name, (long long)container->attempt);
}
