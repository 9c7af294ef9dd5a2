#include "guard/kube/transport.h"

#include <fcntl.h>
#include <pthread.h>

#include "guard/base/file.h"
#include "guard/base/limits.h"
#include "guard/base/signals.h"
#include "guard/codec/crypto.h"
#include "guard/kube/endpoint.h"

enum {
	LONGEST_REFUSAL = 65536,
	MOST_CONNECTIONS = 8
};

#define AFTERGLOW 250

struct transfer {
	struct exchange *exchange; /* NULL once it is over */
	CURL *easy;
	struct curl_slist *headers;
	size_t received;
	bool resolving, rejected_body;
	char problem[CURL_ERROR_SIZE];
	struct transfer *next;
};

/* The connections and the transfers on them. libcurl can only drop connections all at once. */
struct pool {
	CURLM *multi;
	struct transfer *transfers;
	bool distrusted;
	msec_t active_at;
};

struct transport {
	struct endpoint endpoint;
	struct pool *pool;
};

static void remove_transfer(struct pool *pool, struct transfer **link)
{
	struct transfer *transfer = *link;

	*link = transfer->next;
	curl_multi_remove_handle(pool->multi, transfer->easy);
	curl_easy_cleanup(transfer->easy);
	curl_slist_free_all(transfer->headers);
	free(transfer);
}

static void *free_pool(void *pointer)
{
	struct pool *pool = pointer;

	while (pool->transfers)
		remove_transfer(pool, &pool->transfers);
	curl_multi_cleanup(pool->multi);
	free(pool);
	return NULL;
}

static void end_exchange(struct pool *pool, struct transfer *transfer, enum exchange_state state)
{
	struct exchange *exchange = TAKE(transfer->exchange);

	exchange->state = state;
	/* A frozen connection looks alive to libcurl, which would use it again. */
	pool->distrusted |= transfer->resolving || (state != EXCHANGE_ANSWERED && state != EXCHANGE_IDLE);
}

/* libcurl waits for a name lookup when its transfer is removed, so a thread does that if DNS hangs. */
static void drop_pool(struct transport *transport)
{
	struct pool *pool = TAKE(transport->pool);
	bool resolving = false;
	pthread_t thread;

	if (!pool)
		return;
	for (struct transfer *transfer = pool->transfers; transfer; transfer = transfer->next) {
		resolving |= transfer->resolving;
		if (transfer->exchange) {
			error_set(&transfer->exchange->error, FAILURE_API, "its connection was given up");
			end_exchange(pool, transfer, EXCHANGE_BROKEN);
		}
	}
	if (resolving && pthread_create(&thread, NULL, free_pool, pool) == 0)
		pthread_detach(thread);
	else
		free_pool(pool);
}

static void sweep(struct pool *pool)
{
	for (struct transfer **link = &pool->transfers; *link;)
		if (!(*link)->exchange && !(*link)->resolving)
			remove_transfer(pool, link);
		else
			link = &(*link)->next;
}

int transport_open(const struct kube_config *config, struct transport **opened, struct error *err)
{
	crypto_start();
	if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
		return fail(err, FAILURE_GENERAL, "cannot initialise libcurl");

	AUTO(transport_close) struct transport *transport = xcalloc(1, sizeof *transport);
	if (endpoint_open(&transport->endpoint, config, err) < 0)
		return -1;
	*opened = TAKE(transport);
	return 0;
}

void transport_close(struct transport **transport)
{
	if (!*transport)
		return;
	drop_pool(*transport);
	endpoint_close(&(*transport)->endpoint);
	free(TAKE(*transport));
}

const char *transport_server(const struct transport *transport)
{
	return transport->endpoint.server;
}

void transport_distrust(struct transport *transport)
{
	if (transport->pool)
		transport->pool->distrusted = true;
}

static size_t on_body(char *data, size_t unit, size_t count, void *context)
{
	struct transfer *transfer = context;
	struct exchange *exchange = transfer->exchange;
	size_t size = unit * count;

	if (!exchange)
		return 0;
	curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &exchange->status);
	transfer->received += size;
	if (exchange->status / 100 != 2) {
		buffer_append(&exchange->refusal, data, size);
		return transfer->received > LONGEST_REFUSAL ? 0 : size;
	}
	transfer->rejected_body =
	        transfer->received > LIMIT_STREAM
	                ? fail_too_large(&exchange->error, "it", LIMIT_STREAM) < 0
	                : json_stream_feed(exchange->stream, data, size, &exchange->error) < 0;
	return transfer->rejected_body ? 0 : size;
}

