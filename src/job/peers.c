/* `--require-healthy`: the health gate, on every node, without the pod that we replace. */
#include "guard/job/peers.h"

#include "guard/job/health.h"

int peers_wait(struct session *session, const struct peer_rules *rules, const struct manifest *manifest,
               struct deadline deadline, bool *waited, struct verdict *verdict, struct error *err)
{
	/* The pod that we replace may be the very thing that this revision mends. */
	AUTO_FREE char *replaced = manifest_mirror_name(manifest, session->node);
	struct health_wait wait = {
	        .query = {.namespace = text_or(rules->namespace, manifest->namespace),
	                  .labels = rules->selector},
	        .except_namespace = manifest->namespace,
	        .except_name = replaced,
	};
	AUTO(health_report_clear)
	struct health_report peers = health_report_new((struct health_rules){
	        .strict = true,
	        .ignore_finished = true,
	        .empty_passes = true,
	        .min_healthy = rules->min_healthy,
	});

	if (health_wait(session, &wait, deadline, &peers, verdict, err) < 0)
		return -1;
	*waited = wait.waited;

	if (verdict->kind != VERDICT_OK)
		verdict_prefix(verdict, "--require-healthy");
	else if (peers.pods.count == 0)
		report_warning(session->report, "--require-healthy selects no other pod in namespace %s",
		               wait.query.namespace);
	return 0;
}
