/* The three kinds of probe that need only a connection: HTTP, TCP and gRPC. */
#include "guard/node/probe_request.h"

#include <errno.h>
#include <netdb.h>
#include <sys/epoll.h>

#include "cri.pb-c.h"
#include "guard/base/file.h"
#include "guard/base/loop.h"
#include "guard/http/pool.h"
#include "guard/node/grpc.h"

#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_:"

/* The kubelet's figures. */
enum {
	MOST_REQUESTS = 10,
	BODY_READ = 10240,
};

static char *authority_of(const char *host, int port)
{
	if (strchr(host, ':'))
		return xformat("[%s]:%d", host, port);
	return xformat("%s:%d", host, port);
}

static char *url_of(const struct probe *probe, const char *authority)
{
	struct buffer url = {0};

	buffer_printf(&url, "%s://%s", probe->https ? "https" : "http", authority);
	for (const unsigned char *byte = (const unsigned char *)probe->path; *byte && *byte != '#'; byte++) {
		if (*byte <= ' ' || *byte > '~')
			buffer_printf(&url, "%%%02X", *byte);
		else
			buffer_append(&url, byte, 1);
	}
	return url.data;
}

/* Returns false for a header that the kubelet would refuse to send. */
static bool write_headers(const struct probe *probe, struct strings *lines)
{
	bool has_agent = false;

	for (size_t i = 0; i < probe->header_count; i++) {
		const struct probe_header *header = &probe->headers[i];

		if (is_empty(header->name) || strpbrk(header->name, "\r\n:; ") ||
		    strpbrk(header->value, "\r\n"))
			return false;
		if (strcasecmp(header->name, "User-Agent") == 0)
			has_agent = true;

		/* To libcurl, "Name:" leaves a header out, and "Name;" sends it empty. */
		if (is_empty(header->value) && strcasecmp(header->name, "Accept") != 0)
			ARRAY_APPEND(*lines, xformat("%s;", header->name));
		else
			ARRAY_APPEND(*lines, xformat("%s: %s", header->name, header->value));
	}
	/* Servers know a probe by this prefix, and spare it their logs or their authentication. */
	if (!has_agent)
		strings_add(lines, "User-Agent: kube-probe/installer-guard");
	return true;
}

static char *url_part(CURLU *url, CURLUPart which)
{
	char *part = NULL;

	curl_url_get(url, which, &part, 0);

	char *copy = xstrdup(part);
	curl_free(part);
	return copy;
}

/* Where a redirect leads, if the kubelet would follow it: it stays on the host. Otherwise NULL. */
static char *follow(const char *from, const struct http_exchange *exchange)
{
	const char *location = http_exchange_header(exchange, "Location");
	long status = exchange->status;
	char *to = NULL;

	if (is_empty(location) || !((status >= 301 && status <= 303) || status == 307 || status == 308))
		return NULL;

	CURLU *url = curl_url();
	curl_url_set(url, CURLUPART_URL, from, 0);
	AUTO_FREE char *old_host = url_part(url, CURLUPART_HOST);
	if (curl_url_set(url, CURLUPART_URL, location, 0) == CURLUE_OK) {
		AUTO_FREE char *new_host = url_part(url, CURLUPART_HOST);
		AUTO_FREE char *scheme = url_part(url, CURLUPART_SCHEME);

		if (streq(old_host, new_host) && IS_ONE_OF(scheme, "http", "https"))
			to = url_part(url, CURLUPART_URL);
	}
	curl_url_cleanup(url);
	return to;
}

static int probe_http(const struct probe *probe, const char *authority, msec_t deadline,
                      struct probe_result *result, struct error *err)
{
	AUTO(http_pool_clear) struct http_pool pool = {0};
	AUTO(http_exchange_clear) struct http_exchange exchange = {0};
	AUTO(strings_clear) struct strings headers = {0};
	AUTO_FREE char *url = url_of(probe, authority);
	/* Like the kubelet, we send no credentials and check no certificate. */
	const struct http_route route = {.direct = true, .insecure = true};

	if (!write_headers(probe, &headers)) {
		probe_result_set(result, PROBE_FAILED,
		                 "GET %.200s: one of its httpHeaders is not a valid header", url);
		return 0;
	}

	for (int sent = 0; sent < MOST_REQUESTS; sent++) {
		const struct http_request request = {
		        .route = &route,
		        .method = "GET",
		        .url = url,
		        .headers = &headers,
		        .deadline = deadline,
		        .limit = BODY_READ,
		        .keeps_headers = true,
		};
		if (http_perform(&pool, &request, &exchange, err) < 0)
			return -1;

		if (exchange.state == HTTP_UNREACHABLE) {
			probe_result_set(result, PROBE_FAILED, "GET %.200s: it takes no connection", url);
			return 0;
		}
		if (exchange.state != HTTP_ANSWERED && exchange.state != HTTP_BODY_REFUSED) {
			probe_result_set(result, PROBE_FAILED, "GET %.200s: %s", url, exchange.error.message);
			return 0;
		}

		char *next = follow(url, &exchange);
		if (!next) {
			bool passed = exchange.status >= 200 && exchange.status < 400;
			probe_result_set(result, passed ? PROBE_PASSED : PROBE_FAILED, "GET %.200s: HTTP %ld",
			                 url, exchange.status);
			/* 429 is "too many requests". */
			result->failure = exchange.status >= 500 || exchange.status == 429 ? FAILED_UNREADY
			                                                                   : FAILED_REFUSED;
			return 0;
		}
		free(url);
		url = next;
	}
	probe_result_set(result, PROBE_FAILED, "GET %.200s: stopped after %d redirects", url, MOST_REQUESTS);
	return 0;
}

