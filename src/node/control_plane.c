/* Reads the manifest directory as the kubelet does: every file whose name does not start with a dot. */
#include "guard/node/control_plane.h"

#include <dirent.h>

#include "guard/base/file.h"
#include "guard/base/limits.h"
#include "guard/model/rehearsal.h"

static int is_candidate(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && !after_prefix(entry->d_name, REHEARSAL_PREFIX);
}

static void add_file(struct control_plane *plane, const char *manifest_dir, const char *name)
{
	AUTO_FREE char *path = xformat("%s/%s", manifest_dir, name);
	AUTO(buffer_clear) struct buffer text = {0};
	AUTO(manifest_clear) struct manifest manifest = {0};
	struct error ignored;
	struct stat status;

	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
	    file_read(path, LIMIT_OBJECT, &text, &ignored) < 0 ||
	    manifest_parse(&text, &manifest, &ignored) < 0)
		return;

	/* Of two, such as the main etcd and one for events, the one with the usual name is the one meant. */
	enum program program = program_of(&manifest);
	if (program == PROGRAM_OTHER ||
	    (plane->files[program] && program_of_name(plane->manifests[program].name) == program))
		return;
	manifest_clear(&plane->manifests[program]);
	plane->manifests[program] = TAKE(manifest);
	string_replace(&plane->files[program], name);
}

struct control_plane control_plane_read(const char *manifest_dir)
{
	struct control_plane plane = {0};
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(manifest_dir, &entries, is_candidate, alphasort);

	for (int i = 0; i < count; i++) {
		add_file(&plane, manifest_dir, entries[i]->d_name);
		free(entries[i]);
	}
	for (size_t i = 0; i < LENGTH_OF(plane.components); i++)
		plane.components[i] = component_of(&plane.manifests[i]);
	return plane;
}

const struct component *control_plane_find(const struct control_plane *plane, enum program program)
{
	return plane->files[program] ? &plane->components[program] : NULL;
}

void control_plane_clear(struct control_plane *plane)
{
	for (size_t i = 0; i < LENGTH_OF(plane->components); i++) {
		component_clear(&plane->components[i]);
		manifest_clear(&plane->manifests[i]);
		free(TAKE(plane->files[i]));
	}
}
