/* No file on a node states the kubelet's version, so this runs `kubelet --version`. */
#include "guard/node/kubelet_version.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guard/base/file.h"
#include "guard/base/process.h"
#include "guard/base/text.h"

enum {
	PATIENCE_MSEC = 5000
};

static int ask_kubelet(void)
{
	char *const arguments[] = {"kubelet", "--version", NULL};
	char answer[128] = "";
	int ends[2], version = KUBELET_UNKNOWN;
	struct error ignored;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return KUBELET_UNKNOWN;

	AUTO(close_fd) int output = ends[0];
	int started = process_start(arguments, environ, -1, ends[1], &pid, &ignored);
	close(ends[1]);
	if (started < 0)
		return KUBELET_UNKNOWN;

	/* The answer is one short write, such as "Kubernetes v1.34.3". */
	struct pollfd readable = {.fd = output, .events = POLLIN};
	if (poll(&readable, 1, PATIENCE_MSEC) == 1 && read(output, answer, sizeof answer - 1) > 0)
		kubelet_version_parse(text_or(after_prefix(answer, "Kubernetes "), ""), &version);
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
	return version;
}

int kubelet_version_of_node(void)
{
	static bool asked;
	static int version;

	if (!asked)
		version = ask_kubelet();
	asked = true;
	return version;
}
