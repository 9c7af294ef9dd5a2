/* Where go-yaml, with which the kubelet reads a manifest, differs from libyaml. */
#pragma once

#include <yaml.h>

#include "guard/base/buffer.h"
#include "guard/codec/quirk.h"

struct yaml_position {
	bool is_key;
	bool in_flow; /* between brackets or braces */
};

/* Adds a quirk if go-yaml refuses what libyaml has just read. */
void yaml_dialect_check_event(const yaml_event_t *event, struct yaml_position position,
                              struct quirks *quirks);

/* Rewrites what only go-yaml reads so that libyaml reads it too, and adds a quirk for an escape that only
 * libyaml knows. */
void yaml_dialect_translate(struct buffer *text, struct quirks *quirks);
/* Takes the traces of that out of an event. */
void yaml_dialect_restore(yaml_event_t *event);
