package model_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"
)

// run is what the model knows of one.
type run struct {
	id         string
	activity   *activity // nil for a rerun
	by         rules
	part       int64
	client     string
	key        string // unique
	openedAt   time.Time
	forced     bool
	version    int64 // of the workflow, where the promises say which
	hold       string
	heldAt     time.Time // when that hold began
	hasSlot    bool      // it started under a concurrency limit
	started    bool
	retried    bool
	frozen     bool
	task       string // that opened it
	rerun      bool
	delivery   string
	ended      bool
	endedAt    time.Time
	status     string
	reason     string
	usedNone   bool   // it ended in a way that neither uses its key up nor counts as a run
	serves     []*run // the debounced firings that it stands for, oldest first
	gathers    bool   // its window is to be a list
	gathered   bool
	orphanedBy string // why the run that stood for this one will not start, until another does
	dropped    bool
	lastJoined time.Time // when it entered a debounce window
	source     *activity // its own activity, or that of the run that it repeats
	position   int64     // at which it was opened or last resumed
	live       bool      // the first evaluation of its activity opened it, and nobody has resumed it
	date       time.Time // for which a date trigger fired
	tally      *tally    // for which a count fired
	gatedAt    time.Time // when it came to its gate, while it is there
	pinned     int64     // the workflow's version, as the log gives it
	attempts
}

// sharesCause reports whether two runs are for the same activity, date or count.
func (r *run) sharesCause(other *run) bool {
	switch {
	case r.activity == nil || other.activity == nil:
		return false
	case !r.date.IsZero():
		return r.activity.sale.id == other.activity.sale.id && r.date.Equal(other.date)
	}
	return r.activity == other.activity || r.tally != nil && r.tally == other.tally
}

// repeats is how many more runs someone has asked for. The replay of any activity repeats its record's date.
func (m *model) repeats(r *run) (n int) {
	for _, a := range m.activities {
		if a == r.activity || !r.date.IsZero() && a.sale.id == r.activity.sale.id {
			n += a.repeats
		}
	}
	return n
}

func (r *run) String() string {
	return fmt.Sprintf("the run for %v (hold %q, %s %s)", cmp.Or(r.activity, &activity{version: &version{}}).sale, r.hold, r.status, r.reason)
}

// counts reports whether the run is its activity's, so that a default replay owes that nothing.
func (r *run) counts() bool {
	return r.started || r.rerun || !r.dropped && !r.usedNone || r.reason == "debounced" && !r.dropped
}

// isActive reports whether the run has passed flow control, and not ended.
func (r *run) isActive() bool { return !r.ended && r.hold == "" }

// window is a throttle's, for one key.
type window struct {
	since        time.Time
	bound, total int // the runs that the throttle has let through, and with those that it did not bind
}

func (m *model) runOf(id string) *run {
	return m.runs[slices.IndexFunc(m.runs, func(r *run) bool { return r.id == id })]
}

// holderOf finds a run that has used a unique key up, for any activity but one.
func (m *model) holderOf(key string, except *activity) *run {
	for _, r := range m.runs {
		for _, firing := range r.firings() {
			if key != "" && firing.key == key && firing.activity != except && r.status != "skipped" && (!r.usedNone || r.status == "cancelled" && r.reason != "erased") {
				return r
			}
		}
	}
	return nil
}

// wasTaken reports whether a run had a unique key during the latest bulk replay. An approval may have timed out since.
func (m *model) wasTaken(key string) bool {
	return m.holderOf(key, nil) != nil || key != "" && slices.ContainsFunc(m.runs, func(r *run) bool {
		return r.reason == "approval_timed_out" && r.endedAt.After(m.replayedAt) && slices.ContainsFunc(r.firings(), func(f *run) bool { return f.key == key })
	})
}

// firings gives those whose inputs the run has.
func (r *run) firings() []*run {
	if r.gathered {
		return r.serves
	}
	return []*run{r}
}

func (m *model) seeRun(e exportLine) {
	if e.Get("prev").Exists() {
		m.seeAttempts(m.runOf(e.Get("run").Str), e)
	}
	switch e.kind {
	case "run.queued", "run.skipped":
		m.seeOpening(e)
	case "run.held", "run.released":
		m.admit(m.runOf(e.Get("run").Str), e)
	case "run.resumed":
		m.seeResumption(m.runOf(e.Get("run").Str), e)
	case "run.gathered":
		m.seeGathering(m.runOf(e.Get("run").Str), e)
	case "firing.dropped":
		m.seeDrop(m.runOf(e.Get("run").Str), e.Get("reason").Str)
	case "run.frozen", "run.thawed":
		m.runOf(e.Get("run").Str).frozen = e.kind == "run.frozen"
	case "run.retried":
		r := m.runOf(e.Get("run").Str)
		r.retried, r.version, m.acted, m.runsAdded = r.retried || r.started, m.published, m.acted+1, m.runsAdded+1
	case "step.started":
		m.expect(!m.frozen, frozenWentOn, "%v", m.runOf(e.Get("run").Str))
		m.seeStart(m.runOf(e.Get("run").Str))
	case "step.waiting":
		m.enterGate(m.runOf(e.Get("run").Str))
	case "step.finished":
		m.passGate(m.runOf(e.Get("run").Str), e)
	case "run.finished":
		if e.Get("task").Exists() {
			m.acted++
		}
		m.end(m.runOf(e.Get("run").Str), e.Get("status").Str, e.Get("reason").Str)
	}
}

