package ledger

import (
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/queue"
)

// LaneKey names a lane in a workspace.
type LaneKey struct {
	Workspace domain.WorkspaceID
	Lane      domain.Lane
}

// Filled yields the lanes that a commit put runs in, some more than once.
func Filled(events []domain.Event) func(yield func(domain.Lane) bool) {
	return func(yield func(domain.Lane) bool) {
		var last domain.Lane
		for _, e := range events {
			if f, routed := e.Fact.(domain.Routed); routed && f.To() != last {
				if last = f.To(); last != "" && !yield(last) {
					return
				}
			}
		}
	}
}

// trustFloor is how long a floor is used. After that one claim reads its lane
// from the start, which finds whatever a repair or a clock may have put there.
const trustFloor = 2 * time.Second

// Floors remembers, for the lanes in use, the time before which nothing is due.
type Floors struct {
	mu     sync.Mutex
	floors *lru.Cache[LaneKey, floor]
}

type floor struct{ at, since time.Time }

// NewFloors remembers none.
func NewFloors() *Floors {
	floors, _ := lru.New[LaneKey, floor](10_000)
	return &Floors{floors: floors}
}

// Get gives a lane's floor.
func (f *Floors) Get(key LaneKey) time.Time {
	f.mu.Lock()
	defer f.mu.Unlock()
	known, found := f.floors.Get(key)
	if !found || time.Since(known.since) > trustFloor {
		known = floor{queue.Rewind, time.Now()}
		f.floors.Add(key, known)
	}
	return known.at
}

// Raise moves a floor from where a claim found it to where that claim left it.
func (f *Floors) Raise(key LaneKey, from, to time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if known, _ := f.floors.Peek(key); !known.at.Before(from) && to.After(known.at) {
		f.floors.Add(key, floor{to, known.since})
	}
}

// Until says how soon a lane has a run due, and false if it is empty.
func (f *Floors) Until(s *eventstore.Session, key LaneKey) (time.Duration, bool) {
	due := queue.NextDue(s, key.Lane, f.Get(key))
	return due.Sub(s.Now), !due.IsZero()
}
