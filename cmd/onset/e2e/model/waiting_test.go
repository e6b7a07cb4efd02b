package model_test

import (
	"slices"
	"time"
)

// gate is the kind of the step that a workflow has before its worker step, if any.
type gate string

const (
	sleeping gate = "sleep"
	waiting  gate = "wait"
	asking   gate = "approval"
)

// How long a gate keeps a run at most, and how long a delayed run waits.
const (
	gatePeriod  = 5 * time.Minute
	delayPeriod = 100 * time.Second
)

// step returns the gate as an element of a workflow's steps, with its comma.
func (g gate) step() string {
	settings, found := map[gate]string{
		sleeping: `"for"`,
		waiting:  `"until":"lookup('%n/client', 'c1') == null ? lookup('%n/client', 'c2') != null : lookup('%n/client', 'c1').vip","timeout"`,
		asking:   `"timeout"`,
	}[g]
	if !found {
		return ""
	}
	return `{"id":"gate","kind":"` + string(g) + `",` + settings + `:"` + gatePeriod.String() + `"},`
}

// endsWait is the condition of the wait step.
func (s shop) endsWait() bool {
	vip, known := s.clients["c1"]
	_, other := s.clients["c2"]
	return vip || !known && other
}

// isWaiting reports whether only time, a record or a person can move the run on.
func (r *run) isWaiting() bool { return !r.ended && (!r.gatedAt.IsZero() || r.hold == "delayed") }

func (m *model) hasWaitingRun() bool { return slices.ContainsFunc(m.runs, (*run).isWaiting) }

func (m *model) isTimeUp(r *run) bool {
	return !r.gatedAt.IsZero() && m.now.Sub(r.gatedAt) >= gatePeriod
}

func (m *model) enterGate(r *run) {
	if m.seeStart(r); r.gatedAt.IsZero() {
		r.gatedAt = m.now
	}
}

// passGate is for a run that goes on to its worker step.
func (m *model) passGate(r *run, e exportLine) {
	may := m.isTimeUp(r)
	if m.seeStart(r); m.gate == asking {
		may = m.step.kind == approve && !may
	} else if m.gate == waiting && !e.payload.Get("output.timed_out").Bool() {
		may = m.endsWait()
	}
	m.expect(may, firedEarly, "%v passed its %s step with %s", r, m.gate, e.payload.Raw)
	r.gatedAt = time.Time{}
}

func (m *model) checkWaitingAtRest(r *run) {
	if !r.gatedAt.IsZero() && !m.frozen {
		m.expect(!m.isTimeUp(r) && (m.gate != waiting || !m.endsWait()), timerLost, "%v is still at its %s step", r, m.gate)
	}
}

// cancelledBy reports whether a write has made cancel_if true since an activity.
func cancelledBy(a *activity) bool {
	for v := a.next; v != nil; v = v.next {
		if v.cancels {
			return true
		}
	}
	return false
}

// isCancelled reports whether cancel_if stops a firing that comes only now.
func (m *model) isCancelled(a *activity, by rules) bool {
	current, live := m.sales[a.sale.id]
	return by.cancels && a.next != nil && live && current.total == 0
}

// checkCancellations looks at the runs that were there when cancel_if came true.
func (m *model) checkCancellations() {
	for _, v := range m.cancelling {
		for _, r := range m.runs {
			if a := r.source; a != nil && a.sale.id == v.id && a.position < v.position && (r.position < v.position || r.live) {
				m.expect(r.ended || r.gathered && r.started, notCancelled, "%v outlived %v", r, v.sale)
			}
		}
	}
	m.cancelling = nil
}
