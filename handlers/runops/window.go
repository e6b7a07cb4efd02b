package runops

import (
	"cmp"
	"iter"
	"slices"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/queue"
	"github.com/onset-engine/onset/projections/recordstate"
)

// WindowMember is a firing in a debounce window. Its run was skipped in favour of a later run.
type WindowMember struct {
	run.WindowFiring
	opening  event.Event
	entry    *run.Admission // the admission by which the firing entered the window
	obstacle reason.Code    // why the firing can have no run; set by check
}

func memberOf(s *eventstore.Session, runID event.ID) WindowMember {
	opening := s.Event(runID.Position())
	plan := run.PlanIn(opening)
	return WindowMember{WindowFiring: run.WindowFiring{Run: runID, Plan: plan, Input: run.InputOf(opening, s.Event(plan.Cause.Activity.Position()))}, opening: opening}
}

// earlier yields the firings that came before a run's firing in its debounce window, latest first.
func earlier(s *eventstore.Session, state run.State) iter.Seq[WindowMember] {
	return func(yield func(WindowMember) bool) {
		for entry := run.AdmissionIn(s.Event(state.Entered)); entry.Earlier != 0; {
			s.PrefetchEvent(entry.Earlier)
			m := memberOf(s, entry.Follows)
			m.entry = run.AdmissionIn(s.Event(entry.Earlier))
			if entry = m.entry; !yield(m) {
				return
			}
		}
	}
}

// Served yields the Opened events of the other firings that a window's run represents.
func Served(s *eventstore.Session, state run.State) iter.Seq[event.Event] {
	return func(yield func(event.Event) bool) {
		if state.HasGathered() {
			slices.Values(gatheredOpenings(s, state))(yield)
			return
		}
		for m := range earlier(s, state) {
			if !yield(m.opening) {
				return
			}
		}
	}
}

func gatheredOpenings(s *eventstore.Session, state run.State) []event.Event {
	var positions []event.Position
	for _, run := range s.Event(state.Input).Data.(*run.Gathered).Copies {
		positions = append(positions, event.ID(run).Position())
	}
	return s.Events(positions)
}

// isErased reports whether the firing's input has been erased, or is about to be.
func (m WindowMember) isErased(s *eventstore.Session) bool {
	return m.Input == nil || recordstate.Get(s, m.Plan.Cause.Record).State == record.Tombstone || queue.IsErased(s, m.Run)
}

func (m WindowMember) isCancelled(s *eventstore.Session, c *catalog.Catalog) bool {
	return c.LastState(m.Plan.Trigger).HasCancelIf() && queue.IsCancelled(s, m.Run, m.Plan)
}

func (m *WindowMember) check(s *eventstore.Session, c *catalog.Catalog) {
	switch {
	case m.isErased(s):
		m.obstacle = reason.DataErased
	case m.isCancelled(s, c):
		m.obstacle = reason.CancelIfHeld
	case m.Plan.Recheck != 0 && !StillHolds(s, c, m.Plan):
		m.obstacle = reason.ConditionsOutdated
	}
}

// isDuplicate reports whether another firing has taken this firing's unique key since it was freed.
func (m WindowMember) isDuplicate(s *eventstore.Session) bool {
	return !m.Plan.Forced && queue.IsTakenByAnother(s, m.Plan.Unique, m.Plan.Cause.Activity)
}

// ReadWindow returns the earlier firings that a run is to gather, oldest first. It checks each firing for an
// obstacle.
func ReadWindow(s *eventstore.Session, c *catalog.Catalog, loaded *LoadedRun) []WindowMember {
	members := slices.Collect(earlier(s, loaded.State))
	slices.Reverse(members)
	for _, m := range members {
		recordstate.PrefetchData(s, m.Plan.Cause.Record)
		queue.PrefetchErased(s, m.Run)
		queue.PrefetchCancelled(s, m.Plan)
	}
	for i := range members {
		members[i].check(s, c)
	}
	return members
}

// CloseWindow gathers the inputs of a window's firings into the input of the window's run, and admits the run.
func CloseWindow(tx *eventstore.Tx, loaded *LoadedRun, members []WindowMember) {
	r := recovery{tx: tx}
	defer r.reevaluate()
	for _, m := range members {
		queue.PrefetchUnique(tx.Session, m.Plan.Unique)
	}
	for i, m := range members {
		if m.obstacle == "" && m.Plan.Unique != loaded.Plan.Unique && m.isDuplicate(tx.Session) {
			members[i].obstacle = reason.DuplicateKey
		}
	}
	Admit(tx, r.gather(loaded.State, append(members, memberOf(tx.Session, loaded.Run))))
}

