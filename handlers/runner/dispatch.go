package runner

import (
	"context"
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/panics"
	"github.com/onset-engine/onset/eventstore/vault"
	"github.com/onset-engine/onset/handlers/poller"
	"github.com/onset-engine/onset/handlers/runops"
	"github.com/onset-engine/onset/projections/configuration"
)

// dispatch leases as many of a host's due deliveries as there is capacity for, and starts them.
func (r *Runner) dispatch(key runops.QueueKey) (wait time.Duration, _ error) {
	var claimed runops.Claimed
	cursor := r.cursors.Get(key)
	wait = poller.Idle // the host queue wakes this step when it has capacity, and so does the poll
	if err := r.lease(key, false, func(tx *eventstore.Tx, capacity int) []runops.LoadedRun {
		if claimed, wait = runops.Claim(tx, key.Queue, cursor, runops.Demand{Limit: capacity, Lease: deliveryLease, Divert: r.deferrer(tx)}), 0; !claimed.More {
			wait = r.untilNext(tx.Session, key)
		}
		return claimed.Runs
	}); err != nil {
		return 0, err
	}
	r.cursors.Raise(key, cursor, claimed.Cursor)
	return wait, nil
}

// lease starts the deliveries to a host that choose has leased. It does not call choose while there is no capacity.
func (r *Runner) lease(host runops.QueueKey, probes bool, choose func(tx *eventstore.Tx, capacity int) []runops.LoadedRun) error {
	if r.hosts.capacity(host) == 0 {
		return nil
	}
	var runs []runops.LoadedRun
	var shared *claimContext
	var invalidations int
	err := r.store.Append(host.Workspace, eventstore.Command{Actor: event.ActorRunner, Decide: func(tx *eventstore.Tx) error {
		// Capacity is reserved inside the command, because the commands of a workspace run one at a time.
		r.hosts.reserve(host, -len(runs))
		runs = nil
		if capacity := r.hosts.capacity(host); capacity > 0 {
			runs = choose(tx, capacity)
		}
		if invalidations = r.hosts.reserve(host, len(runs)); len(runs) > 0 {
			shared = r.newClaimContext(tx, host, runs)
		}
		return nil
	}})
	if err != nil {
		r.hosts.reserve(host, -len(runs))
	} else if len(runs) > 0 {
		r.start(shared, runs, invalidations, probes)
	}
	return err
}

// claimContext holds what the deliveries of one claim share.
type claimContext struct {
	key     runops.QueueKey
	signers Signers
	secrets map[string]string
	types   record.DeclaredTypes
	now     time.Time
	model   *workflow.ModelSettings
}

func (r *Runner) newClaimContext(tx *eventstore.Tx, key runops.QueueKey, runs []runops.LoadedRun) *claimContext {
	c := configuration.Current(tx.Session)
	shared := &claimContext{key, SignersOf(tx.Session, r.vault, c), r.secrets(tx.Session, runs), c.RecordTypes, tx.Now, c.Settings.Model}
	if key.Queue == workflow.ScreenStep.Queue && shared.model != nil {
		shared.secrets[shared.model.Secret], _ = r.vault.Get(tx.Session, vault.NamedSecret, shared.model.Secret)
	}
	return shared
}

// start adds leased runs to their host queue, and starts the completer and the senders.
func (r *Runner) start(shared *claimContext, runs []runops.LoadedRun, invalidations int, probes bool) {
	now, deliveries := time.Now(), make([]*delivery, len(runs))
	for i := range runs {
		deliveries[i] = &delivery{LoadedRun: runs[i], claimContext: shared, leased: now, probe: probes}
	}
	q, needsCompleter := r.hosts.add(shared.key, deliveries, invalidations)
	if needsCompleter {
		r.working.Go(func() {
			panics.Restart(r.hosts.calls, r.store.Log, "storing the results of deliveries", func(context.Context) { r.runCompleter(q) })
		})
	}
	r.startSenders(q, now)
}

// startSenders starts a sender for each waiting delivery that may begin. Each sender continues until no delivery may
// begin.
func (r *Runner) startSenders(q *hostQueue, now time.Time) {
	for d := r.hosts.next(q, now); d != nil; d = r.hosts.next(q, now) {
		r.working.Go(func() { panics.Log(r.store.Log, "sending deliveries", func() { r.sendFrom(q, d) }) })
	}
}

// sendFrom makes one delivery, and then the deliveries that wait in the same host queue. A delivery that panics has
// no outcome, and is repeated when its lease ends.
func (r *Runner) sendFrom(q *hostQueue, first *delivery) {
	for d := first; d != nil; d = r.hosts.next(q, time.Now()) {
		if panics.Log(r.store.Log, "a delivery", func() { r.deliver(d) }) {
			d.dropped = true
		}
		if wake := r.hosts.finish(q, d, time.Now()); wake {
			r.queues.WakeIn(q.key, 0)
		}
	}
}
