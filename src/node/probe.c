/* Decides where a probe must go and who would answer there, and then sends it. */
#include "guard/node/probe.h"

#include <arpa/inet.h>
#include <netdb.h>

#include "guard/base/file.h"
#include "guard/base/signals.h"
#include "guard/node/listeners.h"
#include "guard/node/probe_request.h"
#include "guard/node/runtime_socket.h"
#include "guard/node/steering.h"

/* Whether the host is an address of this machine. If so, `canonical` is spelt as a listener's address is. */
static bool is_local_address(const char *host, char canonical[INET6_ADDRSTRLEN])
{
	const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_DGRAM};
	struct addrinfo *address;

	if (getaddrinfo(host, NULL, &hints, &address) != 0)
		return false;

	AUTO(close_fd) int fd = socket(address->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	bool local = fd >= 0 && bind(fd, address->ai_addr, address->ai_addrlen) == 0;
	getnameinfo(address->ai_addr, address->ai_addrlen, canonical, INET6_ADDRSTRLEN, NULL, 0,
	            NI_NUMERICHOST);
	freeaddrinfo(address);
	return local;
}

/*
 * With no host, the kubelet probes the node's address, which only it knows. A server on every address is as
 * well reached by loopback, and one on a single address by that. Returns NULL if the kubelet can reach none.
 */
static const char *stand_in_for_node_address(const struct listeners *listeners)
{
	char canonical[INET6_ADDRSTRLEN];

	ARRAY_FOREACH (listener, *listeners) {
		if (streq(listener->address, "::") && is_local_address("::1", canonical))
			return "::1";
		if (listener_is_wildcard(listener))
			return "127.0.0.1";
		if (!listener_is_loopback(listener))
			return listener->address;
	}
	return NULL;
}

/* Picks the listeners that could take a connection to the host: none, if that may be another machine. */
static void select_listeners(const struct listeners *all, const char *host, struct listeners *selected)
{
	char canonical[INET6_ADDRSTRLEN] = "";
	bool localhost = streq(host, "localhost");

	if (!localhost && !is_local_address(host, canonical))
		return;
	ARRAY_FOREACH (listener, *all) {
		bool exact = localhost ? listener_is_loopback(listener) : streq(listener->address, canonical);

		if (exact || listener_is_wildcard(listener))
			ARRAY_APPEND(*selected, *listener);
	}
}

/* Any running container of the pod will do: some leave it to a sidecar to answer their probes. */
static enum probe_listener find_owner(struct runtime *runtime, const struct sandbox *sandbox,
                                      const struct listeners *listeners, msec_t deadline)
{
	AUTO_FREE pid_t *pids = xcalloc(sandbox->containers.count + 1, sizeof *pids);
	size_t count = 0;
	struct error ignored;

	if (listeners->count == 0)
		return LISTENER_UNKNOWN;
	ARRAY_FOREACH (container, sandbox->containers) {
		if (container->state != RUNTIME_STATE_RUNNING)
			continue;
		if (runtime_container_pid(runtime, container->id, deadline, &pids[count], &ignored) < 0)
			return LISTENER_UNKNOWN;
		if (pids[count] == 0)
			return LISTENER_UNKNOWN;
		count++;
	}
	return listeners_owner(listeners, pids, count);
}

/* Gives the probe its own timeout. If the caller's deadline comes first, a failure then proves nothing. */
static int send_probe(const struct probe *probe, const char *host, msec_t deadline,
                      struct probe_result *result, struct error *err)
{
	msec_t timeout = monotonic_now() + probe->timeout;

	if (probe_request(probe, host, earlier(timeout, deadline), result, err) < 0)
		return -1;
	if (result->outcome == PROBE_FAILED && deadline < timeout && monotonic_now() >= deadline)
		result->outcome = PROBE_NOT_RUN;
	if (result->outcome == PROBE_FAILED && monotonic_now() >= timeout)
		result->failure = FAILED_TIMED_OUT;
	return 0;
}

/* The address is this sandbox's alone, so nothing else can answer. */
static int probe_at_pod_address(struct runtime *runtime, const struct sandbox *sandbox,
                                const struct probe *probe, msec_t deadline, struct probe_result *result,
                                struct error *err)
{
	AUTO_FREE char *address = NULL;
	struct error problem;

	if (runtime_sandbox_address(runtime, sandbox->id, deadline, &address, &problem) < 0) {
		probe_result_set(result, PROBE_NOT_RUN, "%s", problem.message);
		return signals_check(err);
	}
	if (!address) {
		probe_result_set(result, PROBE_CANNOT_RUN, "the runtime gives no address for the pod");
		return 0;
	}
	result->listener = LISTENER_CONTAINER;
	return send_probe(probe, address, deadline, result, err);
}

