// Package accounts connects accounts with providers, and reports on the sources that read with them.
package accounts

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/decide"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/provider"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/source"
	"github.com/onset-engine/onset/domain/workspace"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/apps"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/paging"
)

// Account is an account as the API shows it. Its credentials are never shown.
type Account struct {
	Name string `json:"name"`
	provider.AccountDetails
	Member    string        `json:"member,omitzero" doc:"The member whose personal account this is. Absent for an account of the workspace."`
	Status    string        `json:"status" enum:"connected,needs_reconnecting,host_not_allowed"`
	Problem   string        `json:"problem,omitzero"`
	Missing   []string      `json:"missing_permissions,omitempty"`
	UsedBy    []catalog.Use `json:"used_by"`
	CreatedAt time.Time     `json:"created_at"`
	UpdatedAt time.Time     `json:"updated_at"`
}

// HostNotAllowed is the status of a personal account that Onset does not use, because the workspace no longer allows its host.
const HostNotAllowed = "host_not_allowed"

func accountView(cat *catalog.Catalog, a *provider.Account) Account {
	view := Account{
		Name: a.Name, AccountDetails: a.AccountDetails, Member: a.Member, Status: "connected",
		UsedBy: catalog.AccountUses(cat, a), CreatedAt: a.CreatedAt, UpdatedAt: a.UpdatedAt,
	}
	if err := catalog.CheckHost(cat, a.Member, a.AccountChoice); err != nil {
		view.Status, view.Problem = HostNotAllowed, err.Error()
	} else if a.Problem != nil {
		view.Status, view.Problem, view.Missing = string(source.NeedsReconnecting), a.Problem.Text(), a.Problem.Missing
	}
	return view
}

// seesAccount reports whether the caller may see an account. The member role sees only the member's own accounts.
func seesAccount(c *call.Call, a *provider.Account) bool {
	return c.Role != access.Member || a.Member == c.Person
}

func findAccount(c *call.Call, cat *catalog.Catalog, name string) (*provider.Account, error) {
	if a := cat.Accounts[name]; a != nil && seesAccount(c, a) {
		return a, nil
	}
	return catalog.New().Account(name)
}

// Usable returns an account that the caller may read with. Not even an admin may use another member's personal account.
func Usable(c *call.Call, cat *catalog.Catalog, name string) (*provider.Account, error) {
	a, err := findAccount(c, cat, name)
	if err == nil && a.Member != "" && a.Member != c.Person {
		return nil, access.ErrForbidden.Because("%q is a member's own account, which nobody else may use", name)
	}
	return a, err
}

// Get reads an account.
func Get(c *call.Call, name string) (Account, error) {
	return call.QueryCatalog(c, func(cat *catalog.Catalog, _ time.Time) (Account, error) {
		a, err := findAccount(c, cat, name)
		if err != nil {
			return Account{}, err
		}
		c.Revision = cat.Revision(event.AccountSubject(name))
		return accountView(cat, a), nil
	})
}

// List lists the accounts that the caller may see.
func List(c *call.Call, q paging.Query) (paging.List[Account], error) {
	return call.QueryCatalog(c, func(cat *catalog.Catalog, _ time.Time) (paging.List[Account], error) {
		visible := slices.DeleteFunc(slices.Collect(maps.Values(cat.Accounts)), func(a *provider.Account) bool { return !seesAccount(c, a) })
		return paging.Of(q, visible, func(a *provider.Account) event.Position { return a.Since }, func(a *provider.Account) Account { return accountView(cat, a) }), nil
	})
}

// AccountRequest names an account to connect or reconnect.
type AccountRequest struct {
	provider.AccountChoice
	Personal bool `json:"personal,omitzero" doc:"Only your own setups may use the account. An account that a member connects is always personal."`
}

// NewAccount is a request to connect an account with a token or a password.
type NewAccount struct {
	AccountRequest
	Token    string `json:"token,omitzero"`
	Password string `json:"password,omitzero"`
}

func (n NewAccount) credentials() (apps.Credentials, error) {
	given := apps.Credentials{Method: provider.ByToken, Secret: strings.TrimSpace(n.Token)}
	if n.Password != "" {
		given = apps.Credentials{Method: provider.ByPassword, Secret: n.Password}
	}
	switch {
	case given.Secret == "" || n.Token != "" && n.Password != "":
		return given, refusal.Field("token", "give a token or a password; for OAuth2, use POST /v1/accounts/{name}/authorize")
	case len(given.Secret) > workspace.MaxSecretSize || strings.ContainsFunc(given.Secret, unicode.IsControl):
		return given, refusal.Field(string(given.Method), "must be one line of up to 64 KiB")
	}
	return given, nil
}

