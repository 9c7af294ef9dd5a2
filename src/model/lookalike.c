/* The characters that editors and web pages put in place of plain ones. */
#include "guard/model/lookalike.h"

struct lookalike {
	uint32_t first, last;
	const char *name, *cure;
};

static const struct lookalike lookalikes[] = {
        {0x00a0, 0x00a0, "a no-break space", "type a plain space instead"},
        {0x00ad, 0x00ad, "an invisible soft hyphen", "remove it"},
        {0x0391, 0x03c9, "a Greek letter", "type the Latin one instead"},
        {0x0400, 0x04ff, "a Cyrillic letter", "type the Latin one instead"},
        {0x2000, 0x200a, "a typographic space", "type a plain space instead"},
        {0x200b, 0x200b, "a zero-width space", "remove it"},
        {0x200c, 0x200f, "an invisible character", "remove it"},
        {0x2010, 0x2012, "a typographic hyphen", "type '-' instead"},
        {0x2013, 0x2013, "an en dash", "type '-' or '--' instead"},
        {0x2014, 0x2015, "an em dash", "type '-' or '--' instead"},
        {0x2018, 0x201f, "a curly quote", "remove it, or type a straight one"},
        {0x2026, 0x2026, "an ellipsis", "type what it stands for"},
        {0x2028, 0x202e, "an invisible character", "remove it"},
        {0x202f, 0x202f, "a narrow no-break space", "type a plain space instead"},
        {0x2060, 0x2069, "an invisible character", "remove it"},
        {0x2212, 0x2212, "a minus sign", "type '-' instead"},
        {0x3000, 0x3000, "an ideographic space", "type a plain space instead"},
        {0xfeff, 0xfeff, "an invisible byte order mark", "remove it"},
        {0xff01, 0xff5e, "a full-width character", "type the ASCII one instead"},
};

bool lookalike_describe(const char *text, size_t size, struct buffer *description)
{
	for (size_t at = 0; at < size; at++) {
		uint32_t character;

		if ((unsigned char)text[at] < 0xc0 || utf8_decode(text + at, size - at, &character) == 0)
			continue;
		for (const struct lookalike *known = lookalikes; known < lookalikes + LENGTH_OF(lookalikes);
		     known++)
			if (character >= known->first && character <= known->last) {
				buffer_printf(description, "%s (U+%04X): %s", known->name, character,
				              known->cure);
				return true;
			}
	}
	return false;
}
