package run

import (
	"math"
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/domain/workflow"
)

// Gate is the state of one flow-control key. An event that changes a gate stores the whole gate. A
// gate holds no limit, because a run is checked against the limit in force when it asks to pass.
type Gate struct {
	Key     event.Key      `json:"key"`
	Count   int32          `json:"count,omitzero"` // the runs in the window, or the runs that hold a slot
	Waiting int32          `json:"waiting,omitzero"`
	Bytes   int32          `json:"bytes,omitzero"`
	Run     event.ID       `json:"run,omitzero"`     // the latest run in a debounce window, or the first run that waits at a throttle
	Entered event.Position `json:"entered,omitzero"` // where that run entered the debounce window
	Since   time.Time      `json:"since,omitzero"`
	Until   time.Time      `json:"until,omitzero"`
	// Began is where a concurrency gate got its first run since it was last empty. It is zero for any other gate, and in format 1.
	Began event.Position `json:"began,omitzero"`
}

// IsEmpty reports whether the gate has no runs, and so need not be stored.
func (g Gate) IsEmpty() bool { return g.Count == 0 && g.Waiting == 0 }

// SlotQueue returns the queue of the runs that wait for a concurrency slot at the gate.
func (g Gate) SlotQueue() workflow.Queue { return workflow.Queue("slot:" + g.Key.String()) }

// ThrottleQueue returns the queue of the runs that wait at a throttle. The first waiting run is in the
// engine's queue instead, where it becomes due when the window ends.
func (g Gate) ThrottleQueue() workflow.Queue { return workflow.Queue("throttle:" + g.Key.String()) }

// Gates reads the gate of a key. If no gate is stored, the result has only its Key set.
type Gates func(event.Key) Gate

// GateChanges are the states of the gates after an event.
type GateChanges struct {
	Gates []Gate `json:"gates,omitempty"`
}

// GateChanging is event data that embeds GateChanges.
type GateChanging interface {
	event.Data
	Changed() []Gate
}

// Changed implements GateChanging.
func (g *GateChanges) Changed() []Gate { return g.Gates }

// AdmissionRequest is a run that asks to start. The run may be new, or may be leaving a hold.
type AdmissionRequest struct {
	State
	At   event.Position // the position of the event that will admit the run
	Next workflow.Queue // the queue of the run's step
	Flow *Flow          // the run's flow control, with the current limits
	Was  *Flow          // the run's flow control when the run entered its hold
	// Rekeyed says that the run has a new key for the gate that holds it, so the run changes queues.
	Rekeyed bool
	// Postpone keeps a throttled run first in the queue even if there is room, so that a later commit
	// releases the run.
	Postpone bool
}

// Admit takes the run through the gates that it has not passed yet.
func (r AdmissionRequest) Admit(gates Gates, now time.Time) (a Admission) {
	if r.Flow == nil {
		return Admission{Queue: r.Next}
	}
	if r.Rekeyed {
		return r.changeQueue(gates, now)
	}
	switch r.Hold {
	case "", reason.WorkflowIsPaused:
		if r.Flow.Debounce != nil {
			return r.debounce(gates(r.Flow.DebounceKey), now)
		}
		fallthrough
	case reason.Debounced, reason.Throttled:
		if r.Hold == reason.Debounced {
			a.Gates = r.Flow.Leave(r.State, gates)
		}
		if (r.Flow.Throttle != nil || r.Hold == reason.Throttled) && !r.throttle(&a, gates(r.Flow.ThrottleKey), now) {
			a.NullKey = r.Flow.isNull(reason.Throttled)
			return a
		}
		fallthrough
	default:
		if (r.Flow.Concurrency != nil || r.Hold == reason.AtConcurrencyLimit) && !r.takeSlot(&a, gates(r.Flow.ConcurrencyKey)) {
			a.NullKey = r.Flow.isNull(reason.AtConcurrencyLimit)
			return a
		}
	}
	a.Queue = r.Next
	return a
}

// changeQueue removes the run from the queue of its old key, and admits it at the same gate under its
// new key. The run arrives like a new run, but is never skipped.
func (r AdmissionRequest) changeQueue(gates Gates, now time.Time) Admission {
	left, flow := r.Was.Leave(r.State, gates), *r.Flow
	if flow.Debounce = nil; r.Hold == reason.Throttled {
		flow.Throttle = &Throttle{Concurrency{Limit: flow.Throttle.Limit}, flow.Throttle.Period}
	} else {
		flow.Throttle, flow.Concurrency = nil, &Concurrency{Limit: flow.Concurrency.Limit}
	}
	r.Hold, r.Flow, r.Rekeyed = "", &flow, false
	a := r.Admit(func(key event.Key) Gate {
		if key == left[0].Key {
			return left[0]
		}
		return gates(key)
	}, now)
	a.Gates = append(left, a.Gates...)
	return a
}

func (r AdmissionRequest) debounce(g Gate, now time.Time) Admission {
	d := r.Flow.Debounce
	full := d.Mode == "all" && (g.Count >= MaxGathered || g.Bytes+r.Size > maxGatheredBytes)
	if full || !now.Before(g.Until) {
		g = Gate{Key: g.Key, Since: now}
	}
	a := Admission{Queue: workflow.EngineQueue, Hold: reason.Debounced, Follows: g.Run, Earlier: g.Entered, Until: d.End(g.Since, now), NullKey: r.Flow.isNull(reason.Debounced)}
	g.Run, g.Entered, g.Until, g.Count, g.Bytes = r.Run, r.At, a.Until, g.Count+1, min(g.Bytes+r.Size, maxGatheredBytes)
	a.Gates = []Gate{g}
	return a
}

