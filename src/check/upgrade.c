/*
 * A setting is the admin's if it differs from kubeadm's. What kubeadm writes shows in the oldest manifest,
 * and in whatever changed together with the image. That misses an edit from before the oldest manifest, so
 * the flags and volumes that kubeadm writes unasked are listed here too.
 */
#include "guard/check/upgrade.h"

#include "guard/check/flags.h"
#include "guard/codec/json_write.h"
#include "guard/model/restart_mark.h"

/* From 1.24 to 1.34. A value is given where it is the same in every cluster. */
static const char *const *const kubeadm_flags[] = {
        [PROGRAM_OTHER] = (const char *const[]){NULL},
        [PROGRAM_ETCD] = (const char *const[]){"advertise-client-urls",
                                               "cert-file",
                                               "client-cert-auth=true",
                                               "data-dir",
                                               "experimental-initial-corrupt-check",
                                               "experimental-watch-progress-notify-interval",
                                               "feature-gates",
                                               "initial-advertise-peer-urls",
                                               "initial-cluster",
                                               "initial-cluster-state",
                                               "key-file",
                                               "listen-client-urls",
                                               "listen-metrics-urls",
                                               "listen-peer-urls",
                                               "name",
                                               "peer-cert-file",
                                               "peer-client-cert-auth=true",
                                               "peer-key-file",
                                               "peer-trusted-ca-file",
                                               "snapshot-count=10000",
                                               "trusted-ca-file",
                                               "watch-progress-notify-interval",
                                               NULL},
        [PROGRAM_API_SERVER] =
                (const char *const[]){"advertise-address",
                                      "allow-privileged=true",
                                      "authorization-mode=Node,RBAC",
                                      "client-ca-file",
                                      "enable-admission-plugins=NodeRestriction",
                                      "enable-bootstrap-token-auth=true",
                                      "etcd-cafile",
                                      "etcd-certfile",
                                      "etcd-keyfile",
                                      "etcd-servers",
                                      "kubelet-client-certificate",
                                      "kubelet-client-key",
                                      "kubelet-preferred-address-types=InternalIP,ExternalIP,Hostname",
                                      "proxy-client-cert-file",
                                      "proxy-client-key-file",
                                      "requestheader-allowed-names",
                                      "requestheader-client-ca-file",
                                      "requestheader-extra-headers-prefix",
                                      "requestheader-group-headers",
                                      "requestheader-username-headers",
                                      "secure-port",
                                      "service-account-issuer",
                                      "service-account-key-file",
                                      "service-account-signing-key-file",
                                      "service-cluster-ip-range",
                                      "tls-cert-file",
                                      "tls-private-key-file",
                                      NULL},
        [PROGRAM_CONTROLLER_MANAGER] =
                (const char *const[]){
                        "allocate-node-cidrs", "authentication-kubeconfig", "authorization-kubeconfig",
                        "bind-address=127.0.0.1", "client-ca-file", "cluster-cidr", "cluster-name",
                        "cluster-signing-cert-file", "cluster-signing-key-file",
                        "controllers=*,bootstrapsigner,tokencleaner", "kubeconfig", "leader-elect=true",
                        "requestheader-client-ca-file", "root-ca-file", "service-account-private-key-file",
                        "service-cluster-ip-range", "use-service-account-credentials=true", NULL},
        [PROGRAM_SCHEDULER] =
                (const char *const[]){"authentication-kubeconfig", "authorization-kubeconfig",
                                      "bind-address=127.0.0.1", "kubeconfig", "leader-elect=true", NULL},
};

static const char *const kubeadm_volumes[] = {"ca-certs",
                                              "etc-ca-certificates",
                                              "etc-pki",
                                              "etc-pki-ca-trust",
                                              "etc-pki-tls-certs",
                                              "etcd-certs",
                                              "etcd-data",
                                              "etcd-certs-0",
                                              "etcd-certs-1",
                                              "etcd-certs-2",
                                              "flexvolume-dir",
                                              "k8s-certs",
                                              "kubeconfig",
                                              "usr-local-share-ca-certificates",
                                              "usr-share-ca-certificates",
                                              NULL};

struct search {
	struct arena arena;
	/* These have an entry for each manifest of the lineage, and then one for the successor, if there is
	 * one. */
	ARRAY(struct component) components;
	const struct value **roots;
	size_t newest;
	bool has_successor;

