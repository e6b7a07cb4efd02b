package domain

import (
	"cmp"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
)

// ErrNoApp refuses what needs an app that the workspace has not registered.
var ErrNoApp = refusal.New(refusal.NotFound, "app_not_registered")

// AppSettings are what a provider gave the workspace when it registered there.
// The secrets are kept apart, and encrypted.
type AppSettings struct {
	ClientID string `json:"client_id,omitzero"`
	AuthURL  string `json:"auth_url,omitzero" doc:"Default: the provider's"`
	TokenURL string `json:"token_url,omitzero" doc:"Default: the provider's"`
	BaseURL  string `json:"base_url,omitzero" doc:"That of new accounts; default: the provider's"`
}

// App is the workspace's registration with one provider.
type App struct {
	Provider string `json:"provider"`
	AppSettings
	UpdatedAt time.Time `json:"updated_at"`
}

// AppSubject names a provider's app.
func AppSubject(provider string) Subject { return Subject{SubjectApp, provider} }

func noApp(provider string) error {
	return ErrNoApp.Because("the workspace has no app for %.60q; an admin saves its client_id with PUT /v1/providers/{name}/app", provider)
}

// OAuthApp finds the app with which to ask a provider for consent, or refuses.
func (c *Catalog) OAuthApp(provider string) (App, error) {
	if app := c.Apps[provider]; app.ClientID != "" {
		return app, nil
	}
	return App{}, noApp(provider)
}

// SaveApp decides on an app, which comes with a signing secret or without.
func (p *Provider) SaveApp(s AppSettings, signs bool) (Draft, error) {
	switch {
	case p.OAuth == nil && !p.OneURL && p.usualBaseURL() == "":
		return Draft{}, refusal.ErrInvalid.Because("%s needs no app", p.Name)
	case p.OneURL && !signs:
		return Draft{}, refusal.Field("signing_secret", "is required: %s signs its pushes with it", p.Title)
	case !p.OneURL && s.ClientID+s.BaseURL == "":
		return Draft{}, refusal.Field("client_id", "is required")
	}
	for _, field := range [][2]string{{"auth_url", s.AuthURL}, {"token_url", s.TokenURL}, {"base_url", s.BaseURL}} {
		if problem := (Setting{Type: URLSetting}).problem(field[1]); field[1] != "" && problem != "" {
			return Draft{}, refusal.Field(field[0], "%s", problem)
		}
	}
	if p.OAuth != nil {
		s.AuthURL, s.TokenURL = cmp.Or(s.AuthURL, p.OAuth.AuthURL), cmp.Or(s.TokenURL, p.OAuth.TokenURL)
	}
	return Draft{&AppSaved{p.Name}, data.Encode(s)}, data.CheckLimits(data.Encode(s))
}

// DeleteApp refuses while an account needs the app, to refresh its token or to verify its pushes.
func (c *Catalog) DeleteApp(provider string) ([]Draft, error) {
	if _, found := c.Apps[provider]; !found {
		return nil, noApp(provider)
	}
	return draftIf(true, &AppDeleted{provider}), InOrder("accounts", c.Accounts, func(_ string, a *Account) error {
		if a.Provider == provider && (a.Method == ByOAuth || Providers[provider].OneURL) {
			return ErrAccountInUse.Because("this account needs the app; disconnect it first")
		}
		return nil
	})
}

// AppSaved has the AppSettings as its payload.
type AppSaved struct {
	Provider string `json:"provider"`
}

func (*AppSaved) Type() string       { return "app.saved" }
func (f *AppSaved) Subject() Subject { return AppSubject(f.Provider) }

func (f *AppSaved) configure(c *Catalog, e Event) {
	c.Apps[f.Provider] = App{f.Provider, stored[AppSettings](e.Payload), e.At}
}

// AppDeleted ends an app.
type AppDeleted struct {
	Provider string `json:"provider"`
}

func (*AppDeleted) Type() string                    { return "app.deleted" }
func (f *AppDeleted) Subject() Subject              { return AppSubject(f.Provider) }
func (f *AppDeleted) configure(c *Catalog, _ Event) { delete(c.Apps, f.Provider) }
func (*AppDeleted) removes()                        {}
