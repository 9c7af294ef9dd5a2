/*
 * The annotation by which `restart` gets a new pod from the same manifest. Stopping the containers would do
 * too, but the kubelet takes that for a crash, and backs off.
 */
#pragma once

#include "guard/model/manifest.h"

#define RESTART_ANNOTATION "installer-guard/restarted-at"

/* The annotation's value, or NULL. The manifest may be unparsed. */
const char *restart_mark_of(const struct manifest *manifest);

/*
 * Gives `text`, which must be the Pod `manifest`, with the annotation set to `mark`. Every other byte is
 * kept, but for a null or "{}" in its place. Only where no edit can do that, as when metadata gets its
 * annotations by a merge, is the Pod rewritten as JSON. The result does not depend on any earlier mark.
 */
void restart_mark_set(const struct buffer *text, const struct manifest *manifest, const char *mark,
                      struct buffer *marked);
/* Likewise, with the time `now` as the mark. The new mark is never `live_mark`, which may be NULL. */
void restart_mark_renew(const struct buffer *text, const struct manifest *manifest, const char *live_mark,
                        msec_t now, struct buffer *marked);
