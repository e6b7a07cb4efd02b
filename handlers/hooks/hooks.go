// Package hooks receives calls to API triggers and to webhook connections.
package hooks

import (
	"context"
	"crypto/subtle"
	"errors"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/vault"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/inbound"
	"github.com/onset-engine/onset/handlers/runops"
	"github.com/onset-engine/onset/projections/lookup"
)

type hookKey struct {
	workspace event.WorkspaceID
	name      string
	isWebhook bool // the name is that of a connection
}

// hookAuth holds what is needed to authenticate a call, as of one revision of the configuration. The call's command
// checks that this revision is still current.
type hookAuth struct {
	trigger.Hook // of a webhook, only the APIKind is set
	webhook      *connection.Connection
	revision     event.Position
	secrets      []string // the signing secrets, or the hash of the token
	types        record.DeclaredTypes
}

// Service receives the calls, and caches what is needed to authenticate them.
type Service struct {
	node  *call.Node
	cache *lru.Cache[hookKey, *hookAuth]
}

// New makes the service.
func New(node *call.Node) *Service {
	s := &Service{node: node}
	s.cache, _ = lru.New[hookKey, *hookAuth](10_000)
	return s
}

// Incoming is a call to an API trigger or to a webhook.
type Incoming struct {
	Workspace event.WorkspaceID
	Name      string
	Tokens    []string // from each place where a token can be
	Probe     bool     // the request only checks the URL, as a GET does
	Waits     bool
	Trace     *event.TraceContext
	Read      func() (inbound.Request, error)
}

// Queued is a call that was accepted.
type Queued struct {
	Runs []event.ID `json:"runs"`
	// Mismatch is set if the body did not match the declared fields. The run has then failed.
	Mismatch error `json:"-"`
	// Reply is set if the call was a challenge or a probe, which starts no run.
	Reply *string `json:"-"`
}

// Receive authenticates and stores a call to an API trigger. It also returns a Call with which to wait for the run.
func (s *Service) Receive(in Incoming) (c *call.Call, queued Queued, _ error) {
	c = s.node.Anonymous(in.Workspace)
	c.Actor, c.Trace = event.Actor("trigger:"+in.Name), in.Trace
	reply, err := s.accept(c, hookKey{in.Workspace, in.Name, false}, in, func(auth *hookAuth, request inbound.Parsed, now time.Time) (err error) {
		queued, err = storeCall(c, auth, request, in.Waits, now)
		return err
	})
	queued.Reply = reply
	return c, queued, err
}

// accept authenticates a call, and passes it to store. If the call is a challenge or a probe, accept returns the reply instead.
func (s *Service) accept(c *call.Call, key hookKey, in Incoming, store func(*hookAuth, inbound.Parsed, time.Time) error) (*string, error) {
	auth, cached := s.cache.Get(key)
	cached = cached && !in.Probe
	return call.RetryOnConflict(func() (reply *string, err error) {
		defer func() { cached = false }()
		if !cached {
			if auth, err = s.loadAuth(c, key); err != nil {
				return nil, err
			}
		}
		now := s.node.Store.Clock.At(time.Now()).UTC()
		request, err := auth.admit(in, now)
		if err == nil {
			reply, err = s.answer(in, auth, request, now)
		}
		if (err != nil || reply != nil) && cached {
			return nil, eventstore.ErrOutdated // the configuration may be newer than the cached hookAuth, and no command will check that
		} else if err != nil || reply != nil {
			return reply, err
		}
		return nil, store(auth, request, now)
	})
}

func (s *Service) loadAuth(c *call.Call, key hookKey) (*hookAuth, error) {
	auth, err := call.Query(c, func(session *eventstore.Session) (_ *hookAuth, err error) {
		auth, token := &hookAuth{}, vault.Kind("")
		c.Node.Catalogs.Latest(session, func(cat *catalog.Catalog) { token, err = auth.find(cat, key) })
		switch {
		case auth.revision > session.Position:
			return nil, eventstore.ErrOutdated // this snapshot's secret may be older than the catalog
		case auth.APIKind != nil && auth.Signature != nil:
			for _, name := range auth.Signature.Secret {
				secret, _ := c.Node.Vault.Get(session, vault.NamedSecret, name)
				auth.secrets = append(auth.secrets, secret)
			}
		case token != "":
			auth.secrets = []string{string(vault.GetPlain(session, token, key.name))}
		}
		return auth, err
	})
	if errors.Is(err, eventstore.ErrNoWorkspace) || err == nil && auth.APIKind == nil {
		if s.cache.Remove(key); key.isWebhook {
			return nil, connection.ErrUnknown.Because("no webhook connection has this URL")
		}
		return nil, trigger.ErrUnknown.Because("no API trigger has this URL")
	} else if err == nil {
		s.cache.Add(key, auth)
	}
	return auth, err
}

// find fills in what the catalog says of a key. It returns where the hash of the token is kept, or "" if there is no token.
func (auth *hookAuth) find(cat *catalog.Catalog, key hookKey) (token vault.Kind, err error) {
	auth.revision, auth.types = cat.Position, cat.RecordTypes
	if c := cat.Connections[key.name]; key.isWebhook && c != nil {
		if auth.webhook, auth.APIKind = c, c.Sender(); c.Token != 0 {
			token = vault.WebhookToken
		}
	} else if t := cat.Triggers[key.name]; !key.isWebhook && t != nil && t.Traits().Address == trigger.HookAddress {
		if auth.Hook, err = t.Hook(); t.Token != 0 {
			token = vault.TriggerToken
		}
	}
	return token, err
}

