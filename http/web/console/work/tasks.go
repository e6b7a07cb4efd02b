package work

import (
	"cmp"
	"slices"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/handlers/runs"
	"github.com/onset-engine/onset/http/web/console/parts"
	"github.com/onset-engine/onset/http/web/ui"
)

var (
	taskKinds = []string{
		"replay", "bulk_replay", "call_replay", "backfill", "cancel", "retry", "rerun", "sweep", "sync", "index", "alert",
		"erase", "retention", "release", "retime", "arm", "reschedule", "delete_workspace", "erase_workspace",
	}
	taskStatuses = []string{task.IsQueued, task.IsRunning, task.IsDone, task.HasFailed, task.IsCancelled}
)

func taskRoutes(site *ui.Site) {
	site.Get(parts.TasksPath, access.MayRead, showTasks)
	site.Get(parts.TasksPath+"/replay", access.MayBuild, askToReplayMany)
	site.Post(parts.TasksPath+"/replay", access.MayBuild, replayMany)
	site.Post(parts.TasksPath+"/sweep", access.MayBuild, func(r *ui.Request) error {
		started, err := runs.Sweep(r.Call, task.SweepOrder{DryRun: r.Query("dry_run") != ""})
		return parts.ToTask(r, started, err)
	})
	site.Get(parts.TasksPath+"/:id", access.MayRead, parts.WithID(task.ErrUnknown, showTask))
	site.Post(parts.TasksPath+"/:id/cancel", access.MayBuild, parts.WithID(task.ErrUnknown, func(r *ui.Request, id event.ID) error {
		_, err := runs.CancelTask(r.Call, id)
		return parts.Done(r, err, "The task is cancelled.")
	}))
}

func showTasks(r *ui.Request) error {
	q, err := r.Paging()
	if err != nil {
		return err
	}
	list, err := runs.ListTasks(r.Call, r.Query("kind"), r.Query("status"), q)
	if err != nil {
		return err
	}
	return parts.Show(r, ui.Page{Title: "Tasks", Actions: taskActions()}, taskList(list, r.Query("kind"), r.Query("status")))
}

func showTask(r *ui.Request, id event.ID) error {
	task, err := runs.GetTask(r.Call, id)
	if err != nil {
		return err
	}
	return parts.Show(r, ui.Page{Title: ui.Words(task.Kind) + " " + parts.NumberOf(id), Crumbs: []ui.Link{parts.Link("Tasks", parts.TasksPath)}}, taskPage(task))
}

func askToReplayMany(r *ui.Request) error {
	names, err := config.ListNames(r.Call, "")
	if err != nil {
		return err
	}
	return r.Render(bulkReplayDialog(r.TriggerOptions(distinct(append(names.Watchers, names.Called...))...), r.Query("trigger")))
}

// replayableOutcomes leaves out the outcome scheduled, because an activity with a timer has yet to be evaluated.
func replayableOutcomes() []run.Outcome {
	all := append([]run.Outcome{run.OutcomeNone}, parts.OutcomeOrder...)
	return slices.DeleteFunc(all, func(o run.Outcome) bool { return o == run.OutcomeScheduled })
}

func replayMany(r *ui.Request) error {
	from, fromErr := r.Time("from")
	to, toErr := r.Time("to")
	if err := cmp.Or(fromErr, toErr); err != nil {
		return err
	}
	choice := task.ReplayChoice{Period: times.Period{From: from, To: to}, DryRun: r.Form.Has("dry_run"), IncludeSilent: r.Form.Has("include_silent")}
	choice.Force = r.Form.Has("force")
	if rate := r.Form.Get("rate"); rate != "" {
		if err := data.Decode([]byte(rate), &choice.Rate); err != nil {
			return refusal.Field("rate", "must be a number, such as 50")
		}
	}
	if outcome := r.Form.Get("outcomes"); outcome != "" {
		// Only a chosen outcome can take what has had a run. The dry run says how many would deliver again, before any does.
		choice.Outcomes, choice.DryRun = []run.Outcome{run.Outcome(outcome)}, true
	}
	r.Once()
	started, err := runs.BulkReplay(r.Call, r.Form.Get("trigger"), choice)
	return parts.ToTask(r, started, err)
}
