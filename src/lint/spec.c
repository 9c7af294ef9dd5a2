/* The fields of the spec that belong to no larger topic: names, DNS, and what a static pod cannot have. */
#include "internal.h"

#include "guard/base/limits.h"

enum {
	MOST_NAMESERVERS = 3,
	MOST_SEARCH_DOMAINS = 32,
	MOST_SEARCH_CHARACTERS = 2048,
	LONGEST_HOSTNAME = 64,
};

static void check_search_domain(struct review *review, const struct field *search)
{
	char *domain = arena_strdup(review->arena, search->text);

	if (has_suffix(domain, "."))
		domain[strlen(domain) - 1] = '\0';
	if (is_dns_subdomain(domain))
		return;

	/* A feature gate allows "." and underscores. */
	enum severity severity = SEVERITY_ERROR;
	if (streq(search->text, ".") || strchr(domain, '_'))
		severity = error_before(review, KUBELET_HEEDS_FEATURE_GATES);
	expect_text_format(review, severity, search, domain, FORMAT_DNS_SUBDOMAIN);
}

static void check_dns(struct review *review, const struct field *config)
{
	const struct field *servers = field_get(config, "nameservers"),
	                   *searches = field_get(config, "searches");
	size_t characters = 0;

	if (streq(field_text(review->spec, "dnsPolicy"), "None") && !servers->first)
		refuse(review, servers, "dnsPolicy None needs at least one name server: add one");
	if (field_count(servers) > MOST_NAMESERVERS)
		refuse(review, servers, "there are more than %d: remove some", MOST_NAMESERVERS);
	FIELD_FOREACH (server, servers)
		expect_format(review, server, FORMAT_IP_ADDRESS);

	FIELD_FOREACH (search, searches) {
		check_search_domain(review, search);
		characters += strlen(search->text) + (search->next != NULL);
	}
	if (field_count(searches) > MOST_SEARCH_DOMAINS || characters > MOST_SEARCH_CHARACTERS)
		refuse(review, searches, "there are more than %d, or more than %d characters: remove some",
		       MOST_SEARCH_DOMAINS, MOST_SEARCH_CHARACTERS);

	FIELD_FOREACH (option, field_get(config, "options"))
		require(review, field_get(option, "name"));
}

static void check_host_names(struct review *review, const struct field *spec)
{
	const struct field *override = field_get(spec, "hostnameOverride");

	expect_format_unless_empty(review, field_get(spec, "hostname"), FORMAT_DNS_LABEL);
	expect_format_unless_empty(review, field_get(spec, "subdomain"), FORMAT_DNS_LABEL);
	FIELD_FOREACH (alias, field_get(spec, "hostAliases")) {
		expect_format(review, field_get(alias, "ip"), FORMAT_IP_ADDRESS);
		FIELD_FOREACH (hostname, field_get(alias, "hostnames"))
			expect_format(review, hostname, FORMAT_DNS_SUBDOMAIN);
	}

	if (!override->present)
		return;
	expect_format(review, override, FORMAT_DNS_SUBDOMAIN);
	if (strlen(override->text) > LONGEST_HOSTNAME)
		refuse(review, override, "is longer than %d characters: shorten it", LONGEST_HOSTNAME);
	if (field_is_true(spec, "hostNetwork") || field_is_true(spec, "setHostnameAsFQDN"))
		refuse(review, override, "cannot go with hostNetwork or setHostnameAsFQDN: remove it");
}

void check_spec(struct review *review)
{
	const struct field *spec = review->spec;
	const struct field *containers = field_get(spec, "containers"),
	                   *ephemeral = field_get(spec, "ephemeralContainers");

	require(review, containers);
	if (field_count(containers) + field_count(field_get(spec, "initContainers")) > LIMIT_CONTAINERS) {
		refuse(review, containers, "the Pod has more than the limit of %d containers",
		       LIMIT_CONTAINERS);
		return;
	}
	if (ephemeral->first)
		refuse(review, ephemeral,
		       "a pod cannot start with ephemeral containers: remove them, or move them to containers");

	/* In this order, because each fills an index that the next ones look names up in. */
	check_volumes(review);
	check_resource_claims(review);
	check_containers(review);
	check_pod_security(review);

	check_pod_resources(review);
	check_scheduling(review);
	check_dns(review, field_get(spec, "dnsConfig"));
	check_host_names(review, spec);
	expect_range(review, field_get(spec, "activeDeadlineSeconds"), 1, INT32_MAX);
	expect_format(review, field_get(spec, "runtimeClassName"), FORMAT_DNS_SUBDOMAIN);
	FIELD_FOREACH (gate, field_get(spec, "readinessGates"))
		expect_format(review, field_get(gate, "conditionType"), FORMAT_LABEL_KEY);

	field_index_clear(&review->volumes);
	field_index_clear(&review->claims);
	field_index_clear(&review->containers);
}