// gather makes the run's input from the members that have no obstacle, and drops the other members.
func (r *recovery) gather(state run.State, members []WindowMember) run.State {
	var kept []run.WindowFiring
	for _, m := range members {
		if m.obstacle == "" {
			kept = append(kept, m.WindowFiring)
		}
	}
	gathered, repeats := run.Gather(state, uniqueKeys(r.tx.Session, planOf(r.tx.Session, state), state), kept)
	r.tx.Emit(gathered)
	for _, m := range repeats {
		if m.Run != state.Run {
			r.drop(WindowMember{WindowFiring: m, obstacle: reason.DuplicateKey})
		}
	}
	for _, m := range members {
		if m.obstacle != "" {
			r.drop(m)
		}
	}
	state, _ = queue.Get(r.tx.Session, state.Run)
	return state
}

// drop records on the record's timeline that no run serves the firing, so that a replay finds the firing.
func (r *recovery) drop(m WindowMember) {
	if m.Plan.ShownCause() == nil {
		return
	}
	r.tx.Emit(m.Drop(m.obstacle))
	if m.obstacle == reason.DataErased && isOwed(r.tx.Session, m.Run, m.Plan) {
		r.again = append(r.again, m.opening)
	} else if m.obstacle != reason.CancelledByUser && m.obstacle != reason.WorkflowIsDeleted {
		ReevaluateDuplicates(r.tx, m.Plan.Unique)
	}
}

// openWindow returns the gate of the window that a run represents, if later firings can still join that window.
func openWindow(s *eventstore.Session, plan *run.Plan, state run.State) []run.Gate {
	if state.Hold == reason.Debounced {
		if g := queue.Gates(s)(plan.Flow.DebounceKey); g.Run == state.Run {
			return []run.Gate{g}
		}
	}
	return nil
}

// handOver passes the window of a run that will not start to the latest firing that still can start. A slow commit
// takes the next firing without checking it, and that firing is checked when it falls due.
func (r *recovery) handOver(state run.State, plan *run.Plan, open []run.Gate) {
	if state.HasGathered() {
		r.handOverList(state, plan)
		return
	}
	tx, until := r.tx, r.tx.Now
	if state.Hold == reason.Debounced && state.Due.After(until) {
		until = state.Due
	}
	for m := range earlier(tx.Session, state) {
		if c := configuration.Current(tx.Session); !tx.IsSlow() || m.isCancelled(tx.Session, c) {
			m.check(tx.Session, c)
		}
		if r.isDoomed(m.Run) {
			m.obstacle = reason.DataErased
		} else if m.obstacle == "" && m.isDuplicate(tx.Session) {
			m.obstacle = reason.DuplicateKey
		}
		if m.obstacle == "" || tx.IsFull() && m.obstacle == reason.DataErased && !m.isDuplicate(tx.Session) {
			revived := run.Revive(m.opening, plan)
			revived.Admission = run.StayInWindow(m.Run, m.entry, until, tx.Position+1, open...)
			tx.Emit(event.Pending{Data: revived})
			return
		}
		r.drop(m)
	}
}

// handOverList passes the inputs that a run had gathered to the latest remaining firing among them.
func (r *recovery) handOverList(state run.State, plan *run.Plan) {
	members := slices.DeleteFunc(r.listed(state), func(m WindowMember) bool { return m.Run == state.Run })
	for _, m := range slices.Backward(members) {
		if m.obstacle == "" {
			revived := run.Revive(m.opening, plan)
			revived.Shown, revived.Admission = nil, run.Admission{Queue: workflow.EngineQueue, Hold: reason.Debounced}
			Admit(r.tx, r.gather(revived.State(r.tx.Emit(event.Pending{Data: revived})), members))
			return
		}
	}
	for _, m := range members {
		r.drop(m)
	}
}

// dropList drops the firings whose inputs a held run had gathered, or was going to gather. It is called when a later
// gate has refused the run, or someone has cancelled the run.
func (r *recovery) dropList(state run.State, reason reason.Code) {
	var members []WindowMember
	if state.HasGathered() {
		members = r.listed(state)
	} else {
		members = slices.Collect(earlier(r.tx.Session, state))
	}
	for _, m := range members {
		if m.obstacle = cmp.Or(m.obstacle, reason); m.Run != state.Run {
			r.drop(m)
		}
	}
}

// listed returns the firings whose inputs a run has gathered, oldest first.
func (r *recovery) listed(state run.State) (members []WindowMember) {
	s := r.tx.Session
	openings := gatheredOpenings(s, state)
	for _, opening := range openings {
		cause := run.PlanIn(opening).Cause
		s.PrefetchEvent(cause.Activity.Position())
		recordstate.Prefetch(s, cause.Record)
		queue.PrefetchErased(s, opening.ID())
	}
	for _, opening := range openings {
		m := memberOf(s, opening.ID())
		if m.isErased(s) || r.isDoomed(m.Run) {
			m.obstacle = reason.DataErased
		} else if m.isCancelled(s, configuration.Current(s)) {
			m.obstacle = reason.CancelIfHeld
		}
		members = append(members, m)
	}
	return members
}
