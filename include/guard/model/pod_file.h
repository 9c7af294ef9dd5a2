/* Pods from a dump: Pod, PodList or List documents in JSON or YAML. Memory is bounded by one pod. */
#pragma once

#include <stdio.h>

#include "guard/model/pod.h"

/* On failure the sink may have received pods, and they must be discarded. */
int pod_file_read(FILE *input, const struct pod_sink *sink, struct error *err);