	/* The program's part of the ClusterConfiguration. It may be NULL even if that is known. */
	const struct value *section;
	bool knows_configuration;

	struct json_writer json_patch, strategic_patch;
	struct admin_changes *changes;
};

static void search_clear(struct search *search)
{
	ARRAY_FOREACH (component, search->components)
		component_clear(component);
	ARRAY_CLEAR(search->components);
	json_writer_clear(&search->json_patch);
	json_writer_clear(&search->strategic_patch);
	arena_clear(&search->arena);
}

void admin_changes_clear(struct admin_changes *changes)
{
	strings_clear(&changes->names);
	settings_clear(&changes->settings);
	strings_clear(&changes->others);
	buffer_clear(&changes->json_patch);
	buffer_clear(&changes->strategic_patch);
}

static const struct component *newest_of(const struct search *search)
{
	return &search->components.items[search->newest];
}

static bool is_upgrade(const struct search *search, size_t at)
{
	return !streq(search->components.items[at - 1].image, search->components.items[at].image);
}

/* Flags. A flag's value is NULL if it is absent. If its values add up, it is their items, each ended by a
 * newline. */

static const char *with_value(struct search *search, const char *name, const char *so_far, const char *value)
{
	if (!flag_adds_up(newest_of(search)->program, name))
		return value;

	char *items = arena_format(&search->arena, "%s\n", value);
	for (char *comma; !flag_takes_one_item(name) && (comma = strchr(items, ','));)
		*comma = '\n';
	return arena_format(&search->arena, "%s%s", text_or(so_far, ""), items);
}

static const char *flag_at(struct search *search, size_t at, const char *name)
{
	const char *value = NULL;

	ARRAY_FOREACH (flag, search->components.items[at].flags)
		if (streq(flag->name, name))
			value = with_value(search, name, value, flag->value);
	return value;
}

static const char *flag_by_lineage(struct search *search, const char *name)
{
	for (size_t at = search->newest; at > 0; at--)
		if (is_upgrade(search, at) &&
		    !streq(flag_at(search, at - 1, name), flag_at(search, at, name)))
			return flag_at(search, at, name);
	return flag_at(search, 0, name);
}

/* extraArgs is a map up to kubeadm's v1beta3, and a list from v1beta4. */
static const char *flag_by_configuration(struct search *search, const char *name)
{
	const char *value = streq(name, "data-dir") ? value_text(search->section, "dataDir") : NULL;

	VALUE_FOREACH (entry, value_get(search->section, "extraArgs"))
		if (streq(text_or(entry->key, value_text(entry, "name")), name))
			value = with_value(
			        search, name, value,
			        text_or(entry->key ? entry->text : value_text(entry, "value"), ""));
	return value;
}

/* What an upgrade would make of a flag that is `ours` now. */
static const char *flag_after_upgrade(struct search *search, const char *name, const char *ours)
{
	const char *earlier = flag_by_lineage(search, name),
	           *configured = flag_by_configuration(search, name);

	if (!search->knows_configuration)
		return earlier;
	/* If only the configuration has changed, the upgrade is meant to bring that in. But it does not move
	 * etcd's data. */
	if (configured)
		return streq(ours, earlier) && !streq(name, "data-dir") ? ours : configured;

	for (const char *const *flag = kubeadm_flags[newest_of(search)->program]; *flag; flag++) {
		const char *constant = after_prefix(after_prefix(*flag, name), "=");

		if (constant && earlier)
			return with_value(search, name, NULL, constant);
		if (constant || streq(*flag, name))
			return earlier;
	}
	return NULL;
}

static void patch_in_flag(struct search *search, const char *name, const char *value)
{
	struct json_writer *json = &search->json_patch;

	if (json->depth == 0)
		json_begin_array(json, NULL);
	json_begin_object(json, NULL);
	json_put_string(json, "op", "add");
	json_put_string(json, "path", "/spec/containers/0/command/-");
	json_put_string(json, "value", arena_format(&search->arena, "--%s=%s", name, value));
	json_end_object(json);
}

/* Notes how to get from `theirs` to `ours`. A patch appends the flag, as its index may differ in the next
 * release. */
