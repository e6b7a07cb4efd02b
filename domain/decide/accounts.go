package decide

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/provider"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
)

// ChooseAccount validates the settings of an account, and fills in their defaults. Only an admin may
// change the account's base URL, because Onset treats the events from that address as real.
func ChooseAccount(c *catalog.Catalog, name string, a provider.AccountChoice, by provider.Method, role access.Role) (provider.AccountChoice, error) {
	p, err := provider.Named(a.Provider)
	switch {
	case err != nil:
		return a, err
	case len(p.Methods) == 0:
		return a, refusal.Field("provider", "%s takes no account", p.Name)
	case !slices.Contains(p.Methods, by):
		return a, refusal.ErrInvalid.Because("a %s account is connected by one of %v", p.Name, p.Methods)
	case len(a.Title) > 256:
		return a, refusal.Field("title", "is longer than the limit of 256 bytes")
	}
	settings, usual := provider.Values{}, cmp.Or(c.Apps[p.Name].BaseURL, p.UsualBaseURL())
	if maps.Copy(settings, a.Settings); usual != "" && settings["base_url"] == "" {
		settings["base_url"] = usual
	} else if usual != "" && settings["base_url"] != usual && access.MayBuild.Check(role) != nil {
		return a, refusal.Field("settings.base_url", "only an admin may change it, with PUT /v1/providers/%s/app", p.Name)
	}
	a.Settings, err = p.Settings.Fill(settings)
	return a, cmp.Or(data.CheckName("name", name), record.Writable(name), err)
}

// CheckAccountName refuses a name that is taken by an account with another owner or provider.
func CheckAccountName(c *catalog.Catalog, name, providerName, member string) error {
	if old := c.Accounts[name]; old != nil && (old.Member != member || old.Provider != providerName) {
		return provider.ErrAccountTaken.Because("%q is an account of someone else, or of another provider; choose another name", name)
	}
	return nil
}

// ConnectAccount records new credentials for an account. Missing lists the permissions that the
// credentials lack.
func ConnectAccount(c *catalog.Catalog, name, member string, d provider.AccountDetails, missing []string) ([]event.Pending, error) {
	f := &provider.AccountConnected{Account: name, Provider: d.Provider, Member: member}
	place := provider.All[d.Provider].Settings.Place
	if old := c.Accounts[name]; old != nil && old.Identity.ID == d.Identity.ID && maps.Equal(place(old.Settings), place(d.Settings)) {
		f.Since = old.Since
	}
	lacking := event.If(len(missing) > 0, &provider.AccountRefused{Account: name, Provider: d.Provider, AccountProblem: provider.AccountProblem{Missing: missing}})
	return append([]event.Pending{{Data: f, Payload: data.Encode(d)}}, lacking...),
		cmp.Or(CheckAccountName(c, name, d.Provider, member), catalog.CheckHost(c, member, d.AccountChoice))
}

// DisconnectAccount removes an account. If triggers or setups use the account, it refuses and lists
// them. With force, it instead removes the account from them and switches them off.
func DisconnectAccount(c *catalog.Catalog, a *provider.Account, force bool) ([]event.Pending, error) {
	if uses := catalog.AccountUses(c, a); len(uses) > 0 && !force {
		names := make([]string, len(uses))
		for i, u := range uses {
			if names[i] = "the trigger " + u.Trigger; u.Trigger == "" {
				names[i] = "the setup of " + u.Workflow
			}
		}
		return nil, provider.ErrAccountInUse.Because("%q is used by %.2000s; swap it for another, or disconnect it with ?force=true, which pauses them", a.Name, strings.Join(names, ", "))
	}
	return append(replaceAccount(c, a, ""), event.Pending{Data: &provider.AccountRemoved{Account: a.Name}}), nil
}

// SwapAccount moves every trigger and setup that uses an account to another account.
func SwapAccount(c *catalog.Catalog, a *provider.Account, to string) ([]event.Pending, error) {
	if _, err := c.AccountFor(a.Provider, to, a.Member); err != nil || to == a.Name {
		return nil, refusal.Within("to", err)
	}
	return replaceAccount(c, a, to), nil
}

func replaceAccount(c *catalog.Catalog, a *provider.Account, with string) (pending []event.Pending) {
	for _, use := range catalog.AccountUses(c, a) {
		if use.Trigger != "" {
			pending = append(pending, c.Triggers[use.Trigger].ReplaceAccount(a.Name, with))
			pending = append(pending, c.TriggerDrafts[use.Trigger].ReplaceAccount(use.Trigger, a.Name, with)...)
			continue
		}
		f := c.Setups[use.Workflow][use.Member].SaveAgain()
		if f.Settings.Accounts[a.Provider] = with; with == "" {
			delete(f.Settings.Accounts, a.Provider)
			f.Settings.Enabled, f.Reason = new(false), reason.AccountDisconnected
		}
		pending = append(pending, event.Pending{Data: f})
	}
	return pending
}

func dropAccounts(c *catalog.Catalog, member string) (pending []event.Pending) {
	for _, name := range slices.Sorted(maps.Keys(c.Accounts)) {
		pending = append(pending, event.If(c.Accounts[name].Member == member, &provider.AccountRemoved{Account: name})...)
	}
	return pending
}

// DeleteApp removes a provider's app. It refuses while an account needs the app to refresh a token or
// to verify pushes.
func DeleteApp(c *catalog.Catalog, providerName string) ([]event.Pending, error) {
	if _, found := c.Apps[providerName]; !found {
		return nil, provider.NoApp(providerName)
	}
	return event.If(true, &provider.AppDeleted{Provider: providerName}), refusal.InOrder("accounts", c.Accounts, func(_ string, a *provider.Account) error {
		if a.Provider == providerName && (a.Method == provider.ByOAuth || provider.All[providerName].OneURL) {
			return provider.ErrAccountInUse.Because("this account needs the app; disconnect it first")
		}
		return nil
	})
}