static int on_connected(sd_event_source *source, int fd, uint32_t events, void *context)
{
	int *number = context;
	socklen_t size = sizeof *number;

	(void)events;
	if (getsockopt(fd, SOL_SOCKET, SO_ERROR, number, &size) < 0)
		*number = errno;
	return sd_event_source_set_enabled(source, SD_EVENT_OFF);
}

/* `number` becomes 0, or the errno of the connection. */
static int try_to_connect(const struct addrinfo *address, msec_t deadline, int *number, struct error *err)
{
	AUTO(close_fd) int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	AUTO(loop_remove) sd_event_source *source = NULL;

	*number = 0;
	if (fd < 0 || connect(fd, address->ai_addr, address->ai_addrlen) < 0)
		*number = errno;
	if (*number != EINPROGRESS)
		return 0;

	int added = sd_event_add_io(loop_event(), &source, fd, EPOLLOUT, on_connected, number);
	if (added < 0)
		*number = -added;
	while (*number == EINPROGRESS && monotonic_now() < deadline)
		if (loop_run_once(deadline, err) < 0)
			return -1;
	if (*number == EINPROGRESS)
		*number = ETIMEDOUT;
	return 0;
}

static int probe_tcp(const struct probe *probe, const char *host, const char *authority, msec_t deadline,
                     struct probe_result *result, struct error *err)
{
	const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
	                               .ai_socktype = SOCK_STREAM};
	AUTO_FREE char *port = xformat("%d", probe->port);
	struct addrinfo *addresses;
	int number = 0;

	/* No host means the loopback addresses. Looking up any other name could outlast the deadline. */
	if (getaddrinfo(streq(host, "localhost") ? NULL : host, port, &hints, &addresses) != 0) {
		probe_result_set(result, PROBE_CANNOT_RUN,
		                 "TCP %.200s: only the kubelet looks up a TCP probe's host", authority);
		return 0;
	}

	int code = 0;
	for (const struct addrinfo *address = addresses; address; address = address->ai_next) {
		code = try_to_connect(address, deadline, &number, err);
		if (code < 0 || number == 0)
			break;
	}
	freeaddrinfo(addresses);
	if (code < 0)
		return -1;

	if (number == 0)
		probe_result_set(result, PROBE_PASSED, "TCP %s: connected", authority);
	else
		probe_result_set(result, PROBE_FAILED, "TCP %s: %s", authority, strerror(number));
	return 0;
}

static int probe_grpc(const struct probe *probe, const char *authority, msec_t deadline,
                      struct probe_result *result, struct error *err)
{
	AUTO(grpc_answer_clear) struct grpc_answer answer = {0};
	Cri__HealthRequest message = CRI__HEALTH_REQUEST__INIT;

	message.service = (char *)text_or(probe->service, "");
	const struct grpc_request request = {
	        .authority = authority,
	        .method = "grpc.health.v1.Health/Check",
	        .message = &message.base,
	        .answer_type = &cri__health_answer__descriptor,
	        .deadline = deadline,
	};
	if (grpc_call(&request, &answer, err) < 0)
		return -1;

	const Cri__HealthAnswer *health = answer.message;
	if (!health)
		probe_result_set(result, PROBE_FAILED, "gRPC %s: %s", authority, answer.problem);
	else if (health->status != CRI__HEALTH__SERVING)
		probe_result_set(result, PROBE_FAILED, "gRPC %s: not serving", authority);
	else
		probe_result_set(result, PROBE_PASSED, "gRPC %s: serving", authority);
	if (health)
		result->failure = FAILED_UNREADY;
	return 0;
}

int probe_request(const struct probe *probe, const char *host, msec_t deadline, struct probe_result *result,
                  struct error *err)
{
	AUTO_FREE char *authority = authority_of(host, probe->port);

	/* Anything else could turn the URL into another. */
	if (host[strspn(host, HOST_CHARACTERS)] != '\0') {
		probe_result_set(result, PROBE_CANNOT_RUN,
		                 "the probe's host '%.200s' is neither a name nor an address", host);
		return 0;
	}
	if (probe->kind == PROBE_TCP)
		return probe_tcp(probe, host, authority, deadline, result, err);
	if (probe->kind == PROBE_GRPC)
		return probe_grpc(probe, authority, deadline, result, err);
	return probe_http(probe, authority, deadline, result, err);
}
