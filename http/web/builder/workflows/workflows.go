package workflows

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/a-h/templ"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/handlers/runs"
	"github.com/onset-engine/onset/http/web/builder/form"
	"github.com/onset-engine/onset/http/web/builder/page"
	"github.com/onset-engine/onset/http/web/ui"
	"github.com/onset-engine/onset/projections/paging"
	"github.com/onset-engine/onset/projections/runview"
)

const oneWorkflow = page.WorkflowsPath + "/:name"

func workflowRoutes(site *ui.Site) {
	site.Get(page.WorkflowsPath, access.MayLook, byRole(showOffers, showWorkflows))
	site.Get(page.SetupsPath, access.MayUse, showOffers)
	site.Get(oneWorkflow, access.MayLook, byRole(showSetup, workflowTab("Overview", workflowOverview)))
	site.Get(oneWorkflow+"/versions", access.MayRead, workflowTab("Versions", func(r *ui.Request, w workflowView) (templ.Component, error) {
		versions, err := page.OnePageOf(r, config.WorkflowVersions, w.Name)
		return w.versions(versions), err
	}))
	site.Get(oneWorkflow+"/history", access.MayRead, workflowTab("History", func(r *ui.Request, w workflowView) (templ.Component, error) {
		revisions, err := page.OnePageOf(r, config.WorkflowHistory, w.Name)
		return page.History(revisions), err
	}))
	workflowActionRoutes(site)
}

func workflowActionRoutes(site *ui.Site) {
	change := func(verb, message string, command func(*call.Call, string) (config.Workflow, error)) {
		site.Post(oneWorkflow+"/"+verb, access.MayBuild, func(r *ui.Request) error {
			_, err := command(r.Call, r.Param("name"))
			return page.Done(r, err, message)
		})
	}
	site.Post(oneWorkflow+"/publish", access.MayBuild, func(r *ui.Request) error {
		return page.Done(r, config.PublishSeen(r.Call, r.Param("name"), r.Query("digest")), "The workflow is published.")
	})
	site.Get(oneWorkflow+"/delete", access.MayBuild, askToDeleteWorkflow)
	change("unpublish", "The workflow is no longer published.", config.Unpublish)
	change("resume", "The workflow is running again.", config.Resume)
	site.Get(oneWorkflow+"/pause", access.MayBuild, askToPause)
	site.Post(oneWorkflow+"/pause", access.MayBuild, func(r *ui.Request) error {
		_, err := config.Pause(r.Call, r.Param("name"), workflow.PauseMode{Hold: r.Form.Get("hold") != "", Freeze: r.Form.Get("freeze")+r.Query("freeze") != ""})
		return page.Done(r, err, "")
	})
	site.Post(oneWorkflow+"/delete", access.MayBuild, func(r *ui.Request) error {
		return page.DoneAt(r, config.DeleteWorkflow(r.Call, r.Param("name")), "The workflow is deleted.", page.WorkflowsPath)
	})
	site.Post(oneWorkflow+"/restore", access.MayBuild, restoreVersion)
	site.Get(oneWorkflow+"/run", access.MayUse, askToStart("This starts the published version. A run that begins later takes the version that is published then.", delayableStart()))
	site.Post(oneWorkflow+"/run", access.MayUse, start(delayableStart(), func(call *call.Call, name string, asked startRequest) (runview.Run, error) {
		return site.Service.Runs.StartWorkflow(call, name, asked.Input, asked.StartTime, 0)
	}))
}

// byRole calls built for viewers who may read the configuration, and own for other members, who see only their own
// setups.
func byRole(own, built ui.Handler) ui.Handler {
	return func(r *ui.Request) error {
		if access.MayRead.Check(r.Call.Role) != nil {
			return own(r)
		}
		return built(r)
	}
}

func showWorkflows(r *ui.Request) error {
	q, err := r.Paging()
	if err != nil {
		return err
	}
	list, err := config.ListWorkflows(r.Call, q)
	if err != nil {
		return err
	}
	return page.Show(r, ui.Page{Title: "Workflows", Actions: newWorkflowButton("New workflow")}, workflowList(list))
}

