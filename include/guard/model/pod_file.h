/* Pods from a dump in JSON or YAML. Memory is bounded by one pod. docs/environment.md has more. */
#pragma once

#include <stdio.h>

#include "guard/model/pod.h"

/*
 * Hands each pod to the sink, and passes over a list's items of other kinds. Fails on a file that is empty,
 * truncated, or no dump of pods. The sink may have received pods by then, and they must be discarded.
 */
int pod_file_read(FILE *input, const struct pod_sink *sink, struct error *err);
