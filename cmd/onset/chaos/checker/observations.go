package checker

import (
	"sync"
	"time"

	"github.com/onset-engine/onset/domain/event"
)

// Firing is one result that a trigger must produce: a run, or an entry that says why there is none.
type Firing struct {
	Trigger string
	Number  int64 // the number of the change, call or item, or the slot in Unix seconds
	Part    int64 // the element of a fan-out, or one of the constants below
}

const (
	NoRun     = -1
	Cancelled = -2 // a run that reaches no worker
)

// reachesAWorker reports whether each run of a trigger is sure to reach a worker.
func reachesAWorker(trigger string) bool { return trigger != Debounced && trigger != Erasable }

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

// Observations is what the clients of one workspace saw. None of it is read from the audit export. Positions are
// taken from ids, and are zero where the client got no id.
type Observations struct {
	sync.Mutex
	Changes    map[int64]event.Position // answered writes, by the number in their data
	firings    map[Firing]event.Position
	Runs       int // how many of the firings are runs that must reach a worker
	leases     map[event.Position]attempt
	Accepted   map[event.Position]bool // the leases whose results were accepted
	deliveries map[step]delivery
	Heads      map[event.Position]string
	Erased     map[event.Position]int64 // the numbers of the changes that were erased
	Worked     map[event.Position]int64 // the runs that have reached a worker, each with its slot in Unix seconds; it has no slots after LastSlot
	LastSlot   time.Time                // later slots need not have a run; zero until the load ends
	Findings
}

func NewObservations() *Observations {
	return &Observations{
		Changes: map[int64]event.Position{}, firings: map[Firing]event.Position{}, leases: map[event.Position]attempt{},
		Accepted: map[event.Position]bool{}, deliveries: map[step]delivery{}, Heads: map[event.Position]string{},
		Erased: map[event.Position]int64{}, Worked: map[event.Position]int64{},
	}
}

func (r *Observations) WithLock(change func()) {
	r.Lock()
	defer r.Unlock()
	change()
}

// Expect notes a firing that the log must hold. The caller holds the lock.
func (r *Observations) Expect(f Firing, run event.Position) {
	if r.firings[f] = run; f.Part >= 0 && reachesAWorker(f.Trigger) {
		r.Runs++
	}
}

// Handed notes that a worker got a lease on an attempt of the step "work". The caller holds the lock.
func (r *Observations) Handed(lease, run event.Position, number int64, trigger string, slot time.Time) {
	a := attempt{step{run, "work"}, number}
	if earlier, again := r.leases[lease]; again {
		r.Add(LeasesExclusive, "lease %d was handed out twice, for %v and %v", lease, earlier, a)
	}
	if r.leases[lease] = a; !r.IsLate(slot) && reachesAWorker(trigger) {
		r.Worked[a.run] = slot.Unix()
	}
}

func (r *Observations) IsLate(slot time.Time) bool {
	return !r.LastSlot.IsZero() && slot.After(r.LastSlot)
}

// Delivered notes a delivery of the step "call" to the receiver. The caller holds the lock.
func (r *Observations) Delivered(run event.Position, id string, succeeded bool) {
	s := step{run, "call"}
	earlier, again := r.deliveries[s]
	if again && earlier.id != id {
		r.Add(LeasesExclusive, "%v was delivered under the ids %s and %s", s, earlier.id, id)
	}
	r.deliveries[s] = delivery{id, succeeded || earlier.succeeded}
}

func PositionOf(id string) event.Position {
	var parsed event.ID
	_ = parsed.UnmarshalText([]byte(id)) // Text that is not an id results in zero.
	return parsed.Position()
}
