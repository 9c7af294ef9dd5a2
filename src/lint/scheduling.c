/* These fields mostly reach a static pod because it was copied from a Deployment or a DaemonSet. */
#include "internal.h"

#include <inttypes.h>

#define REQUIRED_TERMS "requiredDuringSchedulingIgnoredDuringExecution"
#define PREFERRED_TERMS "preferredDuringSchedulingIgnoredDuringExecution"

enum {
	HIGHEST_WEIGHT = 100,
	CLUSTER_CRITICAL = 2000000000,
	NODE_CRITICAL = 2000001000,
};

static void check_toleration(struct review *review, const struct field *toleration)
{
	const struct field *operation = field_get(toleration, "operator"),
	                   *value = field_get(toleration, "value");
	bool is_exists = streq(operation->text, "Exists");

	expect_format_unless_empty(review, field_get(toleration, "key"), FORMAT_LABEL_KEY);
	if (is_empty(field_text(toleration, "key")) && !is_exists)
		refuse(review, operation, "must be Exists in a toleration with no key");
	if (IS_ONE_OF(operation->text, "Gt", "Lt"))
		object_to(
		        review, error_before(review, 35), operation,
		        "needs a kubelet from 1.35 with the feature gate TaintTolerationComparisonOperators: use Equal or Exists");
	if (is_exists && !is_empty(value->text))
		refuse(review, value, "cannot go with the operator Exists: remove it");
	if (IS_ONE_OF(operation->text, "", "Equal"))
		expect_format(review, value, FORMAT_LABEL_VALUE);
	if (field_has(toleration, "tolerationSeconds") &&
	    !streq(field_text(toleration, "effect"), "NoExecute"))
		refuse(review, field_get(toleration, "tolerationSeconds"),
		       "goes only with the effect NoExecute: remove it");
}

/* Tolerations once lived in an annotation, as JSON. They are judged as those of a Pod of their own. */
static void check_tolerations_annotation(struct review *review, const struct field *annotation)
{
	AUTO(buffer_clear) struct buffer text = {0};
	AUTO(document_clear) struct document document = {0};
	AUTO(admission_clear) struct admission admission = {0};
	struct review inner = {.admission = &admission, .arena = review->arena, .kubelet = review->kubelet};
	struct error ignored;

	if (is_empty(annotation->text))
		return;
	buffer_printf(&text, "{\"spec\": {\"tolerations\": %s}}", annotation->text);
	if (document_parse_json(&text, &document, &ignored) < 0) {
		refuse(review, annotation, "is not valid JSON: use spec.tolerations instead");
		return;
	}

	const struct field *tolerations =
	        field_get(field_get(decode_pod(&inner, document.root), "spec"), "tolerations");
	check_required_and_choices(&inner, tolerations);
	FIELD_FOREACH (toleration, tolerations)
		check_toleration(&inner, toleration);
	if (admission.diagnostics.errors > 0)
		refuse(review, annotation,
		       "holds a toleration that is not valid (%s): use spec.tolerations instead",
		       diagnostics_first_error(&admission.diagnostics)->message);
}

/* One item of matchExpressions, in a selector of nodes or of labels. */
static void check_expression(struct review *review, const struct field *expression)
{
	const char *operation = field_text(expression, "operator");
	const struct field *values = field_get(expression, "values");

	expect_format(review, field_get(expression, "key"), FORMAT_LABEL_KEY);
	if (IS_ONE_OF(operation, "In", "NotIn"))
		require(review, values);
	if (IS_ONE_OF(operation, "Exists", "DoesNotExist") && values->first)
		refuse(review, values, "cannot go with the operator %s: remove them", operation);
	if (IS_ONE_OF(operation, "Gt", "Lt") && field_count(values) != 1)
		refuse(review, values, "the operator %s needs exactly one", operation);
}

