/* Kubernetes' version numbers. */
#include "guard/model/kubelet.h"

#include "guard/base/text.h"

bool kubelet_version_parse(const char *text, int *version)
{
	int64_t minor;

	if (*text == 'v')
		text++;
	text = after_prefix(text, "1.");
	if (!text)
		return false;
	text = scan_number(text, &minor);
	if (!text || (*text != '\0' && *text != '.') || minor < KUBELET_OLDEST || minor > 999)
		return false;
	*version = (int)minor;
	return true;
}
