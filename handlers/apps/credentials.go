package apps

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/provider"
	"github.com/onset-engine/onset/domain/redact"
	"github.com/onset-engine/onset/domain/source"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/vault"
	"github.com/onset-engine/onset/handlers/apps/adapter"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/sources"
)

const credentialsKind vault.Kind = "credentials"

// loginName returns the name under which an account's credentials are stored. It uses the position of the account's first
// connection and not the account's name, so that a subscription can be removed with the credentials that created it.
func loginName(since event.Position) string { return fmt.Sprint("account:", since) }

func appName(provider string) string { return "app:" + provider }

// Credentials authenticate an account.
type Credentials struct {
	Method provider.Method `json:"method"`
	Secret string          `json:"secret"`
	Grant  Grant           `json:"grant,omitzero"`
}

// AppSecrets are the secrets of the app that a workspace has registered with a provider.
type AppSecrets struct {
	ClientSecret  string `json:"client_secret,omitzero"`
	SigningSecret string `json:"signing_secret,omitzero" doc:"For a provider that pushes to one URL"`
}

func unseal[T any](h *Hub, s *eventstore.Session, name string) (secret T) {
	if text, found := h.vault.Get(s, credentialsKind, name); found {
		s.Fail(data.Decode([]byte(text), &secret))
	}
	return secret
}

func seal[T any](h *Hub, tx *eventstore.Tx, name string, secret T) {
	h.vault.Put(tx, credentialsKind, name, string(data.Encode(secret)))
}

// Holds reports whether an account has these credentials already.
func (h *Hub) Holds(s *eventstore.Session, a *provider.Account, c Credentials) bool {
	return unseal[Credentials](h, s, loginName(a.Since)) == c
}

// Keep stores an account's credentials, and wakes the account's sources so that they try the credentials at once.
func (h *Hub) Keep(tx *eventstore.Tx, a *provider.Account, c Credentials) {
	seal(h, tx, loginName(a.Since), c)
	for _, s := range sources.OfAccount(tx.Session, a.Since) {
		_ = tx.EmitAll(s.Wake(), nil)
	}
}

// AppSecrets reads the secrets of the workspace's app for a provider.
func (h *Hub) AppSecrets(s *eventstore.Session, provider string) AppSecrets {
	return unseal[AppSecrets](h, s, appName(provider))
}

// KeepApp stores an app's secrets, and wakes the provider's failing sources so that they try the secrets at once.
func (h *Hub) KeepApp(tx *eventstore.Tx, provider string, secrets AppSecrets) {
	seal(h, tx, appName(provider), secrets)
	WakeFailing(tx, func(s source.Source) bool { return s.Provider == provider })
}

// WakeFailing wakes the failing sources that a change may have fixed, so that they do not wait for their next retry.
func WakeFailing(tx *eventstore.Tx, affected func(source.Source) bool) {
	for _, s := range sources.All(tx.Session) {
		if affected(s) && !s.Status.IsHealthy() {
			_ = tx.EmitAll(s.Wake(), nil)
		}
	}
}

// Login is an account with its credentials loaded. It remembers the secrets that it has used, to keep
// them out of error messages.
type Login struct {
	*adapter.Account
	hub      *Hub
	key      accountKey
	provider string
	barred   error // why the account may not be used

	mu          sync.Mutex
	credentials Credentials
	used        []string
}

// Login loads the account that was first connected at the position since. Zero means no account.
func (h *Hub) Login(s *eventstore.Session, since event.Position) *Login {
	if since == 0 {
		return h.login(s.Workspace, provider.AccountDetails{}, Credentials{})
	}
	details, member := detailsOf(s, since)
	l := h.login(s.Workspace, details, unseal[Credentials](h, s, loginName(since)))
	if l.key.since = since; member != "" {
		rules := configuration.Of(s, s.Position, configuration.Workspace, event.AppSubject(details.Provider))
		l.barred = catalog.CheckHost(rules, member, details.AccountChoice)
	}
	return l
}

// detailsOf returns an account's details as of its latest reconnection, and the member who owns the account. If the
// account is gone, it returns the details of the first connection.
func detailsOf(s *eventstore.Session, since event.Position) (_ provider.AccountDetails, member string) {
	first := s.Event(since)
	if f, ok := first.Data.(*provider.AccountConnected); ok {
		if a := configuration.Of(s, s.Position, f.Subject()).AccountSince(since); a != nil {
			return a.AccountDetails, a.Member
		}
		member = f.Member
	}
	return provider.DetailsOf(first), member
}

func (h *Hub) login(workspace event.WorkspaceID, d provider.AccountDetails, c Credentials) *Login {
	l := &Login{hub: h, key: accountKey{workspace: workspace}, provider: d.Provider, credentials: c}
	l.Account = &adapter.Account{Method: c.Method, Login: d.Settings, Identity: d.Identity, Secret: l.secret, Client: h.client, Dialer: h.dialer}
	return l
}

func (l *Login) secret(ctx context.Context, renew bool) (string, error) {
	if l.barred != nil {
		return "", l.barred
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.key.since != 0 && l.Method == provider.ByOAuth && (renew || l.credentials.Grant.hasExpired()) {
		if err := l.refresh(ctx); err != nil {
			return "", err
		}
	}
	l.hide(l.credentials.Secret)
	return l.credentials.Secret, nil
}

func (l *Login) hide(secret string) {
	if n := len(l.used); n == 0 || l.used[n-1] != secret {
		l.used = append(l.used, secret)
	}
}

// errorText returns an error's text without the secrets that a provider may have echoed.
func (l *Login) errorText(err error) string { return l.redact(err.Error()) }

func (l *Login) redact(text string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return redact.New(l.used).Replace(text)
}

func denial(err error) *adapter.Denied {
	denied, _ := errors.AsType[*adapter.Denied](err)
	return denied
}
