/* Shows how a side file changes, unless it may hold a secret. */
#pragma once

#include "guard/base/text.h"

/* Appends a unified diff, or one line that only names the file. An absent file is an empty text. */
void side_file_diff(const char *path, const struct buffer *before, const struct buffer *after,
                    struct strings *lines);
/* Appends that one line. */
void side_file_diff_hidden(const char *path, struct strings *lines);
