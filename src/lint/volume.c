/* Each kind of volume has required fields, which the schema gives. The rest of their rules are here. */
#include "internal.h"

#include "guard/model/quantity.h"

enum {
	HIGHEST_MODE = 0777,
	HIGHEST_LUN = 255,
	HIGHEST_PARTITION = 255,
	SHORTEST_TOKEN_SECONDS = 600,
};

/* The kubelet keeps its own files in such a volume under names that start with "..". */
static void check_file_path(struct review *review, const struct field *path)
{
	expect_format(review, path, FORMAT_INNER_PATH);
	if (after_prefix(path->text, ".."))
		refuse(review, path, "cannot start with '..': rename it");
}

/* The files of a configMap, secret or downwardAPI source. `paths` is NULL where a path may be given twice. */
static void check_files(struct review *review, const struct field *source, struct field_index *paths)
{
	expect_range(review, field_get(source, "defaultMode"), 0, HIGHEST_MODE);
	FIELD_FOREACH (file, field_get(source, "items")) {
		check_file_path(review, field_get(file, "path"));
		expect_range(review, field_get(file, "mode"), 0, HIGHEST_MODE);
		if (paths)
			expect_unique(review, paths, field_get(file, "path"), "file");
		if (streq(source->key, "downwardAPI"))
			check_downward_file(review, file);
	}
}

static void check_config_map(struct review *review, const struct field *source)
{
	require(review, field_get(source, "name"));
	check_files(review, source, NULL);
}

static void check_secret(struct review *review, const struct field *source)
{
	require(review, field_get(source, "secretName"));
	check_files(review, source, NULL);
}

static void check_downward_api(struct review *review, const struct field *source)
{
	check_files(review, source, NULL);
}

static void check_token(struct review *review, const struct field *token)
{
	check_file_path(review, field_get(token, "path"));
	expect_range(review, field_get(token, "expirationSeconds"), SHORTEST_TOKEN_SECONDS, INT64_C(1) << 32);
	if (is_empty(field_text(review->spec, "serviceAccountName")) &&
	    is_empty(field_text(review->spec, "serviceAccount")))
		refuse(review, token, "needs a service account, which a static pod cannot use: remove it");
}

static void check_projected(struct review *review, const struct field *projected)
{
	AUTO(field_index_clear) struct field_index paths = {0};

	expect_range(review, field_get(projected, "defaultMode"), 0, HIGHEST_MODE);
	FIELD_FOREACH (projection, field_get(projected, "sources"))
		FIELD_FOREACH (source, projection) {
			if (source != projection->first)
				refuse(review, source, "cannot go with %s: start a new item with '- '",
				       projection->first->key);
			if (IS_ONE_OF(source->key, "configMap", "secret"))
				require(review, field_get(source, "name"));
			if (streq(source->key, "serviceAccountToken"))
				check_token(review, source);
			check_files(review, source, &paths);
		}
}

static void check_host_path(struct review *review, const struct field *source)
{
	const struct field *path = field_get(source, "path");
	AUTO(buffer_clear) struct buffer field = {0};

	expect_format(review, path, FORMAT_FORWARD_PATH);
	if (path->text[0] != '/' || !IS_ONE_OF(field_text(source, "type"), "Directory", "File", "Socket",
	                                       "CharDevice", "BlockDevice"))
		return;

	field_path(path, &field);
	ARRAY_APPEND(review->admission->host_paths, (struct host_path){.path = xstrdup(path->text),
	                                                               .field = TAKE(field).data,
	                                                               .line = path->line});
}

static void check_empty_dir(struct review *review, const struct field *source)
{
	long double size;

	if (quantity_parse(field_text(source, "sizeLimit"), &size) && size < 0)
		refuse(review, field_get(source, "sizeLimit"), "cannot be negative");
}

static void check_image(struct review *review, const struct field *source)
{
	if (is_empty(field_text(source, "reference")))
		warn(review, field_get(source, "reference"),
		     "is missing, so the volume cannot be mounted: add it");
	if (!kubelet_is_at_least(review, KUBELET_NEWEST + 1))
		warn(review, source,
		     "needs the feature gate ImageVolume, and without it the kubelet drops the pod or cannot mount this: see that it is on");
}

