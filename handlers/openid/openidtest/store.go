package openidtest

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/zitadel/oidc/v3/example/server/storage"
	"github.com/zitadel/oidc/v3/pkg/oidc"
	"github.com/zitadel/oidc/v3/pkg/op"
)

const groupsScope = "groups"

// Account is a person at the provider.
type Account struct {
	Subject       string
	Name          string
	Email         string
	EmailVerified bool
	// Claims are sent to a client that asks for the scope groups.
	Claims map[string]any
}

// Person returns an account whose subject and name are the same.
func Person(name string, groups ...string) Account {
	return Account{Subject: name, Name: name, Claims: map[string]any{"groups": append([]string{}, groups...)}}
}

// Quirks make a provider differ from the usual one, which puts all claims into a correct ID token.
type Quirks struct {
	ClaimsInUserInfo bool   // the ID token has no claims about the person
	UserInfoSubject  string // replaces the subject of the UserInfo
	Expired          bool   // the ID token has expired when it is issued
	NoKeys           bool   // the signing key is withdrawn
}

// store is ZITADEL's example storage, with accounts and redirect URLs that a test can change at any time.
type store struct {
	*storage.Storage

	mu        sync.Mutex
	accounts  map[string]Account
	redirects []string
	quirks    Quirks
}

func newStore() *store {
	s := &store{accounts: map[string]Account{}}
	s.Storage = storage.NewStorageWithClients(users{s}, map[string]*storage.Client{
		ClientID: storage.WebClient(ClientID, ClientSecret), PublicClientID: storage.NativeClient(PublicClientID),
	})
	return s
}

// Put adds an account, or replaces the account with the same subject.
func (s *store) Put(a Account) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.accounts[a.Subject] = a
}

// AllowRedirect registers a redirect URL for both clients.
func (s *store) AllowRedirect(url string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.redirects = append(s.redirects, url)
}

// SetQuirks replaces the provider's quirks.
func (s *store) SetQuirks(q Quirks) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.quirks = q
}

func (s *store) account(subject string) (Account, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	a, found := s.accounts[subject]
	return a, found
}

func (s *store) settings() ([]string, Quirks) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.redirects), s.quirks
}

func (s *store) GetClientByClientID(ctx context.Context, id string) (op.Client, error) {
	stored, err := s.Storage.GetClientByClientID(ctx, id)
	redirects, quirks := s.settings()
	return client{stored, redirects, quirks}, err
}

func (s *store) KeySet(ctx context.Context) ([]op.Key, error) {
	if _, quirks := s.settings(); quirks.NoKeys {
		return nil, nil
	}
	return s.Storage.KeySet(ctx)
}

// SetUserinfoFromRequest fills the ID token.
func (s *store) SetUserinfoFromRequest(_ context.Context, info *oidc.UserInfo, request op.IDTokenRequest, scopes []string) error {
	if _, quirks := s.settings(); quirks.ClaimsInUserInfo {
		scopes = nil
	}
	s.describe(info, request.GetSubject(), scopes)
	return nil
}

// SetUserinfoFromToken fills the reply of the UserInfo endpoint.
func (s *store) SetUserinfoFromToken(ctx context.Context, info *oidc.UserInfo, token, subject, origin string) error {
	err := s.Storage.SetUserinfoFromToken(ctx, info, token, subject, origin)
	_, quirks := s.settings()
	if quirks.ClaimsInUserInfo {
		s.describe(info, subject, []string{oidc.ScopeProfile, oidc.ScopeEmail, groupsScope})
	}
	if quirks.UserInfoSubject != "" {
		info.Subject = quirks.UserInfoSubject
	}
	return err
}

func (s *store) describe(info *oidc.UserInfo, subject string, scopes []string) {
	a, _ := s.account(subject)
	if info.Subject = subject; slices.Contains(scopes, oidc.ScopeProfile) {
		info.PreferredUsername = a.Name
	}
	if slices.Contains(scopes, oidc.ScopeEmail) {
		info.Email, info.EmailVerified = a.Email, oidc.Bool(a.EmailVerified)
	}
	if slices.Contains(scopes, groupsScope) {
		for name, value := range a.Claims {
			info.AppendClaims(name, value)
		}
	}
}

// users shows the accounts to the example storage. A person logs in with the subject, and without a password.
type users struct{ store *store }

func (users) ExampleClientID() string                       { return ClientID }
func (u users) GetUserByUsername(name string) *storage.User { return u.GetUserByID(name) }

func (u users) GetUserByID(subject string) *storage.User {
	if _, found := u.store.account(subject); !found {
		return nil
	}
	return &storage.User{ID: subject}
}

type client struct {
	op.Client
	redirects []string
	quirks    Quirks
}

func (c client) RedirectURIs() []string             { return c.redirects }
func (client) IsScopeAllowed(scope string) bool     { return scope == groupsScope }
func (client) IDTokenUserinfoClaimsAssertion() bool { return true }

func (c client) IDTokenLifetime() time.Duration {
	if c.quirks.Expired {
		return -time.Minute
	}
	return time.Hour
}