/*
 * Here the old container and the new one take turns on one port. The owner is looked up before the probe: a
 * socket that is the new container's by then cannot go back to the old one.
 */
static int probe_on_host_network(struct runtime *runtime, const struct socket_peer *peer,
                                 const struct sandbox *sandbox, const struct probe *probe, msec_t deadline,
                                 struct probe_result *result, struct error *err)
{
	AUTO(listeners_clear) struct listeners all = {0}, reached = {0};
	const char *host = probe->host;

	if (!listeners_read(probe->port, &all)) {
		probe_result_set(result, PROBE_CANNOT_RUN, "/proc/self/net/tcp cannot be read");
		return 0;
	}
	if (!host)
		host = stand_in_for_node_address(&all);
	if (!host) {
		probe_result_set(result, PROBE_FAILED, "nothing listens on port %d of the node's address",
		                 probe->port);
		return 0;
	}

	select_listeners(&all, host, &reached);
	if (socket_peer_shares_pids(peer))
		result->listener = find_owner(runtime, sandbox, &reached, deadline);
	if (result->listener == LISTENER_OTHER) {
		probe_result_set(result, PROBE_FAILED, "port %d is held by a process outside the pod",
		                 probe->port);
		return 0;
	}

	/* During a handover the stand-in would answer, as it does the kubelet's probes. */
	result->is_steered = steering_find(probe->port) > 0;
	struct in6_addr parsed;
	bool is_name = inet_pton(AF_INET, host, &parsed) != 1 && inet_pton(AF_INET6, host, &parsed) != 1;
	if (result->is_steered && (reached.count > 0 || all.count == 0 || is_name))
		host = UNSTEERED_ADDRESS;
	return send_probe(probe, host, deadline, result, err);
}

/* The time that the container's first process has spent on a CPU, and the like for what it has read. */
static msec_t work_of(struct runtime *runtime, const struct runtime_container *container, msec_t deadline)
{
	/* A disk that is slow, but at work, reads this much in a millisecond. */
	const int64_t bytes_per_msec = 10000;
	AUTO(buffer_clear) struct buffer io = {0};
	struct error ignored;
	struct timespec spent;
	clockid_t clock;
	int64_t bytes = 0;
	int pid = 0;

	if (runtime_container_pid(runtime, container->id, deadline, &pid, &ignored) < 0 || pid == 0 ||
	    clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &spent) < 0)
		return 0;

	AUTO_FREE char *path = xformat("/proc/%d/io", pid);
	file_read(path, MIB(1), &io, &ignored);
	const char *count = after_prefix(strstr(buffer_text(&io), "\nread_bytes: "), "\nread_bytes: ");
	if (count)
		scan_number(count, &bytes);
	return 1 + msec_of(spent) + bytes / bytes_per_msec;
}

int probe_run(struct runtime *runtime, const struct sandbox *sandbox,
              const struct runtime_container *container, const struct probe *probe, msec_t deadline,
              struct probe_result *result, struct error *err)
{
	struct socket_peer peer;

	*result = (struct probe_result){0};
	if (probe->kind == PROBE_NONE || container->state != RUNTIME_STATE_RUNNING)
		return 0;
	if (probe->kind == PROBE_UNSUPPORTED) {
		probe_result_set(result, PROBE_CANNOT_RUN, "%s", probe->unsupported);
		return 0;
	}
	if (!runtime_present(runtime) || runtime_socket_knock(runtime_socket(runtime), &peer) != 0) {
		probe_result_set(result, PROBE_NOT_RUN, "the container runtime does not answer");
		return 0;
	}
	if (!socket_peer_shares_network(&peer)) {
		probe_result_set(result, PROBE_CANNOT_RUN,
		                 "we are not on the node's network, as in a pod without hostNetwork");
		return 0;
	}

	int sent;
	if (probe->host_network)
		sent = probe_on_host_network(runtime, &peer, sandbox, probe, deadline, result, err);
	else if (probe->host)
		sent = send_probe(probe, probe->host, deadline, result, err);
	else
		sent = probe_at_pod_address(runtime, sandbox, probe, deadline, result, err);

	if (sent == 0 && result->outcome == PROBE_FAILED && result->failure == FAILED_UNREACHABLE &&
	    socket_peer_shares_pids(&peer))
		result->work = work_of(runtime, container, deadline);
	return sent;
}
