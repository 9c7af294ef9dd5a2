/* Reads a quantity: a sign, a decimal number, and a unit or an exponent. */
#include "guard/model/quantity.h"

#include <ctype.h>
#include <inttypes.h>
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

/* A quantity as it was written: `digits` times ten to the power of `tens`, times two to that of `twos`. */
struct amount {
	const char *sign;
	int64_t digits;
	int tens, twos;
	bool has_exponent;
	/* Go takes the text for canonical, by a test that is quick rather than exact. */
	bool keeps_text;
};

static bool parse_amount(const char *text, struct amount *amount)
{
	const char *whole = text + (*text == '-' || *text == '+');

	whole += strspn(whole, "0");

	size_t whole_size = strspn(whole, "0123456789");
	const char *fraction = whole + whole_size + (whole[whole_size] == '.');
	size_t fraction_size = strspn(fraction, "0123456789");
	const char *suffix = fraction + fraction_size;
	AUTO_FREE char *digits = xformat("0%.*s%.*s", (int)whole_size, whole, (int)fraction_size, fraction);
	struct unit unit;

	if (!*text || whole_size + fraction_size > 18 || !parse_suffix(suffix, &unit))
		return false;
	*amount = (struct amount){.sign = *text == '-' ? "-" : "",
	                          .digits = strtoll(digits, NULL, 10),
	                          .tens = unit.tens - (int)fraction_size,
	                          .twos = unit.twos,
	                          .has_exponent = !unit.suffix};
	if (unit.twos > 0)
		amount->keeps_text = fraction_size == 0 && amount->digits % 8 != 0;
	else
		amount->keeps_text = whole_size > 0 && amount->tens % 3 == 0 && !has_suffix(digits, "000");
	return true;
}

static const char *suffix_for(int tens, int twos)
{
	for (size_t i = 0; i < LENGTH_OF(units); i++)
		if (units[i].tens == tens && units[i].twos == twos)
			return units[i].suffix;
	return NULL;
}

char *quantity_canonical(const char *text)
{
	struct amount amount;

	if (!parse_amount(text, &amount) || amount.keeps_text || amount.digits > INT64_MAX >> amount.twos)
		return xstrdup(text);
	if (amount.digits == 0)
		return xstrdup("0");

	int64_t number = amount.digits << amount.twos;
	int tens = amount.tens, twos = 0;
	for (; tens < 0 && number % 10 == 0; tens++)
		number /= 10;

	if (amount.twos > 0 && tens == 0 && number >= 1024) {
		for (; number % 1024 == 0; twos += 10)
			number /= 1024;
		return xformat("%s%" PRId64 "%s", amount.sign, number, suffix_for(0, twos));
	}

	for (; number % 10 == 0; tens++)
		number /= 10;
	for (; tens % 3 != 0 && number <= INT64_MAX / 10; tens--)
		number *= 10;
	if (!suffix_for(tens, 0))
		return xstrdup(text);
	if (amount.has_exponent && tens != 0)
		return xformat("%s%" PRId64 "e%d", amount.sign, number, tens);
	return xformat("%s%" PRId64 "%s", amount.sign, number, suffix_for(tens, 0));
}
