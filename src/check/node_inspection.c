/* Small steps that several checks of the node take. */
#include "node_inspection.h"

#include "guard/base/file.h"

void inspection_fail(struct inspection *inspection, const char *subject, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *reason = xvformat(format, arguments);
	va_end(arguments);

	checks_add(inspection->checks, inspection->name, CHECK_FAILED, "%s", reason)->is_certain = true;
	checks_set_subject(inspection->checks, subject);
}

void inspection_doubt(struct inspection *inspection, const char *subject, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *reason = xvformat(format, arguments);
	va_end(arguments);

	checks_add(inspection->checks, inspection->name, CHECK_NOT_SEEN, "%s", reason);
	checks_set_subject(inspection->checks, subject);
}

const char *flag_subject(struct inspection *inspection, const char *flag, const char *value)
{
	return arena_format(&inspection->arena, "--%s=%s", flag, text_or(value, ""));
}

static bool writes_to(const struct value *container, const struct value *volumes, const char *host_path)
{
	VALUE_FOREACH (mount, value_get(container, "volumeMounts")) {
		if (streq(value_text(mount, "readOnly"), "true"))
			continue;
		VALUE_FOREACH (volume, volumes) {
			const char *path = value_text(value_get(volume, "hostPath"), "path");

			if (!path || !streq(value_text(volume, "name"), value_text(mount, "name")))
				continue;

			if (path_within(host_path, path))
				return true;
		}
	}
	return false;
}

bool inspection_others_write(const struct inspection *inspection, const char *host_path)
{
	static const char *const lists[] = {"initContainers", "containers"};
	const struct value *spec = value_get(inspection->manifest->document.root, "spec");

	for (size_t i = 0; host_path && i < LENGTH_OF(lists); i++)
		VALUE_FOREACH (container, value_get(spec, lists[i]))
			if (container != inspection->component.container &&
			    writes_to(container, value_get(spec, "volumes"), host_path))
				return true;
	return false;
}
