/* Reads what etcd holds of the encrypted resources, and notes which servers could read each value. */
#include "guard/check/encryption.h"

#include "guard/check/keyring.h"

/* The servers that are compared. */
enum side {
	LIVE,
	NEXT,
	/* The next manifest with the files as they are now. */
	NEXT_WITH_LIVE_FILES,
	SIDE_COUNT,
};

#define BIT(side) (1U << (side))

struct survey {
	struct component next;
	struct keyring rings[SIDE_COUNT];
	/* A live server whose keys we cannot see is taken to read everything. */
	bool live_reads_all;
	/* The server's --etcd-prefix, with a slash at each end. */
	char *prefix;
	/* One value for each set of sides that can read it, in words; or NULL if there is none. */
	char *examples[BIT(SIDE_COUNT)];
	/* Why not all was read. Its code is zero if all was. */
	struct error problem;
};

static void survey_clear(struct survey *survey)
{
	component_clear(&survey->next);
	for (size_t i = 0; i < SIDE_COUNT; i++)
		keyring_clear(&survey->rings[i]);
	for (size_t i = 0; i < LENGTH_OF(survey->examples); i++)
		free(survey->examples[i]);
	free(survey->prefix);
}

static struct survey survey_of(const struct encryption_step *step)
{
	AUTO(component_clear) struct component live = component_of(step->live);
	struct survey survey = {.next = component_of(step->next)};

	survey.rings[LIVE] = keyring_of(&live, NULL);
	survey.rings[NEXT] = keyring_of(&survey.next, step->files);
	survey.rings[NEXT_WITH_LIVE_FILES] = keyring_of(&survey.next, NULL);
	survey.prefix = component_storage_root(&survey.next);
	return survey;
}

static int note_value(void *context, const struct etcd_entry *entry, struct error *err)
{
	struct survey *survey = context;
	AUTO_FREE char *key = xformat("%.*s", (int)entry->key_size, entry->key);
	const char *path = text_or(after_prefix(key, survey->prefix), "");
	unsigned readers = survey->live_reads_all ? BIT(LIVE) : 0;
	struct buffer example = {0};

	(void)err;
	for (enum side side = LIVE; side < SIDE_COUNT; side++)
		if (keyring_reads(&survey->rings[side], path, entry))
			readers |= BIT(side);
	if (survey->examples[readers])
		return 0;

	buffer_printf(&example, "%.300s, which was written ", key);
	describe_encryption(entry, &example);
	survey->examples[readers] = example.data;
	return 0;
}

/* Asks the etcd that the next server would use, since the live manifest may be the broken one. */
static int read_etcd(struct survey *survey, msec_t patience, struct error *err)
{
	AUTO(etcd_access_clear) struct etcd_access access = etcd_access_of(NULL, &survey->next);
	AUTO(etcd_client_clear) struct etcd_client client = {0};
	AUTO(strings_clear) struct strings places = {0};
	const msec_t deadline = monotonic_now() + patience;

	if (patience == 0)
		return fail(err, FAILURE_API, "there was no time to ask it");
	if (etcd_connect(&access, earlier(deadline, monotonic_now() + SECONDS(4)), &client, err) < 0)
		return -1;

	/* Secrets matter most, so they are read first in case the time runs out. */
	strings_add(&places, "secrets/");
	for (enum side side = LIVE; side < SIDE_COUNT; side++)
		keyring_add_places(&survey->rings[side], &places);
	ARRAY_FOREACH (place, places) {
		AUTO_FREE char *prefix = xformat("%s%s", survey->prefix, *place);
		const struct etcd_range range = {.prefix = prefix, .receive = note_value, .context = survey};

		if (etcd_range(&client, &range, deadline, err) < 0)
			return -1;
	}
	if (component_flag(&survey->next, "etcd-servers-overrides"))
		return fail(err, FAILURE_API, "--etcd-servers-overrides keeps some resources elsewhere");
	return 0;
}

static int survey_run(struct survey *survey, msec_t patience, struct error *err)
{
	return read_etcd(survey, patience, err) < 0 ? error_keep(err, &survey->problem) : 0;
}

/* A value that `side` cannot read, although one of `others` can; or NULL. */
static const char *find_loss(const struct survey *survey, enum side side, unsigned others)
{
	for (unsigned readers = 0; readers < LENGTH_OF(survey->examples); readers++)
		if (survey->examples[readers] && !(readers & BIT(side)) && (readers & others))
			return survey->examples[readers];
	return NULL;
}

bool encryption_is_touched(const struct encryption_step *step)
{
	AUTO(survey_clear) struct survey survey = survey_of(step);

	return step->live->name && !keyring_equal(&survey.rings[LIVE], &survey.rings[NEXT]) &&
	       !keyring_covers(&survey.rings[LIVE], &survey.rings[NEXT]);
}

