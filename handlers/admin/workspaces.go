// Package admin is for operators: workspaces, the audit log, projections and the state of a node.
package admin

import (
	"cmp"
	"context"
	"errors"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/domain/workspace"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/auth"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/paging"
)

// Bootstrap creates the default workspace with an owner's key, and returns the key's token. It generates the token
// unless one is passed. If the workspace already exists, it returns "".
func Bootstrap(ctx context.Context, node *call.Node, token string) (string, error) {
	if call.WorkspaceOf(token) != event.DefaultWorkspace {
		return "", errors.New("ONSET_API_KEY is a key of another workspace; unset it to have one generated")
	}
	if err := node.Store.Create(ctx, event.SystemWorkspace); err != nil {
		return "", err
	}
	key, err := openWorkspace(ctx, node, event.ActorSetup, call.DefaultWorkspace, access.Owner, token)
	if errors.Is(err, workspace.ErrExists) {
		return "", nil
	}
	return key.Token, err
}

// openWorkspace registers a workspace's name and then opens its log. After a crash between the two commits, calling it
// again finishes the job.
func openWorkspace(ctx context.Context, node *call.Node, actor event.Actor, name string, role access.Role, token string) (key auth.NewKey, _ error) {
	var id event.WorkspaceID
	err := node.Store.Append(event.SystemWorkspace, eventstore.Command{Actor: actor, Decide: func(tx *eventstore.Tx) error {
		registry := configuration.Current(tx.Session).Workspaces
		if id = registry[name]; id == 0 {
			id = event.WorkspaceID(len(registry) + 1)
			tx.Emit(event.Pending{Data: &workspace.Registered{Name: name, Workspace: id}})
		}
		return nil
	}})
	if err != nil {
		return key, err
	}
	return OpenLog(ctx, node, actor, id, name, role, token)
}

// OpenLog begins a workspace's log, and makes its first key. It does not register the workspace's name.
func OpenLog(ctx context.Context, node *call.Node, actor event.Actor, id event.WorkspaceID, name string, role access.Role, token string) (key auth.NewKey, _ error) {
	if err := node.Store.Create(ctx, id); err != nil {
		return key, err
	}
	err := node.Store.Append(id, eventstore.Command{Actor: actor, Decide: func(tx *eventstore.Tx) (err error) {
		if err := checkUnopened(tx.Session, name); err != nil {
			return err
		}
		tx.Emit(event.Pending{Data: &workspace.Opened{Name: name}})
		config.NewSigningSecret(node, tx)
		key, err = auth.IssueKey(tx, access.KeyRequest{Name: string(role), Role: role}, access.Owner, cmp.Or(token, call.NewToken(id)))
		return err
	}})
	return key, err
}

// CreateWorkspace makes a workspace, and an admin's key for it.
func CreateWorkspace(c *call.Call, name string) (auth.NewKey, error) {
	if err := data.CheckName("name", name); err != nil {
		return auth.NewKey{}, err
	}
	if err := c.ActAsOwner("make others", checkNameFree(c.Context, c.Node, name)); err != nil {
		return auth.NewKey{}, err
	}
	key, err := openWorkspace(c.Context, c.Node, c.Actor, name, access.Admin, "")
	if c.Repeated && errors.Is(err, workspace.ErrExists) {
		return auth.NewKey{}, nil
	}
	return key, err
}

// checkNameFree refuses the name of a workspace whose log has been opened.
func checkNameFree(ctx context.Context, node *call.Node, name string) error {
	id, err := call.FindWorkspace(ctx, node.Store, name)
	if err == nil {
		err = node.Store.Read(ctx, id, func(session *eventstore.Session) error { return checkUnopened(session, name) })
	}
	if errors.Is(err, workspace.ErrUnknown) || errors.Is(err, eventstore.ErrNoWorkspace) {
		return nil
	}
	return err
}

func checkUnopened(s *eventstore.Session, name string) error {
	if s.Position > 0 {
		return workspace.ErrExists.Because("there is a workspace %q already", name)
	}
	return nil
}

// ListedWorkspace is a workspace as an owner of the default workspace sees it.
type ListedWorkspace struct {
	Name    string
	Deleted bool
	Erasure task.Status // of its latest erasure, if it has had one
}

// ListWorkspaces lists the node's workspaces.
func ListWorkspaces(c *call.Call, q paging.Query) (list paging.List[ListedWorkspace], err error) {
	if err := requireDefaultWorkspace(c, "list the others"); err != nil {
		return list, err
	}
	ids := map[string]event.WorkspaceID{}
	list, err = eventstore.Ask(c.Context, c.Node.Store, event.SystemWorkspace, func(s *eventstore.Session) (paging.List[ListedWorkspace], error) {
		return configuration.List(s, event.SubjectRegistry, q, func(registry *catalog.Catalog, name string) ListedWorkspace {
			ids[name] = registry.Workspaces[name]
			return ListedWorkspace{Name: name}
		}), nil
	})
	for i := 0; err == nil && i < len(list.Items); i++ {
		w := &list.Items[i]
		err = c.Node.Store.Read(c.Context, ids[w.Name], func(s *eventstore.Session) error {
			c.Node.Catalogs.Latest(s, func(cat *catalog.Catalog) { w.Deleted = cat.IsDeleted() })
			if erasure, found := latestErasure(s); found {
				w.Erasure = erasure.Status
			}
			return nil
		})
		if errors.Is(err, eventstore.ErrNoWorkspace) { // Only its name has been registered.
			err = nil
		}
	}
	return list, err
}

func requireDefaultWorkspace(c *call.Call, action string) error {
	if c.Workspace != event.DefaultWorkspace {
		return c.Forbid(access.ErrForbidden.Because("only an owner of the default workspace may %s", action))
	}
	return c.Confirm()
}
