/* Reading probes from a manifest, sending them to servers on loopback, and telling who holds a port. */
#include <arpa/inet.h>
#include <pthread.h>
#include <unistd.h>

#include "guard/base/file.h"
#include "guard/base/loop.h"
#include "guard/base/signals.h"
#include "guard/node/listeners.h"
#include "guard/node/probe_request.h"
#include "support.h"

static struct pod_probes probes_of(const char *spec)
{
	AUTO(buffer_clear) struct buffer text = {0};
	AUTO(manifest_clear) struct manifest manifest = {0};
	struct pod_probes probes;
	struct error err;

	buffer_printf(&text, "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec: {%s}", spec);
	if (manifest_parse(&text, &manifest, &err) < 0)
		fail_msg("%s: %s", spec, err.message);
	pod_probes_read(&manifest, &probes);
	return probes;
}

static struct pod_probes readiness(const char *probe, int port)
{
	AUTO_FREE char *spec = xformat(
	        "containers: [{name: a, ports: [{name: web, containerPort: %d}], readinessProbe: {%s}}]",
	        port, probe);

	return probes_of(spec);
}

TEST(what_a_probe_says)
{
	static const struct {
		const char *probe;
		enum probe_kind kind;
		int port;
	} table[] = {
	        {"httpGet: {port: 80}", PROBE_HTTP, 80},
	        {"httpGet: {port: web}", PROBE_HTTP, 8080},
	        {"tcpSocket: {port: web}", PROBE_TCP, 8080},
	        {"grpc: {port: 2379}", PROBE_GRPC, 2379},
	        {"exec: {command: [x]}", PROBE_UNSUPPORTED, 0},
	        {"httpGet: {port: other}", PROBE_UNSUPPORTED, 0},
	        {"httpGet: {port: 65536}", PROBE_UNSUPPORTED, 0},
	        {"httpGet: {}", PROBE_UNSUPPORTED, 0},
	        {"periodSeconds: 1", PROBE_UNSUPPORTED, 0},
	};

	ARRAY_FOREACH (row, ROWS(table)) {
		AUTO(pod_probes_clear) struct pod_probes probes = readiness(row->probe, 8080);

		expect_number(row->probe, probes.containers.items[0].readiness.kind, row->kind);
		expect_number(row->probe, probes.containers.items[0].readiness.port, row->port);
		expect_number(row->probe, probes.containers.items[0].startup.kind, PROBE_NONE);
	}
}

TEST(defaults_are_the_apis)
{
	AUTO(pod_probes_clear)
	struct pod_probes probes = readiness("httpGet: {port: 1}, timeoutSeconds: 0", 1);
	const struct probe *probe = &probes.containers.items[0].readiness;

	assert_true(probe->timeout == SECONDS(1) && probe->period == SECONDS(10) &&
	            probe->initial_delay == 0);
	assert_true(probe->success_threshold == 1 && probe->failure_threshold == 3);
	assert_true(!probe->https && !probe->host && !probe->host_network);
	assert_string_equal(probe->path, "/");
	assert_true(probes.restarts_always && probes.grace_period == SECONDS(30));
}

TEST(a_sidecar_is_probed_and_an_init_container_is_not)
{
	AUTO(pod_probes_clear)
	struct pod_probes probes =
	        probes_of("initContainers: [{name: i, image: x}, {name: s, restartPolicy: Always}], "
	                  "containers: [{name: c, imagePullPolicy: Never}]");

	assert_true(probes.containers.count == 2 && probes.init_images.count == 1);
	assert_string_equal(probes.containers.items[0].name, "s");
	assert_true(!probes.containers.items[0].never_pulls && probes.containers.items[1].never_pulls);
	assert_string_equal(probes.init_images.items[0], "x");
}

static int listen_on_loopback(int *port)
{
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	socklen_t size = sizeof address;
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	assert_int_equal(bind(fd, (struct sockaddr *)&address, size), 0);
	assert_int_equal(listen(fd, 16), 0);
	assert_int_equal(getsockname(fd, (struct sockaddr *)&address, &size), 0);
	*port = ntohs(address.sin_port);
	return fd;
}

/* Answers /first as it is told to, and any other path with 500. */
struct server {
	int fd, port;
	const char *answer;
	int body_size;
	char request[2048]; /* the last */
};

static void *serve(void *context)
{
	struct server *server = context;
	int client;

	while ((client = accept(server->fd, NULL, NULL)) >= 0) {
		ssize_t size = read(client, server->request, sizeof server->request - 1);

		server->request[size > 0 ? size : 0] = '\0';
		dprintf(client, "HTTP/1.1 %s\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%*s",
		        after_prefix(server->request, "GET /first") ? server->answer : "500 No",
		        server->body_size, server->body_size, "");
		close(client);
	}
	return NULL;
}

static struct probe_result send_to(int port, const char *text, const char *host, msec_t timeout)
{
	AUTO(pod_probes_clear) struct pod_probes probes = readiness(text, port);
	struct probe_result result = {0};
	struct error err;

	assert_int_equal(probe_request(&probes.containers.items[0].readiness, host, monotonic_now() + timeout,
	                               &result, &err),
	                 0);
	return result;
}

static struct probe_result ask(struct server *server, const char *probe)
{
	pthread_t thread;

	server->fd = listen_on_loopback(&server->port);
	assert_int_equal(pthread_create(&thread, NULL, serve, server), 0);
	struct probe_result result = send_to(server->port, probe, "127.0.0.1", MINUTES(1));
	shutdown(server->fd, SHUT_RDWR);
	pthread_join(thread, NULL);
	close(server->fd);
	return result;
}

