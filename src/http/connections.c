/* libcurl tells us which sockets and which time it waits for, and the loop calls it back for each. */
#include "connections.h"

#include <pthread.h>

#include "guard/base/loop.h"

enum {
	MOST_CONNECTIONS = 8
};

/* For this long after any activity, libcurl is run now and then whether it asks or not. See next_nudge(). */
#define NUDGING_TIME 250

struct watched_socket {
	curl_socket_t fd;
	sd_event_source *source;
};

struct connections {
	CURLM *multi;
	struct transfer *transfers;
	ARRAY(struct watched_socket) sockets;
	bool suspect;

	struct timer timer;
	msec_t libcurl_due;
	msec_t active_at;
	msec_t nudge_due;
};

static void end_exchange(struct transfer *transfer, enum http_state state)
{
	struct http_exchange *exchange = TAKE(transfer->exchange);

	exchange->state = state;
	exchange->transfer = NULL;
	if (transfer->resolving || (state != HTTP_ANSWERED && state != HTTP_IDLE))
		transfer->connections->suspect = true;
	if (transfer->request.wakes && state != HTTP_IDLE)
		loop_wake();
}

static void remove_transfer(struct connections *connections, struct transfer **link)
{
	struct transfer *transfer = *link;

	*link = transfer->next;
	curl_multi_remove_handle(connections->multi, transfer->easy);
	transfer_free(transfer);
}

static void remove_ended_transfers(struct connections *connections)
{
	struct transfer **link = &connections->transfers;

	while (*link) {
		if (!(*link)->exchange && !(*link)->resolving)
			remove_transfer(connections, link);
		else
			link = &(*link)->next;
	}
}

/*
 * libcurl 7.88 now and then loses its own request to be run again at once, and would then sleep until our
 * deadline with the answer in its buffers. So after any activity we run it a few more times, ever more
 * rarely.
 */
static msec_t next_nudge(const struct connections *connections)
{
	msec_t now = monotonic_now();
	msec_t quiet_for = now - connections->active_at;

	if (!connections->transfers || quiet_for >= NUDGING_TIME)
		return NEVER;
	return now + later(quiet_for, 2);
}

/* The interface has no other call that runs every transfer, although this one is marked as deprecated. */
static void nudge(struct connections *connections)
{
	int running;

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
	curl_multi_socket_all(connections->multi, &running);
#pragma GCC diagnostic pop
}

static msec_t first_deadline(const struct connections *connections)
{
	msec_t first = NEVER;

	for (const struct transfer *transfer = connections->transfers; transfer; transfer = transfer->next)
		if (transfer->exchange)
			first = earlier(first, transfer->request.deadline);
	return first;
}

static void set_timer(struct connections *connections)
{
	msec_t due = earlier(connections->libcurl_due, connections->nudge_due);

	timer_set(&connections->timer, earlier(due, first_deadline(connections)));
}

/* Ends the exchanges that libcurl has finished. */
static void collect(struct connections *connections)
{
	const CURLMsg *message;
	int left;

	while ((message = curl_multi_info_read(connections->multi, &left))) {
		struct transfer *transfer = NULL;

		curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
		transfer->resolving = false;
		if (transfer->exchange)
			end_exchange(transfer, transfer_conclude(transfer, message->data.result));
		connections->active_at = monotonic_now();
	}
}

static void plan_next_run(struct connections *connections)
{
	remove_ended_transfers(connections);
	connections->nudge_due = next_nudge(connections);
	set_timer(connections);
}

static size_t bytes_received(const struct connections *connections)
{
	size_t sum = 0;

	for (const struct transfer *transfer = connections->transfers; transfer; transfer = transfer->next)
		sum += transfer->received;
	return sum;
}

static void on_timer(void *context)
{
	struct connections *connections = context;
	size_t received = bytes_received(connections);
	msec_t now = monotonic_now();
	int running;

	if (now >= connections->libcurl_due) {
		connections->libcurl_due = NEVER;
		curl_multi_socket_action(connections->multi, CURL_SOCKET_TIMEOUT, 0, &running);
	}
	/* An answer that is already here must not time out, as it would after the process was paused. */
	if (now >= connections->nudge_due || now >= first_deadline(connections))
		nudge(connections);
	if (bytes_received(connections) != received)
		connections->active_at = now;
	collect(connections);

	for (struct transfer *transfer = connections->transfers; transfer; transfer = transfer->next)
		if (transfer->exchange && now >= transfer->request.deadline)
			end_exchange(transfer, transfer_time_out(transfer));
	plan_next_run(connections);
}

static int on_socket_ready(sd_event_source *source, int fd, uint32_t events, void *context)
{
	struct connections *connections = context;
	int action = 0;
	int running;

	(void)source;
	if (events & (EPOLLIN | EPOLLHUP))
		action |= CURL_CSELECT_IN;
	if (events & EPOLLOUT)
		action |= CURL_CSELECT_OUT;
	/* On an error, let libcurl read the socket: it then learns the cause, and any last bytes. */
	if (events & EPOLLERR)
		action |= CURL_CSELECT_IN | CURL_CSELECT_OUT;

	curl_multi_socket_action(connections->multi, fd, action, &running);
	connections->active_at = monotonic_now();
	collect(connections);
	plan_next_run(connections);
	return 0;
}

