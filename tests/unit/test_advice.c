/* The next step that `status` gives, for each kind of trouble and for troubles that compete. */
#include "guard/policy/status/advice.h"
#include "support.h"

#define REVISION(n)                                                                                          \
	{                                                                                                    \
		.exists = true, .number = (n)                                                                \
	}
#define BACK .way_back = REVISION(4)
#define GO_BACK "To go back to revision 4: 'installer-guard rollback --pod etcd'"
#define MIRROR(verdict) .cluster = CLUSTER_SEEN, .mirror_is_current = true, .health = (verdict)
#define OUTAGE .cluster = CLUSTER_UNREACHABLE
#define CRASHED .run = RUN_EXITED, .log_path = "/log/0.log"
#define READ_LOG "Find the cause with 'tail -n 50 /log/0.log'"
#define RELEASE "A repair is under way. When it is over: 'installer-guard hold --pod etcd --release'"
#define BLOCKER .blocker = "installer-3", .blocker_namespace = "ns", .blocker_advice = "Look"
#define STUCK_TURN .stuck_turn_node = "b", .turn_namespace = "ns", .turn_lease = "lease"
#define PLAIN_EDIT BACK, .is_plain = true, .drift = DRIFT_EDITED, .edited_from = REVISION(5)
#define ADOPT                                                                                                \
	"'installer-guard install --pod etcd --manifest /etc/kubernetes/manifests/etcd.yaml --offline --settle=0'"
#define DROP "To drop the edit: 'installer-guard rollback --pod etcd --to-revision 5'"
#define UPGRADED                                                                                             \
	"Its image was changed from a to b, as by 'kubeadm upgrade', and to undo that is a downgrade. To adopt it: " ADOPT
#define MEND "Mend other first: this pod cannot work without it"

static const struct layout usual = {.resource_dir = DEFAULT_RESOURCE_DIR,
                                    .manifest_dir = DEFAULT_MANIFEST_DIR};

