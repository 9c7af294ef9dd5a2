/* Reads the clocks, and converts durations and timestamps from and to text. */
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

msec_t boottime_now(void)
{
	return read_clock(CLOCK_BOOTTIME);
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

/* Reads a unit, and returns what follows it, or NULL. */
static const char *scan_unit(const char *text, double *milliseconds)
{
	/* "ms" must come before "m". Go takes both the micro sign and the Greek letter. */
	static const struct {
		const char *name;
		double milliseconds;
	} units[] = {
	        {.name = "ns", .milliseconds = 1e-6},      {.name = "us", .milliseconds = 1e-3},
	        {.name = "\u00b5s", .milliseconds = 1e-3}, {.name = "\u03bcs", .milliseconds = 1e-3},
	        {.name = "ms", .milliseconds = 1},         {.name = "s", .milliseconds = 1e3},
	        {.name = "m", .milliseconds = 60e3},       {.name = "h", .milliseconds = 3600e3},
	};

	for (size_t i = 0; i < LENGTH_OF(units); i++) {
		const char *rest = after_prefix(text, units[i].name);

		if (rest) {
			*milliseconds = units[i].milliseconds;
			return rest;
		}
	}
	return NULL;
}

/* Reads "1", "1.5", "1." or ".5", and returns what follows it, or NULL. strtod() alone would take more. */
static const char *scan_amount(const char *text, double *amount)
{
	size_t digits = strspn(text, DIGITS);
	const char *rest = text + digits;

	if (*rest == '.') {
		size_t decimals = strspn(rest + 1, DIGITS);

		digits += decimals;
		rest += 1 + decimals;
	}
	if (digits == 0)
		return NULL;
	*amount = strtod(text, NULL);
	return rest;
}

bool duration_parse(const char *text, msec_t *duration)
{
	double total = 0;

	if (*text == '+')
		text++;
	if (streq(text, "0"))
		text = "0s";
	do {
		double amount, unit;

		text = scan_amount(text, &amount);
		if (!text)
			return false;
		text = scan_unit(text, &unit);
		if (!text)
			return false;
		total += amount * unit;
	} while (*text);
	if (total > LONGEST_DURATION)
		return false;

	*duration = llround(total);
	/* Zero has meanings of its own, so nothing positive rounds down to it. */
	if (*duration == 0 && total > 0)
		*duration = 1;
	return true;
}

/* Reads the fraction of a second, if there is one, and returns what follows it. */
static const char *scan_fraction(const char *text, msec_t *fraction)
{
	*fraction = 0;
	if (*text != '.')
		return text;

	const char *decimals = text + 1;
	size_t count = strspn(decimals, DIGITS);
	if (count == 0)
		return text;

	msec_t worth = 100;
	for (size_t i = 0; i < count; i++) {
		*fraction += (decimals[i] - '0') * worth;
		worth /= 10;
	}
	return decimals + count;
}

bool timestamp_parse(const char *text, msec_t *time)
{
	struct tm fields = {0}, zone = {0};
	msec_t fraction;

	const char *rest = strptime(text, "%Y-%m-%d", &fields);
	/* YAML libraries that rewrite a dump put a space before the time. */
	if (is_empty(rest) || !strchr("Tt ", *rest))
		return false;
	rest = strptime(rest + 1, "%H:%M:%S", &fields);
	if (!rest)
		return false;
	rest = scan_fraction(rest, &fraction);
	rest = strptime(rest, "%z", &zone);
	if (!rest || *rest != '\0')
		return false;

	/* strptime() takes 30 February and a 61st second, which timegm() carries over. Go refuses both. */
	struct tm carried = fields;
	time_t seconds = timegm(&carried);
	if (carried.tm_mday != fields.tm_mday || carried.tm_sec != fields.tm_sec)
		return false;

	*time = SECONDS(seconds - zone.tm_gmtoff) + fraction;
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

struct time_text age_text(msec_t time, msec_t now)
{
	return duration_text(SECONDS((now - time) / 1000));
}

struct time_text timestamp_text(msec_t time)
{
	struct time_text out = {.text = ""};
	time_t seconds = time / 1000;
	struct tm fields;

	if (gmtime_r(&seconds, &fields))
		strftime(out.text, sizeof out.text, "%Y-%m-%dT%H:%M:%SZ", &fields);
	return out;
}
