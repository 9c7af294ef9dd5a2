/* Types scalars as go-yaml does, since that is how Kubernetes reads them. */
#include "yaml_scalar.h"

#include <errno.h>
#include <math.h>

#include "guard/codec/json_write.h"

static bool resolve_integer(const char *text, struct buffer *json)
{
	const char *digits = text + (*text == '-' || *text == '+'), *alphabet = "0123456789";
	int base = digits[0] == '0' ? 8 : 10;
	char *end;

	if (digits[0] == '0' && digits[1] && strchr("xXoObB", digits[1])) {
		base = strchr("xX", digits[1]) ? 16 : strchr("oO", digits[1]) ? 8 : 2;
		alphabet = "0123456789abcdefABCDEF";
		digits += 2;
	}
	if (!*digits || digits[strspn(digits, alphabet)])
		return false;
	errno = 0;
	unsigned long long magnitude = strtoull(digits, &end, base);
	if (*end || errno)
		return false;
	buffer_printf(json, "%s%llu", *text == '-' ? "-" : "", magnitude);
	return true;
}

static bool resolve_float(const char *text, struct buffer *json)
{
	char *end;

	if (text[strspn(text, "0123456789+-.eE")])
		return false;
	double number = strtod(text, &end);
	if (end == text || *end || !isfinite(number))
		return false;
	/* Not 17 digits: a CPU request of 0.10000000000000001 would be rounded up to 101m. */
	buffer_printf(json, "%.15g", number);
	return true;
}

static bool resolve_number(const char *text, struct buffer *json)
{
	AUTO(buffer_clear) struct buffer bare = {0};

	if (!strchr("0123456789+-.", *text))
		return false;
	buffer_puts(&bare, text);
	buffer_replace_all(&bare, "_", "");
	return resolve_integer(bare.data, json) || resolve_float(bare.data, json);
}

void yaml_resolve_plain(const char *text, struct buffer *json)
{
	if (IS_ONE_OF(text, "", "~", "null", "Null", "NULL"))
		buffer_puts(json, "null");
	else if (IS_ONE_OF(text, "true", "True", "TRUE", "y", "Y", "yes", "Yes", "YES", "on", "On", "ON"))
		buffer_puts(json, "true");
	else if (IS_ONE_OF(text, "false", "False", "FALSE", "n", "N", "no", "No", "NO", "off", "Off", "OFF"))
		buffer_puts(json, "false");
	else if (!resolve_number(text, json))
		json_quote(json, text, strlen(text));
}
