/* Fills in verdicts. Text that is too long for its field is cut. */
#include "guard/model/verdict.h"

#include <stdio.h>

#include "guard/base/text.h"

void verdict_set(struct verdict *verdict, enum verdict_kind kind, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *reason = xvformat(format, arguments);
	va_end(arguments);

	*verdict = (struct verdict){.kind = kind};
	snprintf(verdict->reason, sizeof verdict->reason, "%s", reason);
}

void verdict_prefix(struct verdict *verdict, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *context = xvformat(format, arguments);
	va_end(arguments);

	AUTO_FREE char *reason = xformat("%s: %s", context, verdict->reason);
	snprintf(verdict->reason, sizeof verdict->reason, "%s", reason);
}

void verdict_advise(struct verdict *verdict, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *advice = xvformat(format, arguments);
	va_end(arguments);

	snprintf(verdict->advice, sizeof verdict->advice, "%s", advice);
}

void verdict_blame(struct verdict *verdict, const char *namespace, const char *pod)
{
	snprintf(verdict->namespace, sizeof verdict->namespace, "%s", text_or(namespace, ""));
	snprintf(verdict->pod, sizeof verdict->pod, "%s", text_or(pod, ""));
}
