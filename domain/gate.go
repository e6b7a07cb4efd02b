package domain

import (
	"time"
)

// Gate is the state of one flow-control key. Events carry it whole.
type Gate struct {
	Key     Key       `json:"key"`
	Count   int32     `json:"count,omitzero"` // runs in the window, or holding a slot
	Waiting int32     `json:"waiting,omitzero"`
	Limit   int32     `json:"limit,omitzero"`
	Bytes   int32     `json:"bytes,omitzero"`
	Run     ID        `json:"run,omitzero"`     // the latest in a debounce window
	Entered Position  `json:"entered,omitzero"` // where that run entered it
	Since   time.Time `json:"since,omitzero"`
	Until   time.Time `json:"until,omitzero"`
}

// IsEmpty reports whether the gate need not be kept.
func (g Gate) IsEmpty() bool { return g.Count == 0 && g.Waiting == 0 }

// HasRoom reports whether a run that waits for a slot can have one.
func (g Gate) HasRoom() bool { return g.Waiting > 0 && g.Count < g.Limit }

// SlotLane holds the runs that wait for a slot at the gate, in order.
func (g Gate) SlotLane() Lane { return Lane("slot:" + g.Key.String()) }

// PauseLane holds a workflow's runs until it is resumed.
func PauseLane(workflow string) Lane { return Lane("paused:" + workflow) }

// Gates reads a gate, which is empty but for its key if it is not kept.
type Gates func(Key) Gate

// GateChanges are the gates as an event leaves them.
type GateChanges struct {
	Gates []Gate `json:"gates,omitempty"`
}

// Changed gives the gates.
func (g *GateChanges) Changed() []Gate { return g.Gates }

// Admission says where a run goes next: to its step's lane, into a hold, or nowhere.
type Admission struct {
	Lane    Lane      `json:"lane,omitzero"`
	Hold    Reason    `json:"hold,omitzero"`
	Until   time.Time `json:"until,omitzero"`
	Skip    Reason    `json:"skip,omitzero"`
	HasSlot bool      `json:"slot,omitzero"`
	Follows ID        `json:"follows,omitzero"` // the run whose place it takes in a debounce window
	Earlier Position  `json:"earlier,omitzero"` // where that run entered the window
	GateChanges
}

// Admitted gives the admission.
func (a *Admission) Admitted() *Admission { return a }

// To gives the lane.
func (a *Admission) To() Lane { return a.Lane }

func (a *Admission) place(w *Work, e Event) {
	w.Lane, w.Hold, w.HasSlot, w.Due = a.Lane, a.Hold, a.HasSlot, e.At
	w.Guarded = w.Guarded || a.Hold != ""
	if a.Until.After(e.At) {
		w.Due = a.Until
	}
}

// Status is how the record's timeline shows the admission.
func (a *Admission) Status() (Outcome, Reason) {
	switch {
	case a.Skip != "":
		return OutcomeSkipped, a.Skip
	case a.Hold != "":
		return OutcomeHeld, a.Hold
	}
	return OutcomeExecuted, ""
}

// Candidate is a run that asks to start.
type Candidate struct {
	Run   ID
	At    Position  // of the event that will admit it
	Size  int32     // of its input
	Lane  Lane      // of its step
	After Reason    // the hold that it comes from, if any
	Due   time.Time // when that hold was to end
	Flow  *Flow
}

// HoldForPause keeps a run until its workflow is resumed.
func HoldForPause(workflow string) Admission {
	return Admission{Lane: PauseLane(workflow), Hold: WorkflowIsPaused}
}

// Admit takes the run through the gates that it has not passed yet.
func (c Candidate) Admit(gates Gates, now time.Time) (a Admission) {
	if c.Flow == nil {
		return Admission{Lane: c.Lane}
	}
	switch c.After {
	case "", WorkflowIsPaused:
		if c.Flow.Debounce != nil {
			return c.debounce(gates(c.Flow.DebounceKey), now)
		}
		fallthrough
	case Debounced, Throttled:
		if c.After == Debounced {
			a.Gates = c.Flow.Leave(Work{Run: c.Run, Hold: c.After}, gates)
		}
		if c.mustBook(now) && !a.throttle(c.Flow.Throttle, gates(c.Flow.ThrottleKey), now) {
			return a
		}
		fallthrough
	default:
		if c.Flow.Concurrency != nil && !a.takeSlot(c.Flow.Concurrency, gates(c.Flow.ConcurrencyKey), c.After == AtConcurrencyLimit) {
			return a
		}
	}
	a.Lane = c.Lane
	return a
}

