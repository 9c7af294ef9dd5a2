/* The rules for volumes and their mounts. */
#pragma once

#include "guard/policy/admission_review.h"

/* Fills review->volumes. */
void check_volumes(struct review *review);
/* A container's volumeMounts and volumeDevices. */
void check_mounts(struct review *review, const struct field *container);
