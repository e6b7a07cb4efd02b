package builder

import (
	"cmp"
	"errors"
	"strings"

	"github.com/a-h/templ"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/handlers"
	"github.com/onset-engine/onset/handlers/apps"
	"github.com/onset-engine/onset/http/web/ui"
	"github.com/onset-engine/onset/projections/paging"
	"github.com/onset-engine/onset/projections/runs"
)

const (
	triggersPath = "/triggers"
	oneTrigger   = triggersPath + "/:name"
	// recentRuns is how many a trigger's or a workflow's page lists.
	recentRuns = 5
)

func triggerRoutes(site *ui.Site) {
	site.Get(triggersPath, domain.MayRead, showTriggers)
	site.Get(oneTrigger, domain.MayRead, triggerTab("Overview", triggerOverview))
	site.Get(oneTrigger+"/history", domain.MayRead, triggerTab("History", func(r *ui.Request, t trigger) (templ.Component, error) {
		revisions, err := pageOf(r, r.Call.TriggerHistory, t.Name)
		return history(revisions), err
	}))
	site.Get(oneTrigger+"/ticks", domain.MayRead, triggerTab("Ticks", triggerTicks))
	triggerActionRoutes(site)
}

// trigger is one with what its pages say beside it.
type trigger struct {
	handlers.Trigger
	Module string
	Mishap *apps.Mishap // its latest, of any sort
}

func (t trigger) path(segments ...string) string { return ui.Path(ui.TriggerPath(t.Name), segments...) }

func (t trigger) isOn() bool { return t.Enabled != nil && *t.Enabled }

func (t trigger) isForm() bool { return t.Kind == formKind.name || t.Kind == publicFormKind.name }

func (t trigger) watches() bool { return t.Version > 0 && watches(t.Kind) }

// summary says in a few words what makes it fire.
func (t trigger) summary() string {
	settings := data.Parse(t.Settings)
	texts := func(path string) (all []string) {
		for _, v := range settings.Get(path).Array() {
			all = append(all, v.Str)
		}
		return all
	}
	switch t.Kind {
	case activityKind.name:
		return settings.Get("connection").Str + "/" + settings.Get("type").Str + " " + strings.Join(texts("on"), ", ")
	case eventKind.name:
		return natureOf(t.TriggerDefinition).title()
	case thresholdKind.name:
		return strings.Join(append(texts("accounts"), texts("connections")...), ", ")
	case formKind.name, publicFormKind.name:
		return ui.Count(len(t.Outputs), "question")
	}
	return t.Description
}

// described adds to triggers their modules, and their errors of the last day.
func described(call *handlers.Call, found ...handlers.Trigger) (triggers []trigger, _ error) {
	overview, err := call.Overview("1h")
	for i := 0; i < len(found) && err == nil; i++ {
		t := trigger{Trigger: found[i], Mishap: found[i].LastError}
		for _, c := range overview.Concerns {
			if c.Trigger == t.Name && c.Kind != handlers.GoneQuiet && (t.Mishap == nil || c.At.After(t.Mishap.At)) {
				t.Mishap = &apps.Mishap{At: c.At, Reason: c.Kind, Message: c.Message}
			}
		}
		if strings.Contains(t.Name, ".") { // as each of a module's has
			t.Module, err = call.ModuleOf(t.Name)
		}
		triggers = append(triggers, t)
	}
	return triggers, err
}

func findTriggers(r *ui.Request, filter handlers.TriggerFilter) (list paging.List[trigger], _ error) {
	found, err := pageOf(r, r.Call.FindTriggers, filter)
	if list.Next = found.Next; err == nil {
		list.Items, err = described(r.Call, found.Items...)
	}
	return list, err
}

func showTriggers(r *ui.Request) error {
	filter := handlers.TriggerFilter{Workflow: r.Query("workflow"), Kind: r.Query("kind"), Text: strings.TrimSpace(r.Query("text"))}
	list, err := findTriggers(r, filter)
	names, namesErr := r.Call.Names("")
	if err := cmp.Or(err, namesErr); err != nil {
		return err
	}
	return show(r, ui.Page{Title: "Triggers", Actions: newTriggerButton(ui.Primary, filter.Workflow)}, triggerList(list, filter, names.Workflows))
}

func triggerTab(tab string, content func(*ui.Request, trigger) (templ.Component, error)) ui.Handler {
	return func(r *ui.Request) error {
		found, err := r.Call.Trigger(r.Param("name"), handlers.Moment{})
		if err != nil {
			return err
		}
		one, err := described(r.Call, found)
		if err != nil {
			return err
		}
		t := one[0]
		body, err := content(r, t)
		if err != nil {
			return err
		}
		page := ui.Page{Title: t.Name, Crumbs: []ui.Link{link("Triggers", triggersPath)}, Badges: t.badges(), Actions: t.actions()}
		return show(r, page, templ.Join(t.tabs(tab), body))
	}
}

func triggerOverview(r *ui.Request, t trigger) (templ.Component, error) {
	recent, err := r.Call.Runs(runs.Filter{Owners: domain.Owners{Trigger: t.Name}}, first(recentRuns))
	members, membersErr := peopleOf(r)
	workflow, workflowErr := r.Call.Workflow(t.Workflow, handlers.Moment{})
	if errors.Is(workflowErr, domain.ErrUnknownWorkflow) {
		workflowErr = nil
	}
	return t.overview(workflow, recent.Items, members), cmp.Or(err, membersErr, workflowErr)
}

// triggerTicks shows those of one setup, if the trigger has a schedule for each.
func triggerTicks(r *ui.Request, t trigger) (templ.Component, error) {
	setups, err := setupOptions(r, t.Trigger)
	if err != nil || t.PerMember && len(setups) == 0 {
		return noSetups(), err
	}
	member := ""
	if t.PerMember {
		member = cmp.Or(r.Query("member"), setups[0].Value)
	}
	q, err := r.Paging()
	if err != nil {
		return nil, err
	}
	list, err := r.Call.Ticks(t.Name, member, q)
	return t.ticks(list, member, setups), err
}

func setupOptions(r *ui.Request, t handlers.Trigger) (options []ui.Option, _ error) {
	if !t.PerMember {
		return nil, nil
	}
	setups, err := allOf(r.Call.Setups, t.Workflow)
	members, membersErr := peopleOf(r)
	for _, s := range setups {
		options = append(options, option(s.Member, members.name(s.Member)))
	}
	return options, cmp.Or(err, membersErr)
}
