/* A server that is starting fails these checks through no fault, so its failures are only "not seen". */
#include "status_services.h"

#include "guard/check/cluster.h"
#include "guard/check/etcd.h"
#include "guard/check/host.h"
#include "guard/etcd/cluster.h"

#define API_BUDGET SECONDS(2)

static const struct pod_status *find_program(const struct node_status *status, enum program program)
{
	const struct pod_status *found = NULL;

	/* Of two, such as the main etcd and one for events, the one with the usual name is the one meant. */
	ARRAY_FOREACH (pod, status->pods)
		if ((*pod)->component.program == program && (*pod)->snapshot.live.manifest.name &&
		    (!found || program_of_name((*pod)->identity->name) == program))
			found = *pod;
	return found;
}

static void add_answer(struct checks *checks, struct check answer, bool is_starting)
{
	if (answer.result == CHECK_FAILED && is_starting) {
		answer.result = CHECK_NOT_SEEN;
		answer.advice = NULL;
	}
	checks_add_copy(checks, &answer);
}

static bool is_quorum_lost_elsewhere(const struct etcd_cluster *etcd)
{
	const struct etcd_member *own = etcd_local_member(etcd);
	size_t peers = 0, peers_down = 0;

	if (etcd->sight == ETCD_SEEN)
		return own && own->answered && etcd_voter_count(etcd) > 1 && !etcd_has_quorum(etcd);

	/* A member that has started without a quorum answers no client, but still says who its peers are. */
	ARRAY_FOREACH (address, etcd->addresses) {
		if (address->source != ETCD_HEARD_OF)
			continue;
		peers++;
		peers_down += address->contact == ETCD_REFUSED || address->contact == ETCD_SILENT;
	}
	return peers > 0 && peers_down == peers;
}

static int check_etcd(msec_t deadline, struct node_status *status, struct error *err)
{
	const struct pod_status *member = find_program(status, PROGRAM_ETCD);
	const struct pod_status *server = find_program(status, PROGRAM_API_SERVER);
	AUTO(etcd_access_clear)
	struct etcd_access access =
	        etcd_access_of(member ? &member->component : NULL, server ? &server->component : NULL);
	AUTO(checks_clear) struct checks answers = {0};

	if (!member && !server)
		return 0;
	if (etcd_cluster_ask(&access, deadline, &status->etcd, err) < 0)
		return -1;
	etcd_check_health(&access, &status->etcd, &answers);
	status->quorum_is_lost_elsewhere = is_quorum_lost_elsewhere(&status->etcd);

	/* An API server that has just listed pods has reached etcd, so it is only we who cannot. */
	bool is_ours_alone = status->etcd.sight == ETCD_UNANSWERED && server && server->cluster_seen &&
	                     server->run.on_node == POD_WELL;
	bool is_starting = member && member->is_starting && !status->quorum_is_lost_elsewhere;
	ARRAY_FOREACH (answer, answers.list) {
		bool is_about_data = IS_ONE_OF(answer->name, CHECK_ETCD_ALARMS, CHECK_ETCD_QUOTA);

		if (status->quorum_is_lost_elsewhere && status->etcd.sight == ETCD_UNANSWERED) {
			answer->reason =
			        "etcd has no quorum: its other members do not answer, and this one cannot without them";
			answer->advice = "Bring back the other members, and leave this one as it is";
		}
		/* A quota that is nearly used up stops no change, but is what `status` is there to warn of.
		 */
		if (streq(answer->name, CHECK_ETCD_QUOTA) && answer->advice)
			answer->result = CHECK_FAILED;
		add_answer(&status->checks, *answer, is_ours_alone || (is_starting && !is_about_data));
	}
	return 0;
}

/* Our own credentials have failed. If the node's work, the fault is in ours, and not in the cluster. */
static void blame_credentials(const struct client *ours, const struct client *nodes,
                              struct node_status *status)
{
	const struct command_line own = shell_word(status->admin_kubeconfig);

	if (has_suffix(ours->config.origin, status->admin_kubeconfig) ||
	    !checks_passed(&status->checks, "api-admin") ||
	    !checks_passed(&status->checks, "kubeconfig-address") ||
	    checks_find(&status->checks, CHECK_NODE_NAME, CHECK_FAILED))
		return;
	/* The same server was only slow, or has come up since. */
	if (status->cluster_unreachable && streq(ours->endpoint.server, nodes->endpoint.server))
		return;
	checks_add(&status->checks, CHECK_CREDENTIALS, CHECK_FAILED, "%s does not work, but %s does: %s",
	           ours->config.origin, status->admin_kubeconfig, status->cluster_problem.message);
	checks_advise(&status->checks, "Pass --kubeconfig %s, or replace the other with a copy of that",
	              own.text);
	status->cluster_unreachable = false;
	status->cluster_problem.advice[0] = '\0';
	error_advise(&status->cluster_problem, "Pass --kubeconfig %s", own.text);
}

static int check_api_server(const struct session *session, struct deadline deadline,
                            struct node_status *status, struct error *err)
{
	const struct pod_status *server = find_program(status, PROGRAM_API_SERVER);
	AUTO(cluster_checker_clear) struct cluster_checker checker = {0};
	AUTO(baseline_clear) struct baseline unwanted = {0};
	AUTO(checks_clear) struct checks answers = {0};
	AUTO(strings_clear) struct strings skipped = {0};
	bool doubts_credentials = session->client && status->cluster_problem.code && status->admin_kubeconfig;

	/* A server that is known to be down, or to have no etcd, would only keep us waiting. */
	if ((server && pod_state_is_trouble(server->run.on_node)) || status->quorum_is_lost_elsewhere)
		return 0;
	/* A node that has the rest of a control plane may have lost that server's manifest. */
	if (!server && !find_program(status, PROGRAM_CONTROLLER_MANAGER))
		return 0;

	/* These write, or compare with what was before a change. */
	strings_add(&skipped, "api-write");
	strings_add(&skipped, "service-account-token");
	strings_add(&skipped, "cluster-identity");
	const struct cluster_target target = {
	        .api_server = server ? &server->component : NULL,
	        .kubeconfig = doubts_credentials ? status->admin_kubeconfig : session->kubeconfig,
	        .context = doubts_credentials ? NULL : session->context,
	        .manifest_dir = session->layout->manifest_dir,
	        .node = session->node,
	        .skipped = &skipped,
	};
	if (cluster_check_before(&checker, &target, deadline, &unwanted, &answers, err) < 0)
		return -1;

	/* Credentials that work at their own address, and not at this node's server, are another cluster's.
	 */
	bool is_foreign = !doubts_credentials && checks_passed(&answers, "api-kubelet") &&
	                  (session->kubeconfig || session->context || !is_empty(getenv("KUBECONFIG")));
	ARRAY_FOREACH (answer, answers.list) {
		if (answer->result == CHECK_SKIPPED)
			continue;
		add_answer(&status->checks, *answer,
		           answer->is_certain ? is_foreign : server && server->has_just_started);
	}
	if (doubts_credentials)
		blame_credentials(session->client, checker.kubeconfig_address[API_ADMIN].client, status);
	return 0;
}

int status_check_services(const struct session *session, msec_t timeout, struct node_status *status,
                          struct error *err)
{
	if (check_etcd(monotonic_now() + earlier(timeout, ETCD_PATIENCE), status, err) < 0)
		return -1;
	return check_api_server(session, deadline_in(earlier(timeout, API_BUDGET)), status, err);
}
