/* installer-guard set: `apply`, with the change given as flags. */
#include "commands/set.h"

#include <errno.h>
#include <unistd.h>

#include "guard/check/flags.h"

#define OPTION(member) offsetof(struct set_options, member)

const struct flag set_flags[] = {
        {.name = "flag",
         .type = FLAG_TEXT,
         .placeholder = "NAME=VALUE",
         .offset = OPTION(settings[SETTING_FLAG]),
         .repeated = true,
         .help = "Set one of the program's flags. NAME has no dashes in front. This and the next four may be repeated."},
        {.name = "unset",
         .type = FLAG_TEXT,
         .placeholder = "NAME",
         .offset = OPTION(settings[SETTING_UNSET]),
         .repeated = true,
         .help = "Remove one of the program's flags."},
        {.name = "add",
         .type = FLAG_TEXT,
         .placeholder = "NAME=ITEM",
         .offset = OPTION(settings[SETTING_ADD]),
         .repeated = true,
         .help = "Add an item to a comma-separated flag, such as an admission plugin. A feature gate replaces one of its name."},
        {.name = "drop",
         .type = FLAG_TEXT,
         .placeholder = "NAME=ITEM",
         .offset = OPTION(settings[SETTING_DROP]),
         .repeated = true,
         .help = "Take an item out of such a flag. The flag goes with its last item."},
        {.name = "mount",
         .type = FLAG_TEXT,
         .placeholder = "PATH[:rw]",
         .offset = OPTION(settings[SETTING_MOUNT]),
         .repeated = true,
         .help = "Mount a host path at the same place, read-only by default. A path that does not exist becomes a directory."},
        {.name = "image",
         .type = FLAG_TEXT,
         .placeholder = "REFERENCE",
         .offset = OPTION(image),
         .help = "The main container's image."},
        {.group = new_manifest_flags, .offset = OPTION(change)},
        {.group = change_flags, .offset = OPTION(change)},
        {0},
};

bool set_is_asked(const struct set_options *options)
{
	for (enum setting_kind kind = 0; kind < SETTING_KINDS; kind++)
		if (options->settings[kind].count > 0)
			return true;
	return options->image || options->change.files.count > 0;
}

static int read_settings(const struct set_options *options, struct settings *settings, struct error *err)
{
	for (enum setting_kind kind = 0; kind < SETTING_KINDS; kind++)
		ARRAY_FOREACH (argument, options->settings[kind])
			if (settings_parse(settings, kind, *argument, err) < 0)
				return -1;
	if (options->image)
		return settings_parse(settings, SETTING_IMAGE, options->image, err);
	return 0;
}

/* A few flags, such as --service-account-issuer, are meant to be repeated. Of any other, one value would be
 * lost. */
static int refuse_lost_values(const struct settings *settings, enum program program, struct error *err)
{
	AUTO(strings_clear) struct strings seen = {0};

	ARRAY_FOREACH (setting, settings->list) {
		if (setting->kind != SETTING_FLAG || program == PROGRAM_OTHER)
			continue;
		if (strings_contain(&seen, setting->name) && !flag_adds_up(program, setting->name))
			return fail(err, FAILURE_INPUT,
			            "--flag gives %s two values, and only the last would count",
			            setting->name);
		strings_add(&seen, setting->name);
	}
	return 0;
}

static bool is_side_file(const struct set_options *options, const char *path)
{
	ARRAY_FOREACH (argument, options->change.files)
		if (after_prefix(after_prefix(*argument, path), "="))
			return true;
	return false;
}

/* Appends the directories at and above a path that do not exist, each before those within it. */
static void find_missing(const char *path, struct strings *missing)
{
	for (const char *end = path; *end == '/';) {
		end += 1 + strcspn(end + 1, "/");

		AUTO_FREE char *directory = xformat("%.*s", (int)(end - path), path);
		if (!has_suffix(directory, "/") && access(directory, F_OK) < 0 && errno == ENOENT)
			strings_add_once(missing, directory);
	}
}

/* Gives each mount the type of what is at its path, or will be. */
static int look_at_mounts(const struct set_options *options, struct settings *settings,
                          struct strings *missing, struct error *err)
{
	ARRAY_FOREACH (mount, settings->list) {
		/* A side file is a regular one, whether or not it exists yet. */
		struct stat status = {.st_mode = S_IFREG};

		if (mount->kind != SETTING_MOUNT)
			continue;
		if (!is_side_file(options, mount->name) && stat(mount->name, &status) < 0) {
			if (errno != ENOENT)
				return fail_errno(err, FAILURE_INPUT, "--mount %s", mount->name);
			find_missing(mount->name, missing);
		} else if (S_ISREG(status.st_mode)) {
			mount->host_path_type = "File";
		} else if (S_ISSOCK(status.st_mode)) {
			mount->host_path_type = "Socket";
		} else if (!S_ISDIR(status.st_mode)) {
			return fail(err, FAILURE_INPUT, "--mount %s: it is no directory, file or socket",
			            mount->name);
		}
	}
	return 0;
}

