// Package checker compares what the fault suite's clients observed with a workspace's audit export, and says which
// promises were broken. It talks to no node.
package checker

import (
	"bufio"
	"cmp"
	"io"
	"maps"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/event"
)

// checker is the state of one call of Check.
type checker struct {
	*Observations
	open struct { // what has not been found in the export yet
		changes  map[int64]event.Position
		firings  map[Firing]event.Position
		leases   map[event.Position]attempt
		accepted map[event.Position]bool
		heads    map[event.Position]string
	}
	numbers         map[event.Position]int64     // the number of the change at each position
	due             map[event.Position]time.Time // when the timer of the change at each position is due
	lateSlots       map[Firing]bool
	unfinished      map[event.Position]*lease // by run
	transactionEnds map[string]event.Position // by the id of a record whose label is still to come
	erasedRuns      map[event.Position]bool
	wentBack        time.Duration // the sum of the clock's jumps so far
	flow            *flowChecker
	findings        Findings
	totals          Totals
}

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
	wentBack       time.Duration
}

// steady converts a time of the line to a clock that never goes back. The checker compares only such times.
func (e exportLine) steady(t time.Time) time.Time { return t.Add(e.wentBack) }

func (e exportLine) at() time.Time            { return e.steady(e.line.Get("at").Time()) }
func (e exportLine) until() time.Time         { return e.steady(e.facts.Get("until").Time()) }
func (e exportLine) activity() event.Position { return PositionOf(e.facts.Get("cause.activity").Str) }

// Check reads an export. Anything that is only in the export was duplicated or invented. Anything that was observed
// and is not in the export was lost.
func Check(r *Observations, export io.Reader) (Findings, Totals, error) {
	r.Lock()
	defer r.Unlock()
	c := &checker{Observations: r, findings: r.Findings, numbers: map[event.Position]int64{}, due: map[event.Position]time.Time{}, lateSlots: map[Firing]bool{}, unfinished: map[event.Position]*lease{}}
	c.open.changes, c.open.firings, c.open.leases = maps.Clone(r.Changes), maps.Clone(r.firings), maps.Clone(r.leases)
	c.open.accepted, c.open.heads = maps.Clone(r.Accepted), maps.Clone(r.Heads)
	c.transactionEnds, c.erasedRuns, c.flow = map[string]event.Position{}, map[event.Position]bool{}, newFlowChecker(&c.findings)
	lines := bufio.NewScanner(export)
	for lines.Buffer(nil, 4<<20); lines.Scan(); c.totals[EventsStored]++ {
		line := gjson.Parse(lines.Text())
		c.read(exportLine{line.Get("position").Int(), line, line.Get("facts"), line.Get("payload"), c.wentBack})
	}
	c.leftOver()
	c.flow.leftOver()
	c.totals[HeldByConcurrency], c.totals[HeldByThrottle], c.totals[JoinedAWindow] = c.flow.held[Serialized], c.flow.held[Throttled], c.flow.held[Debounced]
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
		if c.unfinished[e.position] = (&lease{}); e.facts.Get("hold").Str == "delayed" {
			c.unfinished[e.position].notBefore = e.until()
		}
		c.checkDue(e, c.due[e.activity()])
		c.totals[RunsOpened]++
		c.fired(e, e.payload.Get("part").Int())
		if c.flow.opened(e, c.numbers[e.activity()]); e.facts.Get("trigger").Str == Erasable {
			_, c.erasedRuns[e.position] = c.Erased[e.activity()]
			c.checkErasure(e, e.activity())
		}
	case "record.erased":
		c.totals[RecordsErased]++
	case "clock.jumped":
		c.wentBack += e.facts.Get("from").Time().Sub(e.line.Get("at").Time())
		c.totals[ClockJumps]++
		c.flow.jumped()
	case "activity.discarded", "activity.counted":
		c.fired(e, NoRun)
	case "activity.requeued":
		c.totals[Requeues]++
	case "activity.scheduled":
		c.totals[TimersSet]++
	case "step.waiting", "step.started", "step.extended", "step.returned", "step.failed", "step.finished", "run.released", "run.gathered", "run.finished":
		c.progressed(kind, e)
	case "run.skipped", "activity.skipped", "activity.errored", "activity.expired", "firing.dropped", "schedule.missed":
		if !c.skipped(e) {
			c.findings.Add(RunsOnce, "position %d is %s, which the load gives no cause for: %s", e.position, kind, e.facts.Raw)
		}
	}
}

func (c *checker) changed(e exportLine) {
	number := cmp.Or(e.payload.Get("data.n").Int(), c.Erased[e.position])
	answered, open := c.open.changes[number]
	if !open {
		c.findings.Add(WritesKept, "change %d, at position %d, is doubled or was never answered", number, e.position)
	} else if answered != 0 && answered != e.position {
		c.findings.Add(WritesKept, "change %d was answered with position %d, and is at %d", number, answered, e.position)
	}
	delete(c.open.changes, number)
	c.numbers[e.position] = number
	c.noteDue(e)
	c.checkErasure(e, e.position)
	c.checkTransaction(e)
	c.flow.changed(e)
	c.totals[ChangesStored]++
}

