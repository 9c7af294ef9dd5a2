/* A path is the only value of a flag that these messages show, as any other may be a secret. */
#include "node_files.h"

#include "guard/base/file.h"
#include "guard/check/flags.h"
#include "guard/check/keyring.h"
#include "guard/codec/crypto.h"
#include "guard/codec/kubelet_document.h"

static const struct host_path_type {
	const char *name, *noun;
	mode_t type;
	bool is_created;
} host_path_types[] = {
        {"Directory", "a directory", S_IFDIR, false},
        {"DirectoryOrCreate", "a directory", S_IFDIR, true},
        {"File", "a file", S_IFREG, false},
        {"FileOrCreate", "a file", S_IFREG, true},
        {"Socket", "a socket", S_IFSOCK, false},
        {"CharDevice", "a character device", S_IFCHR, false},
        {"BlockDevice", "a block device", S_IFBLK, false},
};

/* The kubelet does not set up a volume that no container mounts. */
static bool is_mounted(const struct value *spec, const char *volume)
{
	static const char *const lists[] = {"initContainers", "containers"};

	for (size_t i = 0; i < LENGTH_OF(lists); i++)
		VALUE_FOREACH (container, value_get(spec, lists[i]))
			VALUE_FOREACH (mount, value_get(container, "volumeMounts"))
				if (streq(value_text(mount, "name"), volume))
					return true;
	return false;
}

/* A volume of type DirectoryOrCreate may make the directory in which another has its file. */
static bool creates_directory(const struct value *volumes, const char *directory)
{
	VALUE_FOREACH (volume, volumes) {
		const struct value *source = value_get(volume, "hostPath");

		if (streq(value_text(source, "type"), "DirectoryOrCreate") &&
		    path_within(value_text(source, "path"), directory))
			return true;
	}
	return false;
}

static void inspect_host_path(struct inspection *inspection, const struct value *volumes, const char *volume,
                              const char *path, const struct host_path_type *wanted)
{
	AUTO(node_file_clear) struct node_file file = node_file_find(inspection->node, NULL, path);
	const char *subject = arena_format(&inspection->arena, "%s %s", wanted->name, path);

	inspection->has_judged |= file.presence != FILE_UNKNOWN;
	if (file.presence == FILE_PRESENT && file.type != wanted->type) {
		inspection_fail(
		        inspection, subject,
		        "the hostPath %.300s of volume %.80s has type %s, but is not %s, so the pod never starts",
		        path, volume, wanted->name, wanted->noun);
		checks_advise(inspection->checks, "Correct the type or the path");
	} else if (file.presence == FILE_MISSING && !wanted->is_created) {
		inspection_fail(
		        inspection, subject,
		        "the hostPath %.300s of volume %.80s does not exist, and with type %s the pod waits until it does",
		        path, volume, wanted->name);
		checks_advise(inspection->checks, "Create it first, or correct the path");
	} else if (file.presence == FILE_MISSING && wanted->type == S_IFREG) {
		const char *above =
		        arena_format(&inspection->arena, "%.*s", (int)(strrchr(path, '/') - path), path);
		AUTO(node_file_clear)
		struct node_file directory = node_file_find(inspection->node, NULL, above);

		if (directory.presence != FILE_MISSING || creates_directory(volumes, above))
			return;
		inspection_fail(
		        inspection, subject,
		        "the hostPath %.300s of volume %.80s is in a directory that does not exist, and type FileOrCreate makes only the file",
		        path, volume);
		checks_advise(inspection->checks, "Create %.300s first, or correct the path", above);
	}
}

void inspect_host_paths(struct inspection *inspection)
{
	const struct value *spec = value_get(inspection->manifest->document.root, "spec");
	const struct value *volumes = value_get(spec, "volumes");

	VALUE_FOREACH (volume, volumes) {
		const struct value *source = value_get(volume, "hostPath");
		const char *name = value_text(volume, "name"), *path = value_text(source, "path");

		for (size_t i = 0; name && path && i < LENGTH_OF(host_path_types); i++)
			if (streq(value_text(source, "type"), host_path_types[i].name) &&
			    is_mounted(spec, name))
				inspect_host_path(inspection, volumes, name, path, &host_path_types[i]);
	}
}

/*
 * The rehearsal does not start a program with a file that we cannot parse, as that might lead anywhere. The
 * programs share the kubelet's parser of YAML, but differ in what they make of faulty JSON or an empty file.
 */
static void inspect_syntax(struct inspection *inspection, const struct flag_file *named,
                           const struct node_file *file, const char *shown)
{
	AUTO(buffer_clear) struct buffer text = {0};
	AUTO(document_clear) struct document document = {0};
	AUTO(quirks_clear) struct quirks quirks = {0};
	struct error problem;

	if (node_file_read(file, &text, &problem) < 0 ||
	    kubelet_document_parse(&text, &document, &quirks, &problem) == 0 ||
	    !strstr(problem.message, "invalid YAML"))
		return;
	inspection_fail(inspection, flag_subject(inspection, named->flag, named->path),
	                "--%s names a file that cannot be parsed: %s: %s", named->flag, shown,
	                problem.message);
	checks_advise(inspection->checks, "Correct that line, and indent with plain spaces");
}

