/* Prometheus's text format, and the file in which node_exporter finds it. Names get our prefix here. */
#pragma once

#include "guard/base/text.h"

/* Appends the lines that go before a gauge's samples. `help` is one line with no backslash. */
void metrics_begin_gauge(struct buffer *out, const char *name, const char *help);
/* Appends a sample with the label `pod`. Any text is safe to pass as the pod. */
void metrics_add_sample(struct buffer *out, const char *name, const char *pod, int64_t value);

/* Replaces the file in one step, so that a scrape sees all of the old or all of the new. Anyone may read it.
 */
int metrics_write_file(const char *path, const struct buffer *text, struct error *err);