func (m *model) seeOpening(e exportLine) {
	r := &run{id: e.id(), part: e.payload.Get("part").Int(), client: e.payload.Get("client").Str, pinned: e.Get("version").Int()}
	r.position, r.live, r.date = e.position, e.Get("cause.origin").Str == "live", e.Get("cause.date").Time()
	switch origin := e.Get("cause.origin").Str; {
	case e.Get("cause.kind").Str == "manual":
	case origin == "":
		repeated := m.runOf(e.Get("cause.run").Str)
		if m.step.kind == bulkRerun {
			m.expect(!repeated.rerun, deliveredTwice, "%v was rerun in bulk a second time", repeated)
			m.acted++
		}
		repeated.rerun, r.source = true, repeated.source
	case e.Get("later").Bool():
		first := m.runs[len(m.runs)-1]
		r.activity, r.by, r.forced = first.activity, first.by, first.forced
	default:
		r.activity, r.by = m.seeOutcome(e, "executed")
		r.forced = r.activity.repeats > 0 // at some time it may have been asked to pass its key
		seen := e.payload.Get("seen.vip").Raw
		m.expect(origin != "live" && origin != "timer" || seen == r.activity.seen, dependsOnTiming, "%v saw the client as %q, and it was %q", r.activity.sale, seen, r.activity.seen)
	}
	if r.source = cmp.Or(r.activity, r.source); r.by.timing == counting {
		r.tally = r.activity.tally
	}
	if origin := e.Get("cause.origin").Str; origin == "sweep" || origin == "replay" && m.step.kind == bulkReplay && m.step.outcomes != `["executed"]` {
		m.expect(!slices.ContainsFunc(m.runs, func(other *run) bool {
			return r.sharesCause(other) && (other.part == r.part || !strings.Contains(m.step.outcomes, "skipped")) && (other.started || other.rerun || !other.ended) && other.openedAt != m.now
		}), repeated, "%v", r)
	}
	if r.openedAt = m.now; r.activity != nil {
		r.key = r.by.uniqueKey(r.activity.sale.id, r.client)
	}
	skip := e.Get("skip").Str
	if r.task = e.Get("cause.task").Str; skip == "" {
		m.take(r)
		if follows := e.Get("follows").Str; r.task != "" && r.task == m.task && (follows == "" || m.runOf(follows).task != r.task) {
			m.runsAdded++
		}
	}
	if m.runs = append(m.runs, r); skip == "" {
		m.admit(r, e)
		return
	}
	m.checkSkip(r, skip)
	r.ended, r.status, r.reason, r.usedNone = true, "skipped", skip, true
}

func (m *model) take(r *run) {
	m.expect(r.forced || m.holderOf(r.key, r.activity) == nil, keyUsedTwice, "%v", r)
	delete(m.freed, r.key)
}

func (m *model) checkSkip(r *run, reason string) {
	switch reason {
	case "throttled":
		m.expect(m.rules.throttle.skips && m.isThrottleFull(r), untrueReason, "the throttle has room for %v", r)
	case "concurrency_limit":
		m.passThrottle(r)
		m.expect(m.rules.concurrency.skips && m.underWay(r, false) >= m.rules.concurrency.most, untrueReason, "there is a slot for %v", r)
	case "conditions_no_longer_hold":
		m.expect(!r.by.holds(r.activity.sale.id, m.shop), untrueReason, "%v still holds", r)
	case "cancel_if":
		m.expect(r.source != nil && cancelledBy(r.source), untrueReason, "no write has cancelled %v", r)
	case "rejected":
		m.expect(m.step.kind == reject && !m.isTimeUp(r), untrueReason, "nobody has rejected %v in time", r)
	case "approval_timed_out":
		m.expect(m.isTimeUp(r), firedEarly, "%v", r)
	}
}

