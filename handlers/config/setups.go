package config

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/decide"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/address"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/projections/paging"
)

// Setup is a setup as the API shows it.
type Setup struct {
	*trigger.Setup
	Problem  string         `json:"problem,omitzero" doc:"Why a trigger does not run for this setup, such as an account that is refused"`
	Triggers []SetupTrigger `json:"triggers"`
}

// SetupTrigger is what one per_member trigger does for a setup.
type SetupTrigger struct {
	Name     string `json:"name" names:"trigger"`
	Kind     string `json:"kind"`
	URL      string `json:"url,omitzero" doc:"The member's own link to a public form"`
	Audience string `json:"audience,omitzero" enum:"anyone,members" doc:"Who may answer through that link"`
	ScheduleState
}

func setupView(c *call.Call, cat *catalog.Catalog, setup *trigger.Setup, now time.Time) Setup {
	view := Setup{Setup: setup, Problem: catalog.SetupProblem(cat, setup)}
	if cat.Workflows[setup.Workflow] == nil {
		view.Problem = workflowDeleted(setup.Workflow)
	}
	for _, t := range cat.PerMember(setup.Workflow) {
		item := SetupTrigger{Name: t.Name, Kind: t.Kind}
		if s, err := t.Schedule(); err == nil {
			item.ScheduleState = scheduleState(s.For(setup), t.Enabled && setup.IsOn(), now)
		} else if form, err := t.Form(); err == nil && form.Public {
			if item.Audience = form.For(setup).Audience(); setup.Member == c.Person || access.MayBuild.Check(c.Role) == nil {
				item.URL = address.LinkURL(c, t, setup.Link(t.Name))
			}
		}
		view.Triggers = append(view.Triggers, item)
	}
	return view
}

// GetSetup reads a member's setup of a workflow. An empty member means the caller.
func GetSetup(c *call.Call, workflow, member string) (Setup, error) {
	return call.QueryCatalog(c, func(cat *catalog.Catalog, now time.Time) (Setup, error) {
		setup, err := cat.Setup(workflow, cmp.Or(member, c.Person))
		if err != nil {
			return Setup{}, err
		}
		c.Revision = cat.Revision(event.SetupSubject(workflow, setup.Member))
		return setupView(c, cat, setup, now), nil
	})
}

// ListSetups lists a workflow's setups, newest first.
func ListSetups(c *call.Call, workflow string, q paging.Query) (paging.List[Setup], error) {
	return call.QueryCatalog(c, func(cat *catalog.Catalog, now time.Time) (paging.List[Setup], error) {
		_, err := cat.Workflow(workflow)
		return paging.Of(q, slices.Collect(maps.Values(cat.Setups[workflow])), func(s *trigger.Setup) event.Position { return s.Created },
			func(s *trigger.Setup) Setup { return setupView(c, cat, s, now) }), err
	})
}

// Offer is a workflow that is open to members, with the caller's setup of it.
type Offer struct {
	Workflow string `json:"workflow"`
	Title    string `json:"title,omitzero"`
	Setup    *Setup `json:"setup"`
}

// ListOffers lists the workflows that have a per_member trigger.
func ListOffers(c *call.Call, q paging.Query) (paging.List[Offer], error) {
	return call.QueryCatalog(c, func(cat *catalog.Catalog, now time.Time) (paging.List[Offer], error) {
		open := map[*workflow.Workflow]bool{}
		for _, t := range cat.Triggers {
			if w := cat.Workflows[t.Workflow]; t.PerMember && w != nil && w.Published != nil {
				open[w] = true
			}
		}
		return paging.Of(q, slices.Collect(maps.Keys(open)), func(w *workflow.Workflow) event.Position { return w.Versions[0].Position }, func(w *workflow.Workflow) Offer {
			offer := Offer{Workflow: w.Name, Title: w.Published.Definition().Title}
			if setup := cat.Setups[w.Name][c.Person]; setup != nil {
				offer.Setup = new(setupView(c, cat, setup, now))
			}
			return offer
		}), nil
	})
}

// SaveSetup makes or changes the caller's setup of a workflow.
func SaveSetup(c *call.Call, workflow string, settings trigger.SetupSettings) (Setup, error) {
	if c.Person == "" {
		return Setup{}, access.ErrForbidden.Because("the command line's own key has no setups; use a member's or a key")
	}
	return changeSetup(c, workflow, c.Person, func(*catalog.Catalog) (trigger.SetupSettings, error) { return settings, nil })
}

// SwitchSetup pauses or resumes one setup. An empty member means the caller.
func SwitchSetup(c *call.Call, workflow, member string, on bool) (Setup, error) {
	member = cmp.Or(member, c.Person)
	return changeSetup(c, workflow, member, func(cat *catalog.Catalog) (trigger.SetupSettings, error) {
		setup, err := cat.Setup(workflow, member)
		if err != nil {
			return trigger.SetupSettings{}, err
		}
		settings := setup.SetupSettings
		settings.Enabled, settings.Links = &on, nil
		return settings, nil
	})
}

// ChangeLink changes the caller's own link to a public form, and nothing else of their setup.
func ChangeLink(c *call.Call, workflow, triggerName string, link trigger.LinkSettings) (Setup, error) {
	return changeSetup(c, workflow, c.Person, func(cat *catalog.Catalog) (trigger.SetupSettings, error) {
		setup, err := cat.Setup(workflow, c.Person)
		if err != nil {
			return trigger.SetupSettings{}, err
		}
		settings := setup.SetupSettings
		settings.Links = map[string]trigger.LinkSettings{triggerName: link}
		return settings, nil
	})
}

func changeSetup(c *call.Call, workflow, member string, change func(*catalog.Catalog) (trigger.SetupSettings, error)) (Setup, error) {
	if err := c.Configure(event.SetupSubject(workflow, member), func(tx *eventstore.Tx, cat *catalog.Catalog) ([]event.Pending, error) {
		settings, err := change(cat)
		if err != nil {
			return nil, err
		}
		return decide.SaveSetup(cat, workflow, member, settings, tx.Now)
	}); err != nil {
		return Setup{}, err
	}
	return GetSetup(c, workflow, member)
}

// DeleteSetup removes the caller's setup, and with it their form links.
func DeleteSetup(c *call.Call, workflow string) error {
	return c.Configure(event.SetupSubject(workflow, c.Person), func(_ *eventstore.Tx, cat *catalog.Catalog) ([]event.Pending, error) {
		setup, err := cat.Setup(workflow, c.Person)
		if err != nil {
			return nil, err
		}
		return setup.Delete(), nil
	})
}
