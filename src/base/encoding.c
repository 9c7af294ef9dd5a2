/* The byte order mark names the encoding, and iconv does the rest. */
#include "guard/base/encoding.h"

#include <iconv.h>

#include "guard/base/text.h"

const char *encoding_of(const struct buffer *text)
{
	if (after_prefix(text->data, "\xff\xfe"))
		return "UTF-16LE";
	if (after_prefix(text->data, "\xfe\xff"))
		return "UTF-16BE";
	return "UTF-8";
}

bool encoding_convert(const struct buffer *text, const char *from, const char *to, struct buffer *out)
{
	if (streq(from, to)) {
		buffer_append(out, buffer_text(text), text->size);
		return true;
	}

	iconv_t converter = iconv_open(to, from);
	if ((intptr_t)converter == -1)
		return false;

	/* No character grows to more than twice its size. */
	size_t unread = text->size, room = 2 * text->size;
	AUTO_FREE char *converted = xcalloc(room + 1, 1);
	char *input = text->data, *end = converted;

	iconv(converter, &input, &unread, &end, &room);
	iconv_close(converter);
	buffer_append(out, converted, (size_t)(end - converted));
	return unread == 0;
}
