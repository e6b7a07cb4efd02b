package eventstore

import (
	"sync"
	"time"
	"weak"

	"github.com/onset-engine/onset/domain/event"
)

// Reusable is a Memory that a snapshot may take over from an earlier snapshot. A reader of a busy workspace then folds only the newest
// events, which saves a workflow of several steps about a fifth of its time. The memory must follow from the log alone, and must give
// out no pointers into itself.
type Reusable interface {
	Memory
	// Worth reports whether folding the memory again would take long.
	Worth() bool
}

// spareTime is how long a spare memory is kept.
const spareTime = time.Second

// spares holds the memory that each busy workspace's latest snapshot has left.
type spares struct{ byWorkspace sync.Map }

type spare struct {
	memory     Reusable
	generation generation
	position   event.Position
}

// leave keeps the reusable memory of a snapshot that has ended without a failure.
func (all *spares) leave(s *Session) {
	for _, m := range s.memories {
		if memory, ok := m.(Reusable); ok && memory.Worth() {
			left, workspace := &spare{memory, s.generation, s.Position}, s.Workspace
			all.byWorkspace.Store(workspace, left)
			at := weak.Make(left)
			time.AfterFunc(spareTime, func() { all.byWorkspace.CompareAndDelete(workspace, at.Value()) })
		}
	}
}

// takeSpare returns the workspace's spare memory, if that has the type P and holds nothing that the snapshot cannot see.
func takeSpare[P Memory](s *Session) (memory P, found bool) {
	stored, _ := s.store.spares.byWorkspace.Load(s.Workspace)
	left, _ := stored.(*spare)
	if left == nil || left.generation != s.generation || left.position > s.Position {
		return memory, false
	} else if memory, found = left.memory.(P); !found || !s.store.spares.byWorkspace.CompareAndDelete(s.Workspace, left) {
		return memory, false
	}
	memory.Outdate(left.position)
	return memory, true
}
