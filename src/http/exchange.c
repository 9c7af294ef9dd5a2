/* Helpers for writing a request and reading an answer. pool.c runs the exchange. */
#include "guard/http/exchange.h"

const char *http_exchange_header(const struct http_exchange *exchange, const char *name)
{
	size_t size = strlen(name);
	const char *value = NULL;

	ARRAY_FOREACH (line, exchange->headers)
		if (strncasecmp(*line, name, size) == 0 && (*line)[size] == ':')
			value = *line + size + 1;
	if (!value)
		return NULL;
	return value + strspn(value, " \t");
}

void url_escape(struct buffer *url, const char *text)
{
	char *escaped = curl_easy_escape(NULL, text, 0);

	/* It fails only for want of memory. */
	if (!escaped)
		abort();
	buffer_puts(url, escaped);
	curl_free(escaped);
}
