/* Reads a file as the kubelet reads a manifest: the first document only, and the last of a repeated key. */
#pragma once

#include "guard/codec/quirk.h"
#include "guard/codec/value.h"

/*
 * Succeeds wherever the meaning is plain, even if the kubelet would refuse the file: `quirks` then says so.
 * The caller clears `quirks` in either case. Errors give the line and the cause.
 */
int kubelet_document_parse(const struct buffer *text, struct document *document, struct quirks *quirks,
                           struct error *err);
