/* Pairs the containers of two manifests by name, and compares their images. */
#include "guard/model/manifest_images.h"

static const struct value *containers_of(const struct manifest *manifest, const char *list)
{
	return value_get(value_get(manifest->document.root, "spec"), list);
}

static const char *image_of(const struct value *containers, const char *name)
{
	VALUE_FOREACH (container, containers)
		if (streq(value_text(container, "name"), name))
			return value_text(container, "image");
	return NULL;
}

bool manifest_image_change(const struct manifest *from, const struct manifest *to, struct buffer *out)
{
	static const char *const lists[] = {"containers", "initContainers"};

	for (size_t i = 0; i < LENGTH_OF(lists); i++) {
		VALUE_FOREACH (container, containers_of(from, lists[i])) {
			const char *old = value_text(container, "image");
			const char *new =
			        image_of(containers_of(to, lists[i]), value_text(container, "name"));

			if (!old || !new || streq(old, new))
				continue;
			if (out)
				buffer_printf(out, "%.300s to %.300s", old, new);
			return true;
		}
	}
	return false;
}
