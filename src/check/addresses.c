/* Asks the kernel about addresses, in our own network namespace. */
#include "guard/check/addresses.h"

#include <errno.h>
#include <ifaddrs.h>
#include <netdb.h>

#include "guard/base/file.h"

/* Binding a socket gets the very answer that the program would get. It takes no fixed port, and never
 * listens.
 */
enum address_owner address_owner(const struct address *address)
{
	const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
	enum address_owner owner = ADDRESS_UNKNOWN;
	struct addrinfo *parsed;

	if (address_is_wildcard(address) || streq(address->host, "localhost"))
		return ADDRESS_OURS;
	if (!address->is_ip || getaddrinfo(address->host, NULL, &hints, &parsed) != 0)
		return ADDRESS_UNKNOWN;

	AUTO(close_fd) int fd = socket(parsed->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd >= 0 && bind(fd, parsed->ai_addr, parsed->ai_addrlen) == 0)
		owner = ADDRESS_OURS;
	else if (errno == EADDRNOTAVAIL)
		owner = ADDRESS_FOREIGN;
	freeaddrinfo(parsed);
	return owner;
}

void node_addresses(struct strings *addresses)
{
	struct ifaddrs *interfaces;

	if (getifaddrs(&interfaces) < 0)
		return;
	for (const struct ifaddrs *each = interfaces; each; each = each->ifa_next) {
		struct address address = {.is_ip = true};

		if (!each->ifa_addr ||
		    (each->ifa_addr->sa_family != AF_INET && each->ifa_addr->sa_family != AF_INET6))
			continue;
		if (getnameinfo(each->ifa_addr, sizeof(struct sockaddr_in6), address.host,
		                sizeof address.host, NULL, 0, NI_NUMERICHOST) == 0 &&
		    !address_is_loopback(&address) && !after_prefix(address.host, "fe80:"))
			strings_add_once(addresses, address.host);
	}
	freeifaddrs(interfaces);
}

static bool collide(const struct listener *listener, const struct address *address)
{
	const char *host = streq(address->host, "localhost") ? "127.0.0.1" : address->host;
	bool same_family = !strchr(listener->address, ':') == !strchr(host, ':');

	/* A socket on "::" may be for IPv6 only, which the kernel's table does not show. */
	return address_is_wildcard(address) || streq(listener->address, host) ||
	       (listener_is_wildcard(listener) && same_family);
}

bool address_is_taken(const struct address *address, struct process_name *holder)
{
	AUTO(listeners_clear) struct listeners listeners = {0};

	listeners_read(address->port, &listeners);
	ARRAY_FOREACH (listener, listeners) {
		if (collide(listener, address)) {
			*holder = listener_holder(listener);
			return true;
		}
	}
	return false;
}
