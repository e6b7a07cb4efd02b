package riverpeer

import (
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/cmd/bench/progress"
)

// completions notes when each of River's jobs was completed, once it has been started.
type completions struct {
	mu      sync.Mutex
	started bool
	jobs    []completion
}

type completion struct {
	args []byte
	at   time.Time
}

func (c *completions) start() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.started = true
}

func (c *completions) note(args []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.started {
		c.jobs = append(c.jobs, completion{args, time.Now()})
	}
}

func (c *completions) lags() (millis []float64, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	millis = make([]float64, len(c.jobs))
	for i := 0; i < len(millis) && err == nil; i++ {
		millis[i], err = progress.LagOf(gjson.GetBytes(c.jobs[i].args, "record").Str, c.jobs[i].at)
	}
	return millis, err
}
