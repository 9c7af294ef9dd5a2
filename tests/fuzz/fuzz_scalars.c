/* What is parsed from one string: durations, timestamps, label selectors, base64 and installers' names. */
#include "guard/codec/crypto.h"
#include "guard/model/selector.h"
#include "guard/policy/guard/installer.h"
#include "support.h"

static void check_duration(const char *text)
{
	AUTO_FREE char *longer = xformat("%s1s", text);
	msec_t duration, again;

	if (!duration_parse(text, &duration))
		return;
	REQUIRE(duration >= 0 && duration < NEVER);
	/* What we print is rounded to the minute at worst, and can be given back to us. */
	REQUIRE(duration_parse(duration_text(duration).text, &again) &&
	        llabs(again - duration) <= MINUTES(1));
	if (!has_suffix(text, "0") && duration_parse(longer, &again))
		REQUIRE(llabs(again - duration - SECONDS(1)) <= 1);
}

static void check_timestamp(const char *text)
{
	const msec_t year_10000 = SECONDS(253402300800);
	msec_t time, again;

	if (timestamp_parse(text, &time) && time >= 0 && time < year_10000)
		REQUIRE(timestamp_parse(timestamp_text(time).text, &again) && again == time - time % 1000);
}

/* Spells a selector in one of the ways that mean the same. */
static void write_selector(const struct selector *selector, struct buffer *out)
{
	ARRAY_FOREACH (requirement, *selector) {
		buffer_separate(out, ",");
		if (requirement->values.count == 0) {
			buffer_printf(out, "%s%s", requirement->negated ? "!" : "", requirement->key);
			continue;
		}
		buffer_printf(out, "%s %s (", requirement->key, requirement->negated ? "notin" : "in");
		ARRAY_FOREACH (value, requirement->values)
			buffer_printf(out, "%s%s", value == requirement->values.items ? "" : ",", *value);
		buffer_puts(out, ")");
	}
}

static void check_selector(const char *text)
{
	AUTO(selector_clear) struct selector selector = {0}, respelled = {0};
	AUTO(buffer_clear) struct buffer first = {0}, second = {0};
	const struct pod pod = {.labels = {(struct label[]){{"app", "etcd"}, {"tier", ""}}, 2}};
	struct error err = {0};

	if (selector_parse(text, &selector, &err) < 0) {
		require_refusal(&err);
		return;
	}
	write_selector(&selector, &first);
	REQUIRE(selector_parse(first.data, &respelled, &err) == 0);
	write_selector(&respelled, &second);
	REQUIRE(buffer_equal(&first, &second));
	REQUIRE(selector_matches(&selector, &pod) == selector_matches(&respelled, &pod));
}

static void check_base64(const struct buffer *bytes)
{
	AUTO(buffer_clear) struct buffer encoded = {0}, decoded = {0};

	if (base64_decode(bytes->data, &decoded))
		REQUIRE(decoded.size <= bytes->size * 3 / 4);
	buffer_truncate(&decoded, 0);
	base64_encode(bytes, &encoded);
	REQUIRE(base64_decode(encoded.data, &decoded) && buffer_equal(bytes, &decoded));
}

static void check_installer_name(const char *name)
{
	struct attempt attempt;

	if (!attempt_parse(name, "node", &attempt) || attempt.revision == NO_REVISION)
		return;
	REQUIRE(attempt.revision >= 0 && attempt.retry >= -1);
	REQUIRE(strtoll(name + strlen("installer-"), NULL, 10) == attempt.revision);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(buffer_clear) struct buffer text = buffer_of(data, size);

	check_duration(text.data);
	check_timestamp(text.data);
	check_selector(text.data);
	check_base64(&text);
	check_installer_name(text.data);
	return 0;
}