// mustBook reports whether the run needs a place in a throttle's window. One that
// downtime has kept beyond its window books again, or all would start at once.
func (c Candidate) mustBook(now time.Time) bool {
	const ordinaryDelay = 5 * time.Second
	t := c.Flow.Throttle
	return t != nil && (c.After != Throttled || now.Sub(c.Due) >= max(time.Duration(t.Period), ordinaryDelay))
}

func (c Candidate) debounce(g Gate, now time.Time) Admission {
	d := c.Flow.Debounce
	full := d.Mode == "all" && (g.Count >= MaxGathered || g.Bytes+c.Size > maxGatheredBytes)
	if full || !now.Before(g.Until) {
		g = Gate{Key: g.Key, Since: now}
	}
	a := Admission{Lane: EngineLane, Hold: Debounced, Follows: g.Run, Earlier: g.Entered}
	a.Until = earlier(now.Add(time.Duration(d.Period)), g.Since.Add(d.MaxWait.Or(10*time.Duration(d.Period))))
	g.Run, g.Entered, g.Until, g.Count = c.Run, c.At, a.Until, g.Count+1
	if d.Mode == "all" {
		g.Bytes += c.Size
	}
	a.Gates = []Gate{g}
	return a
}

// throttle books a place in the first window that has one.
func (a *Admission) throttle(t *Throttle, g Gate, now time.Time) (passes bool) {
	switch end := g.Since.Add(time.Duration(t.Period)); {
	case !now.Before(end):
		g.Since, g.Count = now, 0
	case g.Count >= t.Limit && t.Overflow == "skip":
		a.Skip = Throttled
		return false
	case g.Count >= t.Limit:
		g.Since, g.Count = end, 0
	}
	g.Count++
	if a.Gates = append(a.Gates, g); g.Since.After(now) {
		a.Lane, a.Hold, a.Until = EngineLane, Throttled, g.Since
	}
	return a.Hold == ""
}

// takeSlot lets no newcomer pass those that wait.
func (a *Admission) takeSlot(c *Concurrency, g Gate, itsTurn bool) (passes bool) {
	if itsTurn {
		g.Waiting--
	} else {
		g.Limit = c.Limit
	}
	switch {
	case itsTurn, g.Count < g.Limit && g.Waiting == 0:
		g.Count++
		a.HasSlot = true
	case c.Overflow == "skip":
		a.Skip = AtConcurrencyLimit
		return false
	default:
		g.Waiting++
		a.Lane, a.Hold = g.SlotLane(), AtConcurrencyLimit
	}
	a.Gates = append(a.Gates, g)
	return a.HasSlot
}

// Leave gives back what a run has at the gates.
func (f *Flow) Leave(w Work, gates Gates) []Gate {
	switch {
	case w.Hold == Debounced && gates(f.DebounceKey).Run == w.Run:
		return []Gate{{Key: f.DebounceKey}}
	case w.HasSlot:
		g := gates(f.ConcurrencyKey)
		g.Count--
		return []Gate{g}
	case w.Hold == AtConcurrencyLimit:
		g := gates(f.ConcurrencyKey)
		g.Waiting--
		return []Gate{g}
	}
	return nil
}

func (f *Flow) onlyConcurrency() *Flow {
	if f == nil || f.Concurrency == nil {
		return nil
	}
	return &Flow{FlowControl: FlowControl{Concurrency: &Concurrency{Limit: f.Concurrency.Limit}}, ConcurrencyKey: f.ConcurrencyKey}
}

// Gathers reports whether the run's input is the list of its window's inputs.
func (f *Flow) Gathers() bool { return f != nil && f.Debounce != nil && f.Debounce.Mode == "all" }

// RunAdmitted ends a hold, and may begin the next.
type RunAdmitted struct {
	RunRef
	Admission
	Shown *Cause `json:"shown,omitzero"` // set where the record's timeline shows it
}

func (f *RunAdmitted) Type() string {
	if f.Hold != "" {
		return "run.held"
	}
	return "run.released"
}

func (f *RunAdmitted) advance(w *Work, e Event) { f.place(w, e) }
