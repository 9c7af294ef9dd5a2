/* The list of a file's quirks. */
#include "guard/codec/quirk.h"

enum {
	MOST_OF_EACH_EFFECT = 20
};

void quirks_add(struct quirks *quirks, enum quirk_effect effect, size_t line, const char *format, ...)
{
	size_t alike = 0;
	va_list arguments;

	ARRAY_FOREACH (quirk, *quirks)
		alike += quirk->effect == effect;
	if (alike == MOST_OF_EACH_EFFECT)
		return;

	va_start(arguments, format);
	ARRAY_APPEND(*quirks, (struct quirk){.line = (unsigned)line,
	                                     .effect = effect,
	                                     .message = xvformat(format, arguments)});
	va_end(arguments);
}

void quirks_clear(struct quirks *quirks)
{
	ARRAY_FOREACH (quirk, *quirks)
		free(quirk->message);
	ARRAY_CLEAR(*quirks);
}