static int on_resolve(void *resolver, void *reserved, void *transfer)
{
	(void)resolver, (void)reserved;
	((struct transfer *)transfer)->resolving = true;
	return 0;
}

static int on_socket(void *transfer, curl_socket_t fd, curlsocktype purpose)
{
	(void)purpose;
	((struct transfer *)transfer)->resolving = false;
	fcntl(fd, F_SETFD, FD_CLOEXEC);
	return CURL_SOCKOPT_OK;
}

static void set_request(struct transfer *transfer, const struct exchange *exchange)
{
	CURL *easy = transfer->easy;

	transfer->headers = curl_slist_append(transfer->headers, "Accept: application/json");
	if (exchange->body) {
		AUTO_FREE char *content_type = xformat("Content-Type: %s", exchange->content_type);

		transfer->headers = curl_slist_append(transfer->headers, content_type);
		curl_easy_setopt(easy, CURLOPT_COPYPOSTFIELDS, exchange->body);
		curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, exchange->method);
	}
	curl_easy_setopt(easy, CURLOPT_HTTPHEADER, transfer->headers);
	curl_easy_setopt(easy, CURLOPT_USERAGENT, "installer-guard/" GUARD_VERSION);
	curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(easy, CURLOPT_PIPEWAIT,
	                 1L); /* share one HTTP/2 connection rather than race to open many */
	curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->problem);
	curl_easy_setopt(easy, CURLOPT_PRIVATE, transfer);
	curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
	curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
	curl_easy_setopt(easy, CURLOPT_RESOLVER_START_FUNCTION, on_resolve);
	curl_easy_setopt(easy, CURLOPT_RESOLVER_START_DATA, transfer);
	curl_easy_setopt(easy, CURLOPT_SOCKOPTFUNCTION, on_socket);
	curl_easy_setopt(easy, CURLOPT_SOCKOPTDATA, transfer);
}

static struct pool *usable_pool(struct transport *transport)
{
	if (transport->pool && transport->pool->distrusted)
		drop_pool(transport);
	if (!transport->pool) {
		transport->pool = xcalloc(1, sizeof *transport->pool);
		transport->pool->multi = curl_multi_init();
		curl_multi_setopt(transport->pool->multi, CURLMOPT_MAX_HOST_CONNECTIONS,
		                  (long)MOST_CONNECTIONS);
	}
	return transport->pool;
}

int transport_start(struct transport *transport, struct exchange *exchange,
                    const struct credentials *credentials, struct error *err)
{
	struct pool *pool = usable_pool(transport);
	struct transfer *transfer = xcalloc(1, sizeof *transfer);

	transfer->easy = curl_easy_init();
	transfer->next = pool->transfers;
	pool->transfers = transfer;
	if (endpoint_apply(&transport->endpoint, credentials, exchange->path, transfer->easy,
	                   &transfer->headers, err) < 0)
		return -1;
	set_request(transfer, exchange);

	CURLMcode code = curl_multi_add_handle(pool->multi, transfer->easy);
	if (code != CURLM_OK)
		return fail(err, FAILURE_GENERAL, "libcurl cannot start a request: %s",
		            curl_multi_strerror(code));
	json_stream_reset(exchange->stream);
	buffer_clear(&exchange->refusal);
	exchange->status = 0;
	exchange->retry_after = 0;
	exchange->state = EXCHANGE_RUNNING;
	transfer->exchange = exchange;
	pool->active_at = monotonic_now();
	return 0;
}

void transport_cancel(struct transport *transport, struct exchange *exchange)
{
	if (exchange->state != EXCHANGE_RUNNING)
		return;
	for (struct transfer *transfer = transport->pool->transfers; transfer; transfer = transfer->next)
		if (transfer->exchange == exchange)
			end_exchange(transport->pool, transfer, EXCHANGE_IDLE);
	sweep(transport->pool);
}

