package main

import (
	"bufio"
	"io"
	"maps"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/event"
)

// checker compares what the clients observed with an audit export. Anything that is only in the export was
// duplicated or invented. Anything that was observed and is not in the export was lost.
type checker struct {
	*observations
	open struct { // what has not been found in the export yet
		changes  map[int64]event.Position
		firings  map[firing]event.Position
		leases   map[event.Position]attempt
		accepted map[event.Position]bool
		heads    map[event.Position]string
	}
	numbers    map[event.Position]int64     // the number of the change at each position
	due        map[event.Position]time.Time // when the timer of the change at each position is due
	lateSlots  map[firing]bool
	unfinished map[event.Position]*lease // by run
	findings   findings
	totals
}

// totals count what a log holds.
type totals struct{ events, changes, runs, requeues, timers, redeliveries int }

// lease is a run's current lease. The position is zero if the run has none.
type lease struct {
	position  event.Position
	step      string
	until     time.Time
	notBefore time.Time // when the run's delay, sleep or approval ends
}

// exportLine is a line of the export.
type exportLine struct {
	position       event.Position
	line           gjson.Result
	facts, payload gjson.Result
}

func (e exportLine) at() time.Time { return e.line.Get("at").Time() }

func check(r *observations, export io.Reader) (findings, totals, error) {
	r.Lock()
	defer r.Unlock()
	c := &checker{observations: r, findings: r.findings, numbers: map[event.Position]int64{}, due: map[event.Position]time.Time{}, lateSlots: map[firing]bool{}, unfinished: map[event.Position]*lease{}}
	c.open.changes, c.open.firings, c.open.leases = maps.Clone(r.changes), maps.Clone(r.firings), maps.Clone(r.leases)
	c.open.accepted, c.open.heads = maps.Clone(r.accepted), maps.Clone(r.heads)
	lines := bufio.NewScanner(export)
	for lines.Buffer(nil, 4<<20); lines.Scan(); c.events++ {
		line := gjson.Parse(lines.Text())
		c.read(exportLine{line.Get("position").Int(), line, line.Get("facts"), line.Get("payload")})
	}
	c.leftOver()
	return c.findings, c.totals, lines.Err()
}

func (c *checker) read(e exportLine) {
	if hash, kept := c.open.heads[e.position]; kept && hash == e.line.Get("hash").Str {
		delete(c.open.heads, e.position)
	}
	switch kind := e.line.Get("type").Str; kind {
	case "record.created", "record.updated":
		c.changed(e)
	case "run.queued":
		c.unfinished[e.position] = &lease{notBefore: e.facts.Get("until").Time()}
		c.checkDue(e, c.due[positionOf(e.facts.Get("cause.activity").Str)])
		c.totals.runs++
		c.fired(e, e.payload.Get("part").Int())
	case "activity.discarded", "activity.counted":
		c.fired(e, noRun)
	case "activity.requeued":
		c.requeues++
	case "activity.scheduled":
		c.timers++
	case "step.waiting", "step.started", "step.extended", "step.returned", "step.failed", "step.finished", "run.finished":
		c.progressed(kind, e)
	case "run.skipped", "activity.skipped", "activity.errored", "activity.expired", "schedule.missed":
		if !c.skipped(e) {
			c.findings.add(runsOnce, "position %d is %s, which the load gives no cause for: %s", e.position, kind, e.facts.Raw)
		}
	}
}

func (c *checker) changed(e exportLine) {
	number := e.payload.Get("data.n").Int()
	answered, open := c.open.changes[number]
	if !open {
		c.findings.add(writesKept, "change %d, at position %d, is doubled or was never answered", number, e.position)
	} else if answered != 0 && answered != e.position {
		c.findings.add(writesKept, "change %d was answered with position %d, and is at %d", number, answered, e.position)
	}
	delete(c.open.changes, number)
	c.numbers[e.position] = number
	c.noteDue(e)
	c.totals.changes++
}

