package domain

import (
	"maps"
	"slices"
	"strings"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
)

// accountUser is the settings of a trigger that can name accounts.
type accountUser interface {
	accounts() []string
	// replacing gives a merge patch that has another account, or none, in place of one.
	replacing(account, with string) data.JSON
}

// Use is a trigger that names an account, or a setup that does.
type Use struct {
	Workflow string `json:"workflow"`
	Trigger  string `json:"trigger,omitzero"`
	Member   string `json:"member,omitzero" doc:"Whose setup of the workflow it is"`
}

// Uses lists what names an account.
func (c *Catalog) Uses(a *Account) []Use {
	uses := []Use{}
	for _, t := range slices.SortedFunc(maps.Values(c.index.fed), byName) {
		if own, ok := t.own().(accountUser); ok && slices.Contains(own.accounts(), a.Name) {
			uses = append(uses, Use{Workflow: t.Workflow, Trigger: t.Name})
		}
	}
	for _, workflow := range slices.Sorted(maps.Keys(c.Setups)) {
		if s := c.Setups[workflow][a.Member]; s != nil && s.Accounts[a.Provider] == a.Name {
			uses = append(uses, Use{Workflow: workflow, Member: a.Member})
		}
	}
	return uses
}

// DisconnectAccount refuses an account that is in use, and lists the uses. With
// force it is cleared from them, and they are switched off for that reason.
func (c *Catalog) DisconnectAccount(a *Account, force bool) ([]Draft, error) {
	if uses := c.Uses(a); len(uses) > 0 && !force {
		names := make([]string, len(uses))
		for i, u := range uses {
			if names[i] = "the trigger " + u.Trigger; u.Trigger == "" {
				names[i] = "the setup of " + u.Workflow
			}
		}
		return nil, ErrAccountInUse.Because("%q is used by %.2000s; swap it for another, or disconnect it with ?force=true, which pauses them", a.Name, strings.Join(names, ", "))
	}
	return append(c.replaceAccount(a, ""), Draft{Fact: &AccountRemoved{a.Name}}), nil
}

// SwapAccount has all that uses one account use another.
func (c *Catalog) SwapAccount(a *Account, to string) ([]Draft, error) {
	if _, err := c.AccountFor(a.Provider, to, a.Member); err != nil || to == a.Name {
		return nil, refusal.Within("to", err)
	}
	return c.replaceAccount(a, to), nil
}

func (c *Catalog) replaceAccount(a *Account, with string) (drafts []Draft) {
	for _, use := range c.Uses(a) {
		if use.Trigger != "" {
			drafts = append(drafts, c.Triggers[use.Trigger].replaceAccount(a.Name, with))
			drafts = append(drafts, c.keepDraft(use.Trigger, a.Name, with)...)
			continue
		}
		f := c.Setups[use.Workflow][use.Member].resaved()
		if f.Settings.Accounts[a.Provider] = with; with == "" {
			delete(f.Settings.Accounts, a.Provider)
			f.Settings.Enabled, f.Reason = new(false), AccountDisconnected
		}
		drafts = append(drafts, Draft{Fact: f})
	}
	return drafts
}

func (t *Trigger) replaceAccount(account, with string) Draft {
	f := &TriggerSaved{triggerFact: t.fact(), Version: t.Version + 1, Enabled: t.Enabled}
	if with == "" {
		f.Enabled, f.Reason = false, AccountDisconnected
	}
	return Draft{f, data.Merge(t.source, t.own().(accountUser).replacing(account, with))}
}

// keepDraft saves again the edit that waits for a publish, which saving its trigger has ended.
func (c *Catalog) keepDraft(trigger, account, with string) []Draft {
	draft := c.TriggerDrafts[trigger]
	if draft == nil {
		return nil
	}
	source, d := draft.source, draft.Definition()
	settings, _ := settingsOf(TriggerKinds, d.Kind, d.Settings)
	if own, ok := settings.(accountUser); ok && slices.Contains(own.accounts(), account) {
		source = data.Merge(source, own.replacing(account, with))
	}
	return []Draft{{&TriggerDrafted{triggerFact{trigger, draft.Workflow}}, source}}
}

func (s *Setup) resaved() *SetupSaved {
	f := &SetupSaved{setupFact: setupFact{s.Workflow, s.Member}, Settings: s.SetupSettings}
	f.Settings.Accounts = maps.Clone(s.Accounts)
	return f
}

// PauseSetups switches off the setups that lack an account which an enabled trigger needs of them.
func (c *Catalog) PauseSetups() (drafts []Draft) {
	paused := map[*Setup]bool{}
	for _, t := range slices.SortedFunc(maps.Values(c.index.fed), byName) {
		own, ok := t.own().(*EventTrigger)
		if !ok || !t.Enabled || !t.PerMember || own.Account != "" || !own.provider.NeedsAccount() {
			continue
		}
		for _, member := range c.SetUp(t.Workflow) {
			if s := c.Setups[t.Workflow][member]; s.Accounts[own.Provider] == "" && !paused[s] {
				f := s.resaved()
				f.Settings.Enabled, f.Reason, paused[s] = new(false), AccountMissing, true
				drafts = append(drafts, Draft{Fact: f})
			}
		}
	}
	return drafts
}

func (c *Catalog) dropAccounts(member string) (drafts []Draft) {
	for _, name := range slices.Sorted(maps.Keys(c.Accounts)) {
		drafts = append(drafts, draftIf(c.Accounts[name].Member == member, &AccountRemoved{name})...)
	}
	return drafts
}
