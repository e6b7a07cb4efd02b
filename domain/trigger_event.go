package domain

import (
	"cmp"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/rules"
)

// ItemRules judge what a feed brings, as an activity trigger's judge a new record.
type ItemRules struct {
	When         *rules.When `json:"when,omitzero"`
	DiscardIf    string      `json:"discard_if,omitzero" doc:"CEL"`
	RequeueIf    string      `json:"requeue_if,omitzero" doc:"CEL"`
	RequeueLimit Duration    `json:"requeue_limit,omitzero" doc:"Default 24h"`
	Input        *Input      `json:"input,omitzero" doc:"Default: the event's fields"`

	watch ActivityTrigger
}

func (r *ItemRules) compileWith(uniqueKey string) error {
	if err := r.Input.compile(rules.InTrigger, &rules.Uses{}); err != nil {
		return refusal.Within("input", err)
	}
	r.watch = ActivityTrigger{
		RecordType: data.RecordType{Connection: EventsConnection, Type: EventsConnection}, On: []Change{Created}, Recheck: new(false),
		When: r.When, DiscardIf: r.DiscardIf, RequeueIf: r.RequeueIf, RequeueLimit: r.RequeueLimit, UniqueKey: uniqueKey, Input: r.Input,
	}
	if r.Input.isAuto() {
		r.watch.Input = &Input{Mode: "once", Expression: "record"}
	}
	return r.watch.compile()
}

// watching gives the rules on the trigger's own records, none of which is older than it.
func (r *ItemRules) watching(t *Trigger) *ActivityTrigger {
	watch := r.watch
	watch.Type, watch.ApplyFrom = t.Name, t.CreatedAt
	return &watch
}

// outputsOf gives the fields of the input, where the record's are those given.
func (r *ItemRules) outputsOf(fields []Output) []Output {
	if r.Input.isAuto() {
		return slices.Clone(fields)
	}
	return r.Input.outputs()
}

func (r *ItemRules) providesOf(fields []Output, variable, field string) bool {
	if variable == "input" && !r.Input.isAuto() {
		return r.Input.provides(field)
	}
	return len(fields) == 0 || slices.ContainsFunc(fields, func(o Output) bool { return o.Name == field })
}

// EventTrigger fires on what happens in an app.
type EventTrigger struct {
	Provider  string   `json:"provider"`
	Event     string   `json:"event"`
	Account   string   `json:"account,omitzero" doc:"With per_member, a setup's own account comes first"`
	Settings  Values   `json:"settings,omitempty" doc:"Those that the catalogue lists for the event"`
	Interval  Duration `json:"interval,omitzero" doc:"Between two polls; default 2m"`
	UniqueKey string   `json:"unique_key,omitzero" doc:"CEL; the trigger fires once for each value"`
	ItemRules
	Screen

	provider *Provider
	event    AppEvent
	filled   Values
}

func (t *EventTrigger) compile() (err error) {
	if t.provider, err = namedProvider(t.Provider); err != nil {
		return err
	} else if t.event, err = t.provider.Event(t.Event); err != nil {
		return err
	} else if t.Interval != 0 && t.event.Pushed {
		return refusal.Field("interval", "%s pushes this event, so there is none to set", t.provider.Title)
	}
	t.filled, err = t.event.Settings.Fill(t.Settings)
	return cmp.Or(err, t.Interval.Within("interval", t.provider.ShortestInterval(), 31*Day), t.compileWith(t.UniqueKey))
}

func (t *EventTrigger) settle(_ TriggerSettings, c *Catalog, _ time.Time) error {
	if t.Account != "" {
		if _, err := c.AccountFor(t.Provider, t.Account, ""); err != nil {
			return refusal.Within("account", err)
		}
	}
	return t.check(c.Settings.Model)
}

// lacks leaves a per_member trigger to its setups.
func (t *EventTrigger) lacks(perMember bool) error {
	if t.Account == "" && t.provider.NeedsAccount() && !perMember {
		return refusal.Field("account", "is required for %s; connect one with PUT /v1/accounts/{name}", t.Provider)
	}
	return nil
}

func (t *EventTrigger) provides(variable, field string, _ *Catalog) bool {
	return t.providesOf(t.event.Fields, variable, field)
}

func (t *EventTrigger) outputs() []Output {
	outputs := t.outputsOf(t.event.Fields)
	for i := range outputs {
		outputs[i].External = true
	}
	return outputs
}

// AllFields stands for every field of an input whose names only its values tell.
const AllFields = "*"

func (t *EventTrigger) mark(p *Plan) {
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

func (t *EventTrigger) accounts() []string { return []string{t.Account} }

func (*EventTrigger) replacing(_, with string) data.JSON {
	if with == "" {
		return data.JSON(`{"account":null}`)
	}
	return data.Encode(Values{"account": with})
}

// Filled gives the source's settings with their defaults.
func (t *EventTrigger) Filled() Values { return t.filled }

// feeds gives the trigger's one, or one for each setup that is on.
func (t *EventTrigger) feeds(c *Catalog, of *Trigger) (feeds []WantedFeed) {
	members := []string{""}
	if of.PerMember {
		members = c.SetUp(of.Workflow)
	}
	for _, member := range members {
		f := Feed{Trigger: of.Name, Workflow: of.Workflow, Member: member, Provider: t.Provider, Event: t.Event, Polled: t.event.Polled, Pushed: t.event.Pushed}
		own := cmp.Or(c.Setups[of.Workflow][member], &Setup{}).Accounts[t.Provider]
		if account := c.Accounts[cmp.Or(own, t.Account)]; account != nil {
			f.Account = account.Since
		} else if t.provider.NeedsAccount() {
			continue
		}
		feeds = append(feeds, f.wanted(t.filled, t.Interval.Or(t.event.Interval.Or(max(DefaultInterval, t.provider.ShortestInterval())))))
	}
	return feeds
}

// Listener gives the trigger as one that fires on app events, or refuses.
func (t *Trigger) Listener() (*EventTrigger, error) {
	own, _, err := as[*EventTrigger](t, "has no app events")
	return own, err
}

// Lacks refuses to switch on a trigger that has no account to read with.
func (t *Trigger) Lacks() error {
	if own, ok := t.own().(interface{ lacks(perMember bool) error }); ok {
		return own.lacks(t.PerMember)
	}
	return nil
}