static void check_nfs(struct review *review, const struct field *source)
{
	if (field_text(source, "path")[0] != '/')
		refuse(review, field_get(source, "path"), "must start with '/'");
}

static void check_git_repo(struct review *review, const struct field *source)
{
	expect_format(review, field_get(source, "directory"), FORMAT_INNER_PATH);
}

static void check_partition(struct review *review, const struct field *source)
{
	expect_range(review, field_get(source, "partition"), 0, HIGHEST_PARTITION);
}

static void check_iscsi_name(struct review *review, const struct field *name)
{
	bool is_qualified = after_prefix(name->text, "iqn.") && strchr(name->text, ':');
	bool is_numeric = after_prefix(name->text, "eui") || after_prefix(name->text, "naa");

	if (name->present && !is_qualified && !is_numeric)
		refuse(review, name, "is not an iSCSI name: write it like iqn.2001-04.com.example:disk");
}

static void check_iscsi(struct review *review, const struct field *source)
{
	check_iscsi_name(review, field_get(source, "iqn"));
	check_iscsi_name(review, field_get(source, "initiatorName"));
	expect_range(review, field_get(source, "lun"), 0, HIGHEST_LUN);
	if ((field_is_true(source, "chapAuthDiscovery") || field_is_true(source, "chapAuthSession")) &&
	    !field_has(source, "secretRef"))
		refuse(review, field_get(source, "secretRef"), "is missing, and CHAP needs it");
}

static void check_fibre_channel(struct review *review, const struct field *source)
{
	bool has_targets = field_get(source, "targetWWNs")->first,
	     has_ids = field_get(source, "wwids")->first;

	if (has_targets == has_ids)
		refuse(review, source, "needs either targetWWNs or wwids");
	if (has_targets)
		require_range(review, field_get(source, "lun"), 0, HIGHEST_LUN);
}

static void check_flocker(struct review *review, const struct field *source)
{
	if (is_empty(field_text(source, "datasetName")) == is_empty(field_text(source, "datasetUUID")))
		refuse(review, source, "needs either datasetName or datasetUUID");
	if (strchr(field_text(source, "datasetName"), '/'))
		refuse(review, field_get(source, "datasetName"), "cannot hold a '/'");
}

static void check_flex_volume(struct review *review, const struct field *source)
{
	FIELD_FOREACH (option, field_get(source, "options")) {
		const char *domain =
		        arena_format(review->arena, ".%.*s", (int)strcspn(option->key, "/"), option->key);

		if (has_suffix(domain, ".kubernetes.io") || has_suffix(domain, ".k8s.io"))
			refuse(review, option, "that prefix is reserved: rename the option");
	}
}

static void check_storage_os(struct review *review, const struct field *source)
{
	require(review, field_get(source, "volumeName"));
	expect_format(review, field_get(source, "volumeName"), FORMAT_DNS_LABEL);
	expect_format_unless_empty(review, field_get(source, "volumeNamespace"), FORMAT_DNS_LABEL);
}

static const struct {
	const char *key;
	void (*check)(struct review *review, const struct field *source);
} source_rules[] = {
        {"awsElasticBlockStore", check_partition},
        {"configMap", check_config_map},
        {"downwardAPI", check_downward_api},
        {"emptyDir", check_empty_dir},
        {"fc", check_fibre_channel},
        {"flexVolume", check_flex_volume},
        {"flocker", check_flocker},
        {"gcePersistentDisk", check_partition},
        {"gitRepo", check_git_repo},
        {"hostPath", check_host_path},
        {"image", check_image},
        {"iscsi", check_iscsi},
        {"nfs", check_nfs},
        {"projected", check_projected},
        {"secret", check_secret},
        {"storageos", check_storage_os},
};

static void check_sources(struct review *review, const struct field *volume)
{
	const struct field *first = NULL;

	FIELD_FOREACH (source, volume) {
		if (streq(source->key, "name"))
			continue;
		if (streq(source->key, "image") && !kubelet_is_at_least(review, 32)) {
			if (field_count(volume) == 2)
				refuse(review, source,
				       "a kubelet of 1.31 does not take it for a source: use hostPath");
			continue;
		}
		if (first) {
			refuse(review, source,
			       "a volume has one source, and this has %s on line %u: keep only one of them",
			       first->key, first->line);
			continue;
		}
		first = source;
		for (size_t i = 0; i < LENGTH_OF(source_rules); i++)
			if (streq(source->key, source_rules[i].key))
				source_rules[i].check(review, source);
	}
	if (!first)
		warn(review, volume,
		     "has no source, and so is an empty directory: add hostPath, or say emptyDir: {}");
}

