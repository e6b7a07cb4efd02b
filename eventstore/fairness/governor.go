// Package fairness keeps a busy workspace from slowing the others on the same node. It changes only timing.
package fairness

import (
	"maps"
	"sync"
	"time"

	"github.com/onset-engine/onset/domain/event"
)

const (
	// A workspace counts as loud for loudFor after a commit of at least loudCommit events. Any other workspace is
	// quiet.
	loudCommit = 200
	loudFor    = 10 * time.Second
	// coresOfWriter is twice the number of cores that a busy writer uses, in this process and in a database on the
	// same machine.
	coresOfWriter = 4
	// followUp is how soon the next commit of a change is expected. The evaluator commits after the write, and a
	// worker's result after the evaluator.
	followUp     = 3 * time.Millisecond
	longestPause = 15 * time.Millisecond
	longestRest  = time.Second
	pauseStep    = 500 * time.Microsecond
)

// Governor keeps a quiet workspace's latency low while loud workspaces keep every core busy. Fair queueing is not
// enough then, because each step of a change waits for a core. So the work of a loud workspace pauses while a quiet
// workspace commits, and its writer rests between commits.
//
// The pauses change only timing. Nothing may pause while it holds a head lock, because other nodes would wait for
// that lock and the commit would take longer.
type Governor struct {
	cores int

	mu      sync.Mutex
	loudAt  map[event.WorkspaceID]time.Time
	serving int       // the number of open transactions of quiet workspaces
	served  time.Time // when the last transaction of a quiet workspace ended
}

// NewGovernor makes a Governor for a machine with the given number of cores.
func NewGovernor(cores int) *Governor {
	return &Governor{cores: cores, loudAt: map[event.WorkspaceID]time.Time{}}
}

// Begin notes a transaction, and reports whether its workspace is quiet.
func (g *Governor) Begin(workspace event.WorkspaceID, now time.Time) (quiet bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	maps.DeleteFunc(g.loudAt, func(_ event.WorkspaceID, at time.Time) bool { return now.Sub(at) > loudFor })
	if _, loud := g.loudAt[workspace]; !loud {
		g.serving++
		return true
	}
	return false
}

// End notes the end of a transaction, and returns how long the writer should rest. If a quiet workspace committed
// during a loud commit, the rest is as long as the loud commit took.
func (g *Governor) End(workspace event.WorkspaceID, quiet bool, events int64, began, now time.Time) (rest time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if events >= loudCommit {
		if g.loudAt[workspace] = now; g.isCrowded() && g.served.After(began) {
			rest = min(now.Sub(began), longestRest)
		}
	}
	if quiet {
		g.serving, g.served = g.serving-1, now
	}
	return rest
}

func (g *Governor) isCrowded() bool { return len(g.loudAt)*coresOfWriter > g.cores }

// mustPause reports whether a workspace should pause now.
func (g *Governor) mustPause(by event.WorkspaceID, now time.Time) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	_, loud := g.loudAt[by]
	return loud && g.isCrowded() && (g.serving > 0 || now.Sub(g.served) < followUp)
}

// Pacer pauses one goroutine of a loud workspace. The zero Pacer never pauses.
type Pacer struct {
	governor  *Governor
	workspace event.WorkspaceID
	working   time.Time // no pause starts before this time, to make up for the last pause
}

// Pacer makes a Pacer for one goroutine of a workspace.
func (g *Governor) Pacer(workspace event.WorkspaceID) Pacer {
	return Pacer{governor: g, workspace: workspace}
}

// GiveWay pauses while a quiet workspace needs the cores, but for at most half of the time.
// Call it in long loops.
func (p *Pacer) GiveWay() {
	if p.governor == nil {
		return
	}
	began := time.Now()
	if began.Before(p.working) {
		return
	}
	now := began
	for ; now.Sub(began) < longestPause && p.governor.mustPause(p.workspace, now); now = time.Now() {
		time.Sleep(pauseStep)
	}
	p.working = now.Add(max(now.Sub(began), pauseStep))
}
