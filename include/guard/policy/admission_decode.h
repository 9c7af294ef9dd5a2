/* The rules that the schema gives: which fields there are, of which types, and which must be given. */
#pragma once

#include "guard/policy/admission_review.h"

/* Refuses values of the wrong type, warns of fields that this kubelet does not know, and returns the rest. */
const struct field *decode_pod(struct review *review, const struct value *root);

/* Refuses, anywhere below `parent`, a required field that is empty and a value outside its enumeration. */
void check_required_and_choices(struct review *review, const struct field *parent);