// admit authenticates and parses a call. If the trigger uses a token, it reads the body only after checking the token.
// A probe needs no token or signature, because senders have none to give when they check a URL.
func (auth *hookAuth) admit(in Incoming, now time.Time) (inbound.Parsed, error) {
	token := slices.IndexFunc(in.Tokens, auth.isToken)
	if auth.Signature == nil && token < 0 && (!in.Probe || len(in.Tokens) > 0) {
		return inbound.Parsed{}, access.ErrUnauthenticated.Because("send this URL's token as Authorization: Bearer TOKEN, as ?access_token=TOKEN, or as the password of Basic authentication; renew-token makes a new one")
	}
	request, err := in.Read()
	if err == nil && auth.Signature != nil && !in.Probe {
		err = request.Verify(*auth.Signature, now, auth.secrets...)
	}
	if err != nil {
		return inbound.Parsed{}, err
	}
	parsed, err := request.Parse(auth.APIKind)
	if err != nil && auth.webhook != nil { // the message is set aside as text
		parsed.Body, err = nil, nil
	}
	if err == nil && token >= 0 {
		parsed = parsed.Without(in.Tokens[token])
	}
	return parsed, err
}

func (auth *hookAuth) isToken(token string) bool {
	return auth.Signature == nil && len(auth.secrets) == 1 && subtle.ConstantTimeCompare([]byte(call.HashToken(token)), []byte(auth.secrets[0])) == 1
}

// answer returns the reply to a challenge or a probe, and nil for any other call.
func (s *Service) answer(in Incoming, auth *hookAuth, request inbound.Parsed, now time.Time) (reply *string, _ error) {
	if in.Probe {
		reply = new("This URL takes calls by POST.\n")
	}
	if auth.Handshake == nil {
		return reply, nil
	}
	err := s.node.Store.Computing.With(context.Background(), in.Workspace, func() error {
		text, isChallenge, err := auth.Handshake.Answer(request.Call, now)
		if isChallenge {
			reply = &text
		}
		return err
	})
	return reply, err
}

func storeCall(c *call.Call, auth *hookAuth, request inbound.Parsed, waits bool, now time.Time) (Queued, error) {
	lookups, epoch := &record.Lookups{Hasher: c.Hasher(), Types: auth.types}, int64(0)
	var decision trigger.CallDecision
	if !auth.LooksUp() {
		_ = c.Node.Store.Computing.With(context.Background(), c.Workspace, func() error {
			decision = auth.Evaluate(request.Call, now, lookups, nil)
			return nil
		})
	} else if err := c.Node.Store.Read(c.Context, c.Workspace, func(s *eventstore.Session) error {
		lookups.Snapshot, epoch = lookup.In(s).AsOf(lookup.Now), s.Epoch
		decision = auth.Evaluate(request.Call, s.Now, lookups, nil)
		return nil
	}); err != nil {
		return Queued{}, err
	}
	c.Idempotency = nil
	if key, body := auth.RetryKey(request.Call, decision, c.Hasher()); !key.IsZero() {
		c.Idempotency = &call.Idempotency{Key: key, Request: body, Always: true}
	}
	stored := auth.Received(request.Call)
	return call.Command[Queued]{
		Size: 2 * len(request.Raw),
		StillValid: func(tx *eventstore.Tx, cat *catalog.Catalog) bool {
			return cat.Position == auth.revision && (!auth.LooksUp() || tx.Epoch == epoch)
		},
		Decide: func(tx *eventstore.Tx, cat *catalog.Catalog) (Queued, error) {
			return auth.fire(tx, cat, stored, decision, waits, c.Trace)
		},
	}.Run(c)
}

// fire stores the call and opens its runs. If the run cannot start, a caller with a token is refused. A sender that
// signs its calls would disable the endpoint after refusals, so its call is accepted and the run is skipped.
func (auth *hookAuth) fire(tx *eventstore.Tx, cat *catalog.Catalog, stored []event.Pending, decision trigger.CallDecision, waits bool, trace *event.TraceContext) (Queued, error) {
	f, err := runops.FiringOfCall(cat, auth.Trigger, run.Cause{Kind: "api", Call: tx.Position + int64(len(stored))}, decision)
	if err != nil {
		return Queued{}, err
	}
	if f.Plan.Trace = trace; !auth.Enabled && (f.Skip == "" || f.Skip == reason.NoSetup) {
		f.Skip = reason.TriggerIsDisabled
	}
	refused := f.Refusal(tx)
	if refused != "" && auth.Signature == nil {
		return Queued{}, refused.CallRefusal()
	} else if waits && refused == "" {
		if err := catalog.RealTime(cat, auth.Workflow, auth.Trigger).Refusal(); err != nil {
			return Queued{}, err
		}
	}
	_ = tx.EmitAll(stored, nil)
	switch {
	case decision.Status == run.Failed && refused == "":
		return Queued{Runs: []event.ID{runops.Reject(tx, f, decision.Status, decision.Reason, decision.Message)}, Mismatch: decision.Mismatch}, nil
	case decision.Status == run.Failed:
		f.Skip = decision.Reason // if the reason were the pause, this run would be rerun with those that only the pause stopped
	case decision.Status == run.Skipped:
		f.Skip, f.Clause = decision.Reason, decision.Message
	}
	return Queued{Runs: runops.FireAll(tx, f)}, nil
}
