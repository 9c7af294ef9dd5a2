#include "guard/base/clock.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <sys/random.h>

#include "guard/base/text.h"

#define DIGITS "0123456789"
#define LONGEST_DURATION 9223372036854.0 /* as in Go: 292 years */

static msec_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return msec_of(now);
}

msec_t monotonic_now(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

msec_t wall_now(void)
{
	return read_clock(CLOCK_REALTIME);
}

msec_t jitter(msec_t duration)
{
	uint32_t random = 0;

	if (getrandom(&random, sizeof random, GRND_NONBLOCK) < 0)
		return duration;
	return duration - random % (duration / 2 + 1);
}

static const char *scan_unit(const char *text, double *milliseconds)
{
	static const struct {
		const char *name;
		double milliseconds;
	} units[] = {{"ns", 1e-6}, {"us", 1e-3}, {"\u00b5s", 1e-3}, {"\u03bcs", 1e-3},
	             {"ms", 1},    {"s", 1e3},   {"m", 60e3},       {"h", 3600e3}};

	for (size_t i = 0; i < LENGTH_OF(units); i++) {
		const char *rest = after_prefix(text, units[i].name);

		if (rest) {
			*milliseconds = units[i].milliseconds;
			return rest;
		}
	}
	return NULL;
}

bool duration_parse(const char *text, msec_t *duration)
{
	double total = 0;

	text += *text == '+';
	if (streq(text, "0"))
		text = "0s";
	do {
		size_t whole = strspn(text, DIGITS), point = text[whole] == '.';
		size_t fraction = point ? strspn(text + whole + 1, DIGITS) : 0;
		double amount = strtod(text, NULL), unit = 0;

		text = scan_unit(text + whole + point + fraction, &unit);
		if (!text || whole + fraction == 0)
			return false;
		total += amount * unit;
	} while (*text);
	if (total > LONGEST_DURATION)
		return false;
	/* Zero has meanings of its own, so nothing positive rounds down to it. */
	*duration = later(llround(total), total > 0);
	return true;
}

bool timestamp_parse(const char *text, msec_t *time)
{
	struct tm fields = {0}, zone = {0};
	const char *rest = strptime(text, "%Y-%m-%d", &fields);
	msec_t fraction = 0;

	/* YAML libraries that rewrite a dump put a space before the time. */
	if (!rest || !*rest || !strchr("Tt ", *rest) || !(rest = strptime(rest + 1, "%H:%M:%S", &fields)))
		return false;
	if (*rest == '.' && strspn(rest + 1, DIGITS) > 0)
		for (msec_t scale = 100; *++rest >= '0' && *rest <= '9'; scale /= 10)
			fraction += (*rest - '0') * scale;
	rest = strptime(rest, "%z", &zone);
	if (!rest || *rest)
		return false;
	*time = SECONDS(timegm(&fields) - zone.tm_gmtoff) + fraction;
	return true;
}

struct time_text duration_text(msec_t duration)
{
	struct time_text out;
	int64_t seconds = (later(duration, 0) + 500) / 1000;
	int minutes = (int)(seconds / 60 % 60);

	if (duration < SECONDS(10))
		snprintf(out.text, sizeof out.text, "%.3gs", (double)later(duration, 0) / 1000);
	else if (seconds < 60)
		snprintf(out.text, sizeof out.text, "%" PRId64 "s", seconds);
	else if (seconds < 3600)
		snprintf(out.text, sizeof out.text, "%dm%ds", minutes, (int)(seconds % 60));
	else
		snprintf(out.text, sizeof out.text, "%" PRId64 "h%dm", seconds / 3600, minutes);
	return out;
}

struct time_text timestamp_text(msec_t time)
{
	struct time_text out = {""};
	time_t seconds = time / 1000;
	struct tm fields;

	if (gmtime_r(&seconds, &fields))
		strftime(out.text, sizeof out.text, "%Y-%m-%dT%H:%M:%SZ", &fields);
	return out;
}
