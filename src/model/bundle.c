/* Turns ConfigMaps, Secrets or a plain manifest into the files of a revision. */
#include "guard/model/bundle.h"

#include <inttypes.h>

#include "guard/codec/crypto.h"

void bundle_files_clear(struct bundle_files *files)
{
	ARRAY_FOREACH (file, *files) {
		free(file->name);
		buffer_clear(&file->content);
	}
	ARRAY_CLEAR(*files);
}

void bundle_objects_clear(struct bundle_objects *objects)
{
	ARRAY_FOREACH (object, *objects)
		bundle_files_clear(&object->files);
	ARRAY_CLEAR(*objects);
}

void bundle_clear(struct bundle *bundle)
{
	bundle_objects_clear(&bundle->objects);
	bundle_objects_clear(&bundle->certs);
	bundle_files_clear(&bundle->secondary_manifests);
	buffer_clear(&bundle->main_text);
	manifest_clear(&bundle->main);
	manifest_clear(&bundle->published);
}

const struct bundle_file *bundle_files_find(const struct bundle_files *files, const char *name)
{
	ARRAY_FOREACH (file, *files)
		if (streq(file->name, name))
			return file;
	return NULL;
}

static void substitute(struct buffer *content, const struct substitutions *with)
{
	AUTO_FREE char *revision = xformat("%" PRId64, with->revision), *variable = xstrdup(with->node);

	for (char *c = variable; (c = strpbrk(c, "-."));)
		*c = '_';
	buffer_replace_all(content, "REVISION", revision);
	buffer_replace_all(content, "NODE_NAME", with->node);
	buffer_replace_all(content, "NODE_ENVVAR_NAME", variable);
}

/* With no substitutions, the values are binary and stay as they are. */
static int read_values(struct bundle_object *object, const struct value *values, bool encoded,
                       const struct substitutions *with, struct error *err)
{
	mode_t script_mode = streq(object->group, "secrets") ? 0700 : 0755;

	if (values && values->type != VALUE_OBJECT)
		return fail(err, FAILURE_GENERAL, "%s is not a mapping", values->key);
	VALUE_FOREACH (value, values) {
		AUTO(buffer_clear) struct buffer content = {0};

		if (!is_file_key(value->key))
			return fail(err, FAILURE_GENERAL,
			            "key \"%.260s\" is not a file name, and could leave its directory",
			            value->key);
		if (bundle_files_find(&object->files, value->key))
			return fail(err, FAILURE_GENERAL, "key %s is there twice, for one file name",
			            value->key);
		if (value->type != VALUE_STRING && value->type != VALUE_NULL)
			return fail(err, FAILURE_GENERAL, "key %s does not hold a string", value->key);
		if (value->type == VALUE_STRING && !encoded)
			buffer_append(&content, value->text, value->size);
		if (value->type == VALUE_STRING && encoded && !base64_decode(value->text, &content))
			return fail(err, FAILURE_GENERAL, "key %s does not hold base64", value->key);
		if (with)
			substitute(&content, with);

		mode_t mode = has_suffix(value->key, ".sh") ? script_mode : PLAIN_FILE_MODE;
		ARRAY_APPEND(object->files, (struct bundle_file){.name = xstrdup(value->key),
		                                                 .content = TAKE(content),
		                                                 .mode = mode,
		                                                 .is_binary_data = !with});
	}
	return 0;
}

int bundle_object_read(struct bundle_object *object, const struct value *source,
                       const struct substitutions *with, struct error *err)
{
	if (read_values(object, value_get(source, "data"), streq(object->group, "secrets"), with, err) < 0)
		return -1;
	return read_values(object, value_get(source, "binaryData"), true, NULL, err);
}

static int read_manifest(const struct bundle_file *file, struct buffer *text, struct manifest *manifest,
                         struct error *err)
{
	buffer_append(text, file->content.data, file->content.size);
	if (manifest_parse(text, manifest, err) < 0 || manifest_validate(manifest, err) < 0) {
		err->code = FAILURE_GENERAL;
		return fail_within(err, "key %s", file->name);
	}
	if (manifest->uid)
		manifest_drop_uid(manifest, text);
	return 0;
}

int bundle_read_manifests(struct bundle *bundle, const char *pod, const struct bundle_files *configmap,
                          struct error *err)
{
	const struct bundle_file *main_file = bundle_files_find(configmap, "pod.yaml");
	AUTO_FREE char *main_name = xformat("%s.yaml", pod);

	if (!main_file)
		return fail(err, FAILURE_GENERAL, "it has no key pod.yaml");
	if (read_manifest(main_file, &bundle->main_text, &bundle->main, err) < 0)
		return -1;
	ARRAY_FOREACH (file, *configmap) {
		AUTO(manifest_clear) struct manifest manifest = {0};
		AUTO(buffer_clear) struct buffer text = {0};

		if (!has_suffix(file->name, "-pod.yaml"))
			continue;
		if (streq(file->name, main_name))
			return fail(err, FAILURE_GENERAL,
			            "keys pod.yaml and %s would both become the file %s", file->name,
			            main_name);
		if (read_manifest(file, &text, &manifest, err) < 0)
			return -1;
		ARRAY_APPEND(bundle->secondary_manifests, (struct bundle_file){.name = xstrdup(file->name),
		                                                               .content = TAKE(text),
		                                                               .mode = PLAIN_FILE_MODE});
	}
	return 0;
}

int bundle_read_plain(struct bundle *bundle, struct buffer *text, struct error *err)
{
	bundle->main_text = TAKE(*text);
	if (manifest_parse(&bundle->main_text, &bundle->main, err) < 0)
		return -1;
	return manifest_validate(&bundle->main, err);
}
