/* Shows how two texts differ. */
#pragma once

#include "guard/base/text.h"

/* Appends the lines of a unified diff, without its file header or newlines. Equal texts add none. */
void diff_lines(const struct buffer *before, const struct buffer *after, struct strings *lines);
/*
 * Likewise, with the header that names the two files. It compares their text, whatever their encoding and
 * line ends, and says in one line if those differ.
 */
void diff_files(const char *before_name, const struct buffer *before, const char *after_name,
                const struct buffer *after, struct strings *lines);