static void check_expression_values(struct review *review, const struct field *selector, int since)
{
	FIELD_FOREACH (expression, field_get(selector, "matchExpressions"))
		FIELD_FOREACH (value, field_get(expression, "values"))
			if (!is_label_value(value->text))
				expect_text_format(review, error_from(review, since), value, value->text,
				                   FORMAT_LABEL_VALUE);
}

static void check_label_selector(struct review *review, const struct field *selector)
{
	expect_labels(review, field_get(selector, "matchLabels"));
	FIELD_FOREACH (expression, field_get(selector, "matchExpressions")) {
		EXPECT_CHOICE(review, field_get(expression, "operator"), "In", "NotIn", "Exists",
		              "DoesNotExist");
		check_expression(review, expression);
	}
	check_expression_values(review, selector, 26);
}

static void check_node_term(struct review *review, const struct field *term)
{
	FIELD_FOREACH (expression, field_get(term, "matchExpressions"))
		check_expression(review, expression);
	FIELD_FOREACH (expression, field_get(term, "matchFields")) {
		const struct field *values = field_get(expression, "values");

		EXPECT_CHOICE(review, field_get(expression, "key"), "metadata.name");
		EXPECT_CHOICE(review, field_get(expression, "operator"), "In", "NotIn");
		if (field_count(values) == 1)
			expect_format(review, values->first, FORMAT_DNS_SUBDOMAIN);
		else
			refuse(review, values, "must hold exactly one node's name");
	}
}

static void check_node_affinity(struct review *review, const struct field *affinity)
{
	FIELD_FOREACH (term, field_get(field_get(affinity, REQUIRED_TERMS), "nodeSelectorTerms")) {
		check_node_term(review, term);
		check_expression_values(review, term, 33);
	}
	FIELD_FOREACH (weighted, field_get(affinity, PREFERRED_TERMS)) {
		require_range(review, field_get(weighted, "weight"), 1, HIGHEST_WEIGHT);
		check_node_term(review, field_get(weighted, "preference"));
	}
}

/* The matchLabelKeys or mismatchLabelKeys of a term or a constraint. */
static void check_label_keys(struct review *review, const struct field *keys)
{
	if (keys->first && !field_has(keys->parent, "labelSelector"))
		object_to(review, error_from(review, 27), keys,
		          "needs a labelSelector beside it: add one, or remove this");
	FIELD_FOREACH (key, keys)
		expect_format(review, key, FORMAT_LABEL_KEY);
}

static void check_pod_term(struct review *review, const struct field *term)
{
	AUTO(field_index_clear) struct field_index matched = {0};

	require(review, field_get(term, "topologyKey"));
	expect_format(review, field_get(term, "topologyKey"), FORMAT_LABEL_KEY);
	check_label_selector(review, field_get(term, "labelSelector"));
	check_label_selector(review, field_get(term, "namespaceSelector"));
	FIELD_FOREACH (namespace, field_get(term, "namespaces"))
		expect_format(review, namespace, FORMAT_DNS_LABEL);

	check_label_keys(review, field_get(term, "matchLabelKeys"));
	check_label_keys(review, field_get(term, "mismatchLabelKeys"));
	FIELD_FOREACH (key, field_get(term, "matchLabelKeys"))
		field_index_add(&matched, key->text, key);
	FIELD_FOREACH (key, field_get(term, "mismatchLabelKeys"))
		if (field_index_find(&matched, key->text))
			refuse(review, key, "is in matchLabelKeys too: remove it from one of them");
}

static void check_pod_affinity(struct review *review, const struct field *affinity)
{
	FIELD_FOREACH (term, field_get(affinity, REQUIRED_TERMS))
		check_pod_term(review, term);
	FIELD_FOREACH (weighted, field_get(affinity, PREFERRED_TERMS)) {
		require_range(review, field_get(weighted, "weight"), 1, HIGHEST_WEIGHT);
		check_pod_term(review, field_get(weighted, "podAffinityTerm"));
	}
}