TEST(which_answers_pass)
{
	static const struct {
		const char *answer;
		int body_size;
		enum probe_outcome outcome;
		const char *detail;
	} table[] = {
	        {"200 OK", 2, PROBE_PASSED, "/first: HTTP 200"},
	        {"200 OK", 100000, PROBE_PASSED, "HTTP 200"},
	        {"399 Odd", 0, PROBE_PASSED, "HTTP 399"},
	        {"400 Bad", 0, PROBE_FAILED, "HTTP 400"},
	        {"503 Busy", 100000, PROBE_FAILED, "HTTP 503"},
	        {"302 Found\r\nLocation: /second", 0, PROBE_FAILED, "/second: HTTP 500"},
	        {"307 Again\r\nLocation: /first", 0, PROBE_FAILED, "after 10 redirects"},
	        {"302 Found\r\nLocation: http://127.0.0.2:1/", 0, PROBE_PASSED, "/first: HTTP 302"},
	        {"302 Found\r\nLocation: ftp://127.0.0.1:1/", 0, PROBE_PASSED, "/first: HTTP 302"},
	};

	ARRAY_FOREACH (row, ROWS(table)) {
		struct server server = {.answer = row->answer, .body_size = row->body_size};
		struct probe_result result = ask(&server, "httpGet: {port: web, path: first}");

		expect_part(row->answer, result.detail, row->detail);
		expect_number(row->answer, result.outcome, row->outcome);
	}
}

TEST(what_is_sent)
{
	struct server server = {.answer = "200 OK"};

	ask(&server, "httpGet: {port: web, path: \"/first a\\r\\n?verbose#b\"}");
	expect_part("path", server.request, "GET /first%20a%0D%0A?verbose HTTP/1.1\r\n");
	expect_part("agent", server.request, "User-Agent: kube-probe/");
	expect_part("accept", server.request, "Accept: */*\r\n");

	ask(&server,
	    "httpGet: {port: web, httpHeaders: [{name: Host, value: a}, {name: user-agent, value: b}, "
	    "{name: Accept, value: ''}, {name: Empty, value: ''}]}");
	assert_string_equal(server.request, "GET / HTTP/1.1\r\nHost: a\r\nuser-agent: b\r\nEmpty:\r\n\r\n");
}

TEST(text_from_the_manifest_cannot_make_another_request)
{
	struct server server = {.answer = "200 OK"};
	struct probe_result result =
	        ask(&server, "httpGet: {port: web, httpHeaders: [{name: A, value: \"b\\r\\nC: d\"}]}");

	assert_int_equal(result.outcome, PROBE_FAILED);
	assert_string_equal(server.request, "");
	assert_int_equal(send_to(1, "httpGet: {port: web}", "127.0.0.1:1/", 1).outcome, PROBE_CANNOT_RUN);
}

TEST(a_port_that_is_open_but_silent_passes_only_a_tcp_probe)
{
	int port;
	AUTO(close_fd) int fd = listen_on_loopback(&port);

	assert_int_equal(send_to(port, "tcpSocket: {port: web}", "127.0.0.1", MINUTES(1)).outcome,
	                 PROBE_PASSED);
	expect_part("HTTP", send_to(port, "httpGet: {port: web}", "127.0.0.1", 50).detail, "timed out");
	expect_part("gRPC", send_to(port, "grpc: {port: web}", "127.0.0.1", 50).detail, "timed out");

	/* Bound again by its number, the port stays ours, but nothing listens on it. */
	const struct sockaddr_in address = {
	        .sin_family = AF_INET,
	        .sin_port = htons((uint16_t)port),
	        .sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
	shutdown(fd, SHUT_RDWR);
	assert_int_equal(bind(fd, (const struct sockaddr *)&address, sizeof address), 0);
	expect_part("closed", send_to(port, "tcpSocket: {port: web}", "127.0.0.1", MINUTES(1)).detail,
	            "refused");
}

TEST(who_holds_a_port)
{
	AUTO(listeners_clear) struct listeners listeners = {0};
	const pid_t self = getpid(), gone = INT32_MAX;
	int port;
	AUTO(close_fd) int fd = listen_on_loopback(&port);

	assert_true(listeners_read(port, &listeners));
	assert_int_equal(listeners.count, 1);
	assert_string_equal(listeners.items[0].address, "127.0.0.1");
	assert_int_equal(listeners_owner(&listeners, &self, 1), LISTENER_CONTAINER);
	assert_int_equal(listeners_owner(&listeners, &gone, 1), LISTENER_UNKNOWN);

	/* With SO_REUSEPORT, the old container can listen beside the new one. */
	ARRAY_APPEND(listeners, (struct listener){.inode = INT64_MAX});
	assert_int_not_equal(listeners_owner(&listeners, &self, 1), LISTENER_CONTAINER);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(what_a_probe_says),
	        cmocka_unit_test(defaults_are_the_apis),
	        cmocka_unit_test(a_sidecar_is_probed_and_an_init_container_is_not),
	        cmocka_unit_test(which_answers_pass),
	        cmocka_unit_test(what_is_sent),
	        cmocka_unit_test(text_from_the_manifest_cannot_make_another_request),
	        cmocka_unit_test(a_port_that_is_open_but_silent_passes_only_a_tcp_probe),
	        cmocka_unit_test(who_holds_a_port),
	};
	struct error err;

	/* A probe that heeded this would fail, as it is not even a proxy's address. */
	setenv("http_proxy", "none://", 1);
	unsetenv("no_proxy");
	unsetenv("NO_PROXY");
	if (signals_catch(&err) < 0 || loop_open(&err) < 0)
		return EXIT_FAILURE;

	int failures = cmocka_run_group_tests(tests, NULL, NULL);
	loop_close();
	return failures;
}
