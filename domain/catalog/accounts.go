package catalog

import (
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/provider"
	"github.com/onset-engine/onset/domain/refusal"
)

// Account returns the account with the given name, or a refusal.
func (c *Catalog) Account(name string) (*provider.Account, error) {
	if a := c.Accounts[name]; a != nil {
		return a, nil
	}
	return nil, provider.ErrUnknownAccount.Because("there is no account %.140q; GET /v1/accounts lists them", name)
}

// AccountSince returns the account whose login was first connected at the given position, or nil.
func (c *Catalog) AccountSince(since event.Position) *provider.Account {
	for _, a := range c.Accounts {
		if a.Since == since {
			return a
		}
	}
	return nil
}

// OwnedAccount returns an account that the member owns. If member is empty, the workspace must own the
// account.
func (c *Catalog) OwnedAccount(name, member string) (*provider.Account, error) {
	if a := c.Accounts[name]; a != nil && a.Member == member {
		return a, nil
	} else if member != "" {
		return nil, refusal.ErrInvalid.Because("you have no account %.140q of your own; connect one with PUT /v1/accounts/{name}", name)
	}
	return nil, refusal.ErrInvalid.Because("the workspace has no account %.140q; connect one with PUT /v1/accounts/{name}", name)
}

// AccountFor is like OwnedAccount, but also refuses an account of another provider.
func (c *Catalog) AccountFor(provider, name, member string) (*provider.Account, error) {
	a, err := c.OwnedAccount(name, member)
	if err == nil && a.Provider != provider {
		return nil, refusal.ErrInvalid.Because("%q is an account of %s, not of %s", name, a.Provider, provider)
	}
	return a, err
}

// PersonalHost returns the host that a member has chosen for a personal account. It returns false for an account of the
// workspace, whose member is empty.
func PersonalHost(c *Catalog, member string, a provider.AccountChoice) (host string, chosen bool) {
	if p := provider.All[a.Provider]; p != nil && member != "" {
		return p.ChosenHost(a.Settings, c.Apps[a.Provider])
	}
	return "", false
}

// CheckHost refuses a personal account at a host that the workspace does not allow.
func CheckHost(c *Catalog, member string, a provider.AccountChoice) error {
	if host, chosen := PersonalHost(c, member, a); chosen && !c.Settings.MemberHosts.Allows(host) {
		return provider.ErrHostNotAllowed.Because("personal accounts may not reach the host %.200q in this workspace; an admin can allow it", host)
	}
	return nil
}

func setAccountProblem(c *Catalog, account string, p *provider.AccountProblem, e event.Event) {
	a := *c.Accounts[account]
	a.Problem, a.UpdatedAt = p, e.At
	c.Accounts[account] = &a
}

// OAuthApp returns the app that asks a provider for OAuth consent, or a refusal if there is none.
func (c *Catalog) OAuthApp(providerName string) (provider.App, error) {
	if app := c.Apps[providerName]; app.ClientID != "" {
		return app, nil
	}
	return provider.App{}, provider.NoApp(providerName)
}
