/*
 * Reads HTTPS_PROXY and NO_PROXY. libcurl's own reading differs from Go's, and from one of its versions to
 * the next. It also goes by the URL's host, which with tls-server-name is not the server's.
 *
 * Loopback is reached directly, and ALL_PROXY is not read. In NO_PROXY, a name covers its subdomains too, a
 * leading dot or "*." only those, and a port only that port. A range covers addresses, and no name is looked
 * up for it.
 */
#include "guard/kube/proxy.h"

#include <arpa/inet.h>

#include "guard/base/text.h"

enum {
	ADDRESS_BITS = 128,
	IPV4_BITS = 32
};

static const char *variable(const char *upper_case, const char *lower_case)
{
	return text_or(getenv(upper_case), text_or(getenv(lower_case), ""));
}

/* Reads either kind of address, with or without brackets. IPv4 becomes ::ffff:a.b.c.d. */
static bool parse_address(const char *text, struct in6_addr *address)
{
	if (text[0] == '[' && has_suffix(text, "]")) {
		AUTO_FREE char *bare = xformat("%.*s", (int)strlen(text) - 2, text + 1);

		return inet_pton(AF_INET6, bare, address) == 1;
	}
	if (strchr(text, ':'))
		return inet_pton(AF_INET6, text, address) == 1;

	AUTO_FREE char *mapped = xformat("::ffff:%s", text);
	return strchr(text, '.') && inet_pton(AF_INET6, mapped, address) == 1;
}

static bool share_prefix(const struct in6_addr *a, const struct in6_addr *b, int64_t bits)
{
	for (int64_t bit = 0; bit < bits; bit++)
		if ((a->s6_addr[bit / 8] ^ b->s6_addr[bit / 8]) & (0x80 >> (bit % 8)))
			return false;
	return true;
}

/* Whether the host is an address in a range such as 10.0.0.0/8 or fd00::/8. */
static bool is_in_range(const char *host, const char *range)
{
	size_t size = strcspn(range, "/");
	AUTO_FREE char *first = xformat("%.*s", (int)size, range);
	int64_t bits = parse_number(range + size + 1);
	struct in6_addr address;
	struct in6_addr network;

	if (bits < 0 || !parse_address(host, &address) || !parse_address(first, &network))
		return false;
	/* Not even ::/0 holds an IPv4 address. */
	if (IN6_IS_ADDR_V4MAPPED(&address) != IN6_IS_ADDR_V4MAPPED(&network))
		return false;
	if (!strchr(first, ':'))
		bits += ADDRESS_BITS - IPV4_BITS;
	return bits <= ADDRESS_BITS && share_prefix(&address, &network, bits);
}

/* "example.com" stands for itself and its subdomains; ".example.com" and "*.example.com" for those alone. */
static bool is_in_domain(const char *host, const char *domain)
{
	if (after_prefix(domain, "*."))
		domain++;
	if (is_empty(domain) || strlen(host) < strlen(domain))
		return false;

	const char *end_of_host = host + strlen(host) - strlen(domain);
	if (strcasecmp(end_of_host, domain) != 0)
		return false;
	return domain[0] == '.' || end_of_host == host || end_of_host[-1] == '.';
}

/* Whether one entry of NO_PROXY covers the target. */
static bool is_covered(const struct proxy_target *target, const char *entry)
{
	if (streq(entry, "*"))
		return true;
	if (strchr(entry, '/'))
		return is_in_range(target->host, entry);

	/* The last colon starts a port, unless it is part of an IPv6 address. */
	AUTO_FREE char *name = xstrdup(entry);
	char *colon = strrchr(name, ':');
	if (colon && (colon == strchr(name, ':') || colon[-1] == ']')) {
		if (!streq(colon + 1, target->port))
			return false;
		*colon = '\0';
	}

	struct in6_addr address;
	struct in6_addr listed;
	if (!parse_address(target->host, &address))
		return is_in_domain(target->host, name);
	return parse_address(name, &listed) && IN6_ARE_ADDR_EQUAL(&address, &listed);
}

static bool is_exempt(const struct proxy_target *target)
{
	AUTO_FREE char *list = xformat("%s", variable("NO_PROXY", "no_proxy"));
	char *rest = list;

	if (IS_ONE_OF(target->host, "localhost", "[::1]"))
		return true;
	if (target->host[0] != '[' && is_in_range(target->host, "127.0.0.0/8"))
		return true;
	while (rest)
		if (is_covered(target, strsep(&rest, ", \t")))
			return true;
	return false;
}

char *proxy_choose(const char *configured, const struct proxy_target *target)
{
	const char *url = configured;

	if (!url && !is_exempt(target)) {
		if (target->secure)
			url = variable("HTTPS_PROXY", "https_proxy");
		else
			url = variable("HTTP_PROXY", "http_proxy");
	}
	if (is_empty(url))
		return NULL;

	/* Go leaves the server's name for a SOCKS proxy to look up. libcurl calls that socks5h. */
	if (strncasecmp(url, "socks5://", strlen("socks5://")) == 0)
		return xformat("socks5h%s", strchr(url, ':'));
	return xstrdup(url);
}
