/* Tells an edit that restarts the pod from one that does not. */
#pragma once

#include "guard/model/manifest.h"

/* Whether the kubelet would see no difference. False if either is unparsed. */
bool manifest_same_pod(const struct manifest *a, const struct manifest *b);
