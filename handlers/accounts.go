package handlers

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/apps"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/paging"
)

// Account is an account as the API shows it. Its credentials are never shown.
type Account struct {
	Name string `json:"name"`
	domain.AccountDetails
	Member    string       `json:"member,omitzero" doc:"Whose own it is; left out for the workspace's"`
	Status    string       `json:"status" enum:"connected,needs_reconnecting"`
	Problem   string       `json:"problem,omitzero"`
	Missing   []string     `json:"missing_permissions,omitempty"`
	UsedBy    []domain.Use `json:"used_by"`
	CreatedAt time.Time    `json:"created_at"`
	UpdatedAt time.Time    `json:"updated_at"`
}

func shownAccount(catalog *domain.Catalog, a *domain.Account) Account {
	shown := Account{
		Name: a.Name, AccountDetails: a.AccountDetails, Member: a.Member, Status: "connected",
		UsedBy: catalog.Uses(a), CreatedAt: a.CreatedAt, UpdatedAt: a.UpdatedAt,
	}
	if a.Trouble != nil {
		shown.Status, shown.Problem, shown.Missing = string(domain.NeedsReconnecting), a.Trouble.Text(), a.Trouble.Missing
	}
	return shown
}

// seesAccount shows a member only their own.
func (c *Call) seesAccount(a *domain.Account) bool {
	return c.Role != domain.Member || a.Member == c.Person
}

func (c *Call) findAccount(catalog *domain.Catalog, name string) (*domain.Account, error) {
	if a := catalog.Accounts[name]; a != nil && c.seesAccount(a) {
		return a, nil
	}
	return domain.NewCatalog().Account(name)
}

// usableAccount keeps even an admin from reading with a member's own account.
func (c *Call) usableAccount(catalog *domain.Catalog, name string) (*domain.Account, error) {
	a, err := c.findAccount(catalog, name)
	if err == nil && a.Member != "" && a.Member != c.Person {
		return nil, domain.ErrForbidden.Because("%q is a member's own account, which nobody else may use", name)
	}
	return a, err
}

// Account reads one.
func (c *Call) Account(name string) (Account, error) {
	return latest(c, func(catalog *domain.Catalog, _ time.Time) (Account, error) {
		a, err := c.findAccount(catalog, name)
		if err != nil {
			return Account{}, err
		}
		c.Revision = catalog.Revision(domain.AccountSubject(name))
		return shownAccount(catalog, a), nil
	})
}

// Accounts lists them.
func (c *Call) Accounts(q paging.Query) (paging.List[Account], error) {
	return latest(c, func(catalog *domain.Catalog, _ time.Time) (paging.List[Account], error) {
		seen := slices.DeleteFunc(slices.Collect(maps.Values(catalog.Accounts)), func(a *domain.Account) bool { return !c.seesAccount(a) })
		return paging.Of(q, seen, func(a *domain.Account) domain.Position { return a.Since }, func(a *domain.Account) Account { return shownAccount(catalog, a) }), nil
	})
}

// AccountRequest names an account to connect or reconnect.
type AccountRequest struct {
	domain.AccountChoice
	Personal bool `json:"personal,omitzero" doc:"It is for your own setups alone, as a member's always is"`
}

// NewAccount is one with a token or a password.
type NewAccount struct {
	AccountRequest
	Token    string `json:"token,omitzero"`
	Password string `json:"password,omitzero"`
}

func (n NewAccount) credentials() (apps.Credentials, error) {
	given := apps.Credentials{Method: domain.ByToken, Secret: strings.TrimSpace(n.Token)}
	if n.Password != "" {
		given = apps.Credentials{Method: domain.ByPassword, Secret: n.Password}
	}
	switch {
	case given.Secret == "" || n.Token != "" && n.Password != "":
		return given, refusal.Field("token", "give a token or a password; for OAuth2, use POST /v1/accounts/{name}/authorize")
	case len(given.Secret) > domain.MaxSecretSize || strings.ContainsFunc(given.Secret, unicode.IsControl):
		return given, refusal.Field(string(given.Method), "must be one line of up to 64 KiB")
	}
	return given, nil
}

