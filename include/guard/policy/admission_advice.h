/* Warnings about a pod that the kubelet loads, but whose program will not get what its author meant. */
#pragma once

#include "guard/policy/admission_review.h"

/* Looks at each container's image, command line and mounts. */
void give_advice(struct review *review);