static void note_flag(struct search *search, const char *name, const char *ours, const char *theirs)
{
	struct admin_changes *changes = search->changes;

	ARRAY_APPEND(changes->names, xformat(ours ? "--%s" : "the removal of --%s", name));
	if (!ours) {
		settings_add(&changes->settings, SETTING_UNSET, name, NULL);
		changes->patches_whole_command = true;
		return;
	}
	if (!flag_adds_up(newest_of(search)->program, name)) {
		settings_add(&changes->settings, SETTING_FLAG, name, ours);
		patch_in_flag(search, name, ours);
		return;
	}

	const char *added = after_prefix(ours, text_or(theirs, ""));
	char *items = arena_strdup(&search->arena, added ?: ours);
	items[strlen(items) - 1] = '\0';
	for (char *newline; !flag_takes_one_item(name) && (newline = strchr(items, '\n'));)
		*newline = ',';
	for (const char *value; (value = strsep(&items, "\n"));) {
		settings_add(&changes->settings, added && theirs ? SETTING_ADD : SETTING_FLAG, name, value);
		patch_in_flag(search, name, value);
	}
	changes->patches_whole_command |= !added;
}

static void find_flags(struct search *search)
{
	AUTO(strings_clear) struct strings names = {0};

	for (size_t at = search->newest + 1; at-- > 0;)
		ARRAY_FOREACH (flag, search->components.items[at].flags)
			strings_add_once(&names, flag->name);

	ARRAY_FOREACH (name, names) {
		const char *ours = flag_at(search, search->newest, *name);
		const char *theirs = flag_after_upgrade(search, *name, ours);

		if (streq(ours, theirs))
			continue;
		if (!search->has_successor) {
			note_flag(search, *name, ours, theirs);
			continue;
		}

		/* A value that is new to us is someone's choice, and no loss. */
		const char *now = flag_at(search, search->newest + 1, *name);
		if (!streq(now, ours) &&
		    (!now || streq(now, theirs) || streq(now, flag_by_lineage(search, *name))))
			note_flag(search, *name, ours, now);
	}
}

/* Fields. One field is followed through all manifests at once, as an array of values like `roots`. */

static bool same(const struct value *a, const struct value *b)
{
	if (!a || !b || a->type != b->type || value_count(a) != value_count(b))
		return a == b;

	const struct value *other = b->first;
	VALUE_FOREACH (child, a) {
		if (child->type != VALUE_NULL && !same(child, child->key ? value_get(b, child->key) : other))
			return false;
		other = other->next;
	}
	return a->type == VALUE_ARRAY || a->type == VALUE_OBJECT || streq(a->text, b->text);
}

static const struct value *field_by_lineage(const struct search *search, const struct value *const *field)
{
	for (size_t at = search->newest; at > 0; at--)
		if (is_upgrade(search, at) && !same(field[at - 1], field[at]))
			return field[at];
	return field[0];
}

/* The member by which a strategic merge finds an item of this list. With none, it replaces the whole list. */
static const char *merge_key_of(const char *list)
{
	if (IS_ONE_OF(list, "containers", "initContainers", "volumes", "env", "imagePullSecrets"))
		return "name";
	if (streq(list, "volumeMounts"))
		return "mountPath";
	if (streq(list, "hostAliases"))
		return "ip";
	return streq(list, "ports") ? "containerPort" : NULL;
}

static const char *identity_of(const struct value *child, const char *merge_key)
{
	return text_or(merge_key ? value_text(child, merge_key) : child->key, "");
}

static const struct value **children_of(struct search *search, const struct value *const *field,
                                        const char *merge_key, const char *identity)
{
	const struct value **children = arena_alloc(&search->arena, search->components.count, sizeof(void *));

	for (size_t at = 0; at < search->components.count; at++)
		VALUE_FOREACH (child, field[at])
			if (child->type != VALUE_NULL && streq(identity_of(child, merge_key), identity))
				children[at] = child;
	return children;
}

/* Where a field is. */
struct place {
	/* For people. */
	const char *path;
	/* Its key or, for an item, that of its list. */
	const char *key;
	/* Set for an item. */
	const char *merge_key, *identity;
};

