/* A growing string of bytes. */
#include "guard/base/buffer.h"

#include <string.h>
#include <sys/param.h>

void buffer_append(struct buffer *buffer, const void *data, size_t size)
{
	if (!buffer->data || buffer->capacity - buffer->size <= size) {
		buffer->capacity = MAX(buffer->capacity * 2, buffer->size + size + 64);
		buffer->data = xrealloc(buffer->data, buffer->capacity);
	}
	if (size > 0)
		memcpy(buffer->data + buffer->size, data, size);
	buffer->size += size;
	buffer->data[buffer->size] = '\0';
}

void buffer_puts(struct buffer *buffer, const char *text)
{
	buffer_append(buffer, text, strlen(text));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *text = xvformat(format, arguments);
	va_end(arguments);
	buffer_puts(buffer, text);
}

void buffer_separate(struct buffer *buffer, const char *separator)
{
	if (buffer->size > 0)
		buffer_puts(buffer, separator);
}

void buffer_replace_all(struct buffer *buffer, const char *old, const char *new)
{
	const char *rest = buffer_text(buffer);
	const char *end = rest + buffer->size;
	struct buffer result = {0};

	for (;;) {
		const char *match = memmem(rest, (size_t)(end - rest), old, strlen(old));

		if (!match)
			break;
		buffer_append(&result, rest, (size_t)(match - rest));
		buffer_puts(&result, new);
		rest = match + strlen(old);
	}
	buffer_append(&result, rest, (size_t)(end - rest));
	buffer_clear(buffer);
	*buffer = result;
}

void buffer_truncate(struct buffer *buffer, size_t size)
{
	if (size < buffer->size) {
		buffer->size = size;
		buffer->data[size] = '\0';
	}
}

bool buffer_equal(const struct buffer *a, const struct buffer *b)
{
	return a->size == b->size && memcmp(buffer_text(a), buffer_text(b), a->size) == 0;
}

void buffer_clear(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){0};
}
