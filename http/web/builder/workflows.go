package builder

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/a-h/templ"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/handlers"
	"github.com/onset-engine/onset/http/web/ui"
	"github.com/onset-engine/onset/projections/paging"
	"github.com/onset-engine/onset/projections/runs"
)

const (
	workflowsPath = "/workflows"
	oneWorkflow   = workflowsPath + "/:name"
)

func workflowRoutes(site *ui.Site) {
	site.Get(workflowsPath, domain.MayLook, membersTo(showOffers, showWorkflows))
	site.Get(offersPath, domain.MayUse, showOffers)
	site.Get(oneWorkflow, domain.MayLook, membersTo(showSetup, workflowTab("Overview", workflowOverview)))
	site.Get(oneWorkflow+"/versions", domain.MayRead, workflowTab("Versions", func(r *ui.Request, w workflow) (templ.Component, error) {
		versions, err := pageOf(r, r.Call.WorkflowVersions, w.Name)
		return w.versions(versions), err
	}))
	site.Get(oneWorkflow+"/history", domain.MayRead, workflowTab("History", func(r *ui.Request, w workflow) (templ.Component, error) {
		revisions, err := pageOf(r, r.Call.WorkflowHistory, w.Name)
		return history(revisions), err
	}))
	workflowActionRoutes(site)
}

func workflowActionRoutes(site *ui.Site) {
	change := func(verb, message string, command func(*handlers.Call, string) (handlers.Workflow, error)) {
		site.Post(oneWorkflow+"/"+verb, domain.MayBuild, func(r *ui.Request) error {
			_, err := command(r.Call, r.Param("name"))
			return done(r, err, message)
		})
	}
	change("publish", "The workflow is published.", (*handlers.Call).Publish)
	change("unpublish", "The workflow is no longer published.", (*handlers.Call).Unpublish)
	change("resume", "The workflow is running again.", (*handlers.Call).Resume)
	site.Get(oneWorkflow+"/pause", domain.MayBuild, askToPause)
	site.Post(oneWorkflow+"/pause", domain.MayBuild, func(r *ui.Request) error {
		_, err := r.Call.Pause(r.Param("name"), r.Form.Get("hold") != "")
		return done(r, err, "")
	})
	site.Post(oneWorkflow+"/delete", domain.MayBuild, func(r *ui.Request) error {
		return doneAt(r, r.Call.DeleteWorkflow(r.Param("name")), "The workflow is deleted.", workflowsPath)
	})
	site.Post(oneWorkflow+"/restore", domain.MayBuild, restoreVersion)
	site.Get(oneWorkflow+"/run", domain.MayUse, askToStart("This starts the published version."))
	site.Post(oneWorkflow+"/run", domain.MayUse, start(func(call *handlers.Call, name string, input data.JSON) (runs.Run, error) {
		return call.RunWorkflow(name, input, 0)
	}))
}

// membersTo shows their own setups to those who may not read what is built.
func membersTo(own, built ui.Handler) ui.Handler {
	return func(r *ui.Request) error {
		if domain.MayRead.Check(r.Call.Role) != nil {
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
	list, err := r.Call.Workflows(q)
	if err != nil {
		return err
	}
	return show(r, ui.Page{Title: "Workflows", Actions: newWorkflowButton("New workflow")}, workflowList(list))
}

// workflow is one with what its pages say beside it.
type workflow struct {
	handlers.Workflow
	Module  string
	Choices handlers.SetupChoices
}

func (w workflow) path(segments ...string) string {
	return ui.Path(ui.WorkflowPath(w.Name), segments...)
}

func workflowTab(tab string, content func(*ui.Request, workflow) (templ.Component, error)) ui.Handler {
	return func(r *ui.Request) error {
		found, err := r.Call.Workflow(r.Param("name"), handlers.Moment{})
		module, moduleErr := r.Call.ModuleOf(found.Name)
		choices, choicesErr := r.Call.SetupChoices(found.Name)
		if err := cmp.Or(err, moduleErr, choicesErr); err != nil {
			return err
		}
		w := workflow{found, module, choices}
		body, err := content(r, w)
		if err != nil {
			return err
		}
		page := ui.Page{Title: w.Name, Crumbs: []ui.Link{link("Workflows", workflowsPath)}, Badges: workflowBadges(found), Actions: w.actions()}
		return show(r, page, templ.Join(w.pauseBanner(), w.tabs(tab), body))
	}
}

// workflowPage is a workflow's overview.
type workflowPage struct {
	workflow
	Live     []domain.StepDefinition // those of the published version
	Triggers paging.List[trigger]
	Recent   []runs.Run
}

func workflowOverview(r *ui.Request, w workflow) (templ.Component, error) {
	triggers, err := findTriggers(r, handlers.TriggerFilter{Workflow: w.Name})
	versions, versionsErr := r.Call.WorkflowVersions(w.Name, first(1))
	recent, recentErr := r.Call.Runs(runs.Filter{Owners: domain.Owners{Workflow: w.Name}}, first(recentRuns))
	p := workflowPage{workflow: w, Triggers: triggers, Recent: recent.Items}
	if w.Published && len(versions.Items) > 0 {
		p.Live = versions.Items[0].Steps
	}
	return p.view(), cmp.Or(err, versionsErr, recentErr)
}

func (p workflowPage) waitingEdits() (n int) {
	for _, t := range p.Triggers.Items {
		if t.Draft != nil {
			n++
		}
	}
	return n
}

func askToPause(r *ui.Request) error {
	hold := oneOf("hold", "Until it is resumed, new runs", option("", "are skipped"), option("true", "are held, and start then"))
	return r.Render(formDialog("Pause "+r.Param("name"), "Runs that have begun go on.", r.Here(), "Pause", hold.view(form{})))
}

func restoreVersion(r *ui.Request) error {
	versions, err := allOf(r.Call.WorkflowVersions, r.Param("name"))
	i := slices.IndexFunc(versions, func(v handlers.WorkflowVersion) bool { return strconv.Itoa(v.Version) == r.Query("version") })
	if i < 0 {
		return cmp.Or(err, refusal.Field("version", "is not one of this workflow's"))
	}
	_, err = r.Call.SaveWorkflow(r.Param("name"), versions[i].WorkflowDefinition)
	return doneAt(r, err, "The draft is now as version "+r.Query("version")+" was.", ui.WorkflowPath(r.Param("name")))
}
