package auth

import (
	"context"
	"errors"
	"time"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/decide"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/workspace"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/vault"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/openid"
)

const (
	// SSOCallbackPath is the path that the identity provider sends the browser back to.
	SSOCallbackPath = "/sso/callback"
	// FlowLife is how long a person may take to sign in at the provider.
	FlowLife = 15 * time.Minute
	// DefaultSSOSession is short, because Onset learns of a change at the provider only at the next sign-in.
	DefaultSSOSession = 12 * time.Hour

	// maxNext keeps a sealed flow within the 4,096 bytes of a cookie.
	maxNext = 2000
)

// Refusals of single sign-on.
var (
	ErrNoSSO     = refusal.New(refusal.NotFound, "sso_is_off")
	ErrFlowEnded = refusal.New(refusal.Forbidden, "sso_expired")
)

var (
	errNoSSO     = ErrNoSSO.Because("this server has no identity provider; its operator sets one with --oidc-issuer")
	errFlowEnded = ErrFlowEnded.Because("this sign-in has expired, or was not begun in this browser")
)

// SSO signs members in through the operator's identity provider.
type SSO struct {
	node        *call.Node
	provider    *openid.Client // nil if single sign-on is off
	sessionLife time.Duration
	requests    *call.Limiter[string] // by address, because each request calls the provider
}

// Provider returns the identity provider, or nil if single sign-on is off.
func (s *SSO) Provider() *openid.Client { return s.provider }

// Warn logs if the provider cannot be used, so that the operator knows before someone tries to sign in.
func (s *SSO) Warn(ctx context.Context) {
	if s.provider == nil {
		return
	} else if err := s.provider.Check(ctx); err != nil && ctx.Err() == nil {
		s.node.Store.Log.Warn("single sign-on does not work at the moment; each sign-in tries the provider again", "error", err)
	}
}

// Destination says where a sign-in leads.
type Destination struct {
	Workspace string `json:"workspace"`
	Next      string `json:"next,omitzero"` // a path of the console
	// Linking is the id of the session whose member asked to be linked, or "" for an ordinary sign-in.
	Linking string `json:"linking,omitzero"`
}

// flow is a sign-in that waits for the provider. The browser holds it, sealed with the secret key. So any node can finish
// it, and a visitor who is not signed in can store nothing.
type flow struct {
	openid.Request
	Destination
	Until time.Time `json:"until"`
}

// Redirect begins a sign-in. The browser must keep Flow, and go to URL.
type Redirect struct{ URL, Flow string }

// Begin starts a sign-in. It does not say whether the workspace exists.
func (s *SSO) Begin(ctx context.Context, workspace, next, baseURL, address string) (Redirect, error) {
	if err := data.CheckName("workspace", workspace); err != nil {
		return Redirect{}, err
	} else if len(data.Encode(next)) > maxNext {
		next = ""
	}
	return s.begin(ctx, Destination{Workspace: workspace, Next: next}, baseURL, address)
}

// BeginLink starts a sign-in that links the caller to their account at the provider.
func (s *SSO) BeginLink(c *call.Call, next, address string) (Redirect, error) {
	me, err := GetMe(c)
	if err != nil {
		return Redirect{}, err
	} else if me.Session == "" {
		return Redirect{}, access.ErrForbidden.Because("a key cannot be linked; sign in first")
	}
	return s.begin(c.Context, Destination{me.Workspace, next, me.Session}, c.BaseURL, address)
}

func (s *SSO) begin(ctx context.Context, to Destination, baseURL, address string) (Redirect, error) {
	now, err := s.allow(ctx, address)
	if err != nil {
		return Redirect{}, err
	}
	request, url, err := s.provider.Begin(ctx, baseURL+SSOCallbackPath)
	if err != nil {
		return Redirect{}, s.logged(err)
	}
	return Redirect{url, s.node.Vault.Seal(data.Encode(flow{request, to, now.Add(FlowLife)}))}, nil
}

