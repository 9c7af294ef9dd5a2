/* Sets up one request in libcurl, receives its answer, and says how it ended. */
#include "guard/http/transfer.h"

#include <fcntl.h>
#include <sys/param.h>

#include "guard/base/file.h"

enum {
	LONGEST_REFUSAL = 65536,
	MOST_HEADER_BYTES = 65536,
};

static bool is_success(long status)
{
	return status / 100 == 2;
}

static int take_body(struct transfer *transfer, const char *data, size_t size)
{
	const struct http_request *request = &transfer->request;
	struct http_exchange *exchange = transfer->exchange;

	if (transfer->received > request->limit)
		return fail_too_large(&exchange->error, "it", request->limit);
	if (request->receive)
		return request->receive(request->context, data, size, &exchange->error);
	buffer_append(&exchange->body, data, size);
	return 0;
}

/* Returning less than was given makes libcurl end the transfer. */
static size_t on_body(char *data, size_t unit, size_t count, void *context)
{
	struct transfer *transfer = context;
	struct http_exchange *exchange = transfer->exchange;
	size_t size = unit * count;

	if (!exchange)
		return 0;
	curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &exchange->status);
	transfer->received += size;

	if (!is_success(exchange->status)) {
		buffer_append(&exchange->body, data, size);
		return transfer->received > LONGEST_REFUSAL ? 0 : size;
	}
	if (take_body(transfer, data, size) < 0) {
		transfer->body_refused = true;
		return 0;
	}
	return size;
}

static size_t on_header(char *data, size_t unit, size_t count, void *context)
{
	struct transfer *transfer = context;
	size_t size = unit * count;

	transfer->header_bytes += size;
	if (transfer->exchange && transfer->header_bytes <= MOST_HEADER_BYTES) {
		char *line = xformat("%.*s", (int)size, data);

		line[strcspn(line, "\r\n")] = '\0';
		ARRAY_APPEND(transfer->exchange->headers, line);
	}
	return size;
}

/*
 * If a reused connection dies before any answer, libcurl sends the request again without a word, although the
 * server may have carried it out. It cannot do that with a body that it gets this way, as it cannot rewind
 * it.
 */
static size_t on_read(char *data, size_t unit, size_t count, void *context)
{
	struct transfer *transfer = context;
	size_t size = MIN(unit * count, transfer->body.size - transfer->body_sent);

	memcpy(data, buffer_text(&transfer->body) + transfer->body_sent, size);
	transfer->body_sent += size;
	return size;
}

static int on_resolve(void *resolver, void *reserved, void *context)
{
	struct transfer *transfer = context;

	(void)resolver, (void)reserved;
	transfer->resolving = true;
	return 0;
}

static int on_socket(void *context, curl_socket_t fd, curlsocktype purpose)
{
	struct transfer *transfer = context;

	(void)purpose;
	transfer->resolving = false;
	fcntl(fd, F_SETFD, FD_CLOEXEC);
	return CURL_SOCKOPT_OK;
}

struct transfer *transfer_new(const struct http_request *request, struct error *err)
{
	struct transfer *transfer = xcalloc(1, sizeof *transfer);
	CURL *easy = curl_easy_init();

	transfer->request = *request;
	transfer->easy = easy;

	CURLcode result = curl_easy_setopt(easy, CURLOPT_URL, request->url);
	if (result == CURLE_OK)
		result = http_route_apply(request->route, easy, &transfer->connect_to);
	if (result != CURLE_OK) {
		error_set(err, FAILURE_GENERAL, "libcurl refused an option: %s", curl_easy_strerror(result));
		transfer_free(transfer);
		return NULL;
	}

