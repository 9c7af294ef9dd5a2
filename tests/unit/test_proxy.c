#include "support.h"

#include "guard/kube/proxy.h"

#define PROXY "http://proxy:3128"

/* The rest of the environment stays, as cmocka reads its output format from it. */
static int unset_proxies(void **state)
{
	static const char *const names[] = {"HTTPS_PROXY", "https_proxy", "HTTP_PROXY",
	                                    "http_proxy",  "NO_PROXY",    "no_proxy"};

	(void)state;
	for (size_t i = 0; i < LENGTH_OF(names); i++)
		unsetenv(names[i]);
	return 0;
}

static void expect_proxy(const char *row, const char *configured, bool secure, const char *expected)
{
	const struct proxy_target target = {.secure = secure, .host = "api.example.com", .port = "6443"};
	AUTO_FREE char *chosen = proxy_choose(configured, &target);

	expect_text(row, chosen, expected);
}

TEST(entries_of_no_proxy)
{
	static const struct {
		bool direct;
		const char *host; /* at port 6443 */
		const char *no_proxy;
	} rows[] = {
	        {false, "api.example.com", ""},
	        {true, "localhost", ""},
	        {true, "127.0.0.2", ""},
	        {true, "[::1]", ""},
	        {true, "api.example.com", "a, *"},
	        /* Names. */
	        {true, "api.example.com", "other,API.Example.com"},
	        {true, "api.example.com", "example.com"},
	        {true, "api.example.com", ".example.com"},
	        {true, "api.example.com", "*.example.com"},
	        {true, "api.example.com", "example.com:6443"},
	        {false, "api.example.com", "example.com:443"},
	        {false, "api.example.com", "ample.com"},
	        {false, "example.com", ".example.com"},
	        /* IPv4. */
	        {true, "10.1.2.3", "10.1.2.3"},
	        {true, "10.1.2.3", "10.1.2.3:6443"},
	        {true, "10.1.2.3", "10.0.0.0/15"},
	        {false, "10.1.2.3", "10.0.0.0/16"},
	        {false, "10.1.2.3", "2.3,::/0"},
	        /* IPv6, however it is spelt. */
	        {true, "[fd00::1]", "fd00::1"},
	        {true, "[fd00::1]", "FD00:0:0::0001"},
	        {true, "[fd00::1]", "[fd00::1]"},
	        {true, "[fd00::1]", "[fd00::1]:6443"},
	        {true, "[fd00::1]", "fc00::/7"},
	        {false, "[fd00::1]", "fc00::/8"},
	        {false, "[fd00::1]", "[fd00::1]:443"},
	        {false, "[fd00::1]", "fd00::1:6443,fd00::10,0.0.0.0/0"},
	        /* Malformed entries cover nothing. */
	        {false, "[fd00::1]", ":,::,[,],[],]:,/,fd00::1/,fd00::1/129,:6443,,"},
	        {false, "10.1.2.3", "10.1.2.3/33,10.1.2.3/-1,10.1.2.3/x"},
	};

	setenv("HTTPS_PROXY", PROXY, 1);
	ARRAY_FOREACH (row, ROWS(rows)) {
		const struct proxy_target target = {.secure = true, .host = row->host, .port = "6443"};

		setenv("NO_PROXY", row->no_proxy, 1);
		AUTO_FREE char *chosen = proxy_choose(NULL, &target);
		expect_text(row->no_proxy, chosen, row->direct ? NULL : PROXY);
	}
}

TEST(which_setting_wins)
{
	setenv("ALL_PROXY", "all", 1);
	expect_proxy("ALL_PROXY is not read", NULL, true, NULL);
	setenv("https_proxy", "lower", 1);
	expect_proxy("lower case", NULL, true, "lower");
	setenv("HTTPS_PROXY", "upper", 1);
	expect_proxy("upper case first", NULL, true, "upper");
	setenv("HTTP_PROXY", "socks5://plain", 1);
	expect_proxy("plain HTTP", NULL, false, "socks5h://plain");
	setenv("no_proxy", "*", 1);
	expect_proxy("no_proxy", NULL, true, NULL);
	expect_proxy("proxy-url", PROXY, true, PROXY);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test_setup(entries_of_no_proxy, unset_proxies),
	        cmocka_unit_test_setup(which_setting_wins, unset_proxies),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
