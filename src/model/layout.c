/* Writes suggested commands so that they can be pasted into a shell, and act on the same directories. */
#include "guard/model/layout.h"

#include <stdio.h>

#include "guard/base/text.h"

static struct command_line command_line_of(const struct buffer *text)
{
	struct command_line line;

	snprintf(line.text, sizeof line.text, "%s", buffer_text(text));
	return line;
}

struct command_line our_command(const struct layout *layout, const char *format, ...)
{
	AUTO(buffer_clear) struct buffer text = {0};
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *words = xvformat(format, arguments);
	va_end(arguments);

	buffer_printf(&text, "installer-guard %s", words);
	if (!streq(layout->resource_dir, DEFAULT_RESOURCE_DIR))
		buffer_printf(&text, " --resource-dir %s", shell_word(layout->resource_dir).text);
	if (!streq(layout->manifest_dir, DEFAULT_MANIFEST_DIR))
		buffer_printf(&text, " --pod-manifest-dir %s", shell_word(layout->manifest_dir).text);
	return command_line_of(&text);
}

struct command_line shell_word(const char *word)
{
	AUTO(buffer_clear) struct buffer text = {0};

	append_shell_word(&text, word);
	return command_line_of(&text);
}