int encryption_check_change(const struct encryption_step *step, struct checks *checks, struct error *err)
{
	AUTO(survey_clear) struct survey survey = survey_of(step);
	const struct keyring *live = &survey.rings[LIVE], *next = &survey.rings[NEXT];

	survey.live_reads_all = step->live_has_other_keys;
	if ((keyring_equal(live, next) && !survey.live_reads_all) ||
	    survey.next.program != PROGRAM_API_SERVER)
		return 0;
	if (next->state != KEYRING_VALID) {
		checks_add(checks, CHECK_ENCRYPTION, CHECK_NOT_SEEN, "%s", next->problem);
		return 0;
	}
	if (survey_run(&survey, step->patience, err) < 0)
		return -1;

	const char *lost = find_loss(&survey, NEXT, BIT(LIVE));
	const char *unreadable = lost ?: survey.examples[0] ?: survey.examples[BIT(NEXT_WITH_LIVE_FILES)];
	if (unreadable) {
		checks_add(checks, CHECK_ENCRYPTION, lost ? CHECK_FAILED : CHECK_NOT_SEEN,
		           "%s could not read %s",
		           lost ? "the new kube-apiserver" : "like the live one, the new kube-apiserver",
		           unreadable);
		checks_advise(
		        checks,
		        "Keep that key, or the provider identity for what is not encrypted, after the first in the --encryption-provider-config. Drop it only once all such objects are rewritten, as by 'kubectl get secrets -A -o json | kubectl replace -f -'");
	} else if (survey.problem.code) {
		checks_add(checks, CHECK_ENCRYPTION, CHECK_NOT_SEEN,
		           "we cannot tell which keys etcd's data needs: %s", survey.problem.message);
		if (live->state == KEYRING_VALID && !keyring_covers(next, live))
			checks_advise(
			        checks,
			        "The new kube-apiserver cannot read what the live one writes, so be sure that etcd holds none of that");
	} else {
		checks_add(checks, CHECK_ENCRYPTION, CHECK_PASSED,
		           "the new kube-apiserver can read what etcd holds");
	}
	return 0;
}

/* Where etcd has not shown everything, whatever the live server could have written is taken to be there. */
static bool is_usable(const struct survey *survey, enum side side, bool has_served)
{
	const struct keyring *ring = &survey->rings[side], *live = &survey->rings[LIVE];

	if (find_loss(survey, side, ~0U))
		return false;
	return !survey->problem.code || !has_served || live->state == KEYRING_INVALID ||
	       keyring_covers(ring, live);
}

int encryption_judge_rollback(const struct encryption_step *step, enum service_record record,
                              struct rollback_safety *safety, struct error *err)
{
	AUTO(survey_clear) struct survey survey = survey_of(step);
	const struct keyring *live = &survey.rings[LIVE], *restored = &survey.rings[NEXT],
	                     *kept = &survey.rings[NEXT_WITH_LIVE_FILES];

	*safety = (struct rollback_safety){0};
	if (restored->state == KEYRING_UNKNOWN ||
	    (keyring_equal(live, restored) && keyring_equal(live, kept)))
		return 0;

	/* A manifest or a file that makes no sense to us is unlikely to have let a server start. */
	bool is_nonsense = !step->live->name || (live->state == KEYRING_UNKNOWN && live->digest.hex[0]);
	bool has_served = record == HAS_SERVED || (record == MAY_HAVE_SERVED && !is_nonsense);
	survey.live_reads_all = has_served && live->state == KEYRING_UNKNOWN;
	if (survey_run(&survey, step->patience, err) < 0)
		return -1;
	safety->keys_differ = true;
	if (survey.examples[0])
		snprintf(safety->warning, sizeof safety->warning,
		         "neither the live kube-apiserver nor the earlier one can read %s",
		         survey.examples[0]);
	safety->recovers_data = find_loss(&survey, LIVE, BIT(NEXT) | BIT(NEXT_WITH_LIVE_FILES)) != NULL;

	bool can_keep = kept->state == KEYRING_VALID && is_usable(&survey, NEXT_WITH_LIVE_FILES, has_served);
	if (is_usable(&survey, NEXT, has_served) && (restored->state == KEYRING_VALID || !can_keep)) {
		safety->keys_go_back = true;
		return 0;
	}
	if (can_keep)
		return 0;

	const char *lost = find_loss(&survey, NEXT, ~0U);
	if (lost)
		snprintf(safety->harm, sizeof safety->harm, "the earlier kube-apiserver cannot decrypt %s",
		         lost);
	else
		snprintf(
		        safety->harm, sizeof safety->harm,
		        "the earlier kube-apiserver cannot decrypt what the live one may have written, and etcd could not be asked: %.400s",
		        survey.problem.message);
	snprintf(
	        safety->advice, sizeof safety->advice, "%s",
	        "Apply a manifest whose --encryption-provider-config has every key that has been in use. To turn encryption off, put the provider identity first, and rewrite the encrypted objects");
	return 0;
}
