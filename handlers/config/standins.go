package config

import (
	"maps"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/provider"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/domain/workspace"
)

// Needs is what a configuration expects its workspace to have, and cannot define itself.
type Needs struct {
	Secrets  []string          `json:"secrets"`
	Accounts map[string]string `json:"accounts"` // the provider of each account
	Models   []string          `json:"models"`   // the language models of responsibilities; "" is the workspace's default
}

// Needs lists what the configuration refers to by name.
func (c Configuration) Needs() (Needs, error) {
	parsed, err := c.parse()
	if err != nil {
		return Needs{}, err
	}
	return parsed.needs(), nil
}

func (p parsedConfiguration) needs() Needs {
	env := &needsRecorder{catalog.New(), Needs{Accounts: map[string]string{}}}
	for _, d := range p.connections {
		env.Needs.Secrets = append(env.Needs.Secrets, d.Secrets...)
	}
	for _, draft := range p.drafts {
		steps, _ := draft.Steps()
		for _, step := range steps {
			env.Needs.Secrets = append(env.Needs.Secrets, step.Uses.Secrets...)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.rules)) {
		// Saving a rule fills in its defaults, so the recorder is given a copy.
		rule, _ := trigger.Parse(p.rules[name].Definition)
		_, _ = rule.Candidate(name, nil, env, time.Time{})
		if settings := data.Parse(rule.Settings); settings.Get("responsibility").Str != "" {
			env.Models = append(env.Models, settings.Get("model").Str)
		}
	}
	slices.Sort(env.Needs.Secrets)
	slices.Sort(env.Models)
	return Needs{slices.Compact(env.Needs.Secrets), env.Needs.Accounts, slices.Compact(env.Models)}
}

// needsRecorder is a trigger.Environment that has whatever it is asked for, and notes the question.
type needsRecorder struct {
	*catalog.Catalog
	Needs
}

func (r *needsRecorder) RequireSecret(name string) error {
	r.Needs.Secrets = append(r.Needs.Secrets, name)
	return nil
}

func (r *needsRecorder) AccountFor(providerName, name, _ string) (*provider.Account, error) {
	r.Needs.Accounts[name] = providerName
	return &provider.Account{Name: name, AccountDetails: standInAccount(providerName)}, nil
}

// OwnedAccount is asked only by thresholds, whose accounts report metrics.
func (r *needsRecorder) OwnedAccount(name, member string) (*provider.Account, error) {
	for _, providerName := range slices.Sorted(maps.Keys(provider.All)) {
		if len(provider.All[providerName].Metrics) > 0 {
			return r.AccountFor(providerName, name, member)
		}
	}
	return r.Catalog.OwnedAccount(name, member)
}

func standInAccount(providerName string) provider.AccountDetails {
	return provider.AccountDetails{AccountChoice: provider.AccountChoice{Provider: providerName}, Identity: provider.Identity{ID: "stand-in", Timezone: "UTC"}}
}

// StandIns returns the events that give an empty workspace a stand-in for each need. The secrets get no values. The workspace
// allows the shortest interval of schedules, because the real one may.
func (n Needs) StandIns() (pending []event.Pending) {
	settings := workspace.DefaultSettings()
	if settings.MinScheduleInterval = times.Duration(time.Minute); len(n.Models) > 0 {
		settings.Model = &workflow.ModelSettings{URL: "https://model.invalid", Default: "stand-in", Models: slices.Concat([]string{"stand-in"}, n.Models)}
	}
	pending = append(pending, event.Pending{Data: &workspace.Changed{}, Payload: data.Encode(settings)})
	for _, name := range n.Secrets {
		pending = append(pending, event.Pending{Data: &workspace.SecretSet{Secret: name}})
	}
	for _, name := range slices.Sorted(maps.Keys(n.Accounts)) {
		connected := &provider.AccountConnected{Account: name, Provider: n.Accounts[name]}
		pending = append(pending, event.Pending{Data: connected, Payload: data.Encode(standInAccount(connected.Provider))})
	}
	return pending
}