	if (request->headers)
		ARRAY_FOREACH (line, *request->headers)
			transfer->headers = curl_slist_append(transfer->headers, *line);
	if (request->body) {
		buffer_append(&transfer->body, buffer_text(request->body), request->body->size);
		curl_easy_setopt(easy, CURLOPT_POST, 1L);
		curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body->size);
		curl_easy_setopt(easy, CURLOPT_READFUNCTION, on_read);
		curl_easy_setopt(easy, CURLOPT_READDATA, transfer);
	}
	if (request->keeps_headers) {
		curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
		curl_easy_setopt(easy, CURLOPT_HEADERDATA, transfer);
	}
	curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request->method);
	curl_easy_setopt(easy, CURLOPT_HTTPHEADER, transfer->headers);
	curl_easy_setopt(easy, CURLOPT_USERAGENT, "installer-guard/" GUARD_VERSION);
	curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->problem);
	curl_easy_setopt(easy, CURLOPT_PRIVATE, transfer);
	curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
	curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
	curl_easy_setopt(easy, CURLOPT_RESOLVER_START_FUNCTION, on_resolve);
	curl_easy_setopt(easy, CURLOPT_RESOLVER_START_DATA, transfer);
	curl_easy_setopt(easy, CURLOPT_SOCKOPTFUNCTION, on_socket);
	curl_easy_setopt(easy, CURLOPT_SOCKOPTDATA, transfer);
	return transfer;
}

void transfer_free(struct transfer *transfer)
{
	curl_easy_cleanup(transfer->easy);
	curl_slist_free_all(transfer->headers);
	curl_slist_free_all(transfer->connect_to);
	buffer_clear(&transfer->body);
	free(transfer);
}

enum http_state transfer_conclude(const struct transfer *transfer, CURLcode result)
{
	struct http_exchange *exchange = transfer->exchange;
	curl_off_t seconds = 0;

	curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &exchange->status);
	curl_easy_getinfo(transfer->easy, CURLINFO_RETRY_AFTER, &seconds);
	exchange->retry_after = SECONDS(clamp(seconds, 0, INT32_MAX));

	if (transfer->body_refused)
		return HTTP_BODY_REFUSED;
	/* We cut a long refusal short ourselves, and libcurl calls that a write error. */
	if (result == CURLE_OK || (result == CURLE_WRITE_ERROR && !is_success(exchange->status)))
		return HTTP_ANSWERED;

	/* libcurl's own message would quote the proxy's URL, password and all. */
	if (strcasestr(transfer->problem, "unsupported proxy")) {
		error_set(&exchange->error, FAILURE_INPUT,
		          "the proxy is not a URL like http://host:3128 or socks5://host:1080");
		return HTTP_BAD_PROXY;
	}

	error_set(&exchange->error, FAILURE_API, "%s",
	          text_or(transfer->problem, curl_easy_strerror(result)));
	/* With GnuTLS, libcurl gives a bad client certificate the code of any failed handshake. */
	if (result == CURLE_SSL_CONNECT_ERROR && after_prefix(transfer->problem, "error reading X.509"))
		return HTTP_BAD_CERTIFICATE;

	switch (result) {
	case CURLE_COULDNT_CONNECT:
		return HTTP_UNREACHABLE;
	case CURLE_SEND_FAIL_REWIND:
		error_set(&exchange->error, FAILURE_API, "the connection was lost before any answer");
		return HTTP_BROKEN;
	case CURLE_PEER_FAILED_VERIFICATION:
		return HTTP_UNTRUSTED;
	case CURLE_SSL_CERTPROBLEM:
		return HTTP_BAD_CERTIFICATE;
	case CURLE_SSL_CACERT_BADFILE:
		return HTTP_BAD_AUTHORITY;
	default:
		return HTTP_BROKEN;
	}
}

enum http_state transfer_time_out(const struct transfer *transfer)
{
	const char *stage = "with no answer";

	if (transfer->resolving)
		stage = "looking up the name";
	else if (transfer->received > 0)
		stage = "in mid-answer";
	error_set(&transfer->exchange->error, FAILURE_API, "timed out %s", stage);
	return HTTP_TIMED_OUT;
}
