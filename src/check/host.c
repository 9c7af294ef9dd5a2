/* Each check fails only on what the node can prove. */
#include "guard/check/host.h"

#include <errno.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "guard/base/file.h"
#include "guard/base/limits.h"
#include "guard/codec/document.h"
#include "guard/model/layout.h"
#include "guard/model/log_cause.h"
#include "guard/node/kubelet_journal.h"
#include "guard/node/listeners.h"
#include "guard/node/runtime_settings.h"
#include "guard/node/runtime_socket.h"

#define KUBELET_CONFIG "/var/lib/kubelet/config.yaml"
#define CONTAINERD_ENDPOINT "unix:///run/containerd/containerd.sock"
#define CRIO_ENDPOINT "unix:///var/run/crio/crio.sock"
#define KUBELET_PORT 10250
/* With less than this, neither a container nor etcd's next write can be relied on. */
#define LEAST_FREE_BYTES MIB(4)
/* systemd starts a kubelet that has exited again after 10 s. */
#define BRIEF_RUN SECONDS(10)
#define RESTART_PAUSE SECONDS(30)

/* A mount may be read-only for us alone, as in our units. This asks about the file system under it. */
static bool file_system_is_read_only(const char *directory)
{
	AUTO(buffer_clear) struct buffer mounts = {0};
	struct error ignored;
	struct stat status;

	if (stat(directory, &status) < 0 ||
	    file_read("/proc/self/mountinfo", LIMIT_STREAM, &mounts, &ignored) < 0)
		return false;

	AUTO_FREE char *device = xformat(" %u:%u /", major(status.st_dev), minor(status.st_dev));
	const char *line = strstr(buffer_text(&mounts), device);
	const char *end = line ? strchr(line, '\n') : NULL;
	const char *options = end ? memrchr(line, ' ', (size_t)(end - line)) : NULL;
	return after_prefix(options, " ro,") || after_prefix(options, " ro\n");
}

static void check_disks(const struct host *host, struct checks *checks)
{
	AUTO(strings_clear) struct strings directories = {0};
	size_t answers = checks->list.count;

	ARRAY_FOREACH (directory, *host->directories)
		strings_add(&directories, *directory);
	strings_add(&directories, "/var/lib/kubelet");
	strings_add(&directories, "/var/lib/containerd");
	strings_add(&directories, "/var/lib/containers");
	strings_add(&directories, "/var/log/pods");

	for (size_t i = 0; i < directories.count && checks->list.count == answers; i++) {
		const char *directory = directories.items[i];
		struct statvfs disk;

		if (statvfs(directory, &disk) < 0)
			continue;
		if (file_system_is_read_only(directory)) {
			checks_add(checks, CHECK_DISK, CHECK_FAILED, "the file system of %s is read-only",
			           directory);
			checks_advise(
			        checks,
			        "Look for disk errors in 'journalctl -k', repair it, and mount it for writing");
		} else if (disk.f_blocks > 0 && disk.f_bfree * disk.f_frsize < LEAST_FREE_BYTES) {
			checks_add(checks, CHECK_DISK, CHECK_FAILED, "the file system of %s is full",
			           directory);
			checks_advise(
			        checks,
			        "Free some space on it; 'df -h %s' shows which it is. Delete none of etcd's files",
			        shell_word(directory).text);
		} else if (disk.f_files > 0 && disk.f_ffree == 0) {
			checks_add(checks, CHECK_DISK, CHECK_FAILED,
			           "the file system of %s has no free inode", directory);
			checks_advise(
			        checks,
			        "Delete some files from it; 'df -i %s' shows which it is. Delete none of etcd's",
			        shell_word(directory).text);
		}
	}
	if (checks->list.count == answers)
		checks_add(checks, CHECK_DISK, CHECK_PASSED, "the disks can be written to");
}

/* A setting of the kubelet's, from its flag or else its configuration. It is NULL if we cannot tell. */
static const char *kubelet_setting(const struct host *host, const struct document *config, const char *flag,
                                   const char *key, const char *by_default)
{
	const char *value = kubelet_process_flag(host->kubelet, flag);

	if (value)
		return value;
	if (!config->root || kubelet_process_flag(host->kubelet, "--config-dir"))
		return NULL;
	return text_or(value_text(config->root, key), by_default);
}

