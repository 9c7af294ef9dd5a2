/* Takes the token and the certificate from a plugin, a token file or the kubeconfig itself. */
#include "guard/kube/credentials.h"

#include <ctype.h>

#include "exec_plugin.h"
#include "guard/base/file.h"
#include "guard/base/limits.h"

#define BLANKS " \t\r\n"

void credentials_clear(struct credentials *credentials)
{
	free(credentials->token);
	free(credentials->certificate);
	memory_file_close(&credentials->certificate_file);
	memory_file_close(&credentials->key_file);
	*credentials = (struct credentials){0};
}

/* Trims the token, and refuses one that could add a header of its own. `text` may be NULL. */
static int set_token(struct credentials *credentials, const char *text, struct error *err)
{
	AUTO_FREE char *token = NULL;

	if (text) {
		size_t size = 0;

		if (after_prefix(text, "\ufeff"))
			text += strlen("\ufeff");
		text += strspn(text, BLANKS);
		while (isgraph((unsigned char)text[size]))
			size++;
		if (size == 0 || text[size + strspn(text + size, BLANKS)] != '\0')
			return fail(err, FAILURE_INPUT,
			            "the token is empty, or is not one word of printable ASCII");
		token = xformat("%.*s", (int)size, text);
	}
	if (!streq(token, credentials->token)) {
		string_replace(&credentials->token, token);
		credentials->generation++;
	}
	return 0;
}

/* Files that are still right are kept, as libcurl would take a new path for a reason to connect again. */
static int set_certificate(struct credentials *credentials, const char *certificate, const char *key,
                           struct error *err)
{
	bool has_key = credentials->key_file.path != NULL;

	if (streq(certificate, credentials->certificate) && has_key == (key != NULL))
		return 0;

	string_replace(&credentials->certificate, NULL);
	memory_file_close(&credentials->certificate_file);
	memory_file_close(&credentials->key_file);
	if (memory_file_open(&credentials->certificate_file, certificate, err) < 0)
		return -1;
	if (memory_file_open(&credentials->key_file, key, err) < 0)
		return -1;
	string_replace(&credentials->certificate, certificate);
	credentials->generation++;
	return 0;
}

static int ask_plugin(struct credentials *credentials, const struct kube_config *config, msec_t until,
                      struct error *err)
{
	AUTO(exec_credential_clear) struct exec_credential answer = {0};

	if (exec_plugin_run(config, until, &answer, err) < 0)
		return fail_within(err, "credential plugin %s", config->exec.command);
	if (set_token(credentials, answer.token, err) < 0)
		return -1;
	credentials->expires_at = answer.expires_at;
	return set_certificate(credentials, answer.certificate, answer.key, err);
}

static int read_token_file(struct credentials *credentials, const char *path, struct error *err)
{
	AUTO(buffer_clear) struct buffer text = {0};

	if (file_read(path, LIMIT_CREDENTIAL, &text, err) < 0)
		return fail_within(err, "tokenFile");
	if (set_token(credentials, buffer_text(&text), err) < 0)
		return fail_within(err, "%s", path);
	return 0;
}

static int take_from_config(struct credentials *credentials, const struct kube_config *config,
                            struct error *err)
{
	struct error unreadable = {0};

	if (set_certificate(credentials, config->certificate.data, config->key.data, err) < 0)
		return -1;
	if (config->token_file && read_token_file(credentials, config->token_file, &unreadable) == 0)
		return 0;

	/* A file that is being replaced may be gone for a moment. The last token still serves. */
	if (credentials->token)
		return 0;
	if (config->token_file && !config->token) {
		*err = unreadable;
		return -1;
	}
	return set_token(credentials, config->token, err);
}

int credentials_refresh(struct credentials *credentials, const struct kube_config *config, bool rejected,
                        msec_t until, struct error *err)
{
	bool expired = credentials->expires_at && wall_now() >= credentials->expires_at;
	int result = 0;

	if (!config->exec.command)
		result = take_from_config(credentials, config, err);
	else if (credentials->generation == 0 || rejected || expired)
		result = ask_plugin(credentials, config, until, err);
	if (result == 0)
		return 0;

	error_prefix(err, "%s", config->origin);
	return fail_advising(err, "Correct it, or choose other credentials with --kubeconfig or --context");
}
