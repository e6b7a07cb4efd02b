package trigger

import (
	"cmp"
	"time"

	"github.com/onset-engine/onset/domain/count"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/provider"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/schema"
	"github.com/onset-engine/onset/domain/source"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/domain/workflow"
)

// EventKind fires on what happens in an app.
type EventKind struct {
	Provider  string          `json:"provider"`
	Event     string          `json:"event"`
	Account   string          `json:"account,omitzero" doc:"The account to read with. With per_member, it is used only for setups that have no account of their own."`
	Settings  provider.Values `json:"settings,omitempty" doc:"The event's settings, as GET /v1/providers lists them"`
	Interval  times.Duration  `json:"interval,omitzero" doc:"The time between two polls; default 2m"`
	UniqueKey string          `json:"unique_key,omitzero" doc:"CEL; the trigger fires once for each value"`
	Count     *count.Rule     `json:"count,omitzero" doc:"The trigger fires only once enough events have come within a time"`
	ItemRules
	workflow.Screen

	provider *provider.Provider
	event    provider.Event
	filled   provider.Values
}

func (t *EventKind) compile() (err error) {
	if t.provider, err = provider.Named(t.Provider); err != nil {
		return err
	} else if t.event, err = t.provider.Event(t.Event); err != nil {
		return err
	} else if t.Interval != 0 && t.event.Pushed {
		return refusal.Field("interval", "%s pushes this event, so there is none to set", t.provider.Title)
	}
	t.filled, err = t.event.Settings.Fill(t.Settings)
	return cmp.Or(err, t.Interval.Within("interval", t.provider.ShortestInterval(), 31*times.Day), t.compileWith(t.UniqueKey, t.Count))
}

func (t *EventKind) resolve(_ Settings, env Environment, _ time.Time) error {
	if t.Account != "" {
		if _, err := env.AccountFor(t.Provider, t.Account, ""); err != nil {
			return refusal.Within("account", err)
		}
	}
	return t.Check(env.WorkspaceSettings().Model)
}

// checkEnabled requires an account, except for a per_member trigger, whose setups can supply their
// own.
func (t *EventKind) checkEnabled(perMember bool) error {
	if t.Account == "" && t.provider.NeedsAccount() && !perMember {
		return refusal.Field("account", "is required for %s; connect one with PUT /v1/accounts/{name}", t.Provider)
	}
	return nil
}

func (t *EventKind) provides(variable, field string, _ Environment) bool {
	return t.providesOf(t.event.Fields, variable, field)
}

func (t *EventKind) outputs() []schema.Output {
	outputs := t.outputsOf(t.event.Fields)
	for i := range outputs {
		outputs[i].External = true
	}
	return outputs
}

// AllFields stands for all the fields of an input whose names are not known in advance.
const AllFields = "*"

func (t *EventKind) completePlan(p *run.Plan) {
	for _, o := range t.outputs() {
		p.External = append(p.External, o.Name)
	}
	if p.External == nil {
		p.External = []string{AllFields}
	}
	if t.Responsibility != "" {
		p.Screen = &t.Screen
	}
}

func (t *EventKind) accounts() []string { return []string{t.Account} }

func (*EventKind) accountPatch(_, with string) data.JSON {
	if with == "" {
		return data.JSON(`{"account":null}`)
	}
	return data.Encode(provider.Values{"account": with})
}

// Filled returns the source's settings with their defaults.
func (t *EventKind) Filled() provider.Values { return t.filled }

// feeds returns the trigger's feed. A per_member trigger has one feed for each enabled setup.
func (t *EventKind) feeds(env Environment, of *Trigger) (feeds []source.DesiredFeed) {
	setups := []*Setup{{}}
	if of.PerMember {
		setups = env.EnabledSetups(of.Workflow)
	}
	for _, setup := range setups {
		f := source.Feed{Trigger: of.Name, Workflow: of.Workflow, Member: setup.Member, Provider: t.Provider, Event: t.Event, Polled: t.event.Polled, Pushed: t.event.Pushed}
		if account := env.FindAccount(cmp.Or(setup.Accounts[t.Provider], t.Account)); account != nil {
			f.Account = account.Since
		} else if t.provider.NeedsAccount() {
			continue
		}
		feeds = append(feeds, f.Desired(t.filled, t.Interval.Or(t.event.Interval.Or(max(provider.DefaultInterval, t.provider.ShortestInterval())))))
	}
	return feeds
}

// AppEvents returns the settings of an event trigger, or a refusal for another kind.
func (t *Trigger) AppEvents() (*EventKind, error) {
	own, _, err := as[*EventKind](t, "has no app events")
	return own, err
}

// SetupProvider returns the provider for which each setup needs its own account, or "".
func (t *Trigger) SetupProvider() string {
	if own, err := t.AppEvents(); err == nil && t.PerMember && own.Account == "" && own.provider.NeedsAccount() {
		return own.Provider
	}
	return ""
}
