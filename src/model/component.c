/* A command line is the best evidence of what a pod runs. Names and labels count only where it is hidden. */
#include "guard/model/component.h"

#include <ctype.h>

#include "guard/base/file.h"

static const struct program_info programs[] = {
        [PROGRAM_OTHER] = {0},
        [PROGRAM_ETCD] = {.name = "etcd", .kubeadm_section = "etcd.local", .default_port = 2379},
        [PROGRAM_API_SERVER] = {.name = "kube-apiserver",
                                .kubeadm_section = "apiServer",
                                .default_port = 6443,
                                .needs = PROGRAM_ETCD},
        [PROGRAM_CONTROLLER_MANAGER] = {.name = "kube-controller-manager",
                                        .kubeadm_section = "controllerManager",
                                        .default_port = 10257,
                                        .needs = PROGRAM_API_SERVER},
        [PROGRAM_SCHEDULER] = {.name = "kube-scheduler",
                               .kubeadm_section = "scheduler",
                               .default_port = 10259,
                               .needs = PROGRAM_API_SERVER},
};

const struct program_info *program_info(enum program program)
{
	return &programs[program];
}

enum program program_of_executable(const char *path)
{
	for (enum program program = PROGRAM_ETCD; path && program < LENGTH_OF(programs); program++)
		if (streq(basename(path), programs[program].name))
			return program;
	return PROGRAM_OTHER;
}

enum program program_of_name(const char *name)
{
	const char *plain = text_or(after_prefix(name, "openshift-"), name);

	for (enum program program = PROGRAM_ETCD; program < LENGTH_OF(programs); program++)
		if (IS_ONE_OF(after_prefix(plain, programs[program].name), "", "-pod"))
			return program;
	return PROGRAM_OTHER;
}

bool program_needs(enum program program, enum program other)
{
	for (enum program need = programs[program].needs; need != PROGRAM_OTHER; need = programs[need].needs)
		if (need == other)
			return true;
	return false;
}

/* A container's command, and then its arguments. */
struct words {
	const struct value **items;
	size_t count;
};

static void words_clear(struct words *words)
{
	ARRAY_CLEAR(*words);
}

static struct words words_of(const struct value *container)
{
	struct words words = {0};

	VALUE_FOREACH (word, value_get(container, "command"))
		if (word->text)
			ARRAY_APPEND(words, word);
	VALUE_FOREACH (word, value_get(container, "args"))
		if (word->text)
			ARRAY_APPEND(words, word);
	return words;
}

/* "-" is standard output, and "-1" a number. */
static bool is_value(const char *word)
{
	return word[0] != '-' || word[1] == '\0' || isdigit((unsigned char)word[1]);
}

/* Only a program knows which of its flags take a value. These take no other arguments, so a word that is no
 * flag must be the value of the flag before it. */
static void read_flags(struct component *component, const struct words *words, size_t first)
{
	for (size_t i = first; i < words->count; i++) {
		const char *text = words->items[i]->text;
		const char *name = text + strspn(text, "-");
		size_t length = strcspn(name, "=");

		if (name == text || length == 0)
			continue;

		/* Kubernetes' programs take an underscore in a flag's name for a dash. */
		char *known_as = arena_strdup(&component->arena, name);
		known_as[length] = '\0';
		if (component->program != PROGRAM_OTHER && component->program != PROGRAM_ETCD)
			for (char *underscore; (underscore = strchr(known_as, '_'));)
				*underscore = '-';

		struct component_flag flag = {.name = known_as, .value = "true", .word = words->items[i]};
		if (name[length] == '=') {
			flag.value = name + length + 1;
		} else if (i + 1 < words->count && is_value(words->items[i + 1]->text)) {
			flag.value_word = words->items[++i];
			flag.value = flag.value_word->text;
		}
		ARRAY_APPEND(component->flags, flag);
	}
}

/* Takes the container if its command line starts one of our programs. */
static bool read_command(struct component *component, const struct value *container)
{
	AUTO(words_clear) struct words words = words_of(container);
	size_t at = 0;

	if (words.count == 0 || !value_first(value_get(container, "command")))
		return false;
	if (streq(basename(words.items[0]->text), "go-runner"))
		for (at = 1; at < words.count && words.items[at]->text[0] == '-'; at++)
			at += has_suffix(words.items[at]->text, "-log-file"); /* its one flag with a value */
	if (at >= words.count || program_of_executable(words.items[at]->text) == PROGRAM_OTHER)
		return false;
	if (at + 1 < words.count && IS_ONE_OF(words.items[at + 1]->text, "gateway", "grpc-proxy"))
		return false;

	component->program = program_of_executable(words.items[at]->text);
	component->launch = at == 0 ? LAUNCH_DIRECT : LAUNCH_WRAPPED;
	component->container = container;
	read_flags(component, &words, at + 1);
	return true;
}

