/* The table of states. */
#include "guard/report/state.h"

#include <syslog.h>

#include "guard/model/verdict.h"

static const struct state_info states[STATE_COUNT] = {
        [STATE_WAITING] = {.name = "waiting",
                           .message_id = "5b9e5334cbcb4204a4496f124c2bdb99",
                           .priority = LOG_INFO,
                           .tone = TONE_PENDING},
        [STATE_SETTLING] = {.name = "settling",
                            .message_id = "5491289f04f54f8d815fd31d2b9f7e47",
                            .priority = LOG_INFO,
                            .tone = TONE_PENDING},
        [STATE_CLEAR] = {.name = "clear",
                         .message_id = "4bfc92f13ca947dd8af73cbeaff75dee",
                         .priority = LOG_INFO,
                         .tone = TONE_GOOD},
        [STATE_BLOCKED] = {.name = "blocked",
                           .message_id = "4804b6ddd4d145158628473de12a8156",
                           .priority = LOG_ERR,
                           .tone = TONE_BAD},
        [STATE_SUPERSEDED] = {.name = "superseded",
                              .message_id = "297eed186d914757b144b2f54f16042f",
                              .priority = LOG_WARNING,
                              .tone = TONE_PENDING},
        [STATE_INSTALLED] = {.name = "installed",
                             .message_id = "4a2f3443b42c4abe8cdf3d040f9eefcb",
                             .priority = LOG_NOTICE,
                             .tone = TONE_GOOD},
        [STATE_UNCHANGED] = {.name = "unchanged",
                             .message_id = "31436ce9e273437da5ba339a986b1084",
                             .priority = LOG_INFO,
                             .tone = TONE_GOOD},
        [STATE_READY] = {.name = "ready",
                         .message_id = "c7d01fd18df94d5c873cd4e2bb6ea49c",
                         .priority = LOG_NOTICE,
                         .tone = TONE_GOOD},
        [STATE_UNCONFIRMED] = {.name = "unconfirmed",
                               .message_id = "7c959d4a9edb42c0a584a169afc53899",
                               .priority = LOG_ERR,
                               .tone = TONE_BAD},
        [STATE_ROLLED_BACK] = {.name = "rolled-back",
                               .message_id = "ea87c0bc555248749bd5245f96dbe07b",
                               .priority = LOG_WARNING,
                               .tone = TONE_PENDING},
        [STATE_FAILED] = {.name = "failed",
                          .message_id = "93ea0c008d214f31af7e7ef2b267b855",
                          .priority = LOG_ERR,
                          .tone = TONE_BAD},
        [STATE_HEALTHY] = {.name = "healthy",
                           .message_id = "a9015ceb37de47d89aad1bf8eeb828c6",
                           .priority = LOG_INFO,
                           .tone = TONE_GOOD},
        [STATE_UNHEALTHY] = {.name = "unhealthy",
                             .message_id = "a011611cb71143bcaf30dcd5176ee8b0",
                             .priority = LOG_ERR,
                             .tone = TONE_BAD},
        [STATE_EVICTED] = {.name = "evicted",
                           .message_id = "d939659989374692aa6d640bfd377510",
                           .priority = LOG_NOTICE,
                           .tone = TONE_GOOD},
        [STATE_WOULD_EVICT] = {.name = "would-evict",
                               .message_id = "49439a6c659f49a5a9dae3660ba34eb1",
                               .priority = LOG_INFO,
                               .tone = TONE_PENDING},
        [STATE_PROTECTED] = {.name = "protected",
                             .message_id = "a5584c494f51413cafac2284ca4b1631",
                             .priority = LOG_INFO,
                             .tone = TONE_PLAIN},
        [STATE_REFUSED] = {.name = "refused",
                           .message_id = "5c512750185d4b6ba907584d667d90c2",
                           .priority = LOG_WARNING,
                           .tone = TONE_PENDING},
        [STATE_GONE] = {.name = "gone",
                        .message_id = "221ffc7590e44f7ba17c3876a8a09f41",
                        .priority = LOG_INFO,
                        .tone = TONE_PLAIN},
        [STATE_RELEASED] = {.name = "released",
                            .message_id = "2344cec3485b4aa08fb04e6c3b8791ed",
                            .priority = LOG_NOTICE,
                            .tone = TONE_GOOD},
        [STATE_WOULD_RELEASE] = {.name = "would-release",
                                 .message_id = "6a2a3f35491c437fb0f119ac9ae332fe",
                                 .priority = LOG_INFO,
                                 .tone = TONE_PENDING},
        [STATE_PRUNED] = {.name = "pruned",
                          .message_id = "44ae8f8e893e464b96d888eec7f6f7bf",
                          .priority = LOG_NOTICE,
                          .tone = TONE_GOOD},
        [STATE_HELD] = {.name = "held",
                        .message_id = "06938fc76a3f4f45adf69e696fc4e957",
                        .priority = LOG_WARNING,
                        .tone = TONE_PENDING},
        [STATE_UNHELD] = {.name = "unheld",
                          .message_id = "855230d03fdc4605bdbe8ec7744685b9",
                          .priority = LOG_NOTICE,
                          .tone = TONE_GOOD},
        [STATE_ADOPTED] = {.name = "adopted",
                           .message_id = "a665b8b1a1c24a158f1183e411401e44",
                           .priority = LOG_NOTICE,
                           .tone = TONE_GOOD},
        [STATE_STOPPED] = {.name = "stopped",
                           .message_id = "b961750120d84187a3d5d85a1b720f61",
                           .priority = LOG_WARNING,
                           .tone = TONE_PENDING},
        [STATE_REMOVED] = {.name = "removed",
                           .message_id = "9240cbf9a4e4461bbf92ad659f0fd734",
                           .priority = LOG_NOTICE,
                           .tone = TONE_GOOD},
        [STATE_WRITTEN] = {.name = "written",
                           .message_id = "6e6c0b5fe309417289a46b6f9e0c0ac5",
                           .priority = LOG_NOTICE,
                           .tone = TONE_GOOD},
};

const struct state_info *state_info(enum state state)
{
	return &states[state];
}

enum state state_of_failure(int code)
{
	switch (code) {
	case VERDICT_BLOCKED:
		return STATE_BLOCKED;
	case VERDICT_SUPERSEDED:
		return STATE_SUPERSEDED;
	case VERDICT_UNHEALTHY:
		return STATE_UNHEALTHY;
	case VERDICT_UNCONFIRMED:
		return STATE_UNCONFIRMED;
	case VERDICT_ROLLED_BACK:
		return STATE_ROLLED_BACK;
	default:
		return STATE_FAILED;
	}
}
