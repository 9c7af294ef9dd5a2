/* What the rules of admission share: the Pod under review, and the ways to object to one of its fields. */
#pragma once

#include "guard/lint/admission.h"
#include "guard/model/field.h"

struct review {
	struct admission *admission;
	struct arena *arena;
	struct kubelet kubelet; /* a rule asks for the version only through the functions below */
	const struct field *metadata, *spec;
	struct field_index volumes, containers, claims; /* by name, while check_spec() runs */
};

/* Ask last, when all else about the fault is established: each question makes the result depend on the
 * version. */
bool kubelet_is_at_least(struct review *review, int version);
/* For a rule that came with `version`: an error from then on, and a warning before. */
enum severity error_from(struct review *review, int version);
/* For a rule that went with `version`, or came to depend on feature gates: an error before, and then a
 * warning. */
enum severity error_before(struct review *review, int version);

/* Up to 1.34 the kubelet validates with every option off, and so refuses some things that the API server
 * takes. */
#define KUBELET_HEEDS_FEATURE_GATES 35

/* Adds a finding, and names any lookalike character in the field. Silent within a field that is malformed. */
void object_to(struct review *review, enum severity severity, const struct field *field, const char *format,
               ...) PRINTF_LIKE(4);
#define refuse(review, ...) object_to(review, SEVERITY_ERROR, __VA_ARGS__)
#define warn(review, ...) object_to(review, SEVERITY_WARNING, __VA_ARGS__)
/* For a fault with which the kubelet loads the pod, and then never runs it. */
void refuse_loaded(struct review *review, const struct field *field, const char *message);

enum format {
	FORMAT_DNS_LABEL,
	FORMAT_DNS_SUBDOMAIN,
	FORMAT_FILE_KEY,
	FORMAT_LABEL_KEY,
	FORMAT_LABEL_VALUE,
	FORMAT_ANNOTATION_KEY,
	FORMAT_PORT_NAME,
	FORMAT_ENV_NAME,
	FORMAT_HEADER_NAME,
	FORMAT_SYSCTL_NAME,
	FORMAT_IP_ADDRESS,
	FORMAT_FORWARD_PATH,
	FORMAT_INNER_PATH,
};

/* Refuses `field` unless `text`, which is its key or is made from its value, has the format. */
void expect_text_format(struct review *review, enum severity severity, const struct field *field,
                        const char *text, enum format format);

/* Each of the following passes a field that is absent. */
void expect_format(struct review *review, const struct field *field, enum format format);
/* For a field where Go cannot tell empty from absent. */
void expect_format_unless_empty(struct review *review, const struct field *field, enum format format);
void expect_not_empty(struct review *review, const struct field *field);
void expect_range(struct review *review, const struct field *field, int64_t least, int64_t most);
/* `choices` are all that the kubelets up to the version `newest` know. */
void expect_choice_up_to(struct review *review, const struct field *field, const char *const *choices,
                         int newest);
void expect_choice(struct review *review, const struct field *field, const char *const *choices);
#define EXPECT_CHOICE(review, field, ...)                                                                    \
	expect_choice(review, field, (const char *const[]){__VA_ARGS__, NULL})
void expect_labels(struct review *review, const struct field *labels);
/* `object` must have one member, and no more, of those in `keys`. */
void expect_one_member(struct review *review, const struct field *object, const char *const *keys);
#define EXPECT_ONE_MEMBER(review, object, ...)                                                               \
	expect_one_member(review, object, (const char *const[]){__VA_ARGS__, NULL})
/* Files the field's parent under the field's text, and refuses a text that is in `seen` already. */
void expect_unique(struct review *review, struct field_index *seen, const struct field *field,
                   const char *what);

/* Refuses a field that is absent, an empty string or an empty list. */
void require(struct review *review, const struct field *field);
/* Refuses a number that is absent or outside the range. */
void require_range(struct review *review, const struct field *field, int64_t least, int64_t most);