static enum program program_by_names(const struct manifest *manifest)
{
	const struct value *labels = value_get(value_get(manifest->document.root, "metadata"), "labels");
	const char *names[] = {value_text(labels, "component"), value_text(labels, "k8s-app"),
	                       manifest->name};

	for (size_t i = 0; i < LENGTH_OF(names); i++)
		if (program_of_name(names[i]) != PROGRAM_OTHER)
			return program_of_name(names[i]);
	return PROGRAM_OTHER;
}

/* Any other program that is started directly has flags too, such as kube-vip. A shell has a script. */
static void read_other_command(struct component *component)
{
	AUTO(words_clear) struct words words = words_of(component->container);
	const struct value *first = value_first(value_get(component->container, "command"));

	if (component->program != PROGRAM_OTHER || !first || !first->text)
		return;
	if (IS_ONE_OF(basename(first->text), "sh", "bash", "dash", "ash"))
		return;
	component->launch = LAUNCH_DIRECT;
	read_flags(component, &words, 1);
}

bool component_read_arguments(struct component *component)
{
	AUTO(words_clear) struct words words = words_of(component->container);

	if (words.count == 0 || value_first(value_get(component->container, "command")))
		return false;
	component->launch = LAUNCH_WRAPPED;
	read_flags(component, &words, 0);
	return true;
}

static void find_program(struct component *component, const struct manifest *manifest,
                         const struct value *containers)
{
	VALUE_FOREACH (container, containers)
		if (read_command(component, container))
			return;

	component->program = program_by_names(manifest);
	component->container = value_first(containers);
	VALUE_FOREACH (container, containers)
		if (component->program != PROGRAM_OTHER &&
		    program_of_name(value_text(container, "name")) == component->program)
			component->container = container;
	read_other_command(component);
}

/* Drops what does not change where a path leads: repeated slashes, "." and a slash at the end. */
static const char *clean_path(struct arena *arena, const char *path)
{
	AUTO(buffer_clear) struct buffer clean = {0};

	while (*path) {
		size_t length = strcspn(path, "/");

		if (length == 2 && after_prefix(path, "..")) {
			const char *slash = strrchr(buffer_text(&clean), '/');

			buffer_truncate(&clean, slash ? (size_t)(slash - clean.data) : 0);
		} else if (length > 1 || (length == 1 && *path != '.')) {
			buffer_printf(&clean, "/%.*s", (int)length, path);
		}
		path += length + strspn(path + length, "/");
	}
	return arena_strdup(arena, text_or(clean.data, "/"));
}

static void read_mounts(struct component *component, const struct value *volumes)
{
	VALUE_FOREACH (entry, value_get(component->container, "volumeMounts")) {
		struct component_mount mount = {.mount = entry};

		if (is_empty(value_text(entry, "mountPath")))
			continue;
		VALUE_FOREACH (volume, volumes)
			if (streq(value_text(volume, "name"), value_text(entry, "name")))
				mount.volume = volume;

		const struct value *host = value_get(mount.volume, "hostPath");
		const char *sub_path =
		        text_or(value_text(entry, "subPath"), text_or(value_text(entry, "subPathExpr"), ""));
		if (!is_empty(value_text(host, "path")) && !strstr(sub_path, "$(")) {
			AUTO_FREE char *path = xformat("%s/%s", value_text(host, "path"), sub_path);

			mount.host_path = clean_path(&component->arena, path);
			mount.host_path_type = text_or(value_text(host, "type"), NULL);
		}
		mount.path = clean_path(&component->arena, value_text(entry, "mountPath"));
		mount.read_only = streq(value_text(entry, "readOnly"), "true");
		ARRAY_APPEND(component->mounts, mount);
	}
}

struct component component_of(const struct manifest *manifest)
{
	const struct value *spec = value_get(manifest->document.root, "spec");
	struct component component = {.host_network = streq(value_text(spec, "hostNetwork"), "true")};

