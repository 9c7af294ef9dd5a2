/* Finds this node's API server and its kubeconfigs, and makes single attempts. */
#include "guard/check/api.h"

#include <arpa/inet.h>
#include <unistd.h>

#include "guard/base/file.h"
#include "guard/base/loop.h"

char *api_server_address(const struct component *api_server)
{
	if (!api_server || api_server->program != PROGRAM_API_SERVER || api_server->launch == LAUNCH_HIDDEN ||
	    !api_server->host_network)
		return NULL;

	const char *host = text_or(component_flag(api_server, "bind-address"), "0.0.0.0");
	const char *port_flag = component_flag(api_server, "secure-port");
	int64_t port = port_flag ? parse_number(port_flag) : program_info(PROGRAM_API_SERVER)->default_port;
	struct in6_addr parsed;

	if (port < 1 || port > UINT16_MAX)
		return NULL;
	/* Go listens on both families for either wildcard. Loopback is there even if the node's address is
	 * not. */
	if (IS_ONE_OF(host, "0.0.0.0", "::"))
		host = "127.0.0.1";
	if (inet_pton(AF_INET, host, &parsed) == 1)
		return xformat("%s:%d", host, (int)port);
	if (inet_pton(AF_INET6, host, &parsed) == 1)
		return xformat("[%s]:%d", host, (int)port);
	return NULL;
}

/* One of kubeadm's kubeconfigs, or NULL if we may not use it. The caller frees it. */
static char *nodes_kubeconfig(const struct cluster_target *target, const char *name)
{
	if (!target->manifest_dir || kube_in_pod())
		return NULL;

	AUTO_FREE char *directory = xstrdup(target->manifest_dir);
	while (has_suffix(directory, "/") && directory[1])
		directory[strlen(directory) - 1] = '\0';

	AUTO_FREE char *path = path_beside(directory, name);
	return access(path, R_OK) == 0 ? TAKE(path) : NULL;
}

static void ignore(void *context, const char *text)
{
	(void)context, (void)text;
}

static int open_client(const struct cluster_target *target, enum api_user user, struct client **client,
                       struct error *err)
{
	static const struct client_observer nobody = {.outage = ignore, .trace = ignore};

	if (user == API_KUBELET) {
		AUTO_FREE char *path = nodes_kubeconfig(target, "kubelet.conf");

		if (!path)
			return fail(err, FAILURE_INPUT, "there is no kubelet.conf that we may use");
		return client_open(path, NULL, &nobody, client, err);
	}

	/* A ~/.kube/config may be out of date, or for another cluster. The node's own file is neither. */
	bool chosen = target->kubeconfig || target->context || !is_empty(getenv("KUBECONFIG"));
	AUTO_FREE char *path = chosen ? xstrdup(target->kubeconfig) : nodes_kubeconfig(target, "admin.conf");
	return client_open(path, target->context, &nobody, client, err);
}

int api_link_open(struct api_link *link, const struct cluster_target *target, enum api_user user,
                  enum api_route route, msec_t until, struct error *err)
{
	AUTO_FREE char *own =
	        target->address ? xstrdup(target->address) : api_server_address(target->api_server);
	AUTO(client_close) struct client *client = TAKE(link->client);

	if (route == API_OWN_SERVER && !own) {
		error_set(&link->problem, FAILURE_INPUT,
		          "no manifest of this node shows where an API server listens");
		return 0;
	}

	/* A credential plugin may be slow or ask questions, so its answer is kept for as long as it is valid.
	 */
	if (client && !client->config.exec.command)
		client_close(&client);
	if (!client && open_client(target, user, &client, err) < 0)
		return error_keep(err, &link->problem);
	if (client_renew_credentials(client, false, until, err) < 0)
		return error_keep(err, &link->problem);

	if (route == API_OWN_SERVER)
		endpoint_redirect(&client->endpoint, own);
	link->client = TAKE(client);
	return 0;
}

void api_link_hang_up(struct api_link *link)
{
	if (link->client)
		http_pool_clear(&link->client->pool);
}

void api_link_clear(struct api_link *link)
{
	client_close(&link->client);
}

const char *api_link_address(const struct api_link *link)
{
	return text_or(link->client->endpoint.connect_to, link->client->endpoint.server);
}

void api_start(struct api_link *link, struct call *call, struct api_request request, msec_t until)
{
	if (!link->client)
		return;
	call->request = request;
	if (client_start(link->client, call, until, false, &call->error) < 0)
		call->answer = ANSWER_TRANSIENT;
}

int api_await(struct api_link *link, struct call *call, struct error *err)
{
	/* Each exchange has its own deadline. */
	while (call->exchange.state == HTTP_RUNNING)
		if (loop_run_once(NEVER, err) < 0)
			return -1;
	if (call->answer == ANSWER_NONE && call->exchange.state != HTTP_IDLE)
		client_conclude(link->client, call);
	return 0;
}
