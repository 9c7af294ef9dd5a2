/* Starts, watches and removes one pod of a rehearsal. */
#include "rehearsal_pod.h"

#include <netinet/in.h>

#include "guard/base/file.h"
#include "guard/base/loop.h"
#include "guard/model/log_cause.h"
#include "guard/node/container_log.h"
#include "guard/store/rehearsal_view.h"

/* The runtime tells us of no change, so we ask: often at first, as most pods are judged within seconds. */
#define SHORTEST_PAUSE 50
#define LONGEST_PAUSE 500

/* The kernel picks the port. It gives no other call the same one until the caller closes `*fd`. */
static int reserve_port(int *fd, int *port, struct error *err)
{
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	socklen_t size = sizeof address;

	*fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (*fd < 0 || bind(*fd, (struct sockaddr *)&address, size) < 0 ||
	    getsockname(*fd, (struct sockaddr *)&address, &size) < 0)
		return fail_errno(err, FAILURE_GENERAL, "cannot find a spare port on 127.0.0.1");
	*port = ntohs(address.sin_port);
	return 0;
}

int rehearsal_pod_prepare(struct rehearsal_pod *pod, const struct session *session,
                          struct rehearsal_setting *setting, struct error *err)
{
	AUTO(close_fd) int health = -1, client = -1, peer = -1;

	if (rehearsal_file_open(session->layout->manifest_dir, &pod->file, err) < 0 ||
	    rehearsal_file_make_scratch(&pod->file, err) < 0)
		return -1;

	/* The program may run as any user. On the node, the scratch directory keeps all but root out. */
	pod->files_dir = xformat("%s/files", pod->file.scratch);
	if (rehearsal_make_directory(pod->files_dir, DIRECTORY_MODE, err) < 0)
		return -1;

	setting->name = pod->file.name;
	setting->files_dir = pod->files_dir;
	if (reserve_port(&health, &setting->port, err) < 0 ||
	    reserve_port(&client, &setting->etcd_client_port, err) < 0)
		return -1;
	return reserve_port(&peer, &setting->etcd_peer_port, err);
}

int rehearsal_pod_provide(const struct rehearsal_pod *pod, const char *name, const struct buffer *content,
                          struct error *err)
{
	AUTO_FREE char *path = xformat("%s/%s", pod->files_dir, name);

	return rehearsal_write_file(path, content, 0644, err);
}

int rehearsal_pod_start(struct rehearsal_pod *pod, const struct buffer *manifest, struct error *err)
{
	pod->evidence.started_at = monotonic_now();
	return rehearsal_file_publish(&pod->file, manifest, err);
}

int rehearsal_pod_observe(struct rehearsal_pod *pod, const struct session *session, msec_t deadline,
                          struct error *err)
{
	const struct sandbox_query query = {.namespace = REHEARSAL_NAMESPACE, .with_status = true};

	pod->evidence.sandbox = NULL;
	if (runtime_list(session->runtime, &query, deadline, &pod->sandboxes, err) < 0)
		return -1;
	if (!pod->sandboxes.seen)
		return fail(err, FAILURE_GENERAL, "no container runtime can be asked (%s)",
		            runtime_absence(session->runtime));

	/* The kubelet appends the node's name to the pod's. */
	ARRAY_FOREACH (sandbox, pod->sandboxes.list)
		if (!pod->evidence.sandbox && pod->file.name && after_prefix(sandbox->name, pod->file.name))
			pod->evidence.sandbox = sandbox;
	return 0;
}

int rehearsal_pod_pause(const struct rehearsal_pod *pod, const struct session *session, const char *state,
                        msec_t deadline, struct error *err)
{
	AUTO_FREE char *progress = xformat("rehearsing: %s", state);
	msec_t now = monotonic_now();
	msec_t pause = clamp((now - pod->evidence.started_at) / 20, SHORTEST_PAUSE, LONGEST_PAUSE);

	report_progress(session->report, progress,
	                earlier(deadline, pod->evidence.started_at + REHEARSAL_PULL));
	if (loop_sleep(earlier(now + pause, deadline), err) < 0)
		return -1;
	if (monotonic_now() >= deadline)
		return fail(err, FAILURE_GENERAL, "the time ran out while %s", state);
	return 0;
}

void rehearsal_pod_log(const struct rehearsal_pod *pod, struct strings *lines)
{
	const struct sandbox *sandbox = pod->evidence.sandbox;
	struct error unreadable;

	if (!sandbox || sandbox->containers.count == 0)
		return;

	AUTO_FREE char *path = container_log_path(sandbox, &sandbox->containers.items[0]);
	if (path)
		container_log_tail(path, LOG_CAUSE_LINES, lines, &unreadable);
}

char *rehearsal_pod_complaint(const struct rehearsal_pod *pod)
{
	AUTO(strings_clear) struct strings lines = {0};

	rehearsal_pod_log(pod, &lines);
	return log_cause(&lines);
}

void rehearsal_pod_clear(struct rehearsal_pod *pod)
{
	rehearsal_file_remove(&pod->file);
	sandboxes_clear(&pod->sandboxes);
	free(pod->files_dir);
	*pod = (struct rehearsal_pod){0};
}
