/* Fills in errors. It allocates nothing, and cuts text that is too long for its field. */
#include "guard/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Formats into a copy, so that the arguments may point into the error itself. */
__attribute__((format(printf, 3, 0))) static void compose(struct error *err, const char *cause,
                                                          const char *format, va_list arguments)
{
	char text[sizeof err->message];

	vsnprintf(text, sizeof text, format, arguments);
	if (cause) {
		strncat(text, ": ", sizeof text - strlen(text) - 1);
		strncat(text, cause, sizeof text - strlen(text) - 1);
	}
	memcpy(err->message, text, strlen(text) + 1);
}

struct error *error_set(struct error *err, int code, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	compose(err, NULL, format, arguments);
	va_end(arguments);
	err->code = code;
	err->past_limit = false;
	err->advice[0] = '\0';
	return err;
}

struct error *error_set_errno(struct error *err, int code, const char *format, ...)
{
	int number = errno;
	va_list arguments;

	va_start(arguments, format);
	compose(err, strerror(number), format, arguments);
	va_end(arguments);
	err->code = code;
	err->past_limit = false;
	err->advice[0] = '\0';
	errno = number;
	return err;
}

struct error *error_prefix(struct error *err, const char *format, ...)
{
	va_list arguments;

	if (err->code >= FAILURE_SIGNAL)
		return err;
	va_start(arguments, format);
	compose(err, err->message, format, arguments);
	va_end(arguments);
	return err;
}

struct error *error_advise(struct error *err, const char *format, ...)
{
	va_list arguments;

	if (err->advice[0])
		return err;
	va_start(arguments, format);
	vsnprintf(err->advice, sizeof err->advice, format, arguments);
	va_end(arguments);
	return err;
}

int error_keep(const struct error *err, struct error *problem)
{
	if (err->code >= FAILURE_SIGNAL)
		return -1;
	*problem = *err;
	return 0;
}
