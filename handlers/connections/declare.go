package connections

import (
	"context"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/decide"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/vault"
	"github.com/onset-engine/onset/eventstore/wakeup"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/projections/connectionstate"
)

// Save declares a connection, or changes its definition. It also gives a webhook its first token.
func Save(c *call.Call, name string, d connection.Definition) (Connection, error) {
	compiled, err := connection.Compile(name, d)
	if err != nil {
		return Connection{}, err
	}
	var token string
	shown, err := shownAfter(c, name, c.Configure(event.ConnectionSubject(name), func(tx *eventstore.Tx, cat *catalog.Catalog) (_ []event.Pending, err error) {
		before := tx.Position
		if token, err = "", tx.EmitAll(decide.SaveConnection(cat, name, compiled)); err == nil && tx.Position > before && cat.Connections[name].NeedsToken() {
			token, err = renewToken(tx, cat.Connections[name])
		}
		return nil, err
	}))
	shown.Token = token
	return shown, err
}

func shownAfter(c *call.Call, name string, err error) (Connection, error) {
	if err != nil {
		return Connection{}, err
	}
	return Get(c, name)
}

func change(c *call.Call, name string, decide func(*connection.Connection) ([]event.Pending, error)) error {
	return c.Configure(event.ConnectionSubject(name), func(_ *eventstore.Tx, cat *catalog.Catalog) ([]event.Pending, error) {
		declared, err := catalog.ConnectionIn(cat, name)
		if err != nil {
			return nil, err
		}
		return decide(declared)
	})
}

// Switch pauses or resumes a connection.
func Switch(c *call.Call, name string, paused bool) (Connection, error) {
	var switched *connection.Connection
	err := change(c, name, func(declared *connection.Connection) ([]event.Pending, error) {
		switched = declared
		return declared.Switch(paused), nil
	})
	if err == nil && !paused && switched != nil && switched.Sender() != nil {
		err = storeHeld(c, switched)
	}
	return shownAfter(c, name, err)
}

// Resync has a connection read its source whole again. With force, it deletes any number of records that the source no longer has.
func Resync(c *call.Call, name string, force bool) (Connection, error) {
	return shownAfter(c, name, change(c, name, func(declared *connection.Connection) ([]event.Pending, error) { return declared.Resync(force) }))
}

// releaseWait is how long a deletion waits for what the connection made in its source to be removed. The removal goes on after that.
const releaseWait = 10 * time.Second

// Delete deletes a connection, and keeps its records.
func Delete(c *call.Call, name string) error {
	if err := c.Configure(event.ConnectionSubject(name), func(tx *eventstore.Tx, cat *catalog.Catalog) ([]event.Pending, error) {
		if _, err := catalog.ConnectionIn(cat, name); err != nil {
			return nil, err
		}
		vault.Delete(tx, vault.WebhookToken, name)
		return event.If(true, connection.Delete(name)), nil
	}); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(c.Stopping, releaseWait)
	defer cancel()
	for left := true; left && ctx.Err() == nil; {
		if left, _ = call.Query(c, func(s *eventstore.Session) (bool, error) {
			return slices.ContainsFunc(connectionstate.All(s), func(left connection.State) bool { return left.Ending && left.Connection == name && left.Failure == 0 }), nil
		}); left {
			wakeup.Sleep(ctx, 25*time.Millisecond)
		}
	}
	return nil
}

// Checked is the result of a check.
type Checked struct {
	OK       bool                 `json:"ok"`
	Problems []connection.Finding `json:"problems"`
}

// reachTimeout bounds the time that a request spends at a source.
const reachTimeout = 20 * time.Second

// Check asks a connection's source whether the connection can work. If a definition is given, it checks that in place of the saved one.
func (svc *Service) Check(c *call.Call, name string, d connection.Definition) (Checked, error) {
	src, err := svc.sourceFor(c, name, d)
	if err != nil {
		return Checked{}, err
	}
	ctx, cancel := context.WithTimeout(c.Stopping, reachTimeout)
	defer cancel()
	problems := svc.kinds[src.Kind].Check(ctx, src)
	for i := range problems {
		problems[i].Message = src.redactor.Replace(problems[i].Message)
	}
	return Checked{len(problems) == 0, problems}, nil
}

// sourceFor returns the source of a definition, or of the saved one if the definition has no kind.
func (svc *Service) sourceFor(c *call.Call, name string, d connection.Definition) (Source, error) {
	return call.Query(c, func(s *eventstore.Session) (Source, error) {
		if d.Kind != "" {
			compiled, err := connection.Compile(name, d)
			if err != nil {
				return Source{}, err
			}
			return svc.source(s, name, compiled)
		}
		declared, err := catalog.ConnectionIn(c.ReadSubject(s, call.Moment{}, event.ConnectionSubject(name)), name)
		if err != nil {
			return Source{}, err
		}
		return svc.source(s, name, declared.Compiled)
	})
}
