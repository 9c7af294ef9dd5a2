/* The next step that `status` gives, for each kind of trouble and for troubles that compete. */
#include "guard/policy/status/advice.h"
#include "support.h"

#define REVISION(n)                                                                                          \
	{                                                                                                    \
		.exists = true, .number = (n)                                                                \
	}
#define BACK .rollback_target = REVISION(4)
#define GO_BACK "To go back to revision 4: 'installer-guard rollback --pod etcd'"
#define MIRROR(verdict) .cluster = CLUSTER_SEEN, .by_mirror = (verdict)
#define OUTAGE .cluster = CLUSTER_UNREACHABLE
#define CRASHED .on_node = POD_FAILING, .log_path = "/log/0.log"
#define READ_LOG "Find the cause with 'tail -n 50 /log/0.log'"
#define RELEASE "A repair is under way. When it is over: 'installer-guard hold --pod etcd --release'"
#define BLOCKER .blocker = "installer-3", .blocker_namespace = "ns", .blocker_advice = "Look"
#define STUCK_TURN .stuck_turn_node = "b", .turn_namespace = "ns", .turn_lease = "lease"
#define PLAIN_EDIT BACK, .is_plain = true, .drift = DRIFT_EDITED, .edited_from = REVISION(5)
#define ADOPT "'installer-guard adopt etcd'"
#define DROP "To drop the edit: 'installer-guard rollback --pod etcd --to-revision 5'"
#define EDIT "Correct the manifest: 'installer-guard edit etcd'"
#define HARMFUL(n)                                                                                           \
	{                                                                                                    \
		.exists = true, .number = (n), .harm = "it harms"                                            \
	}
#define UPGRADE .is_plain = true, .drift = DRIFT_EDITED, .edited_from = HARMFUL(5), .edit_is_upgrade = true
#define UPGRADED "It has been upgraded, as by 'kubeadm upgrade'. To adopt it: " ADOPT
#define REPAIR "Repair other first: this pod cannot work without it"

static const struct layout usual = {.resource_dir = DEFAULT_RESOURCE_DIR,
                                    .manifest_dir = DEFAULT_MANIFEST_DIR};

