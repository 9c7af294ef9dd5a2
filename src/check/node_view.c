/* Follows a path through a container's mounts, one name at a time, since any of them may be a link. */
#include "guard/check/node_view.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "guard/base/file.h"
#include "guard/base/limits.h"

/* As many as the kernel follows. */
#define MOST_LINKS 40

void node_file_clear(struct node_file *file)
{
	free(file->path);
	free(file->host_path);
	*file = (struct node_file){0};
}

/* The path with the links of its directory resolved. The file itself need not exist. */
static char *real_place(const char *path)
{
	AUTO_FREE char *directory = path_beside(path, ".");
	AUTO_FREE char *real = realpath(directory, NULL);

	return real ? xformat("%s/%s", real, basename(path)) : xstrdup(path);
}

static bool find_side_file(const struct node_view *node, struct node_file *file)
{
	if (!node->side_files)
		return false;

	AUTO_FREE char *place = real_place(file->host_path);
	ARRAY_FOREACH (side_file, *node->side_files) {
		AUTO_FREE char *side_place = real_place(side_file->name);

		if (!streq(side_place, place))
			continue;
		file->presence = FILE_PRESENT;
		file->type = S_IFREG;
		file->side_file = side_file;
		return true;
	}
	return false;
}

/* A file went no later than the nearest directory above it last changed. */
static msec_t latest_time_of_removal(const char *path)
{
	AUTO_FREE char *above = xstrdup(path);
	struct stat status;

	for (char *slash = strrchr(above, '/'); slash; slash = strrchr(above, '/')) {
		*slash = '\0';
		if (stat(text_or(above, "/"), &status) == 0)
			return msec_of(status.st_ctim);
	}
	return 0;
}

static void look_on_host(const struct node_view *node, struct node_file *file)
{
	struct stat status;

	if (find_side_file(node, file))
		return;
	if (stat(file->host_path, &status) == 0) {
		file->presence = FILE_PRESENT;
		file->type = status.st_mode & S_IFMT;
		/* Unlike the time of modification, this one is not carried over by mv or cp -p. */
		file->changed_at = msec_of(status.st_ctim);
	} else if (errno == ENOENT || errno == ENOTDIR) {
		file->presence = FILE_MISSING;
		file->changed_at = latest_time_of_removal(file->host_path);
	}
	if (node->ignores_changes_after && file->changed_at > node->ignores_changes_after)
		file->presence = FILE_UNKNOWN;
}

/* Where a path of the image can be seen from here, or NULL. The live pod shows it if the image stays. */
static char *place_in_image(const struct node_view *node, const struct component *component, const char *path)
{
	if (!node->live_root || !node->live)
		return NULL;

	AUTO(component_clear) struct component live = component_of(node->live);
	if (!streq(live.image, component->image))
		return NULL;
	return xformat("%s%s", node->live_root, path);
}

static bool is_hidden_by_live_mount(const struct node_view *node, const char *path)
{
	AUTO(component_clear) struct component live = component_of(node->live);

	return component_mount_of(&live, path) != NULL;
}

static enum file_presence look_in_image(const struct node_view *node, const struct component *component,
                                        const char *path)
{
	/* Every container has these, and any image may have the system's authorities. */
	static const char *const provided[] = {"/dev", "/proc", "/sys", "/etc/ssl/certs", "/etc/hosts"};

	for (size_t i = 0; i < LENGTH_OF(provided); i++)
		if (path_within(path, provided[i]))
			return FILE_UNKNOWN;
	if (!node)
		return FILE_UNMOUNTED;

	AUTO_FREE char *place = place_in_image(node, component, path);
	if (place && !is_hidden_by_live_mount(node, path)) {
		if (access(place, F_OK) == 0)
			return FILE_UNKNOWN;
		if (errno == ENOENT)
			return FILE_UNMOUNTED;
	}

	/* Kubernetes' own images hold no settings. With any other, a file on the host shows what was meant.
	 */
	AUTO(node_file_clear) struct node_file on_host = node_file_find(node, NULL, path);
	if (on_host.presence == FILE_PRESENT || after_prefix(component->image, "registry.k8s.io/"))
		return FILE_UNMOUNTED;
	return FILE_PERHAPS_IN_IMAGE;
}

