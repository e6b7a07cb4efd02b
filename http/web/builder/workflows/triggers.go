package workflows

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/a-h/templ"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/handlers/analysis"
	"github.com/onset-engine/onset/handlers/apps"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/handlers/runs"
	"github.com/onset-engine/onset/http/web/builder/form"
	"github.com/onset-engine/onset/http/web/builder/kinds"
	"github.com/onset-engine/onset/http/web/builder/page"
	"github.com/onset-engine/onset/http/web/ui"
	"github.com/onset-engine/onset/projections/paging"
)

const oneTrigger = page.TriggersPath + "/:name"

func triggerRoutes(site *ui.Site) {
	site.Get(page.TriggersPath, access.MayRead, showTriggers)
	site.Get(oneTrigger, access.MayRead, triggerTab("Overview", triggerOverview))
	site.Get(oneTrigger+"/history", access.MayRead, triggerTab("History", func(r *ui.Request, t triggerView) (templ.Component, error) {
		revisions, err := page.OnePageOf(r, config.TriggerHistory, t.Name)
		return page.History(revisions), err
	}))
	site.Get(oneTrigger+"/ticks", access.MayRead, triggerTab("Ticks", triggerTicks))
	triggerActionRoutes(site)
}

// triggerView is a trigger, with the other data that its pages show.
type triggerView struct {
	config.Trigger
	Module      string
	LatestError *apps.Mishap                   // the latest error of any kind
	Timers      paging.List[analysis.Upcoming] // those that are due next
}

func (t triggerView) path(segments ...string) string {
	return ui.Path(ui.TriggerPath(t.Name), segments...)
}

// action returns the path of an action that is refused if the trigger is no longer as the page shows it.
func (t triggerView) action(verb string) string { return ui.Seen(t.path(verb), t.Revision) }

// switchPath lets a trigger be switched off whatever has changed, because that puts nothing in force.
func (t triggerView) switchPath() string {
	if t.isOn() {
		return t.path("switch")
	}
	return t.action("switch")
}

func (t triggerView) isOn() bool { return t.Enabled != nil && *t.Enabled }

func (t triggerView) traits() trigger.Traits { return trigger.Kinds.Traits(t.Kind) }

func (t triggerView) isForm() bool {
	address := t.traits().Address
	return address == trigger.MemberAddress || address == trigger.LinkAddress
}

// watches reports whether the trigger is published and evaluates activities, which can then be replayed.
func (t triggerView) watches() bool { return t.Version > 0 && t.traits().Watches }

// canReplay reports whether the trigger is published, and has activities or calls to replay.
func (t triggerView) canReplay() bool {
	return t.watches() || t.Version > 0 && t.traits().Address != trigger.NoAddress
}

func (t triggerView) timerFilter() analysis.UpcomingFilter {
	return analysis.UpcomingFilter{Trigger: t.Name, TimersOnly: true}
}

// nextDue returns the time of the trigger's next timer or slot, or zero.
func (t triggerView) nextDue() time.Time {
	if len(t.Timers.Items) > 0 && t.isOn() {
		return t.Timers.Items[0].At
	}
	return t.NextRun
}

// triggerViews adds to each trigger its module, its next timers and its latest error of the last day.
func triggerViews(call *call.Call, found ...config.Trigger) (triggers []triggerView, _ error) {
	overview, err := analysis.GetOverview(call, "1h")
	for i := 0; i < len(found) && err == nil; i++ {
		t := triggerView{Trigger: found[i], LatestError: found[i].LastError}
		for _, c := range overview.Concerns {
			if c.Trigger == t.Name && c.Kind != analysis.GoneQuiet && (t.LatestError == nil || c.At.After(t.LatestError.At)) {
				t.LatestError = &apps.Mishap{At: c.At, Reason: c.Kind, Message: c.Message}
			}
		}
		if strings.Contains(t.Name, ".") { // Every trigger of a module has a dot in its name.
			t.Module, err = config.ModuleOf(call, t.Name)
		}
		if err == nil && t.watches() && kinds.HasTimers(data.Encode(t.Definition)) {
			t.Timers, err = analysis.ListUpcoming(call, t.timerFilter(), paging.Place{}, ui.UpcomingShown)
		}
		triggers = append(triggers, t)
	}
	return triggers, err
}

func findTriggers(r *ui.Request, filter config.TriggerFilter) (list paging.List[triggerView], _ error) {
	found, err := page.OnePageOf(r, config.FindTriggers, filter)
	if list.Next = found.Next; err == nil {
		list.Items, err = triggerViews(r.Call, found.Items...)
	}
	return list, err
}

func showTriggers(r *ui.Request) error {
	filter := config.TriggerFilter{Workflow: r.Query("workflow"), Kind: r.Query("kind"), Text: strings.TrimSpace(r.Query("text"))}
	list, err := findTriggers(r, filter)
	names, namesErr := config.ListNames(r.Call, "")
	if err := cmp.Or(err, namesErr); err != nil {
		return err
	}
	return page.Show(r, ui.Page{Title: "Triggers", Actions: newTriggerButton(ui.Primary, filter.Workflow)}, triggerList(list, filter, names.Workflows))
}

func triggerTab(tab string, content func(*ui.Request, triggerView) (templ.Component, error)) ui.Handler {
	return func(r *ui.Request) error {
		found, err := config.GetTrigger(r.Call, r.TriggerKey(r.Param("name")), call.Moment{})
		if err != nil {
			return err
		}
		views, err := triggerViews(r.Call, found)
		if err != nil {
			return err
		}
		t := views[0]
		body, err := content(r, t)
		if err != nil {
			return err
		}
		header := ui.Page{Title: r.TriggerName(t.Name), Crumbs: []ui.Link{page.Link("Triggers", page.TriggersPath)}, Badges: t.badges(), Actions: t.actions()}
		return page.Show(r, header, templ.Join(t.tabs(tab), body))
	}
}

func triggerOverview(r *ui.Request, t triggerView) (templ.Component, error) {
	recent, err := runs.List(r.Call, runs.Selection{RunFilter: task.RunFilter{Trigger: t.Name}}, false, page.First(recentRuns))
	members, membersErr := page.MemberNamesOf(r)
	wf, workflowErr := config.GetWorkflow(r.Call, t.Workflow, call.Moment{})
	if errors.Is(workflowErr, workflow.ErrUnknown) {
		workflowErr = nil
	}
	return t.overview(wf, recent.Items, members), cmp.Or(err, membersErr, workflowErr)
}

// triggerTicks lists a schedule's ticks. For a trigger that fires for each member, it lists the ticks of one
// setup.
func triggerTicks(r *ui.Request, t triggerView) (templ.Component, error) {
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
	list, err := config.ListTicks(r.Call, t.Name, member, q)
	return t.ticks(list, member, setups), err
}

func setupOptions(r *ui.Request, t config.Trigger) (options []ui.Option, _ error) {
	if !t.PerMember {
		return nil, nil
	}
	setups, err := page.AllOf(r, config.ListSetups, t.Workflow)
	members, membersErr := page.MemberNamesOf(r)
	for _, s := range setups {
		options = append(options, form.Option(s.Member, members.Name(s.Member)))
	}
	return options, cmp.Or(err, membersErr)
}
