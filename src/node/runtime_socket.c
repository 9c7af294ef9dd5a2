/* Finds the name of the container runtime's socket, and learns what a bare connection tells about the
 * runtime. */
#include "guard/node/runtime_socket.h"

#include <errno.h>
#include <sys/socket.h>

#include "guard/base/file.h"
#include "guard/base/limits.h"
#include "guard/codec/document.h"

#define ENDPOINT_VARIABLE "CONTAINER_RUNTIME_ENDPOINT"
/* The columns Flags, Type and St of a listening stream socket in /proc/net/unix. */
#define LISTENING_COLUMNS " 00010000 0001 01 "

/* Like crictl and the kubelet, this takes a bare path too. */
static int parse_endpoint(const char *endpoint, struct named_socket *named, struct error *err)
{
	const char *path = after_prefix(endpoint, "unix://");

	if (streq(endpoint, "none")) {
		named->kind = SOCKET_NONE_WANTED;
		return 0;
	}
	if (!path)
		path = endpoint;
	if (path[0] != '/') {
		error_set(err, FAILURE_INPUT, "%s: '%.200s' is not the address of a container runtime",
		          named->source, endpoint);
		return fail_advising(err, "Write it like unix:///run/containerd/containerd.sock, or 'none'");
	}
	if (strlen(path) >= sizeof named->path)
		return fail(err, FAILURE_INPUT, "%s: a socket's path may have at most %zu bytes",
		            named->source, sizeof named->path - 1);
	snprintf(named->path, sizeof named->path, "%s", path);
	return 0;
}

int runtime_socket_named(const char *endpoint, struct named_socket *named, struct error *err)
{
	AUTO(buffer_clear) struct buffer text = {0};
	AUTO(document_clear) struct document settings = {0};
	struct error ignored;

	if (endpoint) {
		*named = (struct named_socket){.kind = SOCKET_NAMED_BY_ADMIN, .source = "--runtime-endpoint"};
		return parse_endpoint(endpoint, named, err);
	}

	endpoint = getenv(ENDPOINT_VARIABLE);
	if (!is_empty(endpoint)) {
		*named = (struct named_socket){.kind = SOCKET_NAMED_BY_ADMIN, .source = ENDPOINT_VARIABLE};
		return parse_endpoint(endpoint, named, err);
	}

	/* The file is another program's. If we cannot read it, it names nothing. */
	*named = (struct named_socket){.kind = SOCKET_NOT_NAMED};
	if (file_read(CRICTL_SETTINGS, LIMIT_OBJECT, &text, &ignored) < 0)
		return 0;
	if (document_parse(&text, &settings, NULL, &ignored) < 0)
		return 0;
	endpoint = value_text(settings.root, "runtime-endpoint");
	if (is_empty(endpoint))
		return 0;
	*named = (struct named_socket){.kind = SOCKET_NAMED_BY_CRICTL, .source = CRICTL_SETTINGS};
	return parse_endpoint(endpoint, named, err);
}

int runtime_socket_knock(const char *path, struct socket_peer *peer)
{
	AUTO(close_fd) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	struct ucred credentials;

	*peer = (struct socket_peer){0};
	snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
	if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
		return errno;

	socklen_t size = sizeof credentials;
	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &size) == 0)
		peer->pid = credentials.pid;
	size = sizeof address;
	if (getpeername(fd, (struct sockaddr *)&address, &size) == 0)
		memcpy(peer->path, address.sun_path, sizeof address.sun_path);
	return 0;
}

/*
 * A socket in the file system can be reached from any network namespace, but is listed only in its own.
 * Unlike comparing /proc/PID/ns/net, this needs no privilege.
 */
bool socket_peer_shares_network(const struct socket_peer *peer)
{
	AUTO(close_stream) FILE *table = fopen("/proc/self/net/unix", "re");
	AUTO_FREE char *ending = xformat(" %s\n", peer->path);
	char line[512];

	while (table && fgets(line, sizeof line, table))
		if (strstr(line, LISTENING_COLUMNS) && has_suffix(line, ending))
			return true;
	return false;
}

/* NSpid has the process's id in each PID namespace from ours down to its own, with a tab before each. */
bool socket_peer_shares_pids(const struct socket_peer *peer)
{
	AUTO_FREE char *path = xformat("/proc/%d/status", peer->pid);
	AUTO_FREE char *only_ours = xformat("NSpid:\t%d\n", peer->pid);
	AUTO(close_stream) FILE *status = fopen(path, "re");
	char line[512];

	while (status && fgets(line, sizeof line, status))
		if (streq(line, only_ours))
			return true;
	return false;
}
