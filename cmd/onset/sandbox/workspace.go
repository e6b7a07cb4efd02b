package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/provider"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/vault"
	"github.com/onset-engine/onset/handlers/address"
	"github.com/onset-engine/onset/handlers/admin"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/http/client"
)

// Setup is what a workspace begins with.
type Setup struct {
	At      time.Time
	Needs   config.Needs
	Secrets map[string]string // a value for each secret of Needs
	World   World
}

// Workspace is an empty workspace of a sandbox, with an owner's client.
type Workspace struct {
	API *client.Client

	sandbox *Sandbox
	id      event.WorkspaceID
	key     string
	world   World
	worker  worker
}

// Open sets the clock, and makes a workspace. The workspace before it must have been closed.
func (s *Sandbox) Open(ctx context.Context, setup Setup) (*Workspace, error) {
	s.lastID++
	s.clock.Set(setup.At)
	s.errors.Take()
	w, node := &Workspace{sandbox: s, id: s.lastID, world: setup.World}, s.node.Service.Node
	w.worker.Workspace = w
	s.current.Store(w)
	key, err := admin.OpenLog(ctx, node, event.ActorSetup, w.id, "test", access.Owner, "")
	if w.key = key.Token; err != nil {
		return nil, err
	} else if w.API, err = client.New(s.url, w.key); err != nil {
		return nil, err
	}
	return w, node.Store.Append(w.id, eventstore.Command{Actor: event.ActorSetup, Decide: func(tx *eventstore.Tx) error {
		for _, name := range setup.Needs.Secrets {
			node.Vault.Put(tx, vault.NamedSecret, name, setup.Secrets[name])
		}
		return tx.EmitAll(setup.Needs.StandIns(), nil)
	}})
}

// Close removes the workspace, even if ctx, under which the workspace was used, has ended.
func (w *Workspace) Close(ctx context.Context) error {
	w.API.HTTP.CloseIdleConnections()
	w.sandbox.current.Store(nil)
	err := w.sandbox.remove(context.WithoutCancel(ctx), w.id)
	if err == nil && ctx.Err() != nil { // The work that was under way must not fail during the next scenario.
		err = w.sandbox.node.WaitIdle(context.WithoutCancel(ctx))
	}
	return err
}

// Now reads the clock.
func (w *Workspace) Now() time.Time { return w.sandbox.clock.Now() }

// Settle waits until the engine and the workers have done all that is due.
func (w *Workspace) Settle(ctx context.Context) error {
	for worked := true; worked; {
		err := w.sandbox.node.WaitIdle(ctx)
		if logged := w.sandbox.errors.Take(); logged != nil {
			return fmt.Errorf("the engine logged an error: %.2000s", strings.Join(logged, "; "))
		} else if err != nil {
			return err
		}
		if worked, err = w.worker.work(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Advance moves the clock forward. It stops at each time at which something is due, so that everything happens as it would have
// on a server that ran all along. The workspace must have settled.
func (w *Workspace) Advance(ctx context.Context, to time.Time) error {
	for w.Now().Before(to) {
		next, err := w.worker.prepareToWait(ctx)
		if err == nil {
			next, err = w.sandbox.node.NextDue(ctx, w.Now(), times.Earlier(next, to))
		}
		if err != nil {
			return err
		}
		w.sandbox.clock.Set(next)
		if err := w.Settle(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Inject stores an app event, as if a trigger's provider had brought it.
func (w *Workspace) Inject(trigger string, item provider.Item) error {
	return w.sandbox.node.Store.Append(w.id, eventstore.Command{Actor: event.ActorSources, Decide: func(tx *eventstore.Tx) error {
		if !w.sandbox.node.Service.Node.Apps.Inject(tx, trigger, item) {
			return errors.New("the trigger reads no app now, because it is switched off or has no member's setup")
		}
		return nil
	}})
}

// Reply is the engine's answer to a request.
type Reply struct {
	Status int
	Body   data.JSON
}

// Send sends a request to a path of the engine, with the owner's key unless the header has other credentials.
func (w *Workspace) Send(ctx context.Context, method, path string, header http.Header, body io.Reader) (Reply, error) {
	request, err := http.NewRequestWithContext(ctx, method, w.sandbox.url+"/"+strings.TrimPrefix(path, "/"), body)
	if err != nil {
		return Reply{}, err
	}
	if request.Header = header; header.Get("Authorization") == "" {
		header.Set("Authorization", "Bearer "+w.key)
	}
	response, err := w.API.HTTP.Do(request)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return Reply{response.StatusCode, asJSON(text)}, err
}

// HookPath returns the path at which an API trigger is called.
func (w *Workspace) HookPath(trigger string) string {
	return address.HookURL(w.sandbox.node.Service.Node.Anonymous(w.id), trigger)
}

// WebhookPath returns the path at which a webhook connection is called.
func (w *Workspace) WebhookPath(connection string) string {
	return address.WebhookURL(w.sandbox.node.Service.Node.Anonymous(w.id), connection)
}