static void inspect_file(struct inspection *inspection, const struct flag_file *named)
{
	AUTO(node_file_clear)
	struct node_file file = node_file_find(inspection->node, &inspection->component, named->path);
	const char *subject = flag_subject(inspection, named->flag, named->path);
	const char *shown = arena_format(&inspection->arena, "%.300s", named->path);

	if (file.presence == FILE_UNKNOWN || inspection_others_write(inspection, file.host_path))
		return;
	inspection->has_judged = true;
	if (!streq(file.path, named->path))
		shown = arena_format(&inspection->arena, "%s, which leads to %.300s", shown, file.path);
	if (file.host_path && !streq(file.host_path, file.path))
		shown = arena_format(&inspection->arena, "%s (%.300s on the host)", shown, file.host_path);

	if (file.presence == FILE_UNMOUNTED) {
		inspection_fail(inspection, subject,
		                "--%s names a file that no volumeMount brings into the container: %s",
		                named->flag, shown);
		checks_advise(inspection->checks, "Mount it, or its directory, with hostPath");
	} else if (file.presence == FILE_PERHAPS_IN_IMAGE) {
		inspection_doubt(inspection, subject,
		                 "--%s names a file that no volumeMount brings into the container: %s",
		                 named->flag, shown);
		checks_advise(inspection->checks, "Unless the image has it, mount it with hostPath");
	} else if (file.presence == FILE_MISSING) {
		inspection_fail(inspection, subject, "--%s names a file that does not exist: %s", named->flag,
		                shown);
		checks_advise(inspection->checks,
		              "Correct the path, or bring the file with --file %.300s=SOURCE",
		              file.host_path);
	} else if (file.type == S_IFDIR) {
		inspection_fail(inspection, subject, "--%s names a directory, and needs a file: %s",
		                named->flag, shown);
		checks_advise(
		        inspection->checks,
		        "Correct the path, or put the file there in place of the directory, which a hostPath may have created");
	} else if (named->kind == FILE_KIND_SETTINGS || named->kind == FILE_KIND_KUBECONFIG) {
		inspect_syntax(inspection, named, &file, shown);
	}
}

void inspect_files(struct inspection *inspection)
{
	AUTO(flag_files_clear) struct flag_files files = flag_files_of(&inspection->component);

	ARRAY_FOREACH (file, files.list)
		inspect_file(inspection, file);
}

/* Fails unless what the program writes at `path` reaches a volume. `loss` says what happens otherwise. */
static bool inspect_written_path(struct inspection *inspection, const char *flag, const char *path,
                                 const struct node_file *file, const char *loss)
{
	const struct component_mount *mount = component_mount_of(&inspection->component, file->path);
	const char *subject = flag_subject(inspection, flag, path);

	inspection->has_judged = true;
	if (!mount) {
		inspection_fail(inspection, subject,
		                "--%s names %.300s, which is under no volumeMount, so %s", flag, path, loss);
		checks_advise(inspection->checks, "Correct the path, or mount its directory with hostPath");
		return false;
	}
	if (mount->read_only) {
		inspection_fail(inspection, subject, "--%s names %.300s, but %.300s is mounted read-only",
		                flag, path, mount->path);
		checks_advise(inspection->checks,
		              "Remove readOnly from that volumeMount, or use another directory");
		return false;
	}
	return true;
}

void inspect_audit_log(struct inspection *inspection)
{
	const char *flag = "audit-log-path", *path = component_flag(&inspection->component, flag);
	AUTO(node_file_clear)
	struct node_file file = node_file_find(inspection->node, &inspection->component, path);

	/* "-" and the devices are the container's own output. */
	if (!file.path || after_prefix(path, "/dev/") || after_prefix(path, "/proc/"))
		return;
	if (!inspect_written_path(inspection, flag, path, &file, "the log is lost with each container"))
		return;
	if (file.presence == FILE_PRESENT && file.type == S_IFDIR) {
		inspection_fail(inspection, flag_subject(inspection, flag, path),
		                "--%s names a directory, and needs a file: %.300s", flag, path);
		checks_advise(inspection->checks, "Name a file in it, such as audit.log");
	}
}

/* etcd keeps all that it has in this one directory, and so does a restored snapshot. */
static struct node_file find_member(const struct node_view *node, const struct component *etcd)
{
	AUTO_FREE char *path = xformat("%s/member", text_or(component_flag(etcd, "data-dir"), "."));

	return node_file_find(node, etcd, path);
}

