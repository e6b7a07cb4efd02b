package trigger

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/metrics"
	"github.com/onset-engine/onset/domain/provider"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/schema"
	"github.com/onset-engine/onset/domain/source"
	"github.com/onset-engine/onset/domain/times"
)

// MetricsType is the record type of the metrics that a provider syncs. The records are in the
// connection that has the account's name.
const MetricsType = "ad_metrics"

const (
	checkHour     = 9
	defaultWindow = 7 * times.Day
	longestWindow = 1096 * times.Day
	maxMetered    = 100
)

// ThresholdKind fires once for each ad, creative or asset whose totals meet its conditions.
type ThresholdKind struct {
	Accounts    []string          `json:"accounts,omitempty" doc:"Accounts whose provider syncs metrics"`
	Connections []string          `json:"connections,omitempty" doc:"Connections whose ad_metrics records you write yourself"`
	Timezone    string            `json:"timezone,omitzero" doc:"The time zone of the metrics in connections; default: the workspace's"`
	By          metrics.Breakdown `json:"by,omitzero" enum:"ad,creative,media" doc:"Default ad"`
	Window      times.Duration    `json:"window,omitzero" doc:"Whole days, up to yesterday; default 7d"`
	From        string            `json:"from,omitzero" doc:"The first day of a fixed range, such as 2027-01-01"`
	To          string            `json:"to,omitzero" doc:"The last day of the fixed range"`
	Ratios      metrics.Ratios    `json:"ratios,omitempty" doc:"Further metrics that are worked out from the sums, such as {\"cvr\": \"conversions/clicks\"}"`
	Assets      string            `json:"assets,omitzero" doc:"With by media: the connection/type of the assets' own records, whose fields conditions read as asset.FIELD"`
	ItemRules

	assets    data.RecordType
	meaning   event.Key // equal for versions whose conditions select the same entities
	keySuffix string    // the suffix of the unique keys
}

func (t *ThresholdKind) compile() error {
	if t.When == nil {
		return refusal.Field("when", `is required, such as {"conditions": [{"field": "spend", "op": "gt", "value": 500}]}`)
	} else if t.When.For != nil {
		return refusal.Field("when.for", "is not for thresholds; their window says for how long")
	} else if err := cmp.Or(t.By.Check(), t.Ratios.Check(), t.checkWindow(), t.checkNames(), t.compileAssets()); err != nil {
		return err
	}
	t.meaning, t.keySuffix = t.meaningKey(), "@"+t.writtenKey().String()
	return t.compileWith("activity.ref.id + '"+t.keySuffix+"'", nil)
}

func (t *ThresholdKind) compileAssets() (err error) {
	if t.Assets == "" {
		return nil
	} else if t.By != metrics.ByMedia {
		return refusal.Field("assets", `is of use only with "by": "media"`)
	}
	t.assets, err = data.ParseRecordType(t.Assets)
	return refusal.Within("assets", err)
}

func (t *ThresholdKind) checkWindow() error {
	from, badFrom := time.Parse(time.DateOnly, t.From)
	to, badTo := time.Parse(time.DateOnly, t.To)
	switch {
	case t.From+t.To == "" && time.Duration(t.Window)%times.Day != 0:
		return refusal.Field("window", `is whole days, such as "7d"`)
	case t.From+t.To == "":
		return t.Window.Within("window", times.Day, longestWindow)
	case t.Window != 0:
		return refusal.Field("window", "stands in place of from and to; keep one of the two")
	case badFrom != nil:
		return refusal.Field("from", "is a day such as 2027-01-01")
	case badTo != nil || to.Before(from) || to.Sub(from) >= longestWindow:
		return refusal.Field("to", "is a day such as 2027-01-31, from the first up to three years after it")
	}
	return nil
}

func (t *ThresholdKind) checkNames() error {
	names := slices.Concat(t.Accounts, t.Connections)
	for i, name := range names {
		field := "connections"
		if i < len(t.Accounts) {
			field = "accounts"
		}
		if err := cmp.Or(data.CheckName(field, name), refusal.Within(field, record.Writable(name))); err != nil {
			return err
		} else if i >= maxMetered || slices.Contains(names[:i], name) {
			return refusal.Field(field, "names up to %d, and none twice", maxMetered)
		}
	}
	return nil
}

