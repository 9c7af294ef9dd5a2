#include "guard/model/names.h"

#include "guard/base/text.h"

#define LOWER_ALNUM "abcdefghijklmnopqrstuvwxyz0123456789"

static bool is_made_of(const char *name, const char *alphabet, size_t longest)
{
	return !is_empty(name) && strlen(name) <= longest && !name[strspn(name, alphabet)];
}

bool is_dns_subdomain(const char *name)
{
	return is_made_of(name, LOWER_ALNUM "-.", 253) && strchr(LOWER_ALNUM, name[0]) &&
	       strchr(LOWER_ALNUM, name[strlen(name) - 1]) && !strstr(name, "..") && !strstr(name, ".-") &&
	       !strstr(name, "-.");
}

bool is_dns_label(const char *name)
{
	return is_dns_subdomain(name) && is_made_of(name, LOWER_ALNUM "-", 63);
}

bool is_file_key(const char *key)
{
	return is_made_of(key, LOWER_ALNUM "ABCDEFGHIJKLMNOPQRSTUVWXYZ-_.", 253) && !streq(key, ".") &&
	       !after_prefix(key, "..");
}

/* The kubelet ignores dot-files, and the names that we derive must still fit in a file name. */
bool is_static_pod_name(const char *name)
{
	return is_file_key(name) && name[0] != '.' && strlen(name) <= 200;
}
