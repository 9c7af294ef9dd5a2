#include "guard/report/state.h"

#include <syslog.h>
#include <unistd.h>

#include "guard/base/text.h"

static const struct state_info states[STATE_COUNT] = {
        [STATE_WAITING] = {"waiting", "5b9e5334cbcb4204a4496f124c2bdb99", LOG_INFO, TONE_PENDING},
        [STATE_SETTLING] = {"settling", "5491289f04f54f8d815fd31d2b9f7e47", LOG_INFO, TONE_PENDING},
        [STATE_CLEAR] = {"clear", "4bfc92f13ca947dd8af73cbeaff75dee", LOG_INFO, TONE_GOOD},
        [STATE_BLOCKED] = {"blocked", "4804b6ddd4d145158628473de12a8156", LOG_ERR, TONE_BAD},
        [STATE_SUPERSEDED] = {"superseded", "297eed186d914757b144b2f54f16042f", LOG_WARNING, TONE_PENDING},
        [STATE_INSTALLED] = {"installed", "4a2f3443b42c4abe8cdf3d040f9eefcb", LOG_NOTICE, TONE_GOOD},
        [STATE_UNCHANGED] = {"unchanged", "31436ce9e273437da5ba339a986b1084", LOG_INFO, TONE_GOOD},
        [STATE_READY] = {"ready", "c7d01fd18df94d5c873cd4e2bb6ea49c", LOG_NOTICE, TONE_GOOD},
        [STATE_UNCONFIRMED] = {"unconfirmed", "7c959d4a9edb42c0a584a169afc53899", LOG_ERR, TONE_BAD},
        [STATE_ROLLED_BACK] = {"rolled-back", "ea87c0bc555248749bd5245f96dbe07b", LOG_WARNING, TONE_PENDING},
        [STATE_FAILED] = {"failed", "93ea0c008d214f31af7e7ef2b267b855", LOG_ERR, TONE_BAD},
        [STATE_HEALTHY] = {"healthy", "a9015ceb37de47d89aad1bf8eeb828c6", LOG_INFO, TONE_GOOD},
        [STATE_UNHEALTHY] = {"unhealthy", "a011611cb71143bcaf30dcd5176ee8b0", LOG_ERR, TONE_BAD},
        [STATE_EVICTED] = {"evicted", "d939659989374692aa6d640bfd377510", LOG_NOTICE, TONE_GOOD},
        [STATE_WOULD_EVICT] = {"would-evict", "49439a6c659f49a5a9dae3660ba34eb1", LOG_INFO, TONE_PENDING},
        [STATE_PROTECTED] = {"protected", "a5584c494f51413cafac2284ca4b1631", LOG_INFO, TONE_PLAIN},
        [STATE_REFUSED] = {"refused", "5c512750185d4b6ba907584d667d90c2", LOG_WARNING, TONE_PENDING},
        [STATE_GONE] = {"gone", "221ffc7590e44f7ba17c3876a8a09f41", LOG_INFO, TONE_PLAIN},
        [STATE_RELEASED] = {"released", "2344cec3485b4aa08fb04e6c3b8791ed", LOG_NOTICE, TONE_GOOD},
        [STATE_WOULD_RELEASE] = {"would-release", "6a2a3f35491c437fb0f119ac9ae332fe", LOG_INFO, TONE_PENDING},
        [STATE_PRUNED] = {"pruned", "44ae8f8e893e464b96d888eec7f6f7bf", LOG_NOTICE, TONE_GOOD},
        [STATE_HELD] = {"held", "06938fc76a3f4f45adf69e696fc4e957", LOG_WARNING, TONE_PENDING},
        [STATE_UNHELD] = {"unheld", "855230d03fdc4605bdbe8ec7744685b9", LOG_NOTICE, TONE_GOOD},
};

const struct state_info *state_info(enum state state)
{
	return &states[state];
}

enum state state_of_failure(int code)
{
	switch (code) {
	case FAILURE_BLOCKED:
		return STATE_BLOCKED;
	case FAILURE_SUPERSEDED:
		return STATE_SUPERSEDED;
	case FAILURE_UNHEALTHY:
		return STATE_UNHEALTHY;
	case FAILURE_UNCONFIRMED:
		return STATE_UNCONFIRMED;
	case FAILURE_ROLLED_BACK:
		return STATE_ROLLED_BACK;
	default:
		return STATE_FAILED;
	}
}

bool is_terminal(int fd)
{
	return isatty(fd) && !streq(getenv("TERM"), "dumb");
}

bool has_colour(int fd)
{
	return is_terminal(fd) && is_empty(getenv("NO_COLOR"));
}

const char *tone_start(enum tone tone)
{
	static const char *const sequences[] = {[TONE_PLAIN] = "",
	                                        [TONE_GOOD] = "\033[32m",
	                                        [TONE_PENDING] = "\033[33m",
	                                        [TONE_BAD] = "\033[1;31m"};

	return sequences[tone];
}