// workflowView is a workflow, with the other data that its pages show.
type workflowView struct {
	config.Workflow
	Module  string
	Choices config.SetupChoices
}

func (w workflowView) path(segments ...string) string {
	return ui.Path(ui.WorkflowPath(w.Name), segments...)
}

func workflowTab(tab string, content func(*ui.Request, workflowView) (templ.Component, error)) ui.Handler {
	return func(r *ui.Request) error {
		found, err := config.GetWorkflow(r.Call, r.Param("name"), call.Moment{})
		module, moduleErr := config.ModuleOf(r.Call, found.Name)
		choices, choicesErr := config.GetSetupChoices(r.Call, found.Name)
		if err := cmp.Or(err, moduleErr, choicesErr); err != nil {
			return err
		}
		w := workflowView{found, module, choices}
		body, err := content(r, w)
		if err != nil {
			return err
		}
		header := ui.Page{Title: w.Name, Crumbs: []ui.Link{page.Link("Workflows", page.WorkflowsPath)}, Badges: workflowBadges(found), Actions: w.actions()}
		return page.Show(r, header, templ.Join(w.pauseBanner(), w.tabs(tab), body))
	}
}

// workflowPage is a workflow's overview.
type workflowPage struct {
	workflowView
	Live     []workflow.StepDefinition // the steps of the published version
	Triggers paging.List[triggerView]
	Recent   []runview.Run
	Pending  config.Publication
}

func workflowOverview(r *ui.Request, w workflowView) (templ.Component, error) {
	triggers, err := findTriggers(r, config.TriggerFilter{Workflow: w.Name})
	versions, versionsErr := config.WorkflowVersions(r.Call, w.Name, page.First(1))
	recent, recentErr := runs.List(r.Call, runs.Selection{RunFilter: task.RunFilter{Workflow: w.Name}}, false, page.First(recentRuns))
	pending, pendingErr := config.GetPublication(r.Call, w.Name)
	p := workflowPage{workflowView: w, Triggers: triggers, Recent: recent.Items, Pending: pending}
	p.Pending.Draft = w.Definition // The digest must be that of the draft that the page shows.
	if w.Published && len(versions.Items) > 0 {
		p.Live = versions.Items[0].Steps
	}
	return p.view(), cmp.Or(err, versionsErr, recentErr, pendingErr)
}

func askToDeleteWorkflow(r *ui.Request) error {
	w, err := config.GetWorkflow(r.Call, r.Param("name"), call.Moment{})
	ends, endsErr := config.EndsOf(r.Call, event.WorkflowSubject(w.Name))
	names, namesErr := config.ListNames(r.Call, w.Name)
	if err := cmp.Or(err, endsErr, namesErr); err != nil {
		return err
	}
	return r.Render(deleteWorkflowDialog(w, ends, names.Triggers))
}

func askToPause(r *ui.Request) error {
	hold := form.OneOf("hold", "Until it is resumed, new runs", form.Option("", "are skipped"), form.Option("true", "are held, and start then"))
	freeze := form.Flag{Name: "freeze", Label: "Freeze: hold new runs, and also stop the runs under way before their next step or attempt"}
	const about = "Runs that have begun go on, unless you freeze them."
	return r.Render(page.FormDialog("Pause "+r.Param("name"), about, r.Here(), "Pause", form.Parts{hold, freeze}.View(form.Form{})))
}

func restoreVersion(r *ui.Request) error {
	versions, err := page.AllOf(r, config.WorkflowVersions, r.Param("name"))
	i := slices.IndexFunc(versions, func(v config.WorkflowVersion) bool { return strconv.Itoa(v.Version) == r.Query("version") })
	if i < 0 {
		return cmp.Or(err, refusal.Field("version", "is not one of this workflow's"))
	}
	_, err = config.SaveWorkflow(r.Call, r.Param("name"), versions[i].Definition)
	return page.DoneAt(r, err, "The draft is now as version "+r.Query("version")+" was.", ui.WorkflowPath(r.Param("name")))
}
