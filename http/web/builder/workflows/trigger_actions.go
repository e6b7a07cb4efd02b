package workflows

import (
	"cmp"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/handlers/runs"
	"github.com/onset-engine/onset/http/web/builder/form"
	"github.com/onset-engine/onset/http/web/builder/page"
	"github.com/onset-engine/onset/http/web/ui"
	"github.com/onset-engine/onset/projections/runview"
)

func triggerActionRoutes(site *ui.Site) {
	site.Post(oneTrigger+"/switch", access.MayBuild, func(r *ui.Request) error {
		_, err := config.SwitchTrigger(r.Call, r.Param("name"), r.Form.Get("on") == "true")
		return page.Done(r, err, "")
	})
	site.Get(oneTrigger+"/delete", access.MayBuild, askToDeleteTrigger)
	site.Post(oneTrigger+"/delete", access.MayBuild, func(r *ui.Request) error {
		return page.DoneAt(r, config.DeleteTrigger(r.Call, r.Param("name"), false), "The trigger is deleted.", page.TriggersPath)
	})
	site.Post(oneTrigger+"/discard", access.MayBuild, func(r *ui.Request) error {
		return page.Done(r, config.DeleteTrigger(r.Call, r.Param("name"), true), "The edit is discarded.")
	})
	site.Post(oneTrigger+"/renew", access.MayBuild, renew)
	site.Post(oneTrigger+"/revoke", access.MayBuild, func(r *ui.Request) error {
		_, err := config.RevokeLink(r.Call, r.Param("name"))
		return page.Done(r, err, "The link no longer works.")
	})
	site.Get(oneTrigger+"/run", access.MayUse, askToStart("This starts the workflow whatever the trigger's rules say. With no input given, a schedule's run gets its payload.", startInput()))
	site.Post(oneTrigger+"/run", access.MayUse, start(startInput(), func(call *call.Call, name string, asked startRequest) (runview.Run, error) {
		return runs.StartTrigger(call, name, asked.Input)
	}))
	site.Post(oneTrigger+"/check", access.MayBuild, func(r *ui.Request) error {
		check, err := runs.CheckThreshold(r.Call, r.Param("name"))
		return page.Done(r, err, check.String())
	})
	site.Get(oneTrigger+"/backfill", access.MayBuild, askToBackfill)
	site.Post(oneTrigger+"/backfill", access.MayBuild, backfill)
}

func askToDeleteTrigger(r *ui.Request) error {
	t, err := config.GetTrigger(r.Call, r.Param("name"), call.Moment{})
	ends, endsErr := config.EndsOf(r.Call, event.TriggerSubject(t.Name))
	if err := cmp.Or(err, endsErr); err != nil {
		return err
	}
	return r.Render(triggerView{Trigger: t}.deleteDialog(ends))
}

func renew(r *ui.Request) error {
	t, err := config.RenewToken(r.Call, r.Param("name"))
	if err == nil && t.Token != "" {
		return r.ShowDialog(page.TokenDialog(t))
	}
	return page.Done(r, err, "The form has a new link.")
}

// startRequest is what the dialog that starts a run posts.
type startRequest struct {
	Input data.JSON `json:"input,omitzero"`
	run.StartTime
}

func startInput() form.Part { return form.Document("input", "Input, as JSON").Example("{}") }

// delayableStart also asks when the run begins.
func delayableStart() form.Part {
	return form.Parts{startInput(), form.Beside(form.Instant("at", "Begin at").Hint("By default, now."), form.Duration("delay", "Or after").Hint("Such as 90s, 6h or 3d."))}
}

func askToStart(about string, controls form.Part) ui.Handler {
	return func(r *ui.Request) error {
		return r.Render(page.FormDialog("Run "+r.TriggerName(r.Param("name")), about, r.Here(), "Start the run", controls.View(form.Form{})))
	}
}

// start returns a handler that starts a trigger or a workflow by hand, and redirects to the run.
func start(controls form.Part, begin func(*call.Call, string, startRequest) (runview.Run, error)) ui.Handler {
	return func(r *ui.Request) error {
		asked, err := form.Decode[startRequest](controls, r.Form)
		if err != nil {
			return err
		}
		r.Once()
		started, err := begin(r.Call, r.Param("name"), asked)
		return page.DoneAt(r, err, "", ui.RunPath(started.ID))
	}
}

func backfillParts(setups []ui.Option, perMember bool) form.Part {
	return form.Parts{
		form.Beside(form.Instant("from", "From").Required(), form.Instant("to", "Until").Hint("By default, now.")),
		form.Only(perMember, form.OneOf("member", "Setup of", setups...).Example("Choose…").Required()),
		form.Flag{Name: "dry_run", Label: "Only count them, as a dry run"},
	}
}

func askToBackfill(r *ui.Request) error {
	t, err := config.GetTrigger(r.Call, r.Param("name"), call.Moment{})
	if err != nil {
		return err
	}
	setups, err := setupOptions(r, t)
	if err != nil {
		return err
	}
	p := backfillParts(setups, t.PerMember)
	const about = "Each past slot that has not run starts a real run."
	return r.Render(page.FormDialog("Backfill "+r.TriggerName(t.Name), about, r.Here(), "Start", p.View(form.Filled(p, data.JSON(`{"dry_run":true}`)))))
}

func backfill(r *ui.Request) error {
	choice, err := form.Decode[task.BackfillChoice](backfillParts(nil, true), r.Form)
	if err != nil {
		return err
	}
	r.Once()
	started, err := config.Backfill(r.Call, r.Param("name"), choice)
	return page.DoneAt(r, err, "", ui.TaskPath(started.Task))
}
