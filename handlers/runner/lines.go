package runner

import (
	"context"
	"sync"
	"time"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/ledger"
)

// These bound the requests that one node has under way for one workspace. Each
// host has its own lane, so a dead one holds up no other, and a fan-out to many
// does not take the node's sockets from other workspaces.
const (
	PerHost      = 64
	PerWorkspace = 1024
)

// A host that answers quickly would wait for a commit after every PerHost requests.
// So its line leases ahead what it should get through within the outlook, and gives
// back what it has not begun within its patience.
const (
	outlook   = 200 * time.Millisecond
	patience  = 750 * time.Millisecond
	mostAhead = 64 * PerHost
	lineBytes = 8 << 20 // of what waits, and again of the results that are not yet stored
	roundSize = 1000    // results that are worth a commit while more are coming
)

// lines holds the deliveries that this node has leased.
type lines struct {
	calls context.Context // of all requests

	mu      sync.Mutex
	byLane  map[ledger.LaneKey]*line
	calling map[domain.WorkspaceID]int // requests under way, or about to be
}

// line is one host's deliveries in one workspace, from lease to stored result.
type line struct {
	key      ledger.LaneKey
	bell     eventstore.Bell // of its clerk
	attended bool
	wanted   bool          // its lane has found no room
	pace     time.Duration // how long a request takes, of late; zero if none has ended

	held    int // being leased, waiting or under way
	waiting []*delivery
	sending map[*delivery]struct{}
	done    []*delivery
	storing bool // its clerk is

	waitingBytes, resultBytes int
}

func newLines(calls context.Context) *lines {
	return &lines{calls: calls, byLane: map[ledger.LaneKey]*line{}, calling: map[domain.WorkspaceID]int{}}
}

func (l *line) ahead() int {
	if l.pace == 0 {
		return 0
	}
	return min(PerHost*int(outlook/l.pace), mostAhead)
}

func (l *line) isStocked() bool { return len(l.waiting) > l.ahead()/2 || l.waitingBytes > lineBytes }

// room says how many more deliveries a lane may lease. It gets no more requests than
// are left free in its workspace, so that dead hosts leave some for the others.
func (all *lines) room(key ledger.LaneKey) int {
	all.mu.Lock()
	defer all.mu.Unlock()
	l := all.byLane[key]
	if l == nil {
		l = &line{}
	}
	calls, free := min(l.held, PerHost), PerWorkspace-all.calling[key.Workspace]
	room := max(0, min(PerHost-calls, (free-calls+1)/2))
	if l.isStocked() {
		room = 0
	} else if calls+room == PerHost {
		room = max(0, PerHost+l.ahead()-l.held)
	}
	l.wanted = room == 0
	return room
}

// reserve takes room, or gives it back.
func (all *lines) reserve(key ledger.LaneKey, n int) {
	if n == 0 {
		return
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	l := all.byLane[key]
	if l == nil {
		l = &line{key: key, bell: eventstore.NewBell(), sending: map[*delivery]struct{}{}}
		all.byLane[key] = l
	}
	if all.hold(l, n); l.held == 0 && !l.attended {
		delete(all.byLane, key)
	}
}

func (all *lines) hold(l *line, n int) {
	workspace := l.key.Workspace
	if all.calling[workspace] += min(l.held+n, PerHost) - min(l.held, PerHost); all.calling[workspace] == 0 {
		delete(all.calling, workspace)
	}
	l.held += n
}

// add fills room that was reserved. If the line had no clerk, the caller gives it one.
func (all *lines) add(key ledger.LaneKey, deliveries []*delivery) (l *line, unattended bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	l = all.byLane[key]
	for _, d := range deliveries {
		l.waiting, l.waitingBytes = append(l.waiting, d), l.waitingBytes+d.Bytes()
	}
	unattended, l.attended = !l.attended, true
	return l, unattended
}

// next begins the delivery that has waited longest, or gives nil if none may begin.
func (all *lines) next(l *line, now time.Time) *delivery {
	all.mu.Lock()
	defer all.mu.Unlock()
	if len(l.waiting) == 0 || l.isOverdue(now) || len(l.sending) == PerHost || l.resultBytes > lineBytes {
		return nil
	}
	d := l.pop()
	d.ctx, d.cancel = context.WithCancel(all.calls)
	d.began, l.sending[d] = now, struct{}{}
	return d
}

func (l *line) isOverdue(now time.Time) bool { return now.Sub(l.waiting[0].leased) > patience }

func (l *line) pop() *delivery {
	d := l.waiting[0]
	l.waiting[0], l.waiting, l.waitingBytes = nil, l.waiting[1:], l.waitingBytes-d.Bytes()
	return d
}

// finish hands a delivery to the clerk, and reports whether its lane is to be woken.
func (all *lines) finish(l *line, d *delivery, now time.Time) (wake bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.hold(l, -1)
	delete(l.sending, d)
	if took := max(now.Sub(d.began), 1); l.pace == 0 {
		l.pace = took
	} else {
		l.pace += (took - l.pace) / PerHost
	}
	l.done, l.resultBytes = append(l.done, d), l.resultBytes+d.Bytes()+len(d.result.Output)
	if len(l.waiting) == 0 || len(l.done) >= roundSize || l.resultBytes > lineBytes/2 {
		l.bell.Ring()
	}
	if wake = l.wanted && !l.isStocked(); wake {
		l.wanted = false
	}
	return wake
}

// withdraw keeps the deliveries of some runs from beginning.
func (all *lines) withdraw(workspace domain.WorkspaceID, runs map[domain.ID]bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for key, l := range all.byLane {
		for i := 0; key.Workspace == workspace && i < len(l.waiting); i++ {
			l.waiting[i].dropped = l.waiting[i].dropped || runs[l.waiting[i].Run]
		}
	}
}

// errands takes what the clerk is to store.
func (all *lines) errands(l *line, now time.Time) errands {
	all.mu.Lock()
	defer all.mu.Unlock()
	e := errands{done: l.done, bytes: l.resultBytes}
	for len(l.waiting) > 0 && l.isOverdue(now) {
		e.overdue, l.pace = append(e.overdue, l.pop()), max(l.pace, patience)
	}
	all.hold(l, -len(e.overdue))
	for d := range l.sending {
		if now.Sub(d.leased) > renewEvery {
			e.lasting = append(e.lasting, d)
		}
	}
	l.done, l.storing = nil, len(e.done)+len(e.overdue) > 0
	return e
}

// ran notes that errands are over, and closes the line if it may and is empty.
func (all *lines) ran(l *line, e errands, mayClose bool) (closed bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	l.resultBytes, l.storing = l.resultBytes-e.bytes, false
	if closed = mayClose && !l.isBusy(); closed {
		delete(all.byLane, l.key)
	}
	return closed
}

func (l *line) isBusy() bool { return l.held > 0 || len(l.done) > 0 || l.storing }

// busy reports whether any delivery is leased and its result not yet stored.
func (all *lines) busy() bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, l := range all.byLane {
		if l.isBusy() {
			return true
		}
	}
	return false
}