static void check_spread_keys(struct review *review, const struct field *constraint)
{
	AUTO(field_index_clear) struct field_index selected = {0};
	const struct field *selector = field_get(constraint, "labelSelector"),
	                   *keys = field_get(constraint, "matchLabelKeys");

	check_label_keys(review, keys);
	FIELD_FOREACH (label, field_get(selector, "matchLabels"))
		field_index_add(&selected, label->key, label);
	FIELD_FOREACH (expression, field_get(selector, "matchExpressions"))
		field_index_add(&selected, field_text(expression, "key"), expression);
	FIELD_FOREACH (key, keys)
		if (field_index_find(&selected, key->text))
			object_to(review, error_before(review, KUBELET_HEEDS_FEATURE_GATES), key,
			          "is in the labelSelector too: remove it from one of them");
}

static void check_spread(struct review *review, const struct field *constraints)
{
	AUTO(field_index_clear) struct field_index seen = {0};

	FIELD_FOREACH (constraint, constraints) {
		const struct field *domains = field_get(constraint, "minDomains"),
		                   *selector = field_get(constraint, "labelSelector");
		const char *action = field_text(constraint, "whenUnsatisfiable");
		const char *pair =
		        arena_format(review->arena, "%s %s", action, field_text(constraint, "topologyKey"));
		const struct field *earlier = field_index_add(&seen, pair, constraint);

		if (earlier)
			refuse(review, constraint,
			       "has the topologyKey and whenUnsatisfiable of the one on line %u: remove one of them",
			       earlier->line);
		require_range(review, field_get(constraint, "maxSkew"), 1, INT64_MAX);
		expect_range(review, domains, 1, INT64_MAX);
		if (domains->present && !streq(action, "DoNotSchedule"))
			refuse(review, domains, "goes only with DoNotSchedule: remove it");
		expect_not_empty(review, field_get(constraint, "nodeAffinityPolicy"));
		expect_not_empty(review, field_get(constraint, "nodeTaintsPolicy"));
		check_spread_keys(review, constraint);
		if (selector->present && kubelet_is_at_least(review, 27))
			check_label_selector(review, selector);
	}
}

/* The kubelet takes the number as it is. The API server works it out from the class, and refuses another. */
static void check_priority(struct review *review, const struct field *spec)
{
	const struct field *priority = field_get(spec, "priority"),
	                   *class = field_get(spec, "priorityClassName");
	int64_t expected = priority->number;

	expect_format_unless_empty(review, class, FORMAT_DNS_SUBDOMAIN);
	expect_not_empty(review, field_get(spec, "preemptionPolicy"));
	if (is_empty(class->text) && priority->number != 0)
		warn(review, priority,
		     "with no priorityClassName the API server refuses the mirror pod, so the pod runs unseen: name the class, such as system-node-critical");

	if (streq(class->text, "system-node-critical"))
		expected = NODE_CRITICAL;
	if (streq(class->text, "system-cluster-critical"))
		expected = CLUSTER_CRITICAL;
	if (priority->present && priority->number != expected)
		warn(review, priority,
		     "the API server refuses a mirror pod whose priority is not that of its class, so the pod runs unseen: make it %" PRId64,
		     expected);
}

void check_scheduling(struct review *review)
{
	const struct field *spec = review->spec, *affinity = field_get(spec, "affinity"),
	                   *gates = field_get(spec, "schedulingGates");

	if (gates->first)
		refuse(review, gates,
		       "a static pod is on its node from the start, and cannot have gates: remove them");
	expect_labels(review, field_get(spec, "nodeSelector"));
	FIELD_FOREACH (toleration, field_get(spec, "tolerations"))
		check_toleration(review, toleration);
	check_tolerations_annotation(review, field_get(field_get(review->metadata, "annotations"),
	                                               "scheduler.alpha.kubernetes.io/tolerations"));
	check_node_affinity(review, field_get(affinity, "nodeAffinity"));
	check_pod_affinity(review, field_get(affinity, "podAffinity"));
	check_pod_affinity(review, field_get(affinity, "podAntiAffinity"));
	check_spread(review, field_get(spec, "topologySpreadConstraints"));
	check_priority(review, spec);
}