	find_program(&component, manifest, value_get(spec, "containers"));
	component.image = value_text(component.container, "image");
	read_mounts(&component, value_get(spec, "volumes"));
	return component;
}

void component_clear(struct component *component)
{
	arena_clear(&component->arena);
	ARRAY_CLEAR(component->flags);
	ARRAY_CLEAR(component->mounts);
	*component = (struct component){0};
}

enum program program_of(const struct manifest *manifest)
{
	AUTO(component_clear) struct component component = {0};

	find_program(&component, manifest,
	             value_get(value_get(manifest->document.root, "spec"), "containers"));
	return component.program;
}

/* For --data-dir, etcd reads ETCD_DATA_DIR, unless that is empty. */
static const char *etcd_variable(const struct component *component, const char *flag)
{
	AUTO_FREE char *name = xformat("ETCD_%s", flag);
	const char *value = NULL;

	for (char *letter = name; *letter; letter++)
		*letter = (char)(*letter == '-' ? '_' : toupper((unsigned char)*letter));
	VALUE_FOREACH (variable, value_get(component->container, "env"))
		if (streq(value_text(variable, "name"), name))
			value = text_or(value_text(variable, "value"), NULL);
	return value;
}

const char *component_flag(const struct component *component, const char *name)
{
	const char *value = NULL;

	ARRAY_FOREACH (flag, component->flags)
		if (streq(flag->name, name))
			value = flag->value;
	if (!value && component->program == PROGRAM_ETCD && component->launch != LAUNCH_HIDDEN)
		return etcd_variable(component, name);
	return value;
}

static void add_items(const char *list, struct strings *items)
{
	while (!is_empty(list)) {
		size_t length = strcspn(list, ",");

		if (length > 0)
			ARRAY_APPEND(*items, xformat("%.*s", (int)length, list));
		list += length + strspn(list + length, ",");
	}
}

void component_flag_items(const struct component *component, const char *name, struct strings *items)
{
	if (component->program == PROGRAM_ETCD) {
		add_items(component_flag(component, name), items);
		return;
	}
	ARRAY_FOREACH (flag, component->flags)
		if (streq(flag->name, name))
			add_items(flag->value, items);
}

char *component_storage_root(const struct component *api_server)
{
	AUTO(arena_clear) struct arena arena = {0};
	const char *prefix = component_flag(api_server, "etcd-prefix");
	const char *root = clean_path(&arena, arena_format(&arena, "/%s", prefix ? prefix : "registry"));

	return xformat("%s%s", root, streq(root, "/") ? "" : "/");
}

const struct component_mount *component_mount_of(const struct component *component, const char *path)
{
	AUTO(arena_clear) struct arena arena = {0};
	const struct component_mount *innermost = NULL;

	/* A relative path starts at the image's working directory, which we do not know. */
	if (!after_prefix(path, "/"))
		return NULL;

	const char *clean = clean_path(&arena, path);
	ARRAY_FOREACH (mount, component->mounts)
		if (path_within(clean, mount->path) &&
		    (!innermost || strlen(mount->path) > strlen(innermost->path)))
			innermost = mount;
	return innermost;
}

char *component_host_path(const struct component *component, const char *path)
{
	AUTO(arena_clear) struct arena arena = {0};
	const struct component_mount *mount = component_mount_of(component, path);

	if (!mount || !mount->host_path)
		return NULL;

	const char *rest = after_prefix(clean_path(&arena, path), mount->path);
	return xstrdup(clean_path(&arena, arena_format(&arena, "%s/%s", mount->host_path, rest)));
}

struct release component_release(const struct component *component)
{
	struct release release = {0};

	if (component->program == PROGRAM_OTHER || !component->image)
		return release;

	/* A registry's port and a digest have a colon too. */
	AUTO_FREE char *named = xformat("%.*s", (int)strcspn(component->image, "@"), component->image);
	const char *tag = after_prefix(strchr(basename(named), ':'), ":");
	if (!tag)
		return release;

	const char *rest = after_prefix(scan_number(tag + (*tag == 'v'), &release.major), ".");
	if (!rest || !scan_number(rest, &release.minor))
		return (struct release){0};
	return release;
}

struct release release_of(const struct manifest *manifest)
{
	AUTO(component_clear) struct component component = component_of(manifest);

	return component_release(&component);
}

bool release_is_before(struct release release, struct release other)
{
	if (release.major == 0 || other.major == 0)
		return false;
	return release.major < other.major || (release.major == other.major && release.minor < other.minor);
}
