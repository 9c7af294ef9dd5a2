/* Colour and the line of progress. */
#include "guard/report/terminal.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "guard/base/text.h"

#define ERASE_LINE "\r\033[K"
#define COLOUR_OFF "\033[0m"
#define USUAL_WIDTH 80

/* Whether the descriptor is a terminal that can move its cursor. */
static bool is_terminal(int fd)
{
	return isatty(fd) && !streq(getenv("TERM"), "dumb");
}

void append_in_tone(struct buffer *out, int fd, enum tone tone, const char *text)
{
	static const char *const colours[] = {
	        [TONE_GOOD] = "\033[32m",
	        [TONE_PENDING] = "\033[33m",
	        [TONE_BAD] = "\033[1;31m",
	};

	if (tone != TONE_PLAIN && is_empty(getenv("NO_COLOR")) && is_terminal(fd))
		buffer_printf(out, "%s%s" COLOUR_OFF, colours[tone], text);
	else
		buffer_puts(out, text);
}

/* A line that wraps cannot be erased. The cut must not fall inside a character. */
static void cut_to_terminal_width(struct buffer *line)
{
	struct winsize size = {0};

	if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) < 0 || size.ws_col == 0)
		size.ws_col = USUAL_WIDTH;

	size_t width = size.ws_col - 1U;
	while (width > 0 && width < line->size && is_utf8_continuation(line->data[width]))
		width--;
	buffer_truncate(line, width);
}

static void draw(void *context)
{
	struct progress *progress = context;
	AUTO(buffer_clear) struct buffer line = {0};
	msec_t now = monotonic_now();
	msec_t whole_seconds_left = SECONDS((progress->deadline - now + 500) / 1000);

	buffer_printf(&line, "[%s left] ", duration_text(whole_seconds_left).text);
	append_printable(&line, progress->text);
	cut_to_terminal_width(&line);
	fprintf(stderr, ERASE_LINE "%s", buffer_text(&line));
	progress->drawn = true;
	timer_set(&progress->timer, now + SECONDS(1));
}

static void erase(struct progress *progress)
{
	if (progress->drawn)
		fputs(ERASE_LINE, stderr);
	progress->drawn = false;
}

void progress_show(struct progress *progress, const char *text, msec_t deadline)
{
	progress->deadline = deadline;
	if (streq(text, progress->text) || !is_terminal(STDERR_FILENO))
		return;
	string_replace(&progress->text, text);
	progress->timer.expired = draw;
	progress->timer.context = progress;
	progress_make_room(progress);
}

void progress_make_room(struct progress *progress)
{
	erase(progress);
	if (progress->text)
		timer_set(&progress->timer, monotonic_now());
}

void progress_clear(struct progress *progress)
{
	erase(progress);
	timer_clear(&progress->timer);
	string_replace(&progress->text, NULL);
}