/* Whether the entry of volumes or of volumeMounts is one that kubeadm's configuration has. */
static bool is_extra_volume(const struct search *search, const struct value *entry)
{
	VALUE_FOREACH (volume, value_get(search->section, "extraVolumes"))
		if (streq(value_text(volume, "mountPath"), text_or(value_text(entry, "mountPath"), "-")) ||
		    streq(value_text(volume, "hostPath"),
		          text_or(value_text(value_get(entry, "hostPath"), "path"), "-")))
			return true;
	return false;
}

/* Whether the entry is etcd's own volume or mount, and not where the configuration has the data. */
static bool is_moved_data(const struct search *search, const struct value *entry)
{
	const char *configured = value_text(search->section, "dataDir");
	const char *path =
	        text_or(value_text(entry, "mountPath"), value_text(value_get(entry, "hostPath"), "path"));

	return configured && streq(value_text(entry, "name"), "etcd-data") && !streq(path, configured);
}

static const struct value *field_after_upgrade(const struct search *search, const struct value *const *field,
                                               const struct place *place)
{
	const struct value *ours = field[search->newest];
	bool is_volume = place->merge_key && IS_ONE_OF(place->key, "volumes", "volumeMounts");

	if (is_volume && is_moved_data(search, ours))
		return NULL;
	if (!search->knows_configuration || !is_volume || !ours ||
	    is_one_of(value_text(ours, "name"), kubeadm_volumes))
		return field_by_lineage(search, field);
	return is_extra_volume(search, ours) ? ours : NULL;
}

/* A mount and its volume are one change. `set` can make it if the path is the same on the host. */
static void note_field(struct search *search, const struct value *ours, const char *path)
{
	struct admin_changes *changes = search->changes;

	ARRAY_FOREACH (mount, newest_of(search)->mounts) {
		if (!ours || (ours != mount->mount && ours != mount->volume))
			continue;
		path = arena_format(&search->arena, "the mount %s", mount->path);
		if (strings_contain(&changes->names, path))
			return;
		if (streq(mount->path, mount->host_path)) {
			strings_add(&changes->names, path);
			settings_add(&changes->settings, SETTING_MOUNT, mount->path,
			             mount->read_only ? NULL : "rw");
			return;
		}
		break;
	}
	strings_add(&changes->names, path);
	strings_add(&changes->others, path);
}

/* The successor may have the same mount under another name, as when it comes from extraVolumes. */
static bool successor_mounts(const struct search *search, const struct value *ours)
{
	ARRAY_FOREACH (mount, newest_of(search)->mounts) {
		AUTO_FREE char *host_path = component_host_path(newest_of(search) + 1, mount->path);

		if (ours && (ours == mount->mount || ours == mount->volume) && host_path &&
		    streq(host_path, mount->host_path))
			return true;
	}
	return false;
}

static bool find_fields(struct search *search, const struct value *const *field, const struct place *place);

/* Looks into an object, or into a list with a merge key. */
static bool find_in_children(struct search *search, const struct value *const *field,
                             const struct place *place, const char *merge_key)
{
	AUTO(strings_clear) struct strings identities = {0};
	const bool is_main = field[search->newest] == newest_of(search)->container;
	bool found = false;

	for (size_t at = search->newest + 1; at-- > 0;)
		VALUE_FOREACH (child, field[at])
			strings_add_once(&identities, identity_of(child, merge_key));

	ARRAY_FOREACH (identity, identities) {
		const struct value **children = children_of(search, field, merge_key, *identity);
		struct place inner = {.key = *identity, .path = *identity};

		/* The image is the upgrade's to choose, and find_flags() has dealt with the command. */
		if (is_main && streq(*identity, "command") && search->changes->patches_whole_command &&
		    !search->has_successor) {
			json_put_value(&search->strategic_patch, "command", children[search->newest]);
			found = true;
		}
		if ((is_main && IS_ONE_OF(*identity, "command", "image")) ||
		    IS_ONE_OF(*identity, RESTART_ANNOTATION, "creationTimestamp", "uid", "status"))
			continue;

		if (merge_key)
			inner = (struct place){
			        .path = arena_format(&search->arena, "%s[%s]", place->path, *identity),
			        .key = place->key,
			        .merge_key = merge_key,
			        .identity = *identity};
		else if (!is_main && place->path)
			inner.path = arena_format(&search->arena, "%s.%s", place->path, *identity);
		found |= find_fields(search, children, &inner);
	}
	return found;
}