// End returns when a debounce window closes, given the times of its first and latest firings.
func (d *Debounce) End(first, latest time.Time) time.Time {
	return times.Earlier(latest.Add(time.Duration(d.Period)), first.Add(d.MaxWait.Or(10*time.Duration(d.Period))))
}

// Window returns the state of a throttle's gate at a time. It starts a new window if the last one has
// ended.
func (t *Throttle) Window(g Gate, now time.Time) Gate {
	period := time.Duration(t.Period)
	if g.Since.After(now) {
		// The window starts in the future. Either the clock went back, or format 1 reserved places in
		// later windows, in which case the current window is full.
		if g.Since = g.Since.Add(-(g.Since.Sub(now) + period - 1).Truncate(period)); g.Until.IsZero() {
			g.Count = max(g.Count, t.Limit)
		}
	}
	if !now.Before(g.Since.Add(period)) {
		g.Since, g.Count = now, 0
	}
	g.Until = g.Since.Add(period)
	return g
}

// Room returns how many more runs fit in the gate's window. A nil throttle has no limit.
func (t *Throttle) Room(g Gate, now time.Time) int32 {
	if t == nil {
		return math.MaxInt32
	}
	return max(t.Limit-t.Window(g, now).Count, 0)
}

// throttle passes, holds or skips the run at the throttle. A new run never overtakes waiting runs.
func (r AdmissionRequest) throttle(a *Admission, g Gate, now time.Time) (passes bool) {
	t, waited := r.Flow.Throttle, r.Hold == reason.Throttled
	if waited && g.Until.IsZero() {
		// Format 1 reserved places in later windows. Either this run's window has come, or the current
		// window is full.
		if g.Until = g.Since; !r.Due.After(now) {
			g.Count = 0
		} else if g.Since.After(now) {
			g.Count = r.Was.Throttle.Limit
		}
	}
	if g = g.without(r.State); t != nil {
		g = t.Window(g, now)
	}
	switch hasRoom := t.Room(g, now) > 0; {
	case hasRoom && !r.Postpone && (waited || g.Waiting == 0):
		g.Count, passes = g.Count+1, true
	case !waited && t.Overflow == "skip":
		a.Skip = reason.Throttled
		return false
	case g.Run.IsZero():
		g.Run, g.Waiting = r.Run, g.Waiting+1
		if a.Queue, a.Hold, a.Until = workflow.EngineQueue, reason.Throttled, g.Until; hasRoom {
			a.Until = now
		}
	default:
		const furthest = 36500 * times.Day
		windows := min(time.Duration(g.Waiting/t.Limit), furthest/time.Duration(t.Period))
		a.Queue, a.Hold, a.Until = g.ThrottleQueue(), reason.Throttled, g.Until.Add(windows*time.Duration(t.Period))
		g.Waiting++
	}
	a.Gates = append(a.Gates, g)
	return passes
}

// without removes a run from the runs that wait at a throttle. The gate does not count a run that
// format 1 held.
func (g Gate) without(s State) Gate {
	if g.Run == s.Run {
		g.Run, g.Waiting = event.ID{}, g.Waiting-1
	} else if s.Hold == reason.Throttled && s.Queue != workflow.EngineQueue && !s.Queue.IsFrozen() {
		g.Waiting--
	}
	return g
}

// Room returns how many slots of the gate are free. A nil Concurrency has no limit.
func (c *Concurrency) Room(g Gate) int32 {
	if c == nil {
		return math.MaxInt32
	}
	return max(c.Limit-g.Count, 0)
}

// takeSlot passes, holds or skips the run at the concurrency limit. A new run never overtakes waiting
// runs. A waiting run always gets a slot, because it asks only when there is room.
func (r AdmissionRequest) takeSlot(a *Admission, g Gate) (passes bool) {
	if g.IsEmpty() {
		g.Began = r.At
	}
	switch limit := r.Flow.Concurrency; {
	case r.Hold == reason.AtConcurrencyLimit:
		g.Waiting--
		fallthrough
	case limit.Room(g) > 0 && g.Waiting == 0:
		g.Count++
		a.HasSlot = true
	case limit.Overflow == "skip":
		a.Skip = reason.AtConcurrencyLimit
		return false
	default:
		g.Waiting++
		a.Queue, a.Hold = g.SlotQueue(), reason.AtConcurrencyLimit
	}
	a.Gates = append(a.Gates, g)
	return a.HasSlot
}

// Leave releases the run's slot or its waiting place, and returns the gates that change.
func (f *Flow) Leave(s State, gates Gates) []Gate {
	switch {
	case s.Hold == reason.Debounced && gates(f.DebounceKey).Run == s.Run:
		return []Gate{{Key: f.DebounceKey}}
	case s.Hold == reason.Throttled:
		return []Gate{gates(f.ThrottleKey).without(s)}
	case s.HasSlot:
		g := gates(f.ConcurrencyKey)
		g.Count--
		return []Gate{g}
	case s.Hold == reason.AtConcurrencyLimit:
		g := gates(f.ConcurrencyKey)
		g.Waiting--
		return []Gate{g}
	}
	return nil
}
