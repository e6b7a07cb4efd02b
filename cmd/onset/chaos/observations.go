package main

import (
	"sync"
	"time"

	"github.com/onset-engine/onset/domain/event"
)

// firing is one result that a trigger must produce: a run, or an entry that says why there is none.
type firing struct {
	trigger string
	number  int64 // the number of the change, call or item, or the slot in Unix seconds
	part    int64 // the element of a fan-out, or one of the constants below
}

const (
	noRun     = -1
	cancelled = -2 // a run that reaches no worker
)

// step is one step of one run.
type step struct {
	run  event.Position
	name string
}

// attempt is what a worker was handed under a lease.
type attempt struct {
	step
	number int64
}

// delivery is what the receiver saw of a step.
type delivery struct {
	id        string
	succeeded bool
}

// observations is what the clients of one workspace saw. None of it is read from the audit export. Positions are
// taken from ids, and are zero where the client got no id.
type observations struct {
	sync.Mutex
	changes    map[int64]event.Position // answered writes, by the number in their data
	firings    map[firing]event.Position
	runs       int // how many of the firings are runs
	leases     map[event.Position]attempt
	accepted   map[event.Position]bool // the leases whose results were accepted
	deliveries map[step]delivery
	heads      map[event.Position]string
	worked     map[event.Position]bool // the runs that have reached a worker, except for runs of slots after lastSlot
	lastSlot   time.Time               // later slots need not have a run; zero until the load ends
	findings
}

func newObservations() *observations {
	return &observations{
		changes: map[int64]event.Position{}, firings: map[firing]event.Position{}, leases: map[event.Position]attempt{},
		accepted: map[event.Position]bool{}, deliveries: map[step]delivery{}, heads: map[event.Position]string{}, worked: map[event.Position]bool{},
	}
}

func (r *observations) withLock(change func()) {
	r.Lock()
	defer r.Unlock()
	change()
}

// expect notes a firing that the log must hold. The caller holds the lock.
func (r *observations) expect(f firing, run event.Position) {
	if r.firings[f] = run; f.part >= 0 {
		r.runs++
	}
}

// handed notes that a worker got a lease. The caller holds the lock.
func (r *observations) handed(lease event.Position, a attempt, slot time.Time) {
	if earlier, again := r.leases[lease]; again {
		r.add(leasesExclusive, "lease %d was handed out twice, for %v and %v", lease, earlier, a)
	}
	if r.leases[lease] = a; !r.isLate(slot) {
		r.worked[a.run] = true
	}
}

func (r *observations) isLate(slot time.Time) bool {
	return !r.lastSlot.IsZero() && slot.After(r.lastSlot)
}

// delivered notes a delivery to the receiver. The caller holds the lock.
func (r *observations) delivered(s step, id string, succeeded bool) {
	earlier, again := r.deliveries[s]
	if again && earlier.id != id {
		r.add(leasesExclusive, "%v was delivered under the ids %s and %s", s, earlier.id, id)
	}
	r.deliveries[s] = delivery{id, succeeded || earlier.succeeded}
}

func positionOf(id string) event.Position {
	var parsed event.ID
	_ = parsed.UnmarshalText([]byte(id)) // Text that is not an id results in zero.
	return parsed.Position()
}
