package progress

import (
	"sync"
	"time"
)

// A Tally counts completed work. It wakes its one waiter only at the goal, so that watching a contender takes
// almost no CPU from it.
type Tally struct {
	mu      sync.Mutex
	count   int
	goal    int
	reached chan struct{}
}

// Add counts n more.
func (t *Tally) Add(n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.count += n
	if t.reached != nil && t.count >= t.goal {
		close(t.reached)
		t.reached = nil
	}
}

// Await returns the count once it reaches goal, or else after a second.
func (t *Tally) Await(goal int) int {
	reached := make(chan struct{})
	t.mu.Lock()
	t.goal, t.reached = goal, reached
	t.mu.Unlock()
	t.Add(0)

	select {
	case <-reached:
	case <-time.After(time.Second):
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.count
}