static const struct row {
	const char *name;
	struct situation facts;
	const char *advice;
} rows[] = {
        {"healthy", {BACK, MIRROR(HEALTH_HEALTHY), .run = RUN_RUNNING}, "Nothing to do"},
        {"offline", {BACK}, "Nothing to do on disk"},
        {"a fallback",
         {BACK, MIRROR(HEALTH_HEALTHY), .run = RUN_RUNNING, .fell_back_from = REVISION(7)},
         "The startup monitor has gone back already. Mend what made revision 7 fail; the operator tries it again by itself"},
        {"a fallback that crashes too",
         {BACK, CRASHED, .fell_back_from = REVISION(7)},
         READ_LOG ". " GO_BACK},
        {"no credentials",
         {BACK, .run = RUN_RUNNING, .cluster_advice = "Pass --kubeconfig"},
         "It runs, and there is nothing to do on disk. To see the cluster too: Pass --kubeconfig"},

        {"a stuck turn",
         {MIRROR(HEALTH_HEALTHY), STUCK_TURN},
         "Changes on other nodes wait until the pod on b is well. If that lasts, run 'installer-guard status --pod etcd' there, and mend the pod or go back. If that node is gone for good, end its turn: 'kubectl delete lease -n ns lease'"},
        {"our own pod beats a stuck turn", {BACK, CRASHED, STUCK_TURN}, READ_LOG ". " GO_BACK},
        {"unreadable beats all",
         {.unreadable = "Move it", .duplicate = "/m/a", .drift = DRIFT_LOST},
         "Move it"},
        {"dropped, while a copy runs",
         {BACK, .dropped = true, .duplicate = "/m/etcd.bak"},
         "Correct the manifest: 'installer-guard edit etcd'. " GO_BACK},
        {"a backup",
         {.duplicate = "/m/etcd.bak", CRASHED},
         "Move /m/etcd.bak out of the directory: the kubelet may run it instead"},
        {"a copy of ours",
         {.duplicate = "/m/b.yaml", .has_revisions = true},
         "Move /m/b.yaml out of the directory: the kubelet may run it instead"},
        {"either may be the copy",
         {.duplicate = "/m/b.yaml"},
         "etcd.yaml defines the same pod as another file. If it is the copy, move it out of the directory"},
        {"lost",
         {BACK, .drift = DRIFT_LOST, .manifest_missing = true, .run = RUN_ABSENT},
         GO_BACK ". To use a manifest of your own: 'installer-guard apply --pod etcd FILE'"},
        {"lost under a hold", {BACK, .drift = DRIFT_LOST, .on_hold = true}, RELEASE},
        {"edited",
         {BACK, .drift = DRIFT_EDITED, .edited_from = REVISION(5), CRASHED},
         "To drop the edit: 'installer-guard rollback --pod etcd --to-revision 5'"},
        {"edited, and its revision is gone",
         {BACK, .drift = DRIFT_EDITED},
         "To keep the edit: 'installer-guard install --pod etcd --manifest /etc/kubernetes/manifests/etcd.yaml --offline --settle=0'. " GO_BACK},
        {"a plain edit that works", {PLAIN_EDIT, .run = RUN_RUNNING}, "To keep the edit: " ADOPT ". " DROP},
        {"a plain edit that fails", {PLAIN_EDIT, CRASHED}, DROP},
        {"an upgrade", {PLAIN_EDIT, .edited_image = "a to b", .run = RUN_RUNNING}, UPGRADED},
        {"an upgrade, not seen", {PLAIN_EDIT, .edited_image = "a to b", OUTAGE}, UPGRADED},
        {"an upgrade that waits for another",
         {PLAIN_EDIT, .edited_image = "a to b", CRASHED, .broken_dependency = "other"},
         UPGRADED},
        {"another image that fails",
         {PLAIN_EDIT, .edited_image = "a to b", CRASHED},
         UPGRADED ". It is not well yet, so the change may instead be a mistake. " DROP},
        {"a crash after an adopted upgrade",
         {BACK, CRASHED, .way_back_undoes_upgrade = true},
         READ_LOG
         ". Do not go back to revision 4 unless you mean to downgrade: it is from before a change of image"},
        {"kubeadm's manifest is lost",
         {BACK, .is_plain = true, .drift = DRIFT_LOST},
         "If kubeadm has upgraded this node since revision 4, that revision would downgrade it. " GO_BACK
         ". To use a manifest of your own: 'installer-guard apply --pod etcd FILE'"},
        {"damaged",
         {BACK, .drift = DRIFT_DAMAGED},
         "Run this revision's install again, which repairs it. " GO_BACK},
        {"interrupted install",
         {.interrupted = REVISION(6)},
         "The install of revision 6 was interrupted: run it again"},
        {"interrupted rollback",
         {.interrupted = REVISION(0), .interrupted_rollback = true},
         "The rollback to revision 0 was interrupted: run it again"},
        {"hold", {.on_hold = true, BLOCKER}, RELEASE},

        {"an open trial goes back by itself",
         {BACK, CRASHED, .trial = TRIAL_STANDING_OPEN},
         "Wait for the trial to end; 'journalctl -f -t installer-guard' shows how it goes"},
        {"abandoned trial",
         {BACK, CRASHED, .trial = TRIAL_STANDING_ABANDONED},
         "Nothing is watching the trial. To finish it: 'installer-guard resume'"},

        {"crashed", {BACK, OUTAGE, CRASHED}, READ_LOG ". " GO_BACK},
        {"crashed, with no way back", {OUTAGE, CRASHED}, READ_LOG},
        {"crashed behind a frozen mirror pod", {MIRROR(HEALTH_HEALTHY), CRASHED}, READ_LOG},
        {"crashed for want of another", {BACK, OUTAGE, CRASHED, .broken_dependency = "other"}, MEND},
        {"crashed beside a slow one",
         {CRASHED, .slow_dependency = "other"},
         "Look at other too, which did not answer its probe in time. " READ_LOG},
        {"no second step back",
         {BACK, CRASHED, .run_predates_manifest = true, .manifest_is_new = true},
         "This pod is older than the live manifest. Give the kubelet a minute, then read 'journalctl -u kubelet'"},
        {"stuck kubelet",
         {CRASHED, .run_predates_manifest = true},
         READ_LOG
         ". This pod is older than the live manifest. If they differ, the kubelet is stuck: 'systemctl restart kubelet'"},
        {"never created", {BACK, .run = RUN_STARTING}, "Find the cause in 'journalctl -u kubelet'. " GO_BACK},
        {"never loaded",
         {BACK, .run = RUN_ABSENT},
         "Read in 'journalctl -u kubelet' why the manifest does not run. " GO_BACK},
        {"outage, with no runtime", {BACK, OUTAGE}, "See with 'crictl ps -a' whether it runs. " GO_BACK},
        {"outage, but not here",
         {BACK, OUTAGE, .run = RUN_RUNNING},
         "It runs, and there is nothing to do on disk"},
        {"outage, and running in vain",
         {BACK, OUTAGE, .run = RUN_RUNNING, .broken_dependency = "other"},
         MEND},
        {"an API server that runs unheard",
         {BACK, OUTAGE, .tier = TIER_API_SERVER, .run = RUN_RUNNING, .log_path = "/log/0.log"},
         "It runs, but did not answer us. If it has just started, wait; else check the kubeconfig's address. " READ_LOG
         ". " GO_BACK},
        {"between crashes",
         {BACK, MIRROR(HEALTH_HEALTHY), .run = RUN_RUNNING, .log_path = "/log/0.log", .just_restarted = true},
         "It has just restarted, and may be in a crash loop. " READ_LOG ". " GO_BACK},
        {"between crashes for want of another",
         {BACK, .run = RUN_RUNNING, .just_restarted = true, .broken_dependency = "other"},
         MEND},

        {"degraded beats a blocker",
         {BACK, MIRROR(HEALTH_DEGRADED), BLOCKER},
         "Find the cause with 'crictl ps -a' and 'crictl logs'. " GO_BACK},
        {"a blocker beats progress",
         {MIRROR(HEALTH_PROGRESSING), BLOCKER},
         "An installer needs a minute or two. Look"},
        {"a blocker that runs",
         {BLOCKER, .run = RUN_RUNNING, .blocker_log_path = "/log/1.log"},
         "An installer needs a minute or two. It still runs: follow it with 'tail -f /log/1.log'"},
        {"a dead blocker",
         {BLOCKER, .run = RUN_RUNNING, .blocker_is_being_deleted = true},
         "An installer needs a minute or two. This one is being deleted and does not run; if it stays, run 'kubectl delete pod -n ns installer-3 --force --grace-period=0'"},
        {"a blocker that may be dead",
         {BLOCKER, .blocker_is_being_deleted = true},
         "An installer needs a minute or two. Look"},
        {"failed installer",
         {MIRROR(HEALTH_HEALTHY), .failed_installer = "installer-3", .failed_installer_namespace = "ns"},
         "Read why the installer failed: 'kubectl logs -n ns installer-3'"},
        {"not ready", {MIRROR(HEALTH_PROGRESSING), .run = RUN_RUNNING, .log_path = "/log/0.log"}, READ_LOG},
        {"old mirror pod",
         {BACK, .cluster = CLUSTER_SEEN, .manifest_is_new = true},
         "Give the kubelet a minute, then read 'journalctl -u kubelet'. " GO_BACK},
        {"mirror pod refused",
         {BACK, .cluster = CLUSTER_SEEN, .run = RUN_RUNNING},
         "It runs, but has no mirror pod of its own. If that lasts, 'journalctl -u kubelet' says why"},
};

