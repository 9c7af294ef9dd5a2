#include "guard/kube/credentials.h"

#include <ctype.h>

#include "guard/base/file.h"
#include "guard/base/limits.h"

void credentials_clear(struct credentials *credentials)
{
	free(credentials->token);
	free(credentials->certificate);
	free(credentials->key);
	*credentials = (struct credentials){0};
}

/* Trims the token, and refuses one that could add a header of its own. */
static int clean_token(char *token, struct error *err)
{
	const char *start = after_prefix(token, "\ufeff") ?: token;
	size_t size = 0;

	start += strspn(start, " \t\r\n");
	while (isgraph((unsigned char)start[size]))
		size++;
	if (size == 0 || start[size + strspn(start + size, " \t\r\n")])
		return fail(err, FAILURE_INPUT, "the token is empty, or is not one word of printable ASCII");
	memmove(token, start, size);
	token[size] = '\0';
	return 0;
}

static int read_token_file(const char *path, char **token, struct error *err)
{
	AUTO(buffer_clear) struct buffer text = {0};

	if (file_read(path, LIMIT_CREDENTIAL, &text, err) < 0)
		return fail_within(err, "tokenFile");
	if (clean_token(text.data, err) < 0)
		return fail_within(err, "%s", path);
	*token = TAKE(text).data;
	return 0;
}

static int obtain(const struct credentials *old, const struct kube_config *config, msec_t deadline,
                  struct credentials *new, struct error *err)
{
	if (config->exec.command) {
		if (exec_plugin_run(config, deadline, new, err) < 0)
			return fail_within(err, "credential plugin %s", config->exec.command);
	} else if (!config->token_file || read_token_file(config->token_file, &new->token, err) < 0) {
		/* A file that is being replaced may be gone for a moment; the last token still serves. */
		new->token = xstrdup(old->token ?: config->token);
		if (config->token_file && !new->token)
			return -1;
	}
	return new->token ? clean_token(new->token, err) : 0;
}

int credentials_refresh(struct credentials *credentials, const struct kube_config *config, bool rejected,
                        msec_t deadline, struct error *err)
{
	AUTO(credentials_clear) struct credentials new = {0};
	bool expired = credentials->expires_at && wall_now() >= credentials->expires_at;

	if (config->exec.command && credentials->generation > 0 && !rejected && !expired)
		return 0;
	if (obtain(credentials, config, deadline, &new, err) < 0) {
		error_prefix(err, "%s", config->origin);
		return fail_advising(
		        err, "Correct it, or choose other credentials with --kubeconfig or --context");
	}
	new.generation = credentials->generation + !(streq(new.token, credentials->token) &&
	                                             streq(new.certificate, credentials->certificate));
	credentials_clear(credentials);
	*credentials = TAKE(new);
	return 0;
}