static void forget_socket(struct connections *connections, curl_socket_t fd)
{
	ARRAY_FOREACH (socket, connections->sockets) {
		if (socket->fd != fd)
			continue;
		loop_remove(&socket->source);
		connections->sockets.count--;
		*socket = connections->sockets.items[connections->sockets.count];
		return;
	}
}

static int on_socket_wanted(CURL *easy, curl_socket_t fd, int wanted, void *context, void *unused)
{
	struct connections *connections = context;
	struct watched_socket socket = {.fd = fd};
	uint32_t events = 0;

	(void)easy, (void)unused;
	forget_socket(connections, fd);
	if (wanted == CURL_POLL_IN || wanted == CURL_POLL_INOUT)
		events |= EPOLLIN;
	if (wanted == CURL_POLL_OUT || wanted == CURL_POLL_INOUT)
		events |= EPOLLOUT;

	/* If the socket cannot be watched, its exchange times out and is tried again on a new one. */
	if (events &&
	    sd_event_add_io(loop_event(), &socket.source, fd, events, on_socket_ready, connections) >= 0)
		ARRAY_APPEND(connections->sockets, socket);
	return 0;
}

static int on_time_wanted(CURLM *multi, long timeout, void *context)
{
	struct connections *connections = context;

	(void)multi;
	/* Our clock drops fractions of a millisecond. Without the extra one, we could call libcurl too early.
	 */
	if (timeout < 0)
		connections->libcurl_due = NEVER;
	else
		connections->libcurl_due = monotonic_now() + timeout + (timeout > 0);
	return 0;
}

struct connections *connections_new(void)
{
	struct connections *connections = xcalloc(1, sizeof *connections);

	*connections = (struct connections){
	        .multi = curl_multi_init(),
	        .timer = {.expired = on_timer, .context = connections},
	        .libcurl_due = NEVER,
	        .nudge_due = NEVER,
	};
	curl_multi_setopt(connections->multi, CURLMOPT_MAX_HOST_CONNECTIONS, (long)MOST_CONNECTIONS);
	curl_multi_setopt(connections->multi, CURLMOPT_SOCKETFUNCTION, on_socket_wanted);
	curl_multi_setopt(connections->multi, CURLMOPT_SOCKETDATA, connections);
	curl_multi_setopt(connections->multi, CURLMOPT_TIMERFUNCTION, on_time_wanted);
	curl_multi_setopt(connections->multi, CURLMOPT_TIMERDATA, connections);
	return connections;
}

static void *free_libcurls_part(void *context)
{
	struct connections *connections = context;

	while (connections->transfers)
		remove_transfer(connections, &connections->transfers);
	curl_multi_cleanup(connections->multi);
	free(connections);
	return NULL;
}

void connections_free(struct connections **pointer)
{
	struct connections *connections = TAKE(*pointer);
	bool resolving = false;
	pthread_t thread;

	if (!connections)
		return;
	for (struct transfer *transfer = connections->transfers; transfer; transfer = transfer->next) {
		resolving |= transfer->resolving;
		if (transfer->exchange) {
			error_set(&transfer->exchange->error, FAILURE_API, "its connection was given up");
			end_exchange(transfer, HTTP_BROKEN);
		}
	}

	/* Leave the loop first: what follows may run in another thread. */
	curl_multi_setopt(connections->multi, CURLMOPT_SOCKETFUNCTION, NULL);
	curl_multi_setopt(connections->multi, CURLMOPT_TIMERFUNCTION, NULL);
	timer_clear(&connections->timer);
	ARRAY_FOREACH (socket, connections->sockets)
		loop_remove(&socket->source);
	ARRAY_CLEAR(connections->sockets);

	/* libcurl waits for a name lookup when its transfer is removed. If DNS hangs, our deadline must hold.
	 */
	if (resolving && pthread_create(&thread, NULL, free_libcurls_part, connections) == 0)
		pthread_detach(thread);
	else
		free_libcurls_part(connections);
}

int connections_add(struct connections *connections, struct transfer *transfer,
                    struct http_exchange *exchange, struct error *err)
{
	CURLMcode result = curl_multi_add_handle(connections->multi, transfer->easy);

	if (result != CURLM_OK) {
		transfer_free(transfer);
		return fail(err, FAILURE_GENERAL, "libcurl cannot start a request: %s",
		            curl_multi_strerror(result));
	}

	transfer->connections = connections;
	transfer->next = connections->transfers;
	connections->transfers = transfer;
	transfer->exchange = exchange;
	exchange->transfer = transfer;
	exchange->state = HTTP_RUNNING;

	connections->active_at = monotonic_now();
	plan_next_run(connections);
	return 0;
}

void connections_cancel(struct transfer *transfer)
{
	struct connections *connections = transfer->connections;

	end_exchange(transfer, HTTP_IDLE);
	plan_next_run(connections);
}

bool connections_are_suspect(const struct connections *connections)
{
	return connections->suspect;
}