/* The target of the link at a path of the container, or NULL. */
static char *link_target(const struct node_view *node, const struct component *component, const char *path)
{
	const struct component_mount *mount = component_mount_of(component, path);
	char target[PATH_MAX] = {0};

	/* A hostPath that is itself a link is followed on the host, before it is mounted. */
	if (!node || (mount && streq(mount->path, path)))
		return NULL;

	AUTO_FREE char *place =
	        mount ? component_host_path(component, path) : place_in_image(node, component, path);
	if (!place || (node->side_files && bundle_files_find(node->side_files, place)) ||
	    readlink(place, target, sizeof target - 1) < 0)
		return NULL;
	return xstrdup(target);
}

/* A link leads to a place in the container, which need not be where it leads on the host. NULL for a loop. */
static char *follow_links(const struct node_view *node, const struct component *component, const char *path)
{
	AUTO(arena_clear) struct arena arena = {0};
	AUTO(buffer_clear) struct buffer walked = {0};
	int links = 0;

	for (path += strspn(path, "/"); *path; path += strspn(path, "/")) {
		const char *name = arena_format(&arena, "%.*s", (int)strcspn(path, "/"), path);
		size_t directory = walked.size;

		path += strlen(name);
		if (streq(name, "..") && directory > 0)
			buffer_truncate(&walked, (size_t)(strrchr(walked.data, '/') - walked.data));
		if (IS_ONE_OF(name, ".", ".."))
			continue;

		buffer_printf(&walked, "/%s", name);
		AUTO_FREE char *target = link_target(node, component, walked.data);
		if (!target)
			continue;
		if (++links > MOST_LINKS)
			return NULL;
		buffer_truncate(&walked, target[0] == '/' ? 0 : directory);
		path = arena_format(&arena, "%s%s", target, path);
	}
	return xstrdup(text_or(walked.data, "/"));
}

struct node_file node_file_find(const struct node_view *node, const struct component *component,
                                const char *path)
{
	struct node_file file = {0};

	/* We know neither the image's working directory nor what the kubelet puts in for $(NAME). */
	if (!after_prefix(path, "/") || strstr(path, "$(") || strlen(path) >= PATH_MAX)
		return file;
	if (!component) {
		file.path = xstrdup(path);
		file.host_path = xstrdup(path);
		if (node)
			look_on_host(node, &file);
		return file;
	}

	file.path = follow_links(node, component, path);
	if (!file.path)
		return file;

	const struct component_mount *mount = component_mount_of(component, file.path);
	if (!mount) {
		file.presence = look_in_image(node, component, file.path);
		return file;
	}
	file.host_path = component_host_path(component, file.path);
	if (node && file.host_path)
		look_on_host(node, &file);
	return file;
}

int node_file_read(const struct node_file *file, struct buffer *content, struct error *err)
{
	/* Opening a named pipe would wait for ever. */
	if (file->presence != FILE_PRESENT || file->type != S_IFREG)
		return fail(err, FAILURE_INPUT, "%s is not a file that we can see",
		            text_or(file->path, "it"));
	if (!file->side_file)
		return file_read(file->host_path, LIMIT_CREDENTIAL, content, err);
	if (file->side_file->content.size > LIMIT_CREDENTIAL)
		return fail_too_large(err, file->host_path, LIMIT_CREDENTIAL);
	buffer_clear(content);
	buffer_append(content, buffer_text(&file->side_file->content), file->side_file->content.size);
	return 0;
}

bool node_file_parse(const struct node_view *node, const struct component *component, const char *path,
                     struct document *document)
{
	AUTO(node_file_clear) struct node_file file = node_file_find(node, component, path);
	AUTO(buffer_clear) struct buffer text = {0};
	struct error ignored;

	return node_file_read(&file, &text, &ignored) == 0 &&
	       document_parse(&text, document, NULL, &ignored) == 0;
}