static const struct row {
	const char *name;
	struct situation facts;
	const char *advice;
} rows[] = {
        {"healthy", {BACK, MIRROR(POD_WELL), .on_node = POD_WELL}, "Nothing to do"},
        {"offline", {BACK}, "Nothing to do on disk"},
        {"a fallback",
         {BACK, MIRROR(POD_WELL), .on_node = POD_WELL, .fell_back_from = REVISION(7)},
         "The startup monitor has gone back already. Repair what made revision 7 fail; the operator tries it again by itself"},
        {"a fallback that crashes too",
         {BACK, CRASHED, .fell_back_from = REVISION(7)},
         READ_LOG ". " GO_BACK},
        {"no credentials",
         {BACK, .on_node = POD_WELL, .cluster_advice = "Pass --kubeconfig"},
         "It runs, and there is nothing to do on disk. To see the cluster too: Pass --kubeconfig"},

        {"a stuck turn",
         {MIRROR(POD_WELL), STUCK_TURN},
         "Changes on other nodes wait until the pod on b is well. If that lasts, run 'installer-guard status --pod etcd' there, and repair the pod or go back. If that node is gone for good, end its turn: 'kubectl delete lease -n ns lease'"},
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
         {BACK, .drift = DRIFT_LOST, .manifest_missing = true, .on_node = POD_NOT_STARTED, .is_absent = true},
         GO_BACK ". To use a manifest of your own: 'installer-guard apply --pod etcd FILE'"},
        {"lost under a hold", {BACK, .drift = DRIFT_LOST, .on_hold = true}, RELEASE},
        {"edited",
         {BACK, .drift = DRIFT_EDITED, .edited_from = REVISION(5), CRASHED},
         "To drop the edit: 'installer-guard rollback --pod etcd --to-revision 5'"},
        {"edited, and its revision is gone",
         {BACK, .drift = DRIFT_EDITED},
         "To keep the edit: 'installer-guard adopt etcd'. " GO_BACK},
        {"a plain edit that works", {PLAIN_EDIT, .on_node = POD_WELL}, "To keep the edit: " ADOPT ". " DROP},
        {"a plain edit that fails", {PLAIN_EDIT, CRASHED}, EDIT ". " DROP},
        {"an upgrade", {UPGRADE, .on_node = POD_WELL}, UPGRADED},
        {"an upgrade, not seen", {UPGRADE, OUTAGE}, UPGRADED},
        {"an upgrade that waits for another", {UPGRADE, CRASHED, .broken_dependency = "other"}, UPGRADED},
        {"an upgrade that fails", {UPGRADE, CRASHED}, EDIT ". Do not go back to revision 5: it harms"},
        {"a crash after an adopted upgrade",
         {CRASHED, .rollback_target = HARMFUL(4)},
         READ_LOG ". Do not go back to revision 4: it harms"},
        {"a crash long after the change",
         {BACK, CRASHED, .has_long_worked = true},
         "We do not know why it fails. " READ_LOG
         ". The manifest has worked as it is, so a rollback is unlikely to help"},
        {"a crash long after an edit",
         {PLAIN_EDIT, CRASHED, .has_long_worked = true},
         "We do not know why it fails. " READ_LOG
         ". The manifest has worked as it is, so a rollback is unlikely to help"},
        {"an edit of a manifest that has no revision", {CRASHED, .is_edited_lately = true}, EDIT},
        {"a fault that the change brought",
         {BACK, CRASHED, .cure = "Cure it", .fault_is_new = true},
         "Cure it. " GO_BACK},
        {"a fault of the node's",
         {BACK, CRASHED, .cure = "Cure it"},
         "Cure it. The kubelet then starts the pod within 5 minutes, and 'installer-guard restart etcd' does at once"},
        {"a healthy member with no quorum",
         {BACK, .on_node = POD_UNREADY, .cure = "Bring them back"},
         "Bring them back"},
        {"a normal start",
         {BACK, .on_node = POD_UNREADY, .is_settling = true},
         "It is starting, or waits for a pod that is. Look again in a minute"},
        {"kubeadm's manifest is lost",
         {BACK, .program = PROGRAM_ETCD, .is_plain = true, .drift = DRIFT_LOST},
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
        {"crashed, with no rollback target", {OUTAGE, CRASHED}, READ_LOG},
        {"crashed behind a frozen mirror pod", {MIRROR(POD_WELL), CRASHED}, READ_LOG},
        {"crashed for want of another", {BACK, OUTAGE, CRASHED, .broken_dependency = "other"}, REPAIR},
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
        {"never created",
         {BACK, .on_node = POD_NOT_STARTED},
         "Find the cause in 'journalctl -u kubelet'. " GO_BACK},
        {"never loaded",
         {BACK, .on_node = POD_NOT_STARTED, .is_absent = true},
         "Read in 'journalctl -u kubelet' why the manifest does not run. " GO_BACK},
        {"outage, with no runtime", {BACK, OUTAGE}, "See with 'crictl ps -a' whether it runs. " GO_BACK},
        {"outage, but not here",
         {BACK, OUTAGE, .on_node = POD_WELL},
         "It runs, and there is nothing to do on disk"},
        {"outage, and running in vain",
         {BACK, OUTAGE, .on_node = POD_WELL, .broken_dependency = "other"},
         REPAIR},
        {"an API server that runs unheard",
         {BACK, OUTAGE, .program = PROGRAM_API_SERVER, .on_node = POD_WELL, .log_path = "/log/0.log"},
         "It runs, but did not answer us. If it has just started, wait; else check the kubeconfig's address. " READ_LOG
         ". " GO_BACK},
        {"between crashes",
         {BACK, MIRROR(POD_WELL), .on_node = POD_WELL, .log_path = "/log/0.log", .just_crashed = true},
         "It has just restarted, and may be in a crash loop. " READ_LOG ". " GO_BACK},
        {"between crashes for want of another",
         {BACK, .on_node = POD_WELL, .just_crashed = true, .broken_dependency = "other"},
         REPAIR},

        {"degraded beats a blocker",
         {BACK, MIRROR(POD_FAILING), BLOCKER},
         "Find the cause with 'crictl ps -a' and 'crictl logs'. " GO_BACK},
        {"a blocker beats progress",
         {MIRROR(POD_UNREADY), BLOCKER},
         "An installer needs a minute or two. Look"},
        {"a blocker that runs",
         {BLOCKER, .on_node = POD_WELL, .blocker_log_path = "/log/1.log"},
         "An installer needs a minute or two. It still runs: follow it with 'tail -f /log/1.log'"},
        {"a dead blocker",
         {BLOCKER, .on_node = POD_WELL, .blocker_is_being_deleted = true},
         "An installer needs a minute or two. This one is being deleted and does not run; if it stays, run 'kubectl delete pod -n ns installer-3 --force --grace-period=0'"},
        {"a blocker that may be dead",
         {BLOCKER, .blocker_is_being_deleted = true},
         "An installer needs a minute or two. Look"},
        {"failed installer",
         {MIRROR(POD_WELL), .failed_installer = "installer-3", .failed_installer_namespace = "ns"},
         "Read why the installer failed: 'kubectl logs -n ns installer-3'"},
        {"not ready", {MIRROR(POD_UNREADY), .on_node = POD_WELL, .log_path = "/log/0.log"}, READ_LOG},
        {"old mirror pod",
         {BACK, MIRROR(POD_NOT_STARTED), .manifest_is_new = true},
         "Give the kubelet a minute, then read 'journalctl -u kubelet'. " GO_BACK},
        {"mirror pod refused",
         {BACK, MIRROR(POD_NOT_STARTED), .on_node = POD_WELL},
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
		for (enum pod_state run = POD_NOT_STARTED; run <= POD_WELL; run++) {
			struct situation facts = row->facts;

			facts.on_node = run;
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

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(each_situation),
	        cmocka_unit_test(nobody_is_sent_to_crictl_when_the_runtime_was_seen),
	        cmocka_unit_test(every_command_carries_the_directories),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
