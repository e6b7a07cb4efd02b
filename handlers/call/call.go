// Package call represents one request: who makes it, and how it runs a command or a query. The packages that serve
// users are built on this package.
package call

import (
	"context"

	"github.com/onset-engine/onset/domain/event"
)

// Call is one request by someone who has been authenticated.
type Call struct {
	Identity
	Context        context.Context
	Node           *Node
	Idempotency    *Idempotency
	AwaitedSources []string // the sources that the call's command asked to run, and waits for

	// Stopping is cancelled when the node is told to stop, which ends long waits.
	Stopping context.Context
	// BaseURL is the address at which the caller, or the public, reaches Onset.
	BaseURL string
	// IfMatch, if set, is the revision that the subject of a configuration change must still have.
	IfMatch *event.Position
	// Trace, if set, is attached to the writes and runs that the call causes.
	Trace *event.TraceContext

	// The call sets these fields, for the caller to pass on to its client.
	Stale    bool           // a view had not caught up with the log
	Repeated bool           // the idempotency key had been used before
	Revision event.Position // the revision of the subject that was read

	committed bool // a command of this request has succeeded
}

func (c *Call) Hasher() event.Hasher { return c.Node.Vault.Hasher(c.Workspace) }
