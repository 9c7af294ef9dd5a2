/* A flag's value may be a secret, so these messages show none but a range of addresses or a plugin's name. */
#include "node_flags.h"

#include <arpa/inet.h>
#include <fnmatch.h>

#include "guard/check/certificate_files.h"
#include "guard/check/flags.h"

/* The program exits if it has `flag`, and also one whose name matches the pattern `other`. */
static const struct {
	enum program program;
	const char *flag, *other;
} exclusions[] = {
        {PROGRAM_ETCD, "discovery", "initial-cluster"},
        {PROGRAM_API_SERVER, "admission-control", "enable-admission-plugins"},
        {PROGRAM_API_SERVER, "admission-control", "disable-admission-plugins"},
        {PROGRAM_API_SERVER, "authentication-config", "oidc-*"},
        {PROGRAM_API_SERVER, "authorization-config", "authorization-mode"},
        {PROGRAM_API_SERVER, "authorization-config", "authorization-webhook-*"},
        {PROGRAM_API_SERVER, "service-account-signing-endpoint", "service-account-key-file"},
        {PROGRAM_API_SERVER, "service-account-signing-endpoint", "service-account-signing-key-file"},
        {PROGRAM_CONTROLLER_MANAGER, "cluster-signing-cert-file", "cluster-signing-*-cert-file"},
};

static void inspect_exclusion(struct inspection *inspection, const char *flag, const char *pattern)
{
	const struct component *component = &inspection->component;

	if (is_empty(component_flag(component, flag)))
		return;
	ARRAY_FOREACH (other, component->flags) {
		if (fnmatch(pattern, other->name, 0) != 0 || is_empty(component_flag(component, other->name)))
			continue;
		inspection_fail(inspection, flag_subject(inspection, flag, pattern),
		                "--%s and --%.80s exclude each other, so the program exits", flag,
		                other->name);
		checks_advise(inspection->checks, "Remove one of them");
		return;
	}
}

static void inspect_admission_plugins(struct inspection *inspection)
{
	AUTO(strings_clear) struct strings enabled = {0}, disabled = {0};

	component_flag_items(&inspection->component, "enable-admission-plugins", &enabled);
	component_flag_items(&inspection->component, "disable-admission-plugins", &disabled);
	ARRAY_FOREACH (plugin, disabled) {
		if (!strings_contain(&enabled, *plugin))
			continue;
		inspection_fail(
		        inspection, flag_subject(inspection, "disable-admission-plugins", *plugin),
		        "--disable-admission-plugins and --enable-admission-plugins both name %.80s, so the program exits",
		        *plugin);
		checks_advise(inspection->checks, "Remove it from one of them");
	}
}

void inspect_flags(struct inspection *inspection)
{
	const struct component *component = &inspection->component;
	AUTO(strings_clear) struct strings seen = {0}, repeated = {0};

	inspection->has_judged = true;
	for (size_t i = 0; i < LENGTH_OF(exclusions); i++)
		if (exclusions[i].program == component->program)
			inspect_exclusion(inspection, exclusions[i].flag, exclusions[i].other);
	inspect_admission_plugins(inspection);

	ARRAY_FOREACH (flag, component->flags) {
		if (strings_contain(&seen, flag->name) && !flag_adds_up(component->program, flag->name))
			strings_add_once(&repeated, flag->name);
		strings_add_once(&seen, flag->name);
	}
	ARRAY_FOREACH (name, repeated) {
		inspection_doubt(inspection, flag_subject(inspection, *name, ""),
		                 "--%.80s is given more than once, and only the last counts", *name);
		checks_advise(inspection->checks, "Remove the others");
	}
}

struct range {
	int family;
	unsigned char bytes[sizeof(struct in6_addr)];
	int64_t prefix;
};

static void keep_prefix(struct range *range, int64_t prefix)
{
	range->prefix = prefix;
	for (size_t bit = (size_t)prefix; bit < 8 * sizeof range->bytes; bit++)
		range->bytes[bit / 8] &= (unsigned char)~(0x80U >> (bit % 8));
}

static const char *primary_range_text(const struct component *api_server)
{
	return text_or(component_flag(api_server, "service-cluster-ip-range"), "10.0.0.0/24");
}

/* The first range is the primary one. A second can be added, for the other family of addresses. */
static bool read_primary_range(const struct component *api_server, struct range *range)
{
	AUTO_FREE char *copy = xstrdup(primary_range_text(api_server));
	char *rest = copy;
	const char *address = strsep(&rest, "/");
	int64_t prefix;

	*range = (struct range){.family = strchr(address, ':') ? AF_INET6 : AF_INET};
	if (!flags_are_known(api_server) || !rest || !scan_number(rest, &prefix) ||
	    prefix >= (range->family == AF_INET ? 32 : 128) ||
	    inet_pton(range->family, address, range->bytes) != 1)
		return false;
	keep_prefix(range, prefix);
	return true;
}

bool first_service_address(const struct component *api_server, char text[INET6_ADDRSTRLEN])
{
	struct range range;

	if (!read_primary_range(api_server, &range))
		return false;
	range.bytes[range.family == AF_INET ? 3 : 15] |= 1;
	return inet_ntop(range.family, range.bytes, text, INET6_ADDRSTRLEN) != NULL;
}

/* The certificate was made for the cluster's true range. So it shows when a change puts that one back. */
static bool restores_range(const struct inspection *inspection)
{
	AUTO(certificates_clear) struct certificates certificate = {0};
	const struct pem source = {.file = component_flag(&inspection->live, "tls-cert-file")};
	char live[INET6_ADDRSTRLEN], next[INET6_ADDRSTRLEN];

	return first_service_address(&inspection->live, live) &&
	       first_service_address(&inspection->component, next) &&
	       node_read_certificates(inspection->present, &inspection->live, source, &certificate) &&
	       certificate_names(&certificate, next) &&
	       (!certificate_names(&certificate, live) || inspection->node->live_is_down);
}

void inspect_service_range(struct inspection *inspection)
{
	const char *flag = "service-cluster-ip-range", *text = primary_range_text(&inspection->component);
	struct range live, next;

	if (!read_primary_range(&inspection->live, &live) ||
	    !read_primary_range(&inspection->component, &next))
		return;
	inspection->has_judged = true;

	bool same_start =
	        live.family == next.family && memcmp(live.bytes, next.bytes, sizeof live.bytes) == 0;
	if ((same_start && next.prefix == live.prefix) || restores_range(inspection))
		return;
	if (same_start && next.prefix < live.prefix) {
		inspection_doubt(inspection, flag_subject(inspection, flag, text),
		                 "--%s grows from %.100s to %.100s", flag,
		                 primary_range_text(&inspection->live), text);
		checks_advise(inspection->checks, "From Kubernetes 1.33, add a ServiceCIDR instead");
		return;
	}
	inspection_fail(inspection, flag_subject(inspection, flag, text),
	                "--%s changes from %.100s to %.100s, but the Services keep their addresses", flag,
	                primary_range_text(&inspection->live), text);
	checks_advise(inspection->checks, "Keep the range. From Kubernetes 1.33, a ServiceCIDR adds another");
}