/* Writes the part of the strategic patch for one field, and returns whether there is one. */
static bool find_fields(struct search *search, const struct value *const *field, const struct place *place)
{
	struct json_writer *json = &search->strategic_patch;
	const struct json_writer before = *json;
	const struct value *ours = field[search->newest], *theirs = field_after_upgrade(search, field, place);
	const char *key = place->merge_key ? NULL : place->key;
	const char *merge_key = key ? merge_key_of(key) : NULL;

	/* What was taken out is one change, and so is an item. Anything else that has parts is taken part by
	 * part. */
	bool has_parts = (ours && (merge_key || ours->type == VALUE_OBJECT)) || streq(key, "annotations");
	if (place->merge_key)
		has_parts = ours && theirs && streq(place->key, "containers");
	if (has_parts) {
		(merge_key ? json_begin_array : json_begin_object)(json, key);
		if (place->merge_key)
			json_put_string(json, place->merge_key, place->identity);

		/* The main container is always named, so that a merge keeps it in the first place. */
		bool found = find_in_children(search, field, place, merge_key);
		(merge_key ? json_end_array : json_end_object)(json);
		if (!found && ours != newest_of(search)->container) {
			buffer_truncate(&json->out, before.out.size);
			json->needs_comma = before.needs_comma;
		}
		return found;
	}

	if (same(ours, theirs))
		return false;
	if (search->has_successor &&
	    (!same(field[search->newest + 1], theirs) || successor_mounts(search, ours)))
		return false;
	note_field(search, ours, place->path);

	if (!place->merge_key && !ours) {
		json_put_string(json, key, NULL);
	} else if (!place->merge_key) {
		json_put_value(json, key, ours);
	} else {
		/* Items are merged, so what ours lacks has to be spelt out. */
		json_begin_object(json, NULL);
		VALUE_FOREACH (member, ours)
			json_put_value(json, member->key, member);
		VALUE_FOREACH (member, theirs)
			if (ours && !value_get(ours, member->key))
				json_put_string(json, member->key, NULL);
		if (!ours) {
			json_put_value(json, place->merge_key, value_get(theirs, place->merge_key));
			json_put_string(json, "$patch", "delete");
		}
		json_end_object(json);
	}
	return true;
}

static void add_manifest(struct search *search, const struct manifest *manifest)
{
	search->roots[search->components.count] = manifest->document.root;
	ARRAY_APPEND(search->components, component_of(manifest));
}

static void find_changes(struct search *search, const struct lineage *lineage,
                         const struct manifest *successor)
{
	struct admin_changes *changes = search->changes;

	search->newest = lineage->count - 1;
	search->has_successor = successor != NULL;
	search->roots = arena_alloc(&search->arena, lineage->count + 1, sizeof(void *));
	ARRAY_FOREACH (manifest, *lineage)
		add_manifest(search, *manifest);
	if (successor)
		add_manifest(search, successor);

	find_flags(search);
	/* kubeadm writes no args, so the second patch has them all, and no flag may come twice. */
	if (value_first(value_get(newest_of(search)->container, "args")))
		changes->patches_whole_command = true;
	if (find_fields(search, search->roots, &(struct place){0}))
		changes->strategic_patch = TAKE(search->strategic_patch.out);
	if (search->json_patch.depth > 0 && !changes->patches_whole_command) {
		json_end_array(&search->json_patch);
		changes->json_patch = TAKE(search->json_patch.out);
	}
}

void upgrade_would_drop(const struct lineage *lineage, const struct value *configuration,
                        struct admin_changes *changes)
{
	AUTO(search_clear) struct search search = {.knows_configuration = configuration, .changes = changes};

	if (lineage->count == 0)
		return;

	const struct program_info *program = program_info(program_of(lineage->items[lineage->count - 1]));
	char *path = arena_strdup(&search.arena, text_or(program->kubeadm_section, ""));
	for (search.section = configuration; path;)
		search.section = value_get(search.section, strsep(&path, "."));
	find_changes(&search, lineage, NULL);
}

void upgrade_has_dropped(const struct lineage *lineage, const struct manifest *successor,
                         struct admin_changes *changes)
{
	/* The successor shows what the configuration has kept, so that can count as empty. */
	AUTO(search_clear) struct search search = {.knows_configuration = true, .changes = changes};

	if (lineage->count > 0)
		find_changes(&search, lineage, successor);
}
