/* Prometheus's text format, and the file in which node_exporter finds it. Names get our prefix here. */
#pragma once

#include "guard/base/text.h"

/* Appends the lines that go before a gauge's samples. `help` is one line with no backslash. */
void metrics_begin_gauge(struct buffer *out, const char *name, const char *help);
/* Appends a sample with one label. Any text is safe to pass as the label's value. */
void metrics_add_sample(struct buffer *out, const char *name, const char *label, const char *text,
                        int64_t value);
/* Appends the only sample of a gauge that has no label. */
void metrics_add_ratio(struct buffer *out, const char *name, double ratio);

/* Replaces the file in one step, so that a scrape sees all of the old or all of the new. Anyone may read it.
 */
int metrics_write_file(const char *path, const struct buffer *text, struct error *err);
