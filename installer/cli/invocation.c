/* What commands take from the command line and the environment. */
#include "cli/invocation.h"

#include <ctype.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "guard/base/file.h"
#include "guard/model/names.h"
#include "guard/node/kubelet_config.h"
#include "guard/node/kubelet_process.h"
#include "guard/store/store.h"

#define SHORTEST_POLL_INTERVAL 50

static const char *user_name(void)
{
	if (!is_empty(getenv("SUDO_USER")))
		return getenv("SUDO_USER");
	/* The image has no /etc/passwd. */
	if (getuid() == 0)
		return "root";

	const struct passwd *account = getpwuid(getuid());
	return account ? account->pw_name : NULL;
}

void invocation_start(struct invocation *invocation)
{
	struct common_options *common = &invocation->common;

	if (!common->manifest_dir && invocation->command->uses_manifests)
		common->manifest_dir = kubelet_static_pod_path();
	if (!common->manifest_dir && !invocation->command->describes_program)
		common->manifest_dir = xstrdup(DEFAULT_MANIFEST_DIR);

	invocation->report.namespace = common->namespace;
	invocation->report.verbosity = common->verbosity;
	invocation->layout = (struct layout){
	        .resource_dir = common->resource_dir,
	        .manifest_dir = common->manifest_dir,
	};
	invocation->session = (struct session){
	        .report = &invocation->report,
	        .layout = &invocation->layout,
	        .runtime_endpoint = common->runtime_endpoint,
	        .kubeconfig = common->kubeconfig,
	        .context = common->context,
	        .namespace = common->namespace,
	        .poll_interval = later(common->poll_interval, SHORTEST_POLL_INTERVAL),
	        .dry_run = common->dry_run,
	        .author = {.user = user_name(), .cause = invocation->command->name},
	};
	invocation->deadline = deadline_in(common->timeout);
}

void invocation_set_origin(struct invocation *invocation, const char *file)
{
	if (!file)
		return;
	if (!streq(file, "-"))
		invocation->origin = realpath(file, NULL);
	invocation->session.author.origin = text_or(invocation->origin, input_name(file));
}

/* The kubelet registers its node under the host name, unless it is told another. Both are put in lower case.
 */
static char *learn_node_name(void)
{
	AUTO(kubelet_process_clear) struct kubelet_process kubelet = kubelet_process_find();
	char *name = kubelet_node_name(&kubelet);
	struct utsname system;

	if (!name)
		name = xstrdup(uname(&system) == 0 ? system.nodename : "");
	for (char *c = name; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	return name;
}

int invocation_find_node(struct invocation *invocation, struct error *err)
{
	const char *node = text_or(invocation->common.node, getenv("NODE_NAME"));
	const char *source = "NODE_NAME";

	if (is_empty(node)) {
		if (!invocation->host_name)
			invocation->host_name = learn_node_name();
		node = invocation->host_name;
		source = "the host name";
	}
	if (!is_dns_subdomain(node)) {
		error_set(err, FAILURE_INPUT, "%s \"%.253s\" is not a valid name for a node", source, node);
		return fail_advising(err, "Pass --node");
	}
	invocation->session.node = node;
	invocation->report.node = node;
	return 0;
}

void invocation_name_node(struct invocation *invocation)
{
	struct error ignored = {0};

	invocation_find_node(invocation, &ignored);
}

int invocation_connect(struct invocation *invocation, struct error *err)
{
	if (invocation_find_node(invocation, err) < 0)
		return -1;
	if (session_connect(&invocation->session, err) < 0)
		return -1;
	return session_default_namespace(&invocation->session, err);
}

static bool is_same_directory(const char *a, const char *b)
{
	struct stat first, second;

	if (stat(a, &first) < 0 || stat(b, &second) < 0)
		return false;
	return first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

/* Of etcd.yaml and etcd.json we manage the first, and must not change it for one who has named the second. */
static int check_is_live_name(const struct invocation *invocation, const char *pod, const char *file,
                              struct error *err)
{
	AUTO(store_close) struct store store = {0};

	if (store_open(&invocation->layout, &store, err) < 0)
		return -1;

	AUTO_FREE char *live_name = store_live_name(&store, pod);
	struct stat status;
	if (streq(live_name, file) || dir_stat(&store.manifests, file, &status, err) != LOOKUP_FOUND)
		return 0;
	error_set(err, FAILURE_INPUT, "the live manifest of %s is %s, which has the same stem as %s", pod,
	          live_name, file);
	return fail_advising(err, "Name that one, or rename one of the two");
}

int invocation_pod(struct invocation *invocation, char **pod, struct error *err)
{
	if (invocation->arguments.count == 0)
		return 0;
	return invocation_pod_of(invocation, invocation->arguments.items[0], pod, err);
}

int invocation_pod_of(struct invocation *invocation, const char *typed, char **pod, struct error *err)
{
	const char *file = basename(typed);
	AUTO_FREE char *directory = xformat("%.*s", (int)(file - typed), typed);
	AUTO_FREE char *stem = manifest_stem(file);
	const char *name = text_or(stem, file);

	if (!is_static_pod_name(name)) {
		error_set(err, FAILURE_INPUT,
		          "\"%.200s\" is neither a static pod's name nor its manifest's path", typed);
		return fail_advising(err, "'%s' lists the static pods",
		                     our_command(&invocation->layout, "status").text);
	}
	/* A copy elsewhere must not be mistaken for the live manifest of the same name. */
	if (!is_empty(directory) && !is_same_directory(directory, invocation->layout.manifest_dir)) {
		error_set(err, FAILURE_INPUT, "%.200s is not in the manifest directory, %s", typed,
		          invocation->layout.manifest_dir);
		return fail_advising(err, "Give the static pod's name, or pass --pod-manifest-dir");
	}
	if (stem && check_is_live_name(invocation, stem, file, err) < 0)
		return -1;
	if (*pod && !streq(*pod, name)) {
		error_set(err, FAILURE_INPUT, "two static pods were named: %s and %s", *pod, name);
		return fail_advising(err, "Name one");
	}
	string_replace(pod, name);
	strings_add_once(&invocation->given, "pod");
	return 0;
}

bool flag_given(const struct invocation *invocation, const char *name)
{
	return strings_contain(&invocation->given, name);
}

static int advise_help(const struct invocation *invocation, struct error *err)
{
	return fail_advising(err, "See 'installer-guard %s --help'", invocation->command->name);
}

int flag_require(const struct invocation *invocation, const char *name, struct error *err)
{
	if (flag_given(invocation, name))
		return 0;
	error_set(err, FAILURE_INPUT, "%s needs --%s", invocation->command->name, name);
	return advise_help(invocation, err);
}

int flag_depends(const struct invocation *invocation, const char *name, const char *needed, struct error *err)
{
	if (!flag_given(invocation, name) || flag_given(invocation, needed))
		return 0;
	error_set(err, FAILURE_INPUT, "--%s needs --%s", name, needed);
	return advise_help(invocation, err);
}

int flag_excludes(const struct invocation *invocation, const char *name, const char *const *others,
                  struct error *err)
{
	if (!flag_given(invocation, name))
		return 0;
	for (const char *const *other = others; *other; other++) {
		if (flag_given(invocation, *other)) {
			error_set(err, FAILURE_INPUT, "--%s cannot be combined with --%s", name, *other);
			return advise_help(invocation, err);
		}
	}
	return 0;
}
