package checker

import (
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/event"
)

// flowKey is one key of one limit.
type flowKey struct {
	trigger string
	value   int64
}

// limitedRun is a run of a trigger that has flow control.
type limitedRun struct {
	key      flowKey
	position event.Position
	number   int64 // of the change that caused the run
	opened   time.Time
	jumps    int // how often the clock had jumped back when the run was opened
	passed   bool
}

// flowChecker follows the runs of each key through the export. It does not read the counters that Onset keeps.
type flowChecker struct {
	*Findings
	keys    map[event.Position]flowKey // by the position of the change
	runs    map[event.Position]*limitedRun
	waiting map[flowKey][]*limitedRun // the runs that have not passed their limit, oldest first
	holder  map[flowKey]event.Position
	passes  map[flowKey][]time.Time // the latest times at which runs passed a throttle
	jumps   int
	held    map[string]int // how many runs each limit held back
}

func newFlowChecker(f *Findings) *flowChecker {
	return &flowChecker{
		Findings: f, keys: map[event.Position]flowKey{}, runs: map[event.Position]*limitedRun{}, waiting: map[flowKey][]*limitedRun{},
		holder: map[flowKey]event.Position{}, passes: map[flowKey][]time.Time{}, held: map[string]int{},
	}
}

func (c *flowChecker) changed(e exportLine) {
	if of := e.facts.Get("type").Str; of == Serialized || of == Throttled || of == Debounced {
		c.keys[e.position] = flowKey{of, e.payload.Get("data.key").Int()}
	}
}

func (c *flowChecker) opened(e exportLine, number int64) {
	key, limited := c.keys[e.activity()]
	if !limited {
		return
	}
	r := &limitedRun{key: key, position: e.position, number: number, opened: e.at(), jumps: c.jumps}
	c.runs[e.position], c.waiting[key] = r, append(c.waiting[key], r)
	if !e.facts.Get("hold").Exists() {
		c.pass(r, e)
	} else if key.trigger != Debounced || len(c.waiting[key]) > 1 {
		c.held[key.trigger]++
	}
}

// jumped forgets the throttles' windows, because a window may end early when the clock goes back.
func (c *flowChecker) jumped() {
	c.jumps++
	clear(c.passes)
}

func (c *flowChecker) progressed(kind string, run event.Position, e exportLine) {
	switch r := c.runs[run]; {
	case r == nil:
	case kind == "run.gathered":
		c.gathered(r, e)
	case kind == "run.released" && r.key.trigger != Debounced:
		c.pass(r, e)
	case kind == "step.started" && !r.passed:
		c.Add(LimitsKept, "run %d started at position %d, before it had passed its limit", run, e.position)
	case kind == "run.finished":
		if delete(c.runs, run); c.holder[r.key] == run {
			delete(c.holder, r.key)
		}
	}
}

func (c *flowChecker) pass(r *limitedRun, e exportLine) {
	if i := slices.Index(c.waiting[r.key], r); i < 0 {
		c.Add(LimitsKept, "run %d passed its limit twice", r.position)
	} else if c.waiting[r.key] = slices.Delete(c.waiting[r.key], i, i+1); i > 0 {
		c.Add(LimitsKept, "run %d overtook run %d", r.position, c.waiting[r.key][0].position)
	}
	switch r.passed = true; r.key.trigger {
	case Debounced:
		c.Add(LimitsKept, "run %d was not debounced", r.position)
	case Serialized:
		if other, taken := c.holder[r.key]; taken {
			c.Add(LimitsKept, "run %d passed while run %d held the only place", r.position, other)
		}
		c.holder[r.key] = r.position
	case Throttled:
		// Wherever the windows begin, one period touches at most two of them.
		passes := c.passes[r.key]
		if passes = append(passes, e.at()); len(passes) > 2*ThrottleLimit {
			if span := e.at().Sub(passes[0]); span < FlowPeriod {
				c.Add(LimitsKept, "run %d is the last of %d that passed a throttle in %s", r.position, len(passes), span)
			}
			passes = passes[1:]
		}
		c.passes[r.key] = passes
	}
}

// gathered checks that a window closed after a quiet period, and that it has the inputs of all the firings before it.
func (c *flowChecker) gathered(r *limitedRun, e exportLine) {
	waiting := c.waiting[r.key]
	end := slices.Index(waiting, r) + 1
	var owed, got []int64
	for _, firing := range waiting[:end] {
		owed = append(owed, firing.number)
	}
	for _, input := range e.payload.Array() {
		got = append(got, input.Int())
	}
	if !slices.Equal(owed, got) {
		c.Add(LimitsKept, "run %d gathered the inputs %v, and its window had %v", r.position, got, owed)
	}
	due := r.opened.Add(FlowPeriod)
	if e.at().Before(due) || end < len(waiting) && waiting[end].jumps == r.jumps && waiting[end].opened.Before(due) {
		c.Add(LimitsKept, "the window of run %d closed before its key had been quiet for a period", r.position)
	}
	r.passed, c.waiting[r.key] = true, waiting[end:]
}

func (c *flowChecker) leftOver() {
	for _, waiting := range c.waiting {
		for _, r := range waiting {
			c.Add(LimitsKept, "run %d of %s never passed its limit, and no other run did its work", r.position, r.key.trigger)
		}
	}
}
