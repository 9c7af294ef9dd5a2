/* Which resources there are, and how a request must relate to its limit. */
#include "internal.h"

#include <math.h>

#include "guard/model/quantity.h"

#define HUGE_PAGES "hugepages-"

/* In thousandths. Null is zero. */
static long double amount_of(const struct field *quantity)
{
	long double thousandths = 0;

	quantity_parse(quantity->text, &thousandths);
	return thousandths;
}

/* One that a device plugin offers, such as example.com/gpu. */
static bool is_extended(const char *name)
{
	return strchr(name, '/') && !strstr(name, "kubernetes.io/");
}

static void check_resource_name(struct review *review, const struct field *resource)
{
	static const char *const standard[] = {"cpu", "memory", "ephemeral-storage", NULL};
	struct suggestion suggestion = {.word = resource->key};

	expect_text_format(review, SEVERITY_ERROR, resource, resource->key, FORMAT_LABEL_KEY);
	if (is_extended(resource->key) && after_prefix(resource->key, "requests."))
		refuse(review, resource,
		       "the name of a resource cannot start with \"requests.\": remove that");
	if (strchr(resource->key, '/') || after_prefix(resource->key, HUGE_PAGES) ||
	    is_one_of(resource->key, standard))
		return;

	for (const char *const *name = standard; *name; name++)
		suggestion_offer(&suggestion, *name);
	if (suggestion.best)
		refuse(review, resource, "is not a resource: did you mean %s?", suggestion.best);
	else
		refuse(review, resource,
		       "is not a resource: use cpu, memory, ephemeral-storage, hugepages-SIZE, or a name such as example.com/gpu");
}

static bool is_whole_pages(const char *page_size, long double thousandths)
{
	long double page;

	if (!quantity_parse(page_size, &page) || page <= 0 || fmodl(page, 1000) != 0)
		return false;
	return fmodl(ceill(thousandths / 1000), page / 1000) == 0;
}

static void check_amounts(struct review *review, const struct field *amounts)
{
	FIELD_FOREACH (resource, amounts) {
		const char *page_size = after_prefix(resource->key, HUGE_PAGES);
		long double amount = amount_of(resource);

		check_resource_name(review, resource);
		if (amount < 0)
			refuse(review, resource, "cannot be negative");
		if (is_extended(resource->key) && fmodl(amount, 1000) != 0)
			refuse(review, resource, "must be a whole number");
		if (page_size && !is_whole_pages(page_size, amount))
			refuse(review, resource, "must be a whole number of pages of the size in its name");
		if (IS_ONE_OF(resource->key, "memory", "ephemeral-storage") &&
		    has_suffix(resource->text, "m"))
			warn(review, resource, "m is a thousandth of a byte: did you mean Mi?");
	}
}

static void check_requests_against_limits(struct review *review, const struct field *requests,
                                          const struct field *limits)
{
	AUTO(field_index_clear) struct field_index by_name = {0};

	FIELD_FOREACH (limit, limits)
		field_index_add(&by_name, limit->key, limit);

	FIELD_FOREACH (request, requests) {
		const struct field *limit = field_index_find(&by_name, request->key);
		bool must_equal = is_extended(request->key) || after_prefix(request->key, HUGE_PAGES);

		if (limits->malformed || (limit && limit->malformed))
			continue;
		if (must_equal && (!limit || amount_of(limit) != amount_of(request)))
			refuse(review, request,
			       "this resource cannot be overcommitted: give it a limit of the same amount");
		else if (limit && amount_of(request) > amount_of(limit))
			refuse(review, request,
			       "%.40s is more than the limit of %.40s on line %u: lower it, or raise the limit",
			       request->text, text_or(limit->text, "0"), limit->line);
	}
}

static bool has_huge_pages(const struct field *amounts)
{
	FIELD_FOREACH (resource, amounts)
		if (after_prefix(resource->key, HUGE_PAGES))
			return true;
	return false;
}

static bool has_cpu_or_memory(const struct field *amounts)
{
	return field_has(amounts, "cpu") || field_has(amounts, "memory");
}

void check_container_resources(struct review *review, const struct field *resources)
{
	AUTO(field_index_clear) struct field_index used = {0};
	const struct field *requests = field_get(resources, "requests"),
	                   *limits = field_get(resources, "limits");

	check_amounts(review, requests);
	check_amounts(review, limits);
	check_requests_against_limits(review, requests, limits);
	if (has_huge_pages(limits) && !has_cpu_or_memory(limits) && !has_cpu_or_memory(requests))
		refuse(review, resources,
		       "huge pages need a request or a limit for cpu or memory too: add one");

	FIELD_FOREACH (claim, field_get(resources, "claims")) {
		const struct field *name = field_get(claim, "name");

		if (!field_index_find(&review->claims, name->text))
			refuse(review, name, "spec.resourceClaims has no \"%.80s\": remove this claim",
			       name->text);
		expect_format_unless_empty(review, field_get(claim, "request"), FORMAT_DNS_LABEL);
		if (!field_has(claim, "request"))
			expect_unique(review, &used, name, "claim");
	}
}

void check_resource_claims(struct review *review)
{
	FIELD_FOREACH (claim, field_get(review->spec, "resourceClaims")) {
		expect_format(review, field_get(claim, "name"), FORMAT_DNS_LABEL);
		expect_unique(review, &review->claims, field_get(claim, "name"), "claim");

		const struct field *source =
		        kubelet_is_at_least(review, 31) ? claim : field_get(claim, "source");
		if (!source->present)
			require(review, source);
		expect_format(review, field_get(source, "resourceClaimName"), FORMAT_DNS_SUBDOMAIN);
		expect_format(review, field_get(source, "resourceClaimTemplateName"), FORMAT_DNS_SUBDOMAIN);
		EXPECT_ONE_MEMBER(review, source, "resourceClaimName", "resourceClaimTemplateName");
	}
}

void check_pod_resources(struct review *review)
{
	const struct field *overhead = field_get(review->spec, "overhead");
	const struct field *resources = field_get(review->spec, "resources"),
	                   *limits = field_get(resources, "limits");

	check_amounts(review, overhead);
	if (has_huge_pages(overhead) && !has_cpu_or_memory(overhead))
		refuse(review, overhead, "huge pages need cpu or memory too: add one");

	/* Whether the kubelet validates spec.resources depends on a feature gate. */
	FIELD_FOREACH (request, field_get(resources, "requests")) {
		if (!IS_ONE_OF(request->key, "cpu", "memory") || !field_has(limits, request->key))
			continue;
		if (amount_of(request) > amount_of(field_get(limits, request->key)))
			warn(review, request, "is more than its limit: lower it, or raise the limit");
	}
}
