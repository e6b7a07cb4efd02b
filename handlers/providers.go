package handlers

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/apps"
	"github.com/onset-engine/onset/handlers/apps/provider"
	"github.com/onset-engine/onset/projections/paging"
)

// Provider is an entry of the catalogue, with what the workspace has to do with it.
type Provider struct {
	domain.Provider
	App         *domain.App `json:"app,omitzero" doc:"The workspace's, if it has registered one"`
	RedirectURL string      `json:"redirect_url,omitzero" doc:"To register with the provider, for OAuth2"`
	PushURL     string      `json:"push_url,omitzero" doc:"To register with a provider that pushes to one URL"`
}

func (c *Call) shownProvider(catalog *domain.Catalog, p *domain.Provider) Provider {
	shown := Provider{Provider: *p}
	if app, found := catalog.Apps[p.Name]; found {
		shown.App = &app
	}
	if p.OAuth != nil {
		shown.RedirectURL = c.BaseURL + ConsentPath
	}
	if p.OneURL {
		shown.PushURL = apps.PushURL(c.BaseURL, c.Workspace, p.Name)
	}
	return shown
}

// Providers lists the catalogue by name.
func (c *Call) Providers(q paging.Query) (paging.List[Provider], error) {
	names := slices.Sorted(maps.Keys(domain.Providers))
	place := func(name string) domain.Position { return domain.Position(len(names) - slices.Index(names, name)) }
	return latest(c, func(catalog *domain.Catalog, _ time.Time) (paging.List[Provider], error) {
		return paging.Of(q, slices.Clone(names), place, func(name string) Provider { return c.shownProvider(catalog, domain.Providers[name]) }), nil
	})
}

// Provider reads one entry.
func (c *Call) Provider(name string) (Provider, error) {
	return latest(c, func(catalog *domain.Catalog, _ time.Time) (Provider, error) {
		p, err := domain.FindProvider(name)
		if err != nil {
			return Provider{}, err
		}
		c.Revision = catalog.Revision(domain.AppSubject(name))
		return c.shownProvider(catalog, p), nil
	})
}

// NewApp is what a provider gave the workspace when it registered there.
type NewApp struct {
	domain.AppSettings
	apps.AppSecrets
}

// SaveApp replaces the workspace's app at a provider, secrets and all.
func (c *Call) SaveApp(name string, app NewApp) (Provider, error) {
	p, err := domain.FindProvider(name)
	if err != nil {
		return Provider{}, err
	}
	secrets := apps.AppSecrets{ClientSecret: strings.TrimSpace(app.ClientSecret), SigningSecret: strings.TrimSpace(app.SigningSecret)}
	if max(len(secrets.ClientSecret), len(secrets.SigningSecret)) > domain.MaxSecretSize {
		return Provider{}, refusal.ErrTooLarge.Because("a secret is at most 64 KiB")
	}
	if err := c.configure(domain.AppSubject(name), func(tx *eventstore.Tx, catalog *domain.Catalog) ([]domain.Draft, error) {
		saved, err := p.SaveApp(app.AppSettings, secrets.SigningSecret != "")
		old, found := catalog.Apps[name]
		if err != nil || found && data.Equal(data.Encode(old.AppSettings), saved.Payload) && c.service.apps.AppSecrets(tx.Session, name) == secrets {
			return nil, err
		}
		c.service.apps.KeepApp(tx, name, secrets)
		return []domain.Draft{saved}, nil
	}); err != nil {
		return Provider{}, err
	}
	return c.Provider(name)
}

// DeleteApp forgets an app that no account needs.
func (c *Call) DeleteApp(name string) error {
	return c.configure(domain.AppSubject(name), func(_ *eventstore.Tx, catalog *domain.Catalog) ([]domain.Draft, error) {
		return catalog.DeleteApp(name)
	})
}

// ChoiceRequest asks what a setting of an event can be.
type ChoiceRequest struct {
	Event    string        `json:"event"`
	Setting  string        `json:"setting"`
	Settings domain.Values `json:"settings,omitempty" doc:"Those chosen so far, such as the base whose tables are wanted"`
}

// Choices lists folders, channels, tables and the like from an account.
func (c *Call) Choices(account string, r ChoiceRequest) ([]provider.Choice, error) {
	q, err := c.question(func(catalog *domain.Catalog) (domain.Position, apps.Question, error) {
		a, err := c.usableAccount(catalog, account)
		if err != nil {
			return 0, apps.Question{}, err
		}
		settings, err := domain.Providers[a.Provider].Listing(r.Event, r.Setting, r.Settings)
		return a.Since, apps.Question{Provider: a.Provider, Event: r.Event, Settings: settings}, err
	})
	if err != nil {
		return nil, err
	}
	return c.service.apps.Choices(c.Stopping, q, r.Setting)
}

// question prepares what to ask of a provider, and with which account.
func (c *Call) question(choose func(*domain.Catalog) (account domain.Position, _ apps.Question, _ error)) (apps.Question, error) {
	return fresh(func() (apps.Question, error) {
		return ask(c, func(s *eventstore.Session) (q apps.Question, err error) {
			var account domain.Position
			c.service.catalogs.Latest(s, func(catalog *domain.Catalog) { account, q, err = choose(catalog) })
			if err == nil && account > s.Position {
				err = eventstore.ErrOutdated
			}
			if err != nil {
				return q, err
			}
			return c.service.apps.With(s, account, q), nil
		})
	})
}
