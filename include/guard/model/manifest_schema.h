/* What `install` checks until it calls job/validate. */
#pragma once

#include "guard/model/manifest.h"

int manifest_check_types(const struct manifest *manifest, struct strings *unknown_keys, struct error *err);
