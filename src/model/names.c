/* The API states these rules as regular expressions. Spelled out, they need no compiling at each start. */
#include "guard/model/names.h"

#include <arpa/inet.h>
#include <ctype.h>

#include "guard/base/text.h"

#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

static bool is_made_of(const char *name, const char *alphabet, size_t longest)
{
	return !is_empty(name) && strlen(name) <= longest && name[strspn(name, alphabet)] == '\0';
}

/* Whether each part between separators starts and ends with a letter or a digit. */
static bool has_sound_parts(const char *name, const char *separators)
{
	for (;;) {
		size_t length = strcspn(name, separators);

		if (length == 0 || !isalnum((unsigned char)name[0]) ||
		    !isalnum((unsigned char)name[length - 1]))
			return false;
		if (name[length] == '\0')
			return true;
		name += length + 1;
	}
}

bool is_dns_subdomain(const char *name)
{
	return is_made_of(name, LOWER DIGITS "-.", 253) && has_sound_parts(name, ".");
}

bool is_dns_label(const char *name)
{
	return is_made_of(name, LOWER DIGITS "-", 63) && has_sound_parts(name, "");
}

bool is_file_key(const char *key)
{
	return is_made_of(key, LOWER UPPER DIGITS "-_.", 253) && !streq(key, ".") && !after_prefix(key, "..");
}

/* The kubelet ignores dot-files, and the names that we derive must still fit in a file name. */
bool is_static_pod_name(const char *name)
{
	return is_file_key(name) && name[0] != '.' && strlen(name) <= 200;
}

bool is_label_value(const char *value)
{
	if (streq(value, ""))
		return true;
	return is_made_of(value, LOWER UPPER DIGITS "-_.", 63) && has_sound_parts(value, "");
}

bool is_label_key(const char *key)
{
	if (is_empty(key))
		return false;

	const char *slash = strchr(key, '/');
	if (!slash)
		return is_label_value(key);

	AUTO_FREE char *prefix = xformat("%.*s", (int)(slash - key), key);
	return is_dns_subdomain(prefix) && slash[1] != '\0' && is_label_value(slash + 1);
}

bool is_annotation_key(const char *key)
{
	AUTO_FREE char *lower = xstrdup(text_or(key, ""));

	for (char *c = lower; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	return is_label_key(lower);
}

bool is_port_name(const char *name)
{
	return is_dns_label(name) && strlen(name) <= 15 && strpbrk(name, LOWER) && !strstr(name, "--");
}

bool is_env_name(const char *name)
{
	if (!is_made_of(name, LOWER UPPER DIGITS "-_.", SIZE_MAX))
		return false;
	return !isdigit((unsigned char)name[0]) && !streq(name, ".") && !after_prefix(name, "..");
}

bool is_header_name(const char *name)
{
	return is_made_of(name, LOWER UPPER DIGITS "-", SIZE_MAX);
}

bool is_sysctl_name(const char *name)
{
	return is_made_of(name, LOWER DIGITS "-_./", 253) && has_sound_parts(name, "./");
}

bool is_ip_address(const char *text)
{
	struct in6_addr address;
	int64_t number;

	if (is_empty(text))
		return false;
	if (strchr(text, ':'))
		return inet_pton(AF_INET6, text, &address) == 1;

	for (int part = 0; part < 4; part++) {
		if (part > 0 && *text++ != '.')
			return false;
		text = scan_number(text, &number);
		if (!text || number > 255)
			return false;
	}
	return *text == '\0';
}

bool is_forward_path(const char *path)
{
	if (!path || streq(path, ".."))
		return false;
	return !after_prefix(path, "../") && !strstr(path, "/../") && !has_suffix(path, "/..");
}

bool is_inner_path(const char *path)
{
	return is_forward_path(path) && path[0] != '/';
}

const char *const manifest_endings[] = {".yaml", ".yml", ".json", ".manifest", NULL};

char *manifest_stem(const char *file)
{
	const char *dot = strrchr(file, '.');

	if (!is_one_of(dot, manifest_endings))
		return NULL;
	return xformat("%.*s", (int)(dot - file), file);
}
