package admin

import (
	"context"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/call"
)

// Ready reports whether the database answers, in a format that this node knows, and takes writes.
func Ready(ctx context.Context, node *call.Node) error {
	if err := node.Store.Writable(ctx); err != nil {
		return err
	}
	return node.Store.Read(ctx, event.SystemWorkspace, func(*eventstore.Session) error { return nil })
}

// MayWatchNode checks that the caller may read figures that cover all workspaces. Only the default workspace may.
func MayWatchNode(c *call.Call) error {
	if c.Workspace != event.DefaultWorkspace {
		return c.Forbid(access.ErrForbidden.Because("metrics cover every workspace, so only a key of the default one may read them"))
	}
	return c.Confirm()
}