func (m *model) admit(r *run, e exportLine) {
	hold := e.Get("hold").Str
	if r.hold == "delayed" {
		m.expect(m.now.Sub(r.openedAt) >= delayPeriod, firedEarly, "%v", r)
		r.version = m.published
	}
	if r.frozen = false; r.hold == "workflow_paused" {
		m.expect(m.published != 0 && !m.paused, wrongVersion, "%v was released with nothing to run", r)
		if !r.retried {
			r.version = m.published
		}
	}
	if r.hold != hold && r.hold != "" && r.hold != "debounced" {
		m.checkOrder(r)
	}
	if follows := e.Get("follows").Str; follows != "" && r.hold != "debounced" && e.kind != "run.resumed" {
		earlier := m.runOf(follows)
		r.serves = append(slices.Clone(earlier.serves), earlier)
	}
	if hold == "debounced" && r.hold != hold {
		r.gathers = cmp.Or(e.Get("flow.debounce.mode").Str, e.Get("plan.flow.debounce.mode").Str, m.rules.debounce) == "all"
	}
	if hold == "debounced" {
		r.lastJoined = m.now
	}
	if (hold == "" || hold == "concurrency_limit") && r.activity != nil {
		m.passThrottle(r)
	}
	if most := m.rules.concurrency.most; hold == "" && r.activity != nil && most > 0 {
		m.expect(m.underWay(r, true) < most, overConcurrency, "%v joins %d", r, m.underWay(r, true))
		r.hasSlot = true
	}
	if r.hold != hold {
		r.hold, r.heldAt = hold, e.at
	}
}

// checkOrder is for a run that leaves a line. Of those that entered at the same moment, the older run is first.
func (m *model) checkOrder(r *run) {
	for _, other := range m.runs {
		isAhead := cmp.Or(other.heldAt.Compare(r.heldAt), slices.Index(m.runs, other)-slices.Index(m.runs, r)) < 0
		sameLine := !other.ended && other.hold == r.hold && (r.hold == "workflow_paused" || m.sharesKey(r, other))
		m.expect(!sameLine || !isAhead, outOfOrder, "%v passed %v", r, other)
	}
}

func (m *model) sharesKey(a, b *run) bool {
	return b.activity != nil && m.rules.flowKey(a.client) == m.rules.flowKey(b.client)
}

// underWay counts the other runs with a run's key that have passed flow control.
func (m *model) underWay(r *run, onlyBound bool) (n int) {
	for _, other := range m.runs {
		if other != r && other.isActive() && m.sharesKey(r, other) && (other.hasSlot || !onlyBound) {
			n++
		}
	}
	return n
}

func (m *model) passThrottle(r *run) {
	if r.hold == "concurrency_limit" || r.retried {
		return
	}
	key, most := m.rules.flowKey(r.client), m.rules.throttle.most
	w := cmp.Or(m.windows[key], &window{})
	if most > 0 && m.now.Sub(w.since) >= throttlePeriod {
		w = &window{since: m.now}
	}
	if m.windows[key], w.total = w, w.total+1; most > 0 {
		w.bound++
		m.expect(w.bound <= most, overThrottle, "%v is number %d", r, w.bound)
	}
}

func (m *model) isThrottleFull(r *run) bool {
	w, most := m.windows[m.rules.flowKey(r.client)], m.rules.throttle.most
	isWaiting := func(other *run) bool {
		return other != r && !other.ended && other.hold == "throttled" && m.sharesKey(r, other)
	}
	return most > 0 && w != nil && m.now.Sub(w.since) < throttlePeriod && w.total >= most || r.hold != "throttled" && slices.ContainsFunc(m.runs, isWaiting)
}

func (m *model) seeResumption(r *run, e exportLine) {
	if e.Get("revived").Bool() {
		m.expect(r.orphanedBy != "", deliveredTwice, "%v was revived, though another stands for it", r)
		for _, firing := range append(slices.Clone(r.serves), r) {
			firing.orphanedBy = ""
		}
		r.version = 0
		m.take(r)
	} else {
		m.expect(!r.rerun, retriedAndRerun, "%v", r)
		if r.retried, m.acted, m.runsAdded = true, m.acted+1, m.runsAdded+1; m.step.kind == retryAnew {
			r.version = m.published
		}
	}
	r.position, r.live = e.position, false
	r.ended, r.status, r.reason, r.usedNone, r.hasSlot, r.hold = false, "", "", false, false, ""
	m.admit(r, e)
}

func (m *model) seeGathering(r *run, e exportLine) {
	window := r.serves
	if !r.gathered {
		window = append(slices.Clone(window), r)
	}
	var listed []*run
	for _, key := range e.Get("copies").Array() {
		firing := m.runOf(uuid.MustParse(key.Str).String())
		m.expect(slices.Contains(window, firing), deliveredTwice, "%v is in another window's list", firing)
		m.expect(firing.forced || r.gathered || firing.key == r.key || m.holderOf(firing.key, firing.activity) == nil, keyUsedTwice, "%v", firing)
		listed = append(listed, firing)
		delete(m.freed, firing.key)
	}
	for _, firing := range window {
		if firing != r && !slices.Contains(listed, firing) {
			firing.orphanedBy = "left out"
		}
	}
	r.serves, r.gathered = listed, true
}

