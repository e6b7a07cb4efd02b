package admin

import (
	"math"
	"slices"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/decide"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/domain/workspace"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/vault"
	"github.com/onset-engine/onset/handlers/accounts"
	"github.com/onset-engine/onset/handlers/background"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/projections/paging"
	"github.com/onset-engine/onset/projections/tasks"
)

// maxCancelledTasks limits how many tasks a deletion cancels. Any other tasks end by themselves, because their triggers
// are gone.
const maxCancelledTasks = 500

// deleteOwnSecrets deletes a workspace's secrets of some kinds. A deletion keeps the accounts' credentials until their
// subscriptions have ended. It also keeps the hashes of tokens, which can be many and no longer let anyone in.
// Package prune deletes those hashes later.
const deleteOwnSecrets = `DELETE FROM onset.secrets WHERE workspace = $1 AND kind = ANY($2)`

// DeleteWorkspace removes a workspace's configuration, people and secrets, and cancels its unfinished runs and tasks.
// The workspace's log and name stay. With erase, the log's payloads are erased too.
func DeleteWorkspace(c *call.Call, name string, erase bool) error {
	inside, err := enterWorkspace(c, name, "delete others")
	if inside == nil {
		return err
	}
	return inside.Do(func(tx *eventstore.Tx, cat *catalog.Catalog) error {
		tx.Exec(deleteOwnSecrets, tx.Workspace, []vault.Kind{vault.NamedSecret, vault.Password, vault.TriggerToken, vault.WebhookToken, accounts.ConsentKind})
		_ = tx.EmitAll(decide.EmptyWorkspace(cat), nil)
		cancelTasks(tx)
		if _, more := background.CancelRuns(tx, tx.Position); erase {
			startErasure(tx, cat)
		} else if more {
			call.StartTask(tx, task.WorkspaceDeletion{})
		}
		return nil
	})
}

// EraseWorkspace starts the task that erases a deleted workspace, unless such a task is already open.
func EraseWorkspace(c *call.Call, name string) (tasks.Task, error) {
	inside, err := enterWorkspace(c, name, "erase others")
	if inside != nil {
		err = inside.Do(func(tx *eventstore.Tx, cat *catalog.Catalog) error {
			if !cat.IsDeleted() {
				return workspace.ErrInUse.Because("the workspace has keys or members; DELETE /v1/workspaces/%s?erase=true deletes and erases it", name)
			}
			startErasure(tx, cat)
			return nil
		})
	}
	if err != nil {
		return tasks.Task{}, err
	}
	return GetErasure(c, name)
}

// GetErasure reads the latest erasure task of a workspace. It is for an owner of the default workspace, who has no key
// for the erased workspace.
func GetErasure(c *call.Call, name string) (tasks.Task, error) {
	if err := requireDefaultWorkspace(c, "read the erasure of another"); err != nil {
		return tasks.Task{}, err
	}
	id, err := call.FindWorkspace(c.Context, c.Node.Store, name)
	if err != nil {
		return tasks.Task{}, err
	}
	return eventstore.Ask(c.Context, c.Node.Store, id, func(s *eventstore.Session) (tasks.Task, error) {
		if t, found := latestErasure(s); found {
			return t, nil
		}
		return tasks.Task{}, task.ErrUnknown.Because("the workspace %q has not been erased", name)
	})
}

// enterWorkspace returns a call with which an owner acts inside another workspace. For a repeated request about a
// workspace that does not exist, it returns nil and no error.
func enterWorkspace(c *call.Call, name, action string) (*call.Call, error) {
	id, err := call.FindWorkspace(c.Context, c.Node.Store, name)
	if id == event.DefaultWorkspace {
		err = access.ErrLastOwner.Because("the default workspace holds the owners, and cannot be deleted or erased")
	}
	if err := c.ActAsOwner(action, err); err != nil || id == 0 {
		return nil, err
	}
	inside := c.Node.Anonymous(id)
	inside.Actor = c.Actor
	return inside, nil
}

// cancelTasks cancels the tasks that could start runs or write records. Tasks that remove data continue.
func cancelTasks(tx *eventstore.Tx) {
	spared := []string{task.Erasure{}.TaskKind(), task.Retention{}.TaskKind(), task.WorkspaceErasure{}.TaskKind()}
	for _, status := range []task.Status{task.IsQueued, task.IsRunning} {
		for _, open := range tasks.List(tx.Session, "", status, paging.Query{Before: math.MaxInt64, Limit: maxCancelledTasks}).Items {
			if t, _ := tasks.At(tx.Session, open.ID.Position()); !slices.Contains(spared, t.Kind) {
				_ = tx.EmitAll(t.Cancel())
			}
		}
	}
}

func latestErasure(s *eventstore.Session) (tasks.Task, bool) {
	found := tasks.List(s, task.WorkspaceErasure{}.TaskKind(), "", paging.Query{Before: math.MaxInt64, Limit: 1}).Items
	if len(found) == 0 {
		return tasks.Task{}, false
	}
	return found[0], true
}

func startErasure(tx *eventstore.Tx, cat *catalog.Catalog) {
	if t, found := latestErasure(tx.Session); !found || t.FinishedAt != nil {
		_ = tx.EmitAll(decide.ForgetWorkspace(cat), nil)
		call.StartTask(tx, task.WorkspaceErasure{})
	}
}
