/* What the libFuzzer targets share. */
#pragma once

#include "guard/codec/json_stream.h"
#include "guard/model/pod.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : broken(__FILE__, __LINE__, #condition))
void broken(const char *file, int line, const char *condition) __attribute__((noreturn));

/* A copy, with a NUL after it. */
struct buffer buffer_of(const uint8_t *data, size_t size);

typedef int feeder(struct json_stream *stream, const struct buffer *text, struct error *err);
/* Both feed all of the text and finish. The sizes of the pieces follow from the text. */
feeder feed_whole, feed_in_pieces;

/* Requires that a failure blames the input, and says why. */
void require_refusal(const struct error *err);
/* Requires that the value is written as JSON that reads back as the same. */
void require_round_trip(const struct value *value);
/* Appends what every rule makes of the pod. */
void describe_verdicts(const struct pod *pod, struct buffer *out);