// allow refuses a request if single sign-on is off, or if the address asks too often. It returns the time.
func (s *SSO) allow(ctx context.Context, address string) (time.Time, error) {
	if s.provider == nil {
		return time.Time{}, errNoSSO
	} else if err := s.requests.Allow(networkOf(address), "sign-ins from this address"); err != nil {
		return time.Time{}, err
	}
	return s.node.Store.Now(ctx)
}

func (s *SSO) logged(err error) error {
	s.node.Store.Log.Warn("a single sign-on failed", "error", err)
	return err
}

// Finish checks the provider's answer to a flow, and opens a session. The destination is set even if the sign-in fails,
// unless the answer does not belong to the flow.
func (s *SSO) Finish(ctx context.Context, sealed string, answer openid.Answer, address string) (SignedIn, Destination, error) {
	var f flow
	if text, ok := s.node.Vault.Unseal(sealed); !ok || data.Decode(text, &f) != nil || !f.Expects(answer) {
		return SignedIn{}, Destination{}, errFlowEnded
	}
	if now, err := s.allow(ctx, address); err != nil {
		return SignedIn{}, f.Destination, err
	} else if !now.Before(f.Until) {
		return SignedIn{}, f.Destination, errFlowEnded
	}
	person, err := s.provider.Finish(ctx, f.Request, answer)
	if err != nil {
		return SignedIn{}, f.Destination, s.logged(err)
	}
	signedIn, err := s.admit(ctx, f.Destination, person)
	if errors.Is(err, access.ErrNoGroup) {
		s.node.Store.Log.Warn("a single sign-on was refused, because none of the person's groups has a role",
			"workspace", f.Workspace, "claim", s.provider.GroupsClaim(), "claim_sent", person.Groups != nil, "groups", person.Groups)
	}
	return signedIn, f.Destination, err
}

// admit links the member if the destination asks for that, sets the member's role, and opens a session.
func (s *SSO) admit(ctx context.Context, to Destination, person openid.Person) (signedIn SignedIn, _ error) {
	var admission decide.Admission
	id, err := call.FindWorkspace(ctx, s.node.Store, to.Workspace)
	if err == nil {
		claims := access.Claims{Identity: s.node.Vault.Hasher(id).Key("identity", person.Issuer, person.Subject), Name: person.Name, Groups: person.Groups}
		c := s.node.Anonymous(id)
		c.Actor = event.ActorSSO
		err = c.Do(func(tx *eventstore.Tx, cat *catalog.Catalog) error {
			if err := link(tx, cat, to.Linking, claims); err != nil {
				return err
			}
			admission = decide.Admit(cat, newShortID(), claims)
			if _ = tx.EmitAll(admission.Events, nil); admission.Member != "" {
				signedIn = openSession(tx, cat, admission.Member, s.sessionLife)
			}
			return nil
		})
	}
	switch {
	case err != nil && !errors.Is(err, workspace.ErrUnknown) && !errors.Is(err, eventstore.ErrNoWorkspace):
		return SignedIn{}, err
	case admission.Member == "":
		return SignedIn{}, decide.NoGroup(person.Name, to.Workspace)
	case admission.KeptRole:
		s.node.Store.Log.Warn("a member keeps a role that their groups no longer give, because nobody else is in charge", "workspace", to.Workspace, "member", admission.Member)
	}
	return signedIn, nil
}

// link links the member of a session, and deletes the member's password. It does nothing if session is empty.
func link(tx *eventstore.Tx, cat *catalog.Catalog, session string, claims access.Claims) error {
	if session == "" {
		return nil
	}
	asking := cat.Sessions[session]
	if !asking.IsOpen(tx.Now) {
		return errFlowEnded
	} else if err := tx.EmitAll(decide.Link(cat, asking.Member, claims)); err != nil {
		return err
	}
	vault.Delete(tx, vault.Password, asking.Member)
	return nil
}
