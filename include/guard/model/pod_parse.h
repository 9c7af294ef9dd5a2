/* Reads a Pod, from the API server or from a file, into our model. */
#pragma once

#include "guard/model/pod.h"

/* Builds a pod that borrows nothing from `object`. Fails on a missing name, or a field of the wrong type. */
int pod_parse(const struct value *object, struct pod **parsed, struct error *err);
