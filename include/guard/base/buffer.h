/* Owned bytes, always followed by a NUL once anything was appended. Zero is an empty buffer. */
#pragma once

#include "guard/base/memory.h"

struct buffer {
	char *data;
	size_t size, capacity;
};

/* These three append. Only the first can add a NUL. */
void buffer_append(struct buffer *buffer, const void *data, size_t size);
void buffer_puts(struct buffer *buffer, const char *text);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
/* Appends `separator`, unless the buffer is empty. */
void buffer_separate(struct buffer *buffer, const char *separator);
/* `old` must not be empty. What was put in is not searched again. */
void buffer_replace_all(struct buffer *buffer, const char *old, const char *new);
/* Does nothing to a buffer that is no longer than `size`. */
void buffer_truncate(struct buffer *buffer, size_t size);
bool buffer_equal(const struct buffer *a, const struct buffer *b);
/* Frees the bytes, and leaves an empty buffer. */
void buffer_clear(struct buffer *buffer);

/* The content as a string, even if nothing was ever appended. */
static inline const char *buffer_text(const struct buffer *buffer)
{
	return buffer->data ? buffer->data : "";
}