static void inspect_member_data(struct inspection *inspection, const char *path)
{
	const struct component *etcd = &inspection->component;
	AUTO(node_file_clear) struct node_file next = find_member(inspection->node, etcd);
	AUTO(node_file_clear) struct node_file live = find_member(inspection->present, &inspection->live);
	bool was_moved_away = live.presence == FILE_MISSING && inspection->node->live_runs;

	if (next.presence != FILE_MISSING || (live.presence != FILE_PRESENT && !was_moved_away) ||
	    inspection_others_write(inspection, next.host_path))
		return;

	const char *subject = flag_subject(inspection, "data-dir", next.host_path);
	/* A member that is replaced starts empty. It has then been removed, and so no longer runs. */
	if (streq(component_flag(etcd, "initial-cluster-state"), "existing") &&
	    !inspection->node->live_runs) {
		inspection_doubt(inspection, subject, "--data-dir names %.300s, which has no data", path);
		checks_advise(inspection->checks, "That is right only for a member that was just added anew");
		return;
	}
	if (was_moved_away)
		inspection_fail(
		        inspection, subject,
		        "--data-dir names %.300s, but %.300s does not exist, so etcd would start without its data",
		        path, next.host_path);
	else
		inspection_fail(
		        inspection, subject,
		        "--data-dir names %.300s, but %.300s does not exist, so etcd would start without the data in %.300s",
		        path, next.host_path, live.host_path);
	checks_advise(inspection->checks,
	              "Correct the flag or its hostPath, or first move the data or restore a snapshot there");
}

void inspect_etcd_data(struct inspection *inspection)
{
	const struct component *etcd = &inspection->component;
	const char *path = component_flag(etcd, "data-dir");
	AUTO(node_file_clear) struct node_file directory = node_file_find(inspection->node, etcd, path);

	/* The default is in the working directory, which only the image knows unless the manifest sets it. */
	if (is_empty(path) && component_flag(&inspection->live, "data-dir") &&
	    !value_get(etcd->container, "workingDir")) {
		inspection_fail(inspection, "--data-dir",
		                "--data-dir is gone, so etcd would start empty, inside its container");
		checks_advise(inspection->checks, "Put the flag back");
	}
	if (!directory.path ||
	    !inspect_written_path(inspection, "data-dir", path, &directory,
	                          "etcd starts empty, and its data is lost with each container"))
		return;

	const struct component_mount *mount = component_mount_of(etcd, directory.path);
	AUTO(node_file_clear) struct node_file live = find_member(inspection->present, &inspection->live);
	if (value_get(mount->volume, "emptyDir") && live.presence == FILE_PRESENT) {
		inspection_fail(
		        inspection, flag_subject(inspection, "data-dir", path),
		        "--data-dir names %.300s, which is in an emptyDir, so etcd would start without the data in %.300s",
		        path, live.host_path);
		checks_advise(inspection->checks, "Mount the data with hostPath");
	} else if (inspection->node) {
		inspect_member_data(inspection, path);
	}
}

static void inspect_encryption_key(struct inspection *inspection, const char *provider,
                                   const struct value *key)
{
	const char *flag = "encryption-provider-config",
	           *name = text_or(value_text(key, "name"), "with no name");
	AUTO(buffer_clear) struct buffer secret = {0};

	bool is_base64 = base64_decode(text_or(value_text(key, "secret"), ""), &secret);
	if (is_base64 && provider_takes_key(provider, secret.size))
		return;

	const char *subject = flag_subject(inspection, flag, name);
	if (is_base64)
		inspection_fail(inspection, subject, "--%s: the key %.80s has %zu bytes, and %s takes %s",
		                flag, name, secret.size, provider,
		                provider_takes_key(provider, 16) ? "16, 24 or 32" : "32");
	else
		inspection_fail(inspection, subject, "--%s: the secret of the key %.80s is not in base64",
		                flag, name);
	checks_advise(inspection->checks,
	              "Copy the key again, whole. To make a new one, run 'head -c 32 /dev/urandom | base64'");
}

void inspect_encryption_config(struct inspection *inspection)
{
	const struct component *component = &inspection->component;
	const char *path = component_flag(component, "encryption-provider-config");
	AUTO_FREE char *host_path = component_host_path(component, path);
	AUTO(document_clear) struct document config = {0};

	if (inspection_others_write(inspection, host_path) ||
	    !node_file_parse(inspection->node, component, path, &config))
		return;
	inspection->has_judged = true;
	VALUE_FOREACH (resource, value_get(config.root, "resources"))
		VALUE_FOREACH (provider, value_get(resource, "providers"))
			for (const char *const *name = providers_with_keys; *name; name++)
				VALUE_FOREACH (key, value_get(value_get(provider, *name), "keys"))
					inspect_encryption_key(inspection, *name, key);
}