func (c *checker) fired(e exportLine, part int64) {
	cause := e.facts.Get("cause")
	f, slot := firing{e.facts.Get("trigger").Str, e.payload.Get("n").Int(), part}, slotOf(e.facts.Get("trigger").Str, cause)
	if activity := cause.Get("activity"); activity.Exists() {
		f.number = c.numbers[positionOf(activity.Str)]
	} else if !slot.IsZero() {
		f.number = slot.Unix()
	}
	told, open := c.open.firings[f]
	switch delete(c.open.firings, f); {
	case c.isLate(slot) && !c.lateSlots[f]:
		c.lateSlots[f] = true
	case !open:
		c.findings.add(runsOnce, "%v, at position %d, is doubled or was never owed", f, e.position)
	case told != 0 && told != e.position:
		c.findings.add(runsOnce, "%v was answered with run %d, and is run %d", f, told, e.position)
	}
}

func (c *checker) progressed(kind string, e exportLine) {
	run := positionOf(e.facts.Get("run").Str)
	current := c.unfinished[run]
	switch {
	case current == nil:
		c.findings.add(leasesExclusive, "position %d is %s of run %d, which is not under way", e.position, kind, run)
	case kind == "step.waiting":
		current.notBefore = e.facts.Get("until").Time()
	case isWaitEnding(e):
		c.waited(current, e)
	case kind == "step.started":
		c.checkDue(e, current.notBefore)
		c.leased(run, current, e)
	case kind == "step.extended":
		current.until = e.facts.Get("until").Time()
	case kind == "step.returned":
		if e.facts.Get("lease").Int() != current.position {
			c.findings.add(leasesExclusive, "position %d gives back another lease than the current one of run %d", e.position, run)
		}
		*current = lease{}
	default:
		c.answered(run, current, kind != "step.failed", e)
	}
	if kind == "run.finished" {
		delete(c.unfinished, run)
	}
}

func (c *checker) leased(run event.Position, current *lease, e exportLine) {
	if current.position != 0 {
		if c.redeliveries++; e.at().Before(current.until) {
			c.findings.add(leasesExclusive, "run %d got lease %d while lease %d was live", run, e.position, current.position)
		}
	}
	*current = lease{position: e.position, step: strings.Clone(e.facts.Get("step").Str), until: e.facts.Get("until").Time()}
	if c.open.leases[e.position] == (attempt{step{run, current.step}, e.facts.Get("attempt").Int()}) {
		delete(c.open.leases, e.position)
	}
}

func (c *checker) answered(run event.Position, current *lease, succeeded bool, e exportLine) {
	_, worked := c.leases[current.position]
	switch status := e.facts.Get("status"); {
	case status.Exists() && status.Str != "succeeded":
		c.findings.add(leasesExclusive, "run %d ended as %s: %s", run, status.Str, e.payload.Raw)
	case current.position == 0 || e.facts.Get("lease").Int() != current.position:
		c.findings.add(leasesExclusive, "the result at position %d is not that of the current lease of run %d", e.position, run)
	case succeeded && !worked && !c.deliveries[step{run, current.step}].succeeded:
		c.findings.add(leasesExclusive, "step %s of run %d succeeded, and nobody had carried it out", current.step, run)
	default:
		delete(c.open.accepted, current.position)
	}
	*current = lease{}
}

func (c *checker) leftOver() {
	for number := range c.open.changes {
		c.findings.add(writesKept, "change %d was answered, and is not in the log", number)
	}
	for lease := range c.open.accepted {
		c.findings.add(writesKept, "the result of lease %d was accepted, and is not in the log", lease)
	}
	for position := range c.open.heads {
		c.findings.add(writesKept, "the head that was read at position %d is not in the log", position)
	}
	for f := range c.open.firings {
		c.findings.add(runsOnce, "%v was owed, and is not in the log", f)
	}
	for lease, a := range c.open.leases {
		c.findings.add(leasesExclusive, "lease %d was handed out for %v, and is not in the log", lease, a)
	}
	for run := range c.unfinished {
		c.findings.add(leasesExclusive, "run %d never finished", run)
	}
	ids := map[string]step{}
	for s, d := range c.deliveries {
		if other, taken := ids[d.id]; taken {
			c.findings.add(leasesExclusive, "%v and %v were delivered under one id", s, other)
		}
		ids[d.id] = s
	}
}
