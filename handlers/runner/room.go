package runner

import "github.com/onset-engine/onset/handlers/ledger"

// These bound the requests that one node has under way for one workspace. Each
// host has its own lane, so a dead one holds up no other, and a fan-out to many
// does not take the node's sockets from other workspaces.
const (
	PerHost      = 64
	PerWorkspace = 1024
)

// room says how many more requests a lane may start. It gets no more than is
// left free in its workspace, so that dead hosts leave some for the others.
func (r *Runner) room(key ledger.LaneKey) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	free := PerWorkspace - r.calling[allLanes(key)]
	return max(0, min(PerHost-r.calling[key], (free-r.calling[key]+1)/2))
}

func allLanes(key ledger.LaneKey) ledger.LaneKey { return ledger.LaneKey{Workspace: key.Workspace} }

func (r *Runner) count(key ledger.LaneKey, calls, deliveries int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.delivering += deliveries
	for _, key := range [...]ledger.LaneKey{key, allLanes(key)} {
		if r.calling[key] += calls; r.calling[key] == 0 {
			delete(r.calling, key)
		}
	}
}