static enum exchange_state describe_failure(CURLcode code, const char *problem, struct error *err)
{
	/* libcurl would quote the URL, password and all. */
	if (strcasestr(problem, "unsupported proxy")) {
		error_set(err, FAILURE_INPUT,
		          "the proxy is not a URL like http://host:3128 or socks5://host:1080");
		error_advise(err, "Correct the kubeconfig's proxy-url, or HTTPS_PROXY");
		return EXCHANGE_HOPELESS;
	}
	error_set(err, FAILURE_API, "%s", text_or(problem, curl_easy_strerror(code)));
	switch (code) {
	case CURLE_PEER_FAILED_VERIFICATION:
		error_prefix(err, "the server is not trusted");
		error_advise(err, "Check the kubeconfig's certificate-authority, server and tls-server-name, "
		                  "and this node's clock");
		return EXCHANGE_HOPELESS;
	case CURLE_SSL_CERTPROBLEM:
	case CURLE_SSL_CACERT_BADFILE:
		err->code = FAILURE_INPUT;
		error_advise(err, "Check that the kubeconfig's %s",
		             code == CURLE_SSL_CERTPROBLEM
		                     ? "client-certificate and client-key are PEM, unencrypted, and a pair"
		                     : "certificate-authority is PEM");
		return EXCHANGE_HOPELESS;
	default:
		return EXCHANGE_BROKEN;
	}
}

static enum exchange_state conclude(const struct transfer *transfer, CURLcode code)
{
	struct exchange *exchange = transfer->exchange;
	curl_off_t seconds = 0;

	curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &exchange->status);
	curl_easy_getinfo(transfer->easy, CURLINFO_RETRY_AFTER, &seconds);
	exchange->retry_after = SECONDS(clamp(seconds, 0, INT32_MAX));
	if (code != CURLE_OK && code != CURLE_WRITE_ERROR && !transfer->rejected_body)
		return describe_failure(code, transfer->problem, &exchange->error);
	if (exchange->status / 100 != 2 ||
	    (!transfer->rejected_body && json_stream_finish(exchange->stream, &exchange->error) == 0))
		return EXCHANGE_ANSWERED;
	exchange->error.code = FAILURE_API;
	error_prefix(&exchange->error, "bad answer");
	return exchange->error.past_limit ? EXCHANGE_HOPELESS : EXCHANGE_BROKEN;
}

static void collect(struct pool *pool)
{
	int left;

	for (const CURLMsg *message; (message = curl_multi_info_read(pool->multi, &left));) {
		struct transfer *transfer = NULL;

		curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
		transfer->resolving = false;
		if (transfer->exchange)
			end_exchange(pool, transfer, conclude(transfer, message->data.result));
	}
	for (struct transfer *transfer = pool->transfers; transfer; transfer = transfer->next)
		if (transfer->exchange && monotonic_now() >= transfer->exchange->deadline) {
			error_set(&transfer->exchange->error, FAILURE_API, "timed out %s",
			          transfer->resolving  ? "looking up the name"
			          : transfer->received ? "in mid-answer"
			                               : "with no answer");
			end_exchange(pool, transfer, EXCHANGE_TIMED_OUT);
		}
}

/*
 * libcurl 7.88 now and then loses its own request to be run again at once, and would then sleep until our
 * deadline with the answer in its buffers. So after any activity we run it a few more times, ever more
 * rarely.
 */
static msec_t next_run(const struct pool *pool)
{
	msec_t now = monotonic_now(), quiet = now - pool->active_at;

	return quiet < AFTERGLOW ? now + later(quiet, 2) : NEVER;
}

static size_t progress(const struct pool *pool)
{
	size_t sum = 0;

	for (const struct transfer *transfer = pool->transfers; transfer; transfer = transfer->next)
		sum += transfer->received + (transfer->exchange == NULL);
	return sum;
}

int transport_poll(struct transport *transport, msec_t until, int fd, struct error *err)
{
	struct curl_waitfd fds[] = {{.fd = signals_fd(), .events = CURL_WAIT_POLLIN},
	                            {.fd = fd, .events = CURL_WAIT_POLLIN}};
	struct pool *pool = transport->pool;
	int running = 0, readable = 0;

	if (!pool)
		return sleep_until(until, fd, err);
	for (const struct transfer *transfer = pool->transfers; transfer; transfer = transfer->next)
		if (transfer->exchange)
			until = earlier(until, transfer->exchange->deadline);

	size_t before = progress(pool);
	CURLMcode code = curl_multi_poll(pool->multi, fds, LENGTH_OF(fds),
	                                 poll_timeout(earlier(until, next_run(pool))), &readable);
	if (signals_check(err) < 0)
		return -1;
	if (code != CURLM_OK || (code = curl_multi_perform(pool->multi, &running)) != CURLM_OK)
		return fail(err, FAILURE_GENERAL, "libcurl failed: %s", curl_multi_strerror(code));
	collect(pool);
	if (readable > 0 || progress(pool) != before)
		pool->active_at = monotonic_now();
	sweep(pool);
	return fds[1].revents != 0;
}