static void check_runtime(const struct host *host, const struct document *config, struct checks *checks)
{
	const char *endpoint = kubelet_setting(host, config, "--container-runtime-endpoint",
	                                       "containerRuntimeEndpoint", NULL);
	const char *usual = access("/etc/crio", F_OK) == 0 ? CRIO_ENDPOINT : CONTAINERD_ENDPOINT;
	const char *socket = after_prefix(text_or(endpoint, usual), "unix://");
	struct socket_peer peer;

	if (host->static_sandboxes->seen) {
		checks_add(checks, CHECK_RUNTIME, CHECK_PASSED, "the container runtime answers");
		return;
	}

	int refusal = socket && !host->runtime_is_unwanted ? runtime_socket_knock(socket, &peer) : EINVAL;
	if (refusal == ENOENT || refusal == ECONNREFUSED) {
		checks_add(checks, CHECK_RUNTIME, CHECK_FAILED,
		           "the container runtime is not running: %s: %s", socket, strerror(refusal));
	} else if (socket && host->runtime_problem && streq(socket, runtime_socket(host->runtime))) {
		checks_add(checks, CHECK_RUNTIME, CHECK_FAILED, "%s", host->runtime_problem);
	} else {
		checks_add(checks, CHECK_RUNTIME, CHECK_NOT_SEEN,
		           "the kubelet's container runtime was not asked");
		return;
	}

	const char *unit = "containerd";
	if (strstr(socket, "crio"))
		unit = "crio";
	else if (strstr(socket, "docker"))
		unit = "cri-docker";
	checks_advise(checks, "Run 'systemctl restart %s'. If it fails, 'journalctl -u %s' says why", unit,
	              unit);
}

/* containerd 2 does not say which its pause image is, but the kubelet logs its name when it is missing. */
static char *pause_image_in_journal(void)
{
	static const char start[] = "failed to get sandbox image ";
	AUTO_FREE char *complaint = kubelet_complaint_about(start);
	const char *name = complaint ? strstr(complaint, start) : NULL;

	if (!name)
		return NULL;
	name += strlen(start);
	name += strspn(name, "\\\"");
	return xformat("%.*s", (int)strcspn(name, "\\\""), name);
}

static int check_runtime_settings(const struct host *host, const struct document *config, msec_t deadline,
                                  struct checks *checks, struct error *err)
{
	AUTO(runtime_settings_clear) struct runtime_settings settings = {0};
	const char *driver = kubelet_setting(host, config, "--cgroup-driver", "cgroupDriver", "cgroupfs");
	enum image_presence presence = IMAGE_NOT_SEEN;
	struct error ignored = {0};

	if (host->static_sandboxes->seen &&
	    runtime_read_settings(host->runtime, deadline, &settings, err) < 0)
		return -1;

	if (!settings.pause_image && host->lacks_sandbox)
		settings.pause_image = pause_image_in_journal();
	if (settings.pause_image)
		runtime_find_image(host->runtime, settings.pause_image, deadline, &presence, &ignored);
	if (presence == IMAGE_PRESENT) {
		checks_add(checks, CHECK_PAUSE_IMAGE, CHECK_PASSED, "the node has the image %s",
		           settings.pause_image);
	} else if (presence == IMAGE_ABSENT && host->lacks_sandbox) {
		checks_add(checks, CHECK_PAUSE_IMAGE, CHECK_FAILED,
		           "the image %.300s is not on the node, and no pod can start without it",
		           settings.pause_image);
		checks_advise(
		        checks,
		        "Run 'crictl pull %s' or, with no registry in reach, import it: 'ctr -n k8s.io images import FILE'",
		        shell_word(settings.pause_image).text);
	}

	if (!driver || !settings.cgroup_driver)
		return 0;
	if (streq(driver, settings.cgroup_driver)) {
		checks_add(checks, CHECK_CGROUP_DRIVER, CHECK_PASSED,
		           "the kubelet and containerd both use %s", driver);
		return 0;
	}
	checks_add(
	        checks, CHECK_CGROUP_DRIVER, CHECK_FAILED,
	        "the kubelet's cgroup driver is %.40s, but containerd's is %s, so pods may be killed or never start",
	        driver, settings.cgroup_driver);
	checks_advise(
	        checks,
	        "Set SystemdCgroup = %s in /etc/containerd/config.toml, and run 'systemctl restart containerd'",
	        streq(driver, "systemd") ? "true" : "false");
	return 0;
}

