/*
 * The turn that etcd and kube-apiserver share. turn.pml has the details of one Lease, which are single steps here.
 *
 * Each of three nodes restarts either pod, and the first may restart both. A restart of etcd takes the node's API
 * server down too, and that comes back later. Two API servers must never be down at once, which covers the members.
 *
 * Either the last node is lost at the start, with its mirror pods frozen at Ready, or it runs release 0.2.0. That
 * release takes one Lease, and goes by mirror pods. It would end another's turn after a time, so with such a node
 * the others are assumed to end their own.
 *
 * Each WITHOUT_ macro takes out one part of the protocol, and test_turn_model.py shows that it is needed.
 */
#define NODES 3
#define RUNS 4
#define NOBODY RUNS
#define node_of(run) ((run) % NODES)

#define ETCD 0
#define API 1

#define UNMARKED 0
#define MARKED 1
#define RESERVED 2

/* One Lease for each pod. */
byte holder[2] = NOBODY;
byte mark[2];

bool has_old_release;
bool has_committed[RUNS];
/* The run is alive, and may yet go back although its pod looks well. */
bool is_on_trial[RUNS];

typedef Node {
	/* The manifest has changed, and the kubelet has not acted yet. No question shows this. */
	bool is_pending[2];
	bool is_down[2];
	/* It was lost, and its mirror pods still say Ready. */
	bool is_frozen
};
Node nodes[NODES];

#define here nodes[node_of(me)]
#define peer(step) nodes[(node_of(me) + step) % NODES]
#define serves(node) (!node.is_down[ETCD] && !node.is_down[API])
#define looks_ready(node, pod) (node.is_frozen || !node.is_down[pod])
#define peers_look_ready (looks_ready(peer(1), pod) && looks_ready(peer(2), pod))
#define has_new_pod(run, pod) (has_committed[run] && !nodes[node_of(run)].is_pending[pod] && !nodes[node_of(run)].is_down[pod])

#ifdef WITHOUT_ASKING
#define peers_are_well peers_look_ready
#else
#define peers_are_well (peers_look_ready && serves(peer(1)) && serves(peer(2)))
#endif

#ifdef WITHOUT_WAIT_FOR_API_SERVER
#define is_back(run, pod) has_new_pod(run, pod)
#else
#define is_back(run, pod) (has_new_pod(run, pod) && serves(nodes[node_of(run)]))
#endif

/* An unmarked turn may lapse at any moment. A reservation counts for nothing: the Lease that it serves does. */
#ifdef WITHOUT_PATIENCE_WITH_TRIAL
#define runs(lease) (mark[lease] == MARKED && !is_back(holder[lease], lease))
#else
#define runs(lease) (mark[lease] == MARKED && (is_on_trial[holder[lease]] || !is_back(holder[lease], lease)))
#endif

#ifdef WITHOUT_SHARING
#define needs(lease) (lease == pod)
#else
#define needs(lease) true
#endif
#define may_take_both (!(needs(ETCD) && runs(ETCD)) && !(needs(API) && runs(API)))

#ifdef WITHOUT_PATIENCE_AFTER_OWN_CHANGE
#define is_down_already here.is_down[pod]
#else
#define is_down_already (here.is_down[pod] && !(mark[ETCD] == MARKED && node_of(holder[ETCD]) == node_of(me)))
#endif

inline write_lease(lease, new_holder, new_mark)
{
	holder[lease] = new_holder;
	mark[lease] = new_mark
}

inline take(lease)
{
	if
	:: needs(lease) -> write_lease(lease, me, UNMARKED)
	:: else
	fi
}

inline free(lease)
{
	if
	:: holder[lease] == me -> write_lease(lease, NOBODY, UNMARKED)
	:: else
	fi
}

inline commit()
{
	here.is_pending[pod] = true;
	has_committed[me] = true
}

proctype kubelet(byte me)
{
end:	do
	:: d_step {
		here.is_pending[ETCD] || here.is_pending[API] ->
		here.is_down[ETCD] = here.is_down[ETCD] || here.is_pending[ETCD];
		here.is_down[API] = true;
		here.is_pending[ETCD] = false;
		here.is_pending[API] = false;
		assert(nodes[0].is_down[API] + nodes[1].is_down[API] + nodes[2].is_down[API] <= 1)
	}
	:: d_step { here.is_down[ETCD] -> here.is_down[ETCD] = false }
	:: d_step { here.is_down[API] && !here.is_down[ETCD] -> here.is_down[API] = false; here.is_frozen = false }
	od
}

proctype install(byte me; byte pod)
{
end_start:
	if
	/* Only the first node has a second run, which may find its pod down. */
	:: atomic { me == NODES && mark[API] != MARKED && is_down_already && !here.is_pending[API] -> commit(); goto done }
	:: atomic { may_take_both -> take(ETCD) }
	fi;
	atomic {
		if
		:: !may_take_both -> goto give_back
		:: else -> take(API)
		fi
	}
	if
	:: peers_are_well
	:: else -> goto give_back
	fi;
	atomic {
		if
		:: holder[pod] == me -> mark[pod] = MARKED
		:: else -> goto give_back
		fi
	}
	atomic {
		if
		:: needs(1 - pod) && holder[1 - pod] != me -> goto give_back
#ifdef WITHOUT_RESERVATION
		:: needs(1 - pod) && holder[1 - pod] == me -> free(1 - pod)
#else
		:: needs(1 - pod) && holder[1 - pod] == me -> mark[1 - pod] = RESERVED
#endif
		:: else
		fi
	}
	d_step { commit(); is_on_trial[me] = (me == 1) }

	/* The second node's trial finds a check that fails, and goes back. */
	if
	:: atomic { is_on_trial[me] && is_back(me, pod) -> commit(); is_on_trial[me] = false }
	:: d_step { is_on_trial[me] = false }
	fi;

	/* With no trial, or if it dies now, the run leaves its turn for the others to end. */
	if
	:: atomic { is_back(me, pod) -> free(pod) }; d_step { free(1 - pod) }
	:: !has_old_release
	fi;
#ifdef SHOW_THAT_ALL_CAN_FINISH
	assert(!(has_committed[0] && has_committed[1] && has_committed[2] && has_committed[3]));
#endif
	goto done;

give_back:
	atomic { free(ETCD); free(API); goto end_start }
done:
	skip
}

proctype install_0_2(byte me; byte pod)
{
end_start:
	atomic { mark[pod] == UNMARKED -> write_lease(pod, me, UNMARKED) }
	atomic {
		if
		:: holder[pod] == me && peers_look_ready -> mark[pod] = MARKED
		:: else -> free(pod); goto end_start
		fi
	}
	d_step { commit() }
	atomic { has_new_pod(me, pod) -> free(pod) }
}

init
{
	byte first, second, third;

	atomic {
		select (first : ETCD .. API);
		select (second : ETCD .. API);
		select (third : ETCD .. API);
		run kubelet(0);
		run kubelet(1);
		run kubelet(2);
		run install(0, first);
		run install(1, second);
		if
		:: first == ETCD -> run install(NODES, API)
		:: else
		fi;
		if
		:: run install(2, third)
		:: has_old_release = true; run install_0_2(2, third)
		:: nodes[2].is_down[ETCD] = true; nodes[2].is_down[API] = true; nodes[2].is_frozen = true
		fi
	}
}