static char *advice_for(struct situation facts, const struct layout *layout)
{
	struct buffer out = {0};

	facts.pod = "etcd";
	facts.live_name = "etcd.yaml";
	advise(&facts, layout, &out);
	return out.data;
}

TEST(each_situation)
{
	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO_FREE char *advice = advice_for(row->facts, &usual);

		expect_text(row->name, advice, row->advice);
	}
}

TEST(nobody_is_sent_to_crictl_when_the_runtime_was_seen)
{
	ARRAY_FOREACH (row, ROWS(rows)) {
		for (enum run_state run = RUN_ABSENT; run <= RUN_FINISHED; run++) {
			struct situation facts = row->facts;

			facts.run = run;
			AUTO_FREE char *advice = advice_for(facts, &usual);
			expect_number(row->name, strstr(advice, "crictl") != NULL, false);
		}
	}
}

static int64_t occurrences(const char *text, const char *part)
{
	int64_t count = 0;

	for (const char *at = strstr(text, part); at; at = strstr(at + 1, part))
		count++;
	return count;
}

TEST(every_command_carries_the_directories)
{
	const struct layout odd = {.resource_dir = "/my revisions", .manifest_dir = "/m"};
	int64_t commands = 0;

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO_FREE char *advice = advice_for(row->facts, &odd);
		int64_t count = occurrences(advice, "'installer-guard ");

		expect_number(row->name,
		              occurrences(advice, " --resource-dir \"/my revisions\" --pod-manifest-dir /m'"),
		              count);
		commands += count;
	}
	assert_true(commands > 10);
}

TEST(well_only_on_evidence)
{
	static const struct {
		const char *name;
		struct situation facts;
		enum wellness wellness;
	} cases[] = {
	        {"nothing seen", {OUTAGE}, WELLNESS_UNKNOWN},
	        {"by the mirror pod", {MIRROR(HEALTH_HEALTHY)}, WELLNESS_WELL},
	        {"by the runtime", {OUTAGE, .run = RUN_RUNNING}, WELLNESS_WELL},
	        {"mirror pod refused", {.cluster = CLUSTER_SEEN, .run = RUN_RUNNING}, WELLNESS_WELL},
	        {"no mirror pod", {.cluster = CLUSTER_SEEN}, WELLNESS_UNWELL},
	        {"frozen mirror pod", {MIRROR(HEALTH_HEALTHY), CRASHED}, WELLNESS_UNWELL},
	        {"runs, but is not ready", {MIRROR(HEALTH_PROGRESSING), .run = RUN_RUNNING}, WELLNESS_UNWELL},
	        {"an older pod runs", {.run = RUN_RUNNING, .run_predates_manifest = true}, WELLNESS_UNWELL},
	        {"dropped", {MIRROR(HEALTH_HEALTHY), .dropped = true}, WELLNESS_UNWELL},
	        {"a silent API server",
	         {OUTAGE, .tier = TIER_API_SERVER, .run = RUN_RUNNING},
	         WELLNESS_UNKNOWN},
	};

	ARRAY_FOREACH (row, ROWS(cases))
		expect_number(row->name, wellness_of(&row->facts), row->wellness);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(each_situation),
	        cmocka_unit_test(well_only_on_evidence),
	        cmocka_unit_test(nobody_is_sent_to_crictl_when_the_runtime_was_seen),
	        cmocka_unit_test(every_command_carries_the_directories),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
