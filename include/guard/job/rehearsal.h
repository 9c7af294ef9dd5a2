/* Tries a manifest's image and flags in a harmless pod of its own, while the live pod keeps serving. */
#pragma once

#include "guard/model/layout.h"
#include "guard/model/manifest.h"
#include "guard/node/runtime.h"
#include "guard/report/report.h"

/*
 * Fails with FAILURE_INPUT if the program refuses its flags or the image cannot be had, and on a signal.
 * Whatever else keeps the rehearsal from an answer, the deadline included, is reported and is a success.
 * It takes no lock, and changes nothing that lasts.
 */
int rehearse(struct report *report, struct runtime *runtime, const struct layout *layout,
             const struct manifest *manifest, msec_t deadline, struct error *err);