static int create_directories(const struct strings *paths, struct error *err)
{
	ARRAY_FOREACH (path, *paths) {
		AUTO(dir_close) struct dir directory = {0};

		if (dir_open(*path, DIR_CREATE, &directory, err) < 0)
			return -1;
	}
	return 0;
}

void set_clear(struct set *set)
{
	buffer_clear(&set->text);
	bundle_files_clear(&set->side_files);
	strings_clear(&set->missing);
}

int set_prepare(struct set *set, struct invocation *invocation, struct install_request *request,
                const struct buffer *text, struct error *err)
{
	const struct set_options *options = invocation->options;
	AUTO(settings_clear) struct settings settings = {0};
	AUTO(manifest_clear) struct manifest manifest = {0};

	if (read_settings(options, &settings, err) < 0 ||
	    look_at_mounts(options, &settings, &set->missing, err) < 0)
		return -1;
	buffer_append(&set->text, buffer_text(text), text->size);
	if (manifest_parse(text, &manifest, err) < 0 || settings_apply(&settings, &set->text, err) < 0) {
		error_prefix(err, "%s", request->manifest_file);
		return fail_advising(err, "Nothing was changed; make the change with '%s'",
		                     our_command(&invocation->layout, "edit %s", request->source.pod).text);
	}
	if (refuse_lost_values(&settings, program_of(&manifest), err) < 0)
		return -1;
	return change_load_files(invocation, SIDE_DIRECTORY_IS_CREATED, &set->side_files, request, err);
}

int set_run(const struct set *set, struct invocation *invocation, const struct install_request *request,
            struct apply *apply, struct error *err)
{
	if (invocation->common.dry_run)
		return change_run(invocation, request, &set->text, apply, err);

	int outcome = create_directories(&set->missing, err);
	if (outcome == 0)
		outcome = change_run(invocation, request, &set->text, apply, err);

	/* Only an empty directory goes, so nothing that was put there meanwhile is lost. */
	for (size_t i = set->missing.count; i-- > 0 && !apply->install.committed;)
		rmdir(set->missing.items[i]);
	return outcome;
}

static int set_pod(struct invocation *invocation, char **pod, struct disk *disk, struct apply *apply,
                   struct error *err)
{
	const struct snapshot *snapshot = &disk->snapshot;
	AUTO(set_clear) struct set set = {0};
	struct install_request request;

	if (!set_is_asked(invocation->options)) {
		error_set(err, FAILURE_INPUT, "there is nothing to set");
		return fail_advising(err, "Pass --flag, --unset, --add, --drop, --mount, --image or --file");
	}
	if (change_request_from(invocation, &request, err) < 0)
		return -1;
	if (change_read_live(invocation, pod, disk, err) < 0)
		return -1;

	request.manifest_file = snapshot->live_name;
	request.source.pod = snapshot->name;
	request.based_on = &snapshot->live.version.manifest;
	if (set_prepare(&set, invocation, &request, &snapshot->live.text, err) < 0)
		return -1;
	return set_run(&set, invocation, &request, apply, err);
}

static int run(struct invocation *invocation, struct error *err)
{
	return change_named_pod(invocation, set_pod, err);
}

static const struct example examples[] = {
        {.purpose = "Change a flag, with the same line on every node",
         .command = "installer-guard set kube-scheduler --flag profiling=false"},
        {.purpose = "Turn an admission plugin on",
         .command = "installer-guard set kube-apiserver --add enable-admission-plugins=AlwaysPullImages"},
        {.purpose = "Add a flag, with the file that it names",
         .command =
                 "installer-guard set kube-apiserver --flag audit-policy-file=/etc/kubernetes/audit/policy.yaml --mount /etc/kubernetes/audit --file /etc/kubernetes/audit/policy.yaml=./policy.yaml"},
        {0},
};

const struct command set_command = {
        .name = "set",
        .summary = "Change a static pod's flags, mounts or image",
        .description =
                "Edits the live manifest, keeps its other bytes, and then does as 'apply' does. So one line suits every node, whatever its addresses, and a second run changes nothing. It creates the directories that --mount and --file need. It refuses to change flags that are part of a shell script.",
        .examples = examples,
        .arguments = {.kind = ARGUMENT_POD, .usage = "POD", .least = 1, .most = 1},
        .flags = set_flags,
        .options_size = sizeof(struct set_options),
        .has_dry_run = true,
        .uses_manifests = true,
        .run = run,
};
