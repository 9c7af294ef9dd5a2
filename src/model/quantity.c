/* Reads a quantity: a sign, a decimal number, and a unit or an exponent. */
#include "guard/model/quantity.h"

#include <ctype.h>
#include <math.h>

#include "guard/base/text.h"

struct unit {
	const char *suffix;
	int tens, twos; /* the powers that it multiplies by */
};

static const struct unit units[] = {
        {.suffix = "n", .tens = -9},  {.suffix = "u", .tens = -6},  {.suffix = "m", .tens = -3},
        {.suffix = "", .tens = 0},    {.suffix = "k", .tens = 3},   {.suffix = "M", .tens = 6},
        {.suffix = "G", .tens = 9},   {.suffix = "T", .tens = 12},  {.suffix = "P", .tens = 15},
        {.suffix = "E", .tens = 18},  {.suffix = "Ki", .twos = 10}, {.suffix = "Mi", .twos = 20},
        {.suffix = "Gi", .twos = 30}, {.suffix = "Ti", .twos = 40}, {.suffix = "Pi", .twos = 50},
        {.suffix = "Ei", .twos = 60},
};

static bool parse_suffix(const char *suffix, struct unit *unit)
{
	int64_t exponent;

	for (size_t i = 0; i < LENGTH_OF(units); i++)
		if (streq(units[i].suffix, suffix)) {
			*unit = units[i];
			return true;
		}
	if (*suffix != 'e' && *suffix != 'E')
		return false;

	bool negative = suffix[1] == '-';
	if (!streq(scan_number(suffix + 1 + (negative || suffix[1] == '+'), &exponent), ""))
		return false;
	if (exponent > 1000)
		exponent = 1000;
	*unit = (struct unit){.tens = (int)(negative ? -exponent : exponent)};
	return true;
}

bool quantity_parse(const char *text, long double *thousandths)
{
	AUTO(buffer_clear) struct buffer trimmed = {0};
	long double digits = 0;
	bool has_digits = false, past_point = false;
	int tens = 3;
	struct unit unit;

	/* Go trims a no-break space too. */
	buffer_puts(&trimmed, text);
	buffer_replace_all(&trimmed, "\u00a0", " ");
	while (trimmed.size > 0 && trimmed.data[trimmed.size - 1] == ' ')
		buffer_truncate(&trimmed, trimmed.size - 1);
	if (trimmed.size == 0)
		return false;

	const char *at = trimmed.data + strspn(trimmed.data, " ");
	bool negative = *at == '-';
	if (*at == '-' || *at == '+')
		at++;
	for (; isdigit((unsigned char)*at) || (*at == '.' && !past_point); at++) {
		if (*at == '.') {
			past_point = true;
			continue;
		}
		has_digits = true;
		digits = digits * 10 + (*at - '0');
		tens -= past_point;
	}
	if (!parse_suffix(at, &unit))
		return false;
	/* A unit alone is zero, except for the two that are too large for Kubernetes' fast path. */
	if (!has_digits && unit.twos >= 50)
		return false;

	/* Whole numbers are exact, and so is a division that leaves no remainder. A factor of 0.1 would not
	 * be. */
	tens += unit.tens;
	digits = ldexpl(digits, unit.twos);
	if (tens >= 0)
		digits *= powl(10, tens);
	else
		digits = ceill(digits / powl(10, -tens));
	*thousandths = negative ? -digits : digits;
	return true;
}
