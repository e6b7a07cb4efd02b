package wakeup

import (
	"sync"
	"time"
)

// turnPatience is how long a poll waits for its turn, so that one slow poll holds up no other for long.
const turnPatience = 200 * time.Millisecond

// Turns makes a node's periodic polls run one after another. They would otherwise all begin together, and an idle node would keep a
// database connection for each. The zero value is ready for use.
type Turns struct {
	once  sync.Once
	taken chan struct{}
}

// Take calls poll once no other poll is running, or after a short wait.
func (t *Turns) Take(poll func()) {
	t.once.Do(func() { t.taken = make(chan struct{}, 1) })
	select {
	case t.taken <- struct{}{}:
		defer func() { <-t.taken }()
	case <-time.After(turnPatience):
	}
	poll()
}
