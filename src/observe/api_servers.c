/* An address comes from a pod, so our credentials go only to a server that our own authority vouches for. */
#include "guard/observe/api_servers.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <stdio.h>

#include "guard/base/limits.h"
#include "guard/base/loop.h"
#include "guard/kube/pods.h"
#include "guard/model/pod_parse.h"
#include "guard/policy/change/peers.h"

#define TIME_TO_ANSWER SECONDS(2)
/* Every API server's certificate has this name, as pods use it. */
#define READINESS_URL "https://kubernetes.default.svc/readyz"

/* AF_INET or AF_INET6 for the address of one host, and otherwise AF_UNSPEC. */
static int family_of(const char *host)
{
	struct in6_addr parsed = {0};

	if (host && inet_pton(AF_INET, host, &parsed) == 1)
		return IN6_IS_ADDR_UNSPECIFIED(&parsed) ? AF_UNSPEC : AF_INET;
	if (host && inet_pton(AF_INET6, host, &parsed) == 1)
		return IN6_IS_ADDR_UNSPECIFIED(&parsed) ? AF_UNSPEC : AF_INET6;
	return AF_UNSPEC;
}

static void format_address(const char *host, int64_t port, char *address, size_t size)
{
	if (family_of(host) == AF_INET)
		snprintf(address, size, "%s:%" PRId64, host, port);
	if (family_of(host) == AF_INET6)
		snprintf(address, size, "[%s]:%" PRId64, host, port);
}

void api_servers_add(struct api_servers *servers, const char *node, const struct manifest *manifest,
                     const char *host_ip)
{
	AUTO(component_clear) struct component component = component_of(manifest);
	const char *host = component_flag(&component, "bind-address");
	int64_t port = parse_number(component_flag(&component, "secure-port"));
	struct api_server server = {0};

	if (port <= 0 || port > UINT16_MAX)
		port = program_info(PROGRAM_API_SERVER)->default_port;
	if (family_of(host) == AF_UNSPEC) {
		format_address(host_ip, port, server.node_address, sizeof server.node_address);
		host = component_flag(&component, "advertise-address");
	}
	if (family_of(host) == AF_UNSPEC)
		host = host_ip;

	snprintf(server.node, sizeof server.node, "%s", node);
	format_address(host, port, server.address, sizeof server.address);
	ARRAY_APPEND(*servers, server);
}

/* At an address that several name, such as a balancer's or loopback, any one would answer for them all. */
static void avoid_shared_addresses(struct api_servers *servers)
{
	AUTO(strings_clear) struct strings seen = {0}, shared = {0};

	ARRAY_FOREACH (server, *servers)
		strings_add(strings_contain(&seen, server->address) ? &shared : &seen, server->address);
	ARRAY_FOREACH (server, *servers)
		if (strings_contain(&shared, server->address))
			memcpy(server->address, server->node_address, sizeof server->address);
}

struct search {
	struct api_servers *servers;
	const char *name;
};

static int add_if_mirror(void *context, const struct value *object, struct error *err)
{
	const struct search *search = context;
	/* A mirror pod has the spec of its manifest. */
	const struct manifest manifest = {.document.root = (struct value *)object, .name = search->name};
	AUTO(pod_free) struct pod *pod = NULL;

	if (pod_parse(object, &pod, err) < 0)
		return -1;
	if (peers_is_mirror_of(pod, search->name))
		api_servers_add(search->servers, pod->node, &manifest,
		                value_text(value_get(object, "status"), "hostIP"));
	return 0;
}

static void start_over(void *context)
{
	const struct search *search = context;

	api_servers_clear(search->servers);
}

int api_servers_list(struct api_servers *servers, struct client *client, const struct manifest *manifest,
                     const char *selector, struct deadline deadline, struct error *err)
{
	struct search search = {.servers = servers, .name = manifest->name};
	const struct list_sink sink = {.add = add_if_mirror, .reset = start_over, .context = &search};
	const struct query query = {
	        .type = &pod_type, .namespace = manifest->namespace, .labels = text_or(selector, NULL)};

	if (kube_list(client, &query, &sink, deadline, err) < 0)
		return -1;
	avoid_shared_addresses(servers);
	return 0;
}

static enum api_server_state state_of(const struct http_exchange *exchange)
{
	switch (exchange->state) {
	case HTTP_ANSWERED:
		if (exchange->status == 401 || exchange->status == 403)
			return API_SERVER_NOT_ASKED;
		if (exchange->status == 200 && streq(buffer_text(&exchange->body), "ok"))
			return API_SERVER_READY;
		return API_SERVER_UNREADY;
	case HTTP_BROKEN:
	case HTTP_BODY_REFUSED:
		return API_SERVER_UNREADY;
	case HTTP_UNREACHABLE:
		return API_SERVER_REFUSES_CONNECTION;
	case HTTP_TIMED_OUT:
		return API_SERVER_SILENT;
	default:
		return API_SERVER_NOT_ASKED;
	}
}

/* Each has connections of its own, as a failure ends all of a pool's. */
struct question {
	struct http_pool pool;
	struct http_exchange exchange;
};

static int start_question(struct question *question, const struct client *client, const char *address,
                          msec_t until, struct error *err)
{
	AUTO(strings_clear) struct strings headers = {0};
	struct http_route route = endpoint_route(&client->endpoint, &client->credentials);
	const struct http_request request = {
	        .route = &route,
	        .method = "GET",
	        .url = READINESS_URL,
	        .headers = &headers,
	        .deadline = until,
	        .limit = LIMIT_OBJECT,
	};

	route.connect_to = address;
	route.proxy_url = NULL;
	route.direct = true;
	if (route.insecure)
		route.certificate_file = route.key_file = NULL;
	else
		endpoint_add_headers(&client->endpoint, &client->credentials, &headers);
	return http_start(&question->pool, &request, &question->exchange, err);
}

int api_servers_ask(struct api_servers *servers, struct client *client, struct error *err)
{
	AUTO_FREE struct question *questions = xcalloc(servers->count + 1, sizeof *questions);
	msec_t until = monotonic_now() + TIME_TO_ANSWER;
	int result = 0;

	for (size_t i = 0; i < servers->count && result == 0; i++)
		if (!is_empty(servers->items[i].address))
			result = start_question(&questions[i], client, servers->items[i].address, until, err);

	for (size_t i = 0; i < servers->count; i++) {
		while (result == 0 && questions[i].exchange.state == HTTP_RUNNING)
			result = loop_run_once(until, err);
		servers->items[i].state = state_of(&questions[i].exchange);
		http_exchange_clear(&questions[i].exchange);
		http_pool_clear(&questions[i].pool);
	}
	return result;
}

const struct api_server *api_servers_find(const struct api_servers *servers, const char *node)
{
	ARRAY_FOREACH (server, *servers)
		if (streq(server->node, node))
			return server;
	return NULL;
}

void api_servers_clear(struct api_servers *servers)
{
	ARRAY_CLEAR(*servers);
}