func (c *checker) fired(e exportLine, part int64) {
	cause := e.facts.Get("cause")
	f, slot := Firing{e.facts.Get("trigger").Str, e.payload.Get("n").Int(), part}, SlotOf(e.facts.Get("trigger").Str, cause)
	if activity := cause.Get("activity"); activity.Exists() {
		f.Number = c.numbers[PositionOf(activity.Str)]
	} else if !slot.IsZero() {
		f.Number = slot.Unix()
	}
	told, open := c.open.firings[f]
	switch delete(c.open.firings, f); {
	case c.IsLate(slot) && !c.lateSlots[f]:
		c.lateSlots[f] = true
	case !open:
		c.findings.Add(RunsOnce, "%v, at position %d, is doubled or was never owed", f, e.position)
	case told != 0 && told != e.position:
		c.findings.Add(RunsOnce, "%v was answered with run %d, and is run %d", f, told, e.position)
	}
}

func (c *checker) progressed(kind string, e exportLine) {
	run := PositionOf(e.facts.Get("run").Str)
	current, why := c.unfinished[run], e.facts.Get("reason").Str
	switch c.flow.progressed(kind, run, e); {
	case current == nil:
		c.findings.Add(LeasesExclusive, "position %d is %s of run %d, which is not under way", e.position, kind, run)
	case kind == "run.released" || kind == "run.gathered" || why == "debounced" && e.facts.Get("trigger").Str == Debounced:
		// The checker of flow control has seen to these.
	case why == "erased" && c.erasedRuns[run]:
	case kind == "step.waiting":
		current.notBefore = e.until()
	case isWaitEnding(e):
		c.waited(current, e)
	case kind == "step.started":
		c.checkDue(e, current.notBefore)
		c.leased(run, current, e)
	case kind == "step.extended":
		current.until = e.until()
	case kind == "step.returned":
		if e.facts.Get("lease").Int() != current.position {
			c.findings.Add(LeasesExclusive, "position %d gives back another lease than the current one of run %d", e.position, run)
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
		if c.totals[LeasesTakenOver]++; e.at().Before(current.until) {
			c.findings.Add(LeasesExclusive, "run %d got lease %d while lease %d was live", run, e.position, current.position)
		}
	}
	*current = lease{position: e.position, step: strings.Clone(e.facts.Get("step").Str), until: e.until()}
	if c.open.leases[e.position] == (attempt{step{run, current.step}, e.facts.Get("attempt").Int()}) {
		delete(c.open.leases, e.position)
	}
}

func (c *checker) answered(run event.Position, current *lease, succeeded bool, e exportLine) {
	_, worked := c.leases[current.position]
	switch status := e.facts.Get("status"); {
	case status.Exists() && status.Str != "succeeded":
		c.findings.Add(LeasesExclusive, "run %d ended as %s: %s", run, status.Str, e.payload.Raw)
	case current.position == 0 || e.facts.Get("lease").Int() != current.position:
		c.findings.Add(LeasesExclusive, "the result at position %d is not that of the current lease of run %d", e.position, run)
	case succeeded && !worked && !c.deliveries[step{run, current.step}].succeeded:
		c.findings.Add(LeasesExclusive, "step %s of run %d succeeded, and nobody had carried it out", current.step, run)
	default:
		delete(c.open.accepted, current.position)
	}
	*current = lease{}
}

func (c *checker) leftOver() {
	for number := range c.open.changes {
		c.findings.Add(WritesKept, "change %d was answered, and is not in the log", number)
	}
	for lease := range c.open.accepted {
		c.findings.Add(WritesKept, "the result of lease %d was accepted, and is not in the log", lease)
	}
	for position := range c.open.heads {
		c.findings.Add(WritesKept, "the head that was read at position %d is not in the log", position)
	}
	for f := range c.open.firings {
		c.findings.Add(RunsOnce, "%v was owed, and is not in the log", f)
	}
	for lease, a := range c.open.leases {
		c.findings.Add(LeasesExclusive, "lease %d was handed out for %v, and is not in the log", lease, a)
	}
	for run := range c.unfinished {
		c.findings.Add(LeasesExclusive, "run %d never finished", run)
	}
	ids := map[string]step{}
	for s, d := range c.deliveries {
		if other, taken := ids[d.id]; taken {
			c.findings.Add(LeasesExclusive, "%v and %v were delivered under one id", s, other)
		}
		ids[d.id] = s
	}
}

// checkErasure checks that an event has a payload unless the change that it stems from was erased.
func (c *checker) checkErasure(e exportLine, change event.Position) {
	if _, erased := c.Erased[change]; erased && e.payload.IsObject() {
		c.findings.Add(ErasedGone, "position %d still holds erased data: %s", e.position, e.payload.Raw)
	} else if !erased && !e.payload.IsObject() {
		c.findings.Add(ErasedGone, "position %d has lost its data, which nobody erased", e.position)
	}
}

// checkTransaction checks that the two records of a pair are in one transaction.
func (c *checker) checkTransaction(e exportLine) {
	switch of, id := e.facts.Get("type").Str, e.payload.Get("id").Str; of {
	case ViaChanges, ViaWebhook:
		c.transactionEnds[id] = e.facts.Get("ends").Int()
		if of == ViaChanges {
			c.totals[SentAsChanges]++
		} else {
			c.totals[SentToWebhook]++
		}
	case LabelType:
		if cmp.Or(e.facts.Get("ends").Int(), e.position) != c.transactionEnds[id] { // The last write names no end.
			c.findings.Add(WritesKept, "position %d is not in the transaction with which it was sent", e.position)
		}
		delete(c.transactionEnds, id)
	}
}