void check_volumes(struct review *review)
{
	FIELD_FOREACH (volume, field_get(review->spec, "volumes")) {
		expect_format(review, field_get(volume, "name"), FORMAT_DNS_LABEL);
		expect_unique(review, &review->volumes, field_get(volume, "name"), "volume");
		check_sources(review, volume);
	}
}

/* The volume that a mount or a device names, or NULL once that is refused. */
static const struct field *find_volume(struct review *review, const struct field *name)
{
	const struct field *volumes = field_get(review->spec, "volumes");
	const struct field *volume = field_index_find(&review->volumes, name->text);
	struct suggestion suggestion = {.word = name->text};

	if (volume || volumes->malformed)
		return volume;

	if (diagnostics_have_room(&review->admission->diagnostics, SEVERITY_ERROR))
		FIELD_FOREACH (candidate, volumes)
			suggestion_offer(&suggestion, field_text(candidate, "name"));
	if (!is_empty(suggestion.best))
		refuse(review, name, "spec.volumes has no \"%.80s\": did you mean %.80s?", name->text,
		       suggestion.best);
	else
		refuse(review, name, "spec.volumes has no \"%.80s\": add the volume there", name->text);
	return NULL;
}

static void check_mount(struct review *review, const struct field *mount, const struct field *container)
{
	const struct field *volume = find_volume(review, field_get(mount, "name"));
	const struct field *propagation = field_get(mount, "mountPropagation"),
	                   *recursive = field_get(mount, "recursiveReadOnly");
	const struct field *sub_path = field_get(mount, "subPath"),
	                   *expression = field_get(mount, "subPathExpr");

	expect_format(review, sub_path, FORMAT_INNER_PATH);
	expect_format(review, expression, FORMAT_INNER_PATH);
	if (!is_empty(sub_path->text) && !is_empty(expression->text))
		refuse(review, expression, "cannot go with subPath: keep only one of them");

	bool has_sub_path = !is_empty(sub_path->text) || !is_empty(expression->text);
	if (has_sub_path && volume && field_has(volume, "image") && !kubelet_is_at_least(review, 33))
		refuse(review, mount,
		       "a kubelet before 1.33 cannot mount a part of an image: remove the sub-path");

	expect_not_empty(review, propagation);
	if (streq(propagation->text, "Bidirectional") &&
	    !field_is_true(field_get(container, "securityContext"), "privileged"))
		refuse(review, propagation,
		       "Bidirectional needs a privileged container: use HostToContainer, or set securityContext.privileged");

	EXPECT_CHOICE(review, recursive, "Disabled", "Enabled", "IfPossible");
	if (!IS_ONE_OF(recursive->text, "Enabled", "IfPossible"))
		return;
	if (!field_is_true(mount, "readOnly") || !IS_ONE_OF(propagation->text, "", "None"))
		refuse(review, recursive, "needs readOnly: true, and no mountPropagation");
}

void check_mounts(struct review *review, const struct field *container)
{
	AUTO(field_index_clear) struct field_index paths = {0}, names = {0};

	FIELD_FOREACH (mount, field_get(container, "volumeMounts")) {
		check_mount(review, mount, container);
		expect_unique(review, &paths, field_get(mount, "mountPath"), "mount");
		field_index_add(&names, field_text(mount, "name"), mount);
	}

	FIELD_FOREACH (device, field_get(container, "volumeDevices")) {
		const struct field *name = field_get(device, "name"), *volume = find_volume(review, name);

		if (volume && !field_has(volume, "persistentVolumeClaim") && !field_has(volume, "ephemeral"))
			refuse(review, name,
			       "only a claim can be a block device: mount the host's device with volumeMounts");
		expect_unique(review, &names, name, "mount or device");
		expect_format(review, field_get(device, "devicePath"), FORMAT_FORWARD_PATH);
		expect_unique(review, &paths, field_get(device, "devicePath"), "mount or device");
	}
}
