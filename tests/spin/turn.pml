/*
 * One Lease of docs/maintainers/turn-protocol.md; shared_turn.pml has the rest. Three nodes make one change at once, which may be good or bad.
 *
 * A run may crash and be started again, or pause between any two steps. An answer may be lost. A mirror pod may
 * lag for as long as it likes. Two things must hold: two members are never down at once, and a bad change
 * never runs on a second node.
 *
 * There is no clock. An unmarked turn may be taken away at any moment, and the fence may close at any moment.
 * The one assumption about time is in has_kept_its_pod().
 *
 * Each WITHOUT_ macro takes out one part of the protocol, and test_turn_model.py shows that it is needed.
 */
#define NODES 3
#define NOBODY NODES

/* A manifest, and the pod that the kubelet makes of it. RESTORED is the old one again, after a rollback. */
#define OLD 0
#define NEW 1
#define RESTORED 2

bool change_is_bad;

/* The Lease. In place of a version, each node has a flag that any write since its last read sets. */
byte holder = NOBODY;
bool marked;
bool failure_noted;
bool written_since_read[NODES];
/* The holder is an earlier run on its node. This stands for the random part of its name. */
bool holder_is_dead;

byte manifest[NODES];
bool fence_is_open[NODES];
byte pod[NODES];
bool is_down[NODES];
byte mirror[NODES];
bool mirror_is_unready[NODES];
byte bad_pods;

#define is_ours (holder == me && !holder_is_dead)
#define peers_look_well (!mirror_is_unready[(me + 1) % NODES] && !mirror_is_unready[(me + 2) % NODES])
#define shows(node, which) (mirror[node] == which && !mirror_is_unready[node])
#define runs_its_manifest(node) (pod[node] == manifest[node] && !is_down[node])

/*
 * The old mirror pod has stayed Ready for longer than the fence, the kubelet's delay and the grace period together,
 * and the kubelet has been heard from since. So no commit can follow, and it has reported on any that was made.
 */
#ifdef WITHOUT_EVIDENCE
#define has_kept_its_pod(node) (shows(node, OLD) && !fence_is_open[node])
#else
#define has_kept_its_pod(node) (shows(node, OLD) && !fence_is_open[node] && pod[node] == OLD && runs_its_manifest(node))
#endif

inline change_version()
{
	written_since_read[0] = true;
	written_since_read[1] = true;
	written_since_read[2] = true
}

inline write_lease(new_holder, new_mark)
{
	holder = new_holder;
	marked = new_mark;
	holder_is_dead = false;
	change_version()
}

/* The node's kubelet, the passing of its time, and whoever undoes a bad change: a trial, `resume` or an admin. */
proctype node(byte me)
{
end:	do
	:: d_step {
		pod[me] != manifest[me] ->
		pod[me] = manifest[me];
		is_down[me] = true;
		bad_pods = bad_pods + (change_is_bad && pod[me] == NEW);
		assert(is_down[0] + is_down[1] + is_down[2] <= 1);
		assert(bad_pods <= 1)
	}
	:: d_step { is_down[me] && !(change_is_bad && pod[me] == NEW) -> is_down[me] = false }
	:: d_step {
		mirror[me] != pod[me] || mirror_is_unready[me] != is_down[me] ->
		mirror[me] = pod[me];
		mirror_is_unready[me] = is_down[me]
	}
	:: d_step { fence_is_open[me] -> fence_is_open[me] = false }
	/* If the kubelet has not seen the change, it will see nothing. */
	:: d_step { change_is_bad && manifest[me] == NEW -> manifest[me] = (pod[me] == OLD -> OLD : RESTORED) }
	od
}

proctype install(byte me)
{
	/* From the last look at the Lease. */
	byte other;
	bool saw_rollback;

#ifdef WITHOUT_TURN
end_look:
	peers_look_well;
	manifest[me] = NEW
#else
start:
	atomic {
		other = 0;
		saw_rollback = false;
		if
		:: is_ours -> goto look_at_peers
		:: holder == NOBODY -> write_lease(me, false); goto answer
		:: holder != NOBODY && !is_ours -> other = holder; written_since_read[me] = false
		fi
	}

	/* The holder's mirror pod is read after the Lease. If the Lease has changed, the write that follows fails. */
	atomic {
		if
		:: !marked
		:: marked && shows(other, NEW)
		:: marked && shows(other, RESTORED) -> saw_rollback = true
		:: marked && has_kept_its_pod(other)
		:: marked && other == me -> goto inherit
		:: goto start
		fi
	}
	atomic {
		if
		:: written_since_read[me] -> goto start
		:: else ->
#ifndef WITHOUT_NOTE_OF_FAILURE
			failure_noted = failure_noted || saw_rollback;
#endif
			write_lease(me, false)
		fi;
		other = 0;
		saw_rollback = false
	}
answer:
	if
	:: goto start /* It was lost. */
	:: goto crash
	:: goto look_at_peers
	fi;

look_at_peers:
	atomic {
		fence_is_open[me] = true;
		if
		:: !peers_look_well -> goto give_back
		:: else
		fi
	}
mark:
	atomic {
		if
		:: failure_noted -> goto give_back
#ifdef WITHOUT_COMPARE_AND_SWAP
		:: else -> write_lease(me, true)
#else
		:: !failure_noted && is_ours -> write_lease(me, true)
		:: else -> fence_is_open[me] = false; goto start
#endif
		fi
	}
	if
	:: goto mark /* The answer was lost. */
	:: goto crash
	:: goto give_back /* A lock was busy. */
	:: goto commit
	fi;

	/* The mark of an earlier run on our node passes to us, and the Lease is never unmarked in between. */
inherit:
	atomic {
		other = 0;
		if
		:: peers_look_well -> fence_is_open[me] = true
		:: else -> goto start
		fi
	}
	atomic {
		if
		:: !written_since_read[me] && !failure_noted -> write_lease(me, true)
		:: else -> fence_is_open[me] = false; goto start
		fi
	}

commit:
	atomic {
		if
#ifdef WITHOUT_FENCE
		:: manifest[me] = NEW
#else
		:: fence_is_open[me] -> manifest[me] = NEW
		:: else -> goto give_back
#endif
		fi
	}

	/* With no trial, or if it dies now, the run leaves its turn for the others to end. */
	atomic {
		fence_is_open[me] = false;
		if
		:: manifest[me] == NEW && runs_its_manifest(me) && is_ours -> write_lease(NOBODY, false)
		:: manifest[me] != NEW ->
			failure_noted = true;
			if
			:: is_ours && runs_its_manifest(me) -> write_lease(NOBODY, false)
			:: change_version()
			fi
		:: skip
		fi;
#ifdef SHOW_THAT_ALL_CAN_FINISH
		assert(!(pod[0] == NEW && pod[1] == NEW && pod[2] == NEW));
#endif
		goto done
	}

give_back:
	atomic {
		fence_is_open[me] = false;
		if
		:: is_ours -> write_lease(NOBODY, false)
		:: else
		fi;
		if
		:: failure_noted -> goto done
		:: else -> goto start
		fi
	}

crash:
	atomic {
		fence_is_open[me] = false;
		holder_is_dead = holder_is_dead || holder == me;
		goto start
	}

done:
	skip
#endif
}

init
{
	byte i;

	atomic {
#ifndef GOOD_CHANGE
		if
		:: change_is_bad = true
		:: skip
		fi;
#endif
		for (i : 0 .. NODES - 1) {
			run node(i);
			run install(i)
		}
	}
}