// connection is an account that has been checked, and waits for its credentials.
type connection struct {
	Name   string               `json:"name"`
	Member string               `json:"member,omitzero"`
	Choice domain.AccountChoice `json:"choice"`
}

func (c *Call) prepareAccount(catalog *domain.Catalog, name string, r AccountRequest, by domain.Method) (prepared connection, err error) {
	old := cmp.Or(catalog.Accounts[name], &domain.Account{})
	if prepared.Name = name; r.Personal || c.Role == domain.Member || old.Member != "" {
		if prepared.Member = c.Person; c.Person == "" {
			return prepared, domain.ErrForbidden.Because("the command line's own key has no accounts of its own")
		}
	}
	if prepared.Choice, err = catalog.ChooseAccount(name, r.AccountChoice, by, c.Role); err != nil {
		return prepared, err
	}
	return prepared, catalog.CheckVacancy(name, r.Provider, prepared.Member)
}

// ConnectAccount tries a token or a password with its provider, and stores it.
func (c *Call) ConnectAccount(name string, n NewAccount) (Account, error) {
	credentials, err := n.credentials()
	if err != nil {
		return Account{}, err
	}
	prepared, err := latest(c, func(catalog *domain.Catalog, _ time.Time) (connection, error) {
		return c.prepareAccount(catalog, name, n.AccountRequest, credentials.Method)
	})
	if err != nil {
		return Account{}, err
	}
	return c.connectAccount(prepared, credentials, nil)
}

func (c *Call) connectAccount(to connection, credentials apps.Credentials, missing []string) (_ Account, err error) {
	details := domain.AccountDetails{AccountChoice: to.Choice, Method: credentials.Method}
	details.Identity, err = c.service.apps.Identify(c.Stopping, c.Workspace, to.Choice, credentials)
	if err != nil && len(missing) > 0 {
		return Account{}, apps.ErrDenied.Because("%s", (&domain.AccountTrouble{Missing: missing}).Text())
	} else if err != nil {
		return Account{}, err
	}
	if err := c.configure(domain.AccountSubject(to.Name), func(tx *eventstore.Tx, catalog *domain.Catalog) ([]domain.Draft, error) {
		drafts, err := catalog.ConnectAccount(to.Name, to.Member, details, missing)
		old := catalog.Accounts[to.Name]
		if err != nil || old != nil && old.Trouble == nil && data.Equal(data.Encode(old.AccountDetails), data.Encode(details)) && c.service.apps.Holds(tx.Session, old, credentials) {
			return nil, err
		}
		_ = tx.EmitAll(drafts, nil)
		c.service.apps.Keep(tx, catalog.Accounts[to.Name], credentials)
		return nil, nil
	}); err != nil {
		return Account{}, err
	}
	return c.Account(to.Name)
}

// DisconnectAccount refuses while the account is in use, unless it is forced.
func (c *Call) DisconnectAccount(name string, force bool) error {
	return c.configure(domain.AccountSubject(name), func(_ *eventstore.Tx, catalog *domain.Catalog) ([]domain.Draft, error) {
		a, err := c.findAccount(catalog, name)
		if err != nil {
			return nil, err
		}
		return catalog.DisconnectAccount(a, force)
	})
}

// SwapAccount has all that uses one account use another, and gives that one.
func (c *Call) SwapAccount(name, to string) (Account, error) {
	if err := c.configure(domain.AccountSubject(name), func(_ *eventstore.Tx, catalog *domain.Catalog) ([]domain.Draft, error) {
		a, err := c.usableAccount(catalog, name)
		if err != nil {
			return nil, err
		}
		return catalog.SwapAccount(a, to)
	}); err != nil {
		return Account{}, err
	}
	return c.Account(to)
}

// AccountHistory lists each change to an account, with its actor.
func (c *Call) AccountHistory(name string, q paging.Query) (paging.List[configuration.Revision], error) {
	return c.history(domain.AccountSubject(name), q, func(none *domain.Catalog) error {
		_, err := none.Account(name)
		return err
	})
}