func (m *model) seeDrop(r *run, reason string) {
	m.expect(r.orphanedBy != "", untrueReason, "%v was dropped, though another stands for it", r)
	if reason != r.orphanedBy || reason == "conditions_no_longer_hold" {
		m.checkSkip(r, reason)
	}
	r.orphanedBy, r.dropped = "", true
	if reason == "erased" {
		r.activity.undone = !r.activity.expired
	} else if reason != "cancelled" && r.key != "" && m.holderOf(r.key, nil) == nil {
		m.freed[r.key] = true
	}
}

func (m *model) seeStart(r *run) {
	if r.started || r.activity == nil {
		r.started = true
		return
	}
	r.started = true
	m.expect(r.gathered || r.by.holds(r.activity.sale.id, m.shop), notAllowed, "%v no longer holds", r)
	for _, firing := range r.firings() {
		deliveries := 0
		for _, other := range m.runs {
			for _, twin := range other.firings() {
				if other.started && firing.sharesCause(twin) && twin.part == firing.part {
					deliveries++
				}
			}
		}
		m.expect(deliveries <= 1+m.repeats(firing), deliveredTwice, "%v", firing)
	}
}

func (m *model) end(r *run, status, reason string) {
	m.checkSkip(r, reason)
	r.ended, r.status, r.reason, r.endedAt, r.gatedAt = true, status, reason, m.now, time.Time{}
	r.usedNone = !r.started && (status == "skipped" || reason == "erased" || r.hold != "")
	if r.started || r.activity == nil {
		return
	}
	if reason == "erased" {
		r.activity.undone = true
	}
	for _, firing := range r.firings() {
		if firing.key != "" && reason != "debounced" && m.holderOf(firing.key, nil) == nil {
			m.freed[firing.key] = true
		}
	}
	if reason == "erased" || reason == "conditions_no_longer_hold" || reason == "cancel_if" || r.hold != "" && reason != "debounced" && (r.gathered || r.hold == "debounced" && r.gathers) {
		others := slices.DeleteFunc(slices.Clone(r.serves), func(firing *run) bool { return firing == r })
		for i, firing := range others {
			firing.orphanedBy, firing.serves = reason, others[:i]
		}
	}
}

func (m *model) checkRunsAtRest() {
	for _, r := range m.runs {
		if r.orphanedBy != "" && !m.erased[r.activity.sale.id] && r.by.holds(r.activity.sale.id, m.shop) && m.holderOf(r.key, r.activity) == nil {
			m.expect(false, map[bool]fault{true: windowErased, false: windowLost}[r.orphanedBy == "erased"], "%v (%s)", r, r.orphanedBy)
		}
		if r.ended {
			continue
		}
		m.expect(!r.frozen || m.frozen, heldNeedlessly, "%v is still frozen", r)
		m.checkWaitingAtRest(r)
		var needed bool
		switch r.hold {
		case "":
			continue
		case "workflow_paused":
			needed = m.paused || m.published == 0
		case "delayed":
			needed = m.now.Sub(r.openedAt) < delayPeriod
		case "debounced":
			needed = m.rules.debounce != "" && m.now.Sub(r.lastJoined) < debouncePeriod
		case "throttled":
			needed = m.isThrottleFull(r)
		case "concurrency_limit":
			needed = m.rules.concurrency.most > 0 && m.underWay(r, false) >= m.rules.concurrency.most
		}
		m.expect(needed || m.frozen && r.hold != "concurrency_limit", heldNeedlessly, "%v", r)
	}
}

func (m *model) hasWork() bool { return slices.ContainsFunc(m.runs, (*run).isActive) }

// checkDelivery looks at a step as a worker got it.
func (m *model) checkDelivery(r *run, item gjson.Result) {
	delivery := cmp.Or(item.Get("delivery").Str, item.Get("run").Str)
	m.expect(r.activity == nil || item.Get("trigger").Str == m.trigger, wrongItem, "%v is by %s, and not %s", r, item.Get("trigger"), m.trigger)
	m.expect(r.version == 0 || r.version == item.Get("version").Int(), wrongVersion, "%v has version %s, and not %d", r, item.Get("version"), r.version)
	for _, other := range m.runs {
		m.expect(other.delivery == "" || (other == r) == (other.delivery == delivery), sharedDelivery, "%v and %v", r, other)
	}
	r.delivery = delivery
	for _, id := range item.Get("input.counted.#.id").Array() {
		m.expect(!m.erased[id.Str], erasedRemains, "%v lists %s", r, id)
	}
	m.checkErased(item.Raw, nil)
}
