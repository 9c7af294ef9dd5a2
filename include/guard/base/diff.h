#pragma once

#include "guard/base/text.h"

/* Appends the lines of a unified diff, without its file header. */
void diff_lines(const struct buffer *before, const struct buffer *after, struct strings *lines);
