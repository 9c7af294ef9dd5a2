/* Names, labels, annotations, owners and finalizers. */
#include "internal.h"

#include <errno.h>

enum {
	LONGEST_NAME = 253,
	USUAL_LONGEST_NODE_NAME = 63,
	MOST_ANNOTATION_BYTES = 256 * 1024,
	LONGEST_MANAGER = 128,
};

/* What must be valid is the name with the node's after it, so the name itself may end in '-'. */
static void check_name(struct review *review, const struct field *name)
{
	const char *node = text_or(review->kubelet.node, "n");
	size_t length = strlen(name->text);

	if (length + 1 + strlen(node) > LONGEST_NAME) {
		refuse(review, name,
		       "the kubelet appends '-' and the node's name, which makes it longer than %d characters: shorten it",
		       LONGEST_NAME);
		return;
	}
	if (!is_dns_subdomain(arena_format(review->arena, "%s-n", name->text)))
		expect_format(review, name, FORMAT_DNS_SUBDOMAIN);
	if (length + 1 + USUAL_LONGEST_NODE_NAME > LONGEST_NAME)
		warn(review, name,
		     "a kubelet drops the pod if its node's name has more than %zu characters: shorten it",
		     LONGEST_NAME - 1 - length);
}

static void check_generate_name(struct review *review, const struct field *prefix)
{
	char *name = arena_strdup(review->arena, prefix->text);
	size_t length = strlen(name);

	/* Kubernetes hides a final '-' by putting one letter in the place of the last two characters. */
	if (length > 1 && name[length - 1] == '-') {
		name[length - 2] = 'a';
		name[length - 1] = '\0';
	}
	if (!is_dns_subdomain(name))
		expect_format_unless_empty(review, prefix, FORMAT_DNS_SUBDOMAIN);
}

static bool is_deletion_cost(const char *text)
{
	char *end;

	if (streq(text, "0"))
		return true;
	if (is_empty(text) || !strchr("-123456789", *text))
		return false;
	errno = 0;

	long long cost = strtoll(text, &end, 10);
	return errno == 0 && *end == '\0' && cost == (int32_t)cost;
}

static void check_annotations(struct review *review, const struct field *annotations)
{
	const struct field *cost = field_get(annotations, "controller.kubernetes.io/pod-deletion-cost");
	const struct field *mirror = field_get(annotations, "kubernetes.io/config.mirror");
	size_t size = 0;

	FIELD_FOREACH (annotation, annotations) {
		expect_text_format(review, SEVERITY_ERROR, annotation, annotation->key,
		                   FORMAT_ANNOTATION_KEY);
		size += strlen(annotation->key) + strlen(annotation->text);
	}
	if (size > MOST_ANNOTATION_BYTES)
		refuse(review, annotations, "they hold more than 256 KiB: remove some");
	if (mirror->present)
		refuse_loaded(
		        review, mirror,
		        "marks the API server's copy of a static pod, as 'kubectl get' prints it, and the kubelet never runs such a pod: start from the file in the manifest directory");
	if (cost->present && !is_deletion_cost(cost->text))
		refuse(review, cost, "must be a whole number of 32 bits, with no '+' or leading zero");
}

static void check_owners(struct review *review, const struct field *owners)
{
	const struct field *controller = NULL;

	FIELD_FOREACH (owner, owners) {
		const struct field *version = field_get(owner, "apiVersion");

		if (has_suffix(version->text, "/") ||
		    strchr(version->text, '/') != strrchr(version->text, '/'))
			refuse(review, version,
			       "\"%.80s\" is not an API version: write it like v1 or apps/v1", version->text);
		if (streq(version->text, "v1") && streq(field_text(owner, "kind"), "Event"))
			refuse(review, owner, "an Event cannot own anything: remove this owner");
		if (!field_is_true(owner, "controller"))
			continue;
		if (controller)
			refuse(review, field_get(owner, "controller"),
			       "the owner on line %u is the controller already: keep only one",
			       controller->line);
		controller = owner;
	}
}

static void check_finalizers(struct review *review, const struct field *finalizers)
{
	bool orphans = false, deletes = false;

	FIELD_FOREACH (finalizer, finalizers) {
		expect_format(review, finalizer, FORMAT_LABEL_KEY);
		if (!strchr(finalizer->text, '/') &&
		    !IS_ONE_OF(finalizer->text, "kubernetes", "orphan", "foregroundDeletion"))
			refuse(review, finalizer, "needs a prefix such as example.com/");
		orphans |= streq(finalizer->text, "orphan");
		deletes |= streq(finalizer->text, "foregroundDeletion");
	}
	if (orphans && deletes)
		refuse(review, finalizers, "orphan cannot go with foregroundDeletion: keep only one of them");
}

static void check_managed_fields(struct review *review, const struct field *entries)
{
	FIELD_FOREACH (entry, entries) {
		const struct field *manager = field_get(entry, "manager");

		require(review, field_get(entry, "operation"));
		EXPECT_CHOICE(review, field_get(entry, "operation"), "Apply", "Update");
		if (!is_empty(field_text(entry, "fieldsType")))
			EXPECT_CHOICE(review, field_get(entry, "fieldsType"), "FieldsV1");
		if (strlen(manager->text) > LONGEST_MANAGER || strpbrk(manager->text, "\t\n\r") ||
		    strstr(manager->text, "\u00a0"))
			refuse(review, manager, "must be up to %d printable characters: remove managedFields",
			       LONGEST_MANAGER);
	}
}

void check_metadata(struct review *review)
{
	const struct field *metadata = review->metadata;

	check_name(review, field_get(metadata, "name"));
	check_generate_name(review, field_get(metadata, "generateName"));
	expect_format_unless_empty(review, field_get(metadata, "namespace"), FORMAT_DNS_LABEL);
	expect_range(review, field_get(metadata, "generation"), 0, INT64_MAX);
	expect_labels(review, field_get(metadata, "labels"));
	check_annotations(review, field_get(metadata, "annotations"));
	check_owners(review, field_get(metadata, "ownerReferences"));
	check_finalizers(review, field_get(metadata, "finalizers"));
	check_managed_fields(review, field_get(metadata, "managedFields"));
}
