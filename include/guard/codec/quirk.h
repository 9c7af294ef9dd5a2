/* Places in a file where the kubelet's reader does something that its author would not expect. */
#pragma once

#include "guard/base/memory.h"

enum quirk_effect {
	QUIRK_IGNORED, /* the kubelet reads the file without this part */
	QUIRK_REFUSED, /* it cannot read the file */
};

struct quirk {
	unsigned line;
	enum quirk_effect effect;
	char *message;
};

struct quirks {
	struct quirk *items;
	size_t count;
};

/* Keeps only the first few, and never loses the fact that the file is refused. */
void quirks_add(struct quirks *quirks, enum quirk_effect effect, size_t line, const char *format, ...)
        PRINTF_LIKE(4);
void quirks_clear(struct quirks *quirks);
