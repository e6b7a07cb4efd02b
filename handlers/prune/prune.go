// Package prune removes what would otherwise only grow: expired sessions, secrets that can let nobody in any more, and
// the counts of triggers, throttles and wrong passwords whose windows are over.
//
// It searches in a snapshot, and takes the head lock only if it found something. Under the lock it decides again, so
// several nodes can prune one workspace at the same time.
package prune

import (
	"context"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/poller"
	"github.com/onset-engine/onset/projections/configuration"
)

const (
	pageSize         = 1000 // the rows that one step reads
	chunkSize        = 250  // the rows that a commit prunes between two checks of whether it is full
	workspacesAtOnce = 2
)

// kind is one kind of row that is pruned. Its rows are ordered by name.
type kind interface {
	// find reads a page of the rows after a name, and returns the names of the dead rows in order. It also returns the
	// name after which the next page begins, which is empty after the last page.
	find(s *eventstore.Session, after string) (dead []string, next string)
	// prune removes those of the named rows that are still dead.
	prune(tx *eventstore.Tx, names []string)
}

// pass is the progress of one look at a workspace. It is kept only in memory, because a pass can always start again.
type pass struct {
	kind  int
	after string
}

type pruner struct {
	store *eventstore.Store
	kinds []kind
}

// New returns the loop that prunes each workspace once an hour.
func New(store *eventstore.Store, catalogs *configuration.Cache) poller.Loop {
	p := pruner{store, []kind{tokens{catalogs}, triggerTokens{catalogs}, consents{}, throttles{}, counts{catalogs}, guesses{}}}
	hourly, semaphore := newSchedule(), make(chan struct{}, workspacesAtOnce)
	return &poller.Poller[event.WorkspaceID]{
		Name: "prune", Store: store,
		Find: func(ctx context.Context) (due []poller.Due[event.WorkspaceID], _ error) {
			now, err := store.Now(ctx)
			if err == nil {
				err = hourly.advance(now, func() ([]event.WorkspaceID, error) { return store.Workspaces(ctx) })
			}
			for _, workspace := range hourly.due() {
				due = append(due, poller.Due[event.WorkspaceID]{Key: workspace})
			}
			return due, err
		},
		Step: func(ctx context.Context, workspace event.WorkspaceID) (time.Duration, error) {
			semaphore <- struct{}{}
			defer func() { <-semaphore }()
			if at := hourly.passOf(workspace); at != nil {
				if more, err := p.step(ctx, workspace, at); more || err != nil {
					return 0, err
				}
				hourly.finish(workspace, at)
			}
			return poller.Idle, nil
		},
	}
}

// step prunes one page and advances the pass. It reports whether the pass has more pages.
func (p pruner) step(ctx context.Context, workspace event.WorkspaceID, at *pass) (more bool, _ error) {
	var dead []string
	var next string
	rows := p.kinds[at.kind]
	err := p.store.Read(ctx, workspace, func(s *eventstore.Session) error {
		dead, next = rows.find(s, at.after)
		return nil
	})
	pruned := 0
	if err == nil && len(dead) > 0 {
		err = p.store.Append(workspace, eventstore.Command{Actor: event.ActorTasks, Decide: func(tx *eventstore.Tx) error {
			pruned = 0
			for names := range slices.Chunk(dead, chunkSize) {
				rows.prune(tx, names)
				if pruned += len(names); tx.IsFull() {
					break
				}
			}
			return nil
		}})
	}
	switch {
	case err != nil:
		return true, err
	case pruned < len(dead):
		at.after = dead[pruned-1]
	case next != "":
		at.after = next
	default:
		*at = pass{kind: at.kind + 1}
	}
	return at.kind < len(p.kinds), nil
}