static bool swap_is_on(void)
{
	AUTO(buffer_clear) struct buffer table = {0};
	struct error ignored;

	/* The first line is the heading. */
	return file_read("/proc/swaps", LIMIT_OBJECT, &table, &ignored) == 0 &&
	       strstr(buffer_text(&table), "\n/");
}

static void check_kubelet(const struct host *host, const struct document *config, struct checks *checks)
{
	const struct kubelet_process *kubelet = host->kubelet;
	AUTO(listeners_clear) struct listeners listeners = {0};
	AUTO(kubelet_log_clear) struct kubelet_log last = {0};

	/* The port shows a kubelet whose process is hidden from us, and one that has got past its start. */
	listeners_read(KUBELET_PORT, &listeners);
	if (listeners.count == 0)
		last = kubelet_log_read(kubelet->pid);

	AUTO_FREE char *cause = log_cause(&last.lines);
	bool keeps_exiting = cause && kubelet->age < BRIEF_RUN && last.until - last.from < BRIEF_RUN &&
	                     wall_now() - last.until < RESTART_PAUSE;
	bool runs = listeners.count > 0 || (kubelet->pid && !keeps_exiting);

	/* A flag may allow swap, and we see the flags only of a kubelet that runs. */
	bool bars_swap = streq(kubelet_setting(host, config, "--fail-swap-on", "failSwapOn", "true"), "true");
	if (!runs && cause)
		bars_swap = strstr(cause, "swap") != NULL;
	if (bars_swap && swap_is_on()) {
		checks_add(checks, CHECK_SWAP, CHECK_FAILED,
		           "swap is on, and the kubelet refuses to start with it");
		checks_advise(
		        checks,
		        "Run 'swapoff -a' and take swap out of /etc/fstab, or set failSwapOn: false in " KUBELET_CONFIG);
	} else {
		checks_add(checks, CHECK_SWAP, CHECK_PASSED, "swap is not in the kubelet's way");
	}

	if (runs)
		checks_add(checks, CHECK_KUBELET, CHECK_PASSED, "the kubelet is running");
	else if (cause)
		checks_add(checks, CHECK_KUBELET, CHECK_FAILED,
		           "the kubelet is not running. Its last error, %s ago: %.600s",
		           age_text(last.until, wall_now()).text, cause);
	else
		checks_add(checks, CHECK_KUBELET, CHECK_FAILED,
		           "the kubelet is not running, and the journal has nothing from it since the boot");
	if (!runs && cause)
		checks_advise(
		        checks,
		        "Correct that, and run 'systemctl restart kubelet'. 'journalctl -u kubelet' has more");
	else if (!runs)
		checks_advise(checks, "Run 'systemctl enable --now kubelet'");
}

/* A kubelet that starts under a new host name makes new pods, and the API server then refuses it. */
static void check_node_name(const struct host *host, struct checks *checks)
{
	AUTO_FREE char *suffix = xformat("-%s", host->node);
	const struct sandbox *newest = host->static_sandboxes->list.items;

	if (!newest)
		return;
	if (has_suffix(newest->name, suffix)) {
		checks_add(checks, CHECK_NODE_NAME, CHECK_PASSED, "the static pods are those of %s",
		           host->node);
		return;
	}
	checks_add(checks, CHECK_NODE_NAME, CHECK_FAILED,
	           "the kubelet's static pods, such as %s, are not those of a node called %s", newest->name,
	           host->node);
	checks_advise(
	        checks,
	        "If the host name has changed, set it back with 'hostnamectl set-hostname %s', and run 'systemctl restart kubelet'. Otherwise correct --node or NODE_NAME",
	        host->node);
}

int check_host(const struct host *host, msec_t deadline, struct checks *checks, struct error *err)
{
	const char *file =
	        host->kubelet->pid ? kubelet_process_flag(host->kubelet, "--config") : KUBELET_CONFIG;
	AUTO(buffer_clear) struct buffer text = {0};
	AUTO(document_clear) struct document config = {0};
	struct error ignored;

	if (after_prefix(file, "/") && file_read(file, LIMIT_OBJECT, &text, &ignored) == 0)
		document_parse(&text, &config, NULL, &ignored);

	check_disks(host, checks);
	check_runtime(host, &config, checks);
	check_kubelet(host, &config, checks);
	check_node_name(host, checks);
	return check_runtime_settings(host, &config, deadline, checks, err);
}