// resolve checks the accounts. It also stores the time zone, so that a later change of the workspace's
// zone has no effect.
func (t *ThresholdKind) resolve(_ Settings, env Environment, _ time.Time) error {
	for i, name := range t.Accounts {
		a, err := env.OwnedAccount(name, "")
		if err == nil && len(provider.All[a.Provider].Metrics) == 0 {
			err = refusal.ErrInvalid.Because("%s reports no metrics; for records that you write yourself, use connections", a.Provider)
		}
		if err != nil {
			return refusal.Within(fmt.Sprintf("accounts[%d]", i), err)
		}
	}
	t.Timezone = cmp.Or(t.Timezone, env.WorkspaceSettings().Timezone)
	_, err := times.LoadZone(t.Timezone)
	return err
}

func (t *ThresholdKind) checkEnabled(bool) error {
	if len(t.Accounts)+len(t.Connections) == 0 {
		return refusal.Field("accounts", "is required, unless connections names where you write the metrics yourself")
	}
	return nil
}

func (t *ThresholdKind) provides(variable, field string, _ Environment) bool {
	return t.providesOf(nil, variable, field)
}

func (t *ThresholdKind) outputs() []schema.Output {
	text := func(name string) schema.Output { return schema.Output{Name: name, Type: data.TypeText} }
	fields := []schema.Output{
		text("account"), text("by"), text("id"), {Name: "from", Type: data.TypeDate}, {Name: "to", Type: data.TypeDate}, {Name: "ads", Type: data.TypeText, Array: true},
	}
	if t.By == metrics.ByMedia {
		fields = append(fields, schema.Output{Name: "accounts", Type: data.TypeText, Array: true})
	}
	return t.outputsOf(fields)
}

func (t *ThresholdKind) accounts() []string { return t.Accounts }

func (t *ThresholdKind) accountPatch(account, with string) data.JSON {
	accounts := slices.DeleteFunc(slices.Clone(t.Accounts), func(name string) bool { return name == account || name == with })
	if with != "" {
		accounts = append(accounts, with)
	}
	return data.Encode(struct {
		Accounts []string `json:"accounts"`
	}{accounts})
}

// feeds returns one feed for each account and connection. A feed's only setting is its time zone.
func (t *ThresholdKind) feeds(env Environment, of *Trigger) (feeds []source.DesiredFeed) {
	for i, name := range slices.Concat(t.Accounts, t.Connections) {
		f, zone := source.Feed{Trigger: of.Name, Workflow: of.Workflow, Connection: name, Event: source.ThresholdEvent, Polled: true}, t.Timezone
		if a := env.FindAccount(name); a != nil && i < len(t.Accounts) {
			f.Provider, f.Account, zone = a.Provider, a.Since, cmp.Or(a.Identity.Timezone, zone)
		}
		feeds = append(feeds, f.Desired(provider.Values{"timezone": zone}, 0))
	}
	return feeds
}

// Threshold is a threshold trigger, ready to check.
type Threshold struct {
	*Trigger
	*ThresholdKind
}

// Threshold returns the trigger as a Threshold, or a refusal for another kind.
func (t *Trigger) Threshold() (Threshold, error) {
	own, _, err := as[*ThresholdKind](t, "has no thresholds")
	return Threshold{t, own}, err
}

// Unreported returns a warning for each condition on a field that the reported metrics do not provide.
func (t *ThresholdKind) Unreported(reported []string) (warnings []string) {
	known := t.Ratios.Known(reported)
	for i, c := range t.When.Conditions {
		if _, ofAsset := assetField(c); ofAsset && t.Assets == "" && !known(c.Field) {
			warnings = append(warnings, fmt.Sprintf("when.conditions[%d]: %q has no value until assets names the type of the assets' records", i, c.Field))
		} else if !ofAsset && !known(c.Field) {
			warnings = append(warnings, fmt.Sprintf("when.conditions[%d]: no chosen account reports %q, so the condition sees no value", i, c.Field))
		}
	}
	return warnings
}
