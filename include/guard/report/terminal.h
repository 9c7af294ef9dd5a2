/* What a terminal can show: colour, and a line of progress that is drawn over and over. */
#pragma once

#include "guard/base/buffer.h"
#include "guard/base/loop.h"

/* Whether a piece of text is good or bad news, which decides its colour. */
enum tone {
	TONE_PLAIN,
	TONE_GOOD,
	TONE_PENDING,
	TONE_BAD,
};

/* Appends `text`, in colour if `fd` is a terminal and NO_COLOR is not set. It does not escape the text. */
void append_in_tone(struct buffer *out, int fd, enum tone tone, const char *text);

/* The last line of standard error while we wait. Zero shows nothing. It must stay in place. */
struct progress {
	char *text;
	msec_t deadline;
	bool drawn;
	struct timer timer;
};

/* Shows `text` and the time left, renewed from the event loop. Does nothing unless on a terminal. */
void progress_show(struct progress *progress, const char *text, msec_t deadline);
/* Makes room for other output. The line comes back when the loop next runs. */
void progress_make_room(struct progress *progress);
/* Removes the line for good. */
void progress_clear(struct progress *progress);