// pendingAccount is a validated request to connect an account, which still needs credentials.
type pendingAccount struct {
	Name   string                 `json:"name"`
	Member string                 `json:"member,omitzero"`
	Choice provider.AccountChoice `json:"choice"`
}

func prepareAccount(c *call.Call, cat *catalog.Catalog, name string, r AccountRequest, by provider.Method) (prepared pendingAccount, err error) {
	old := cmp.Or(cat.Accounts[name], &provider.Account{})
	if prepared.Name = name; r.Personal || c.Role == access.Member || old.Member != "" {
		if prepared.Member = c.Person; c.Person == "" {
			return prepared, access.ErrForbidden.Because("the command line's own key has no accounts of its own")
		}
	}
	if prepared.Choice, err = decide.ChooseAccount(cat, name, r.AccountChoice, by, c.Role); err != nil {
		return prepared, err
	}
	return prepared, cmp.Or(decide.CheckAccountName(cat, name, r.Provider, prepared.Member), catalog.CheckHost(cat, prepared.Member, prepared.Choice))
}

// Connect checks a token or a password with the provider, and then stores the account.
func Connect(c *call.Call, name string, n NewAccount) (Account, error) {
	credentials, err := n.credentials()
	if err != nil {
		return Account{}, err
	}
	prepared, err := call.QueryCatalog(c, func(cat *catalog.Catalog, _ time.Time) (pendingAccount, error) {
		return prepareAccount(c, cat, name, n.AccountRequest, credentials.Method)
	})
	if err != nil {
		return Account{}, err
	}
	return connectAccount(c, prepared, credentials, nil)
}

func connectAccount(c *call.Call, to pendingAccount, credentials apps.Credentials, missing []string) (_ Account, err error) {
	details := provider.AccountDetails{AccountChoice: to.Choice, Method: credentials.Method}
	details.Identity, err = c.Node.Apps.Identify(c.Stopping, c.Workspace, to.Choice, credentials)
	if err != nil && len(missing) > 0 {
		return Account{}, apps.ErrDenied.Because("%s", (&provider.AccountProblem{Missing: missing}).Text())
	} else if err != nil {
		return Account{}, err
	}
	if err := c.Configure(event.AccountSubject(to.Name), func(tx *eventstore.Tx, cat *catalog.Catalog) ([]event.Pending, error) {
		pending, err := decide.ConnectAccount(cat, to.Name, to.Member, details, missing)
		old := cat.Accounts[to.Name]
		if err != nil || old != nil && old.Problem == nil && data.Equal(data.Encode(old.AccountDetails), data.Encode(details)) && c.Node.Apps.Holds(tx.Session, old, credentials) {
			return nil, err
		}
		_ = tx.EmitAll(pending, nil)
		c.Node.Apps.Keep(tx, cat.Accounts[to.Name], credentials)
		return nil, nil
	}); err != nil {
		return Account{}, err
	}
	return Get(c, to.Name)
}

// Disconnect removes an account. It refuses an account that is in use, unless force is set.
func Disconnect(c *call.Call, name string, force bool) error {
	return c.Configure(event.AccountSubject(name), func(_ *eventstore.Tx, cat *catalog.Catalog) ([]event.Pending, error) {
		a, err := findAccount(c, cat, name)
		if err != nil {
			return nil, err
		}
		return decide.DisconnectAccount(cat, a, force)
	})
}

// Swap makes everything that uses one account use another account, and returns the other account.
func Swap(c *call.Call, name, to string) (Account, error) {
	if err := c.Configure(event.AccountSubject(name), func(_ *eventstore.Tx, cat *catalog.Catalog) ([]event.Pending, error) {
		a, err := Usable(c, cat, name)
		if err != nil {
			return nil, err
		}
		return decide.SwapAccount(cat, a, to)
	}); err != nil {
		return Account{}, err
	}
	return Get(c, to)
}

// History lists each change to an account, with its actor.
func History(c *call.Call, name string, q paging.Query) (paging.List[configuration.Revision], error) {
	return c.History(event.AccountSubject(name), q, func(none *catalog.Catalog) error {
		_, err := none.Account(name)
		return err
	})
}
