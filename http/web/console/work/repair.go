package work

import (
	"cmp"
	"slices"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/handlers/records"
	"github.com/onset-engine/onset/handlers/runs"
	"github.com/onset-engine/onset/http/web/console/parts"
	"github.com/onset-engine/onset/http/web/ui"
	"github.com/onset-engine/onset/projections/tasks"
)

// repairs start the tasks over many runs, by the kind of task.
var repairs = map[string]func(*call.Call, runs.RetryChoice) (call.Started, error){
	"cancel": func(c *call.Call, choice runs.RetryChoice) (call.Started, error) {
		return runs.CancelAll(c, choice.BulkChoice)
	},
	"rerun": func(c *call.Call, choice runs.RetryChoice) (call.Started, error) {
		return runs.RerunAll(c, choice.BulkChoice)
	},
	"retry": runs.RetryAll,
}

func repairRoutes(site *ui.Site) {
	for kind := range repairs {
		site.Post(parts.RunsPath+"/"+kind, access.MayBuild, func(r *ui.Request) error { return startRepair(r, kind) })
	}
	site.Post(parts.TasksPath+"/:id/confirm", access.MayBuild, parts.WithID(task.ErrUnknown, confirmDryRun))
}

// repairActions are the dry runs that make sense for a selection. There are none without a filter, because acting on all of a
// workspace's runs is most likely a mistake.
func repairActions(s runs.Selection) (actions []ui.Action) {
	offer := func(label, kind, version string, statuses []run.Status) {
		if s != (runs.Selection{}) && (s.Status == "" || slices.Contains(statuses, s.Status)) {
			actions = append(actions, ui.Action{Label: label, Path: ui.With(withSelection(parts.RunsPath+"/"+kind, s), "version", version, "dry_run", "true")})
		}
	}
	retried := []run.Status{run.Failed, run.Queued, run.Running}
	offer("Retry…", "retry", "", retried)
	offer("Retry on the published version…", "retry", "published", retried)
	offer("Rerun…", "rerun", "", task.RerunOrder{}.Statuses())
	offer("Cancel…", "cancel", "", task.CancelOrder{}.Statuses())
	return actions
}

func startRepair(r *ui.Request, kind string) (err error) {
	var choice runs.RetryChoice
	if choice.Selection, err = selectionIn(r); err != nil {
		return err
	}
	choice.DryRun, choice.Version = r.Query("dry_run") != "", r.Query("version")
	started, err := repairs[kind](r.Call, choice)
	if err != nil || !choice.DryRun {
		return parts.ToTask(r, started, err)
	}
	// A task's order holds no users' data. So these two filters go along in the address, for confirmDryRun.
	return r.Done("", ui.With(ui.TaskPath(started.Task), "record", choice.Record, "q", choice.Text))
}

func isDryRun(t tasks.Task) bool { return data.Parse(t.Order).Get("dry_run").Bool() }

// countsRuns reports whether a task is of a kind that starts, retries or cancels runs.
func countsRuns(t tasks.Task) bool {
	return repairs[t.Kind] != nil || slices.Contains([]string{"replay", "bulk_replay", "call_replay", "backfill", "sweep"}, t.Kind)
}

// checkConfirmable refuses unless the request has all that it takes to do what a task has counted.
func checkConfirmable(r *ui.Request, t tasks.Task) error {
	order := data.Parse(t.Order)
	switch {
	case !countsRuns(t) && t.Kind != "erase" || !isDryRun(t) || t.Status != task.IsDone:
		return refusal.ErrInvalid.Because("this task is not a finished dry run")
	case order.Get("has_q").Bool() != (r.Query("q") != ""), order.Get("record").Exists() != (r.Query("record") != ""):
		return refusal.ErrInvalid.Because("a task does not keep the record or the text that it filtered by, so start it again from the page where you began")
	}
	return nil
}

// confirmDryRun starts the task that a dry run has counted.
func confirmDryRun(r *ui.Request, id event.ID) error {
	t, err := runs.GetTask(r.Call, id)
	if err := cmp.Or(err, checkConfirmable(r, t)); err != nil {
		return err
	}
	r.Call.OnceForAll("confirm " + id.String())
	started, err := startCounted(r, t)
	if err == nil && r.Call.Repeated {
		return r.Done("This dry run has already been carried out, by this task.", ui.TaskPath(started.Task))
	}
	return parts.ToTask(r, started, err)
}

// startCounted ends an open period at the start of the dry run, so that the task takes nothing that has come since.
func startCounted(r *ui.Request, t tasks.Task) (call.Started, error) {
	switch t.Kind {
	case "replay":
		order := data.Stored[task.SingleReplay](t.Order)
		return runs.Replay(r.Call, order.Activity, order.Trigger, task.ReplayOptions{Force: order.Force})
	case "bulk_replay", "call_replay":
		order := data.Stored[task.CallReplay](t.Order)
		if !order.Call.IsZero() {
			return runs.Replay(r.Call, order.Call, order.Trigger, task.ReplayOptions{Force: order.Force})
		}
		order.DryRun, order.To = false, cmp.Or(order.To, t.CreatedAt)
		return runs.BulkReplay(r.Call, order.Trigger, order.ReplayChoice)
	case "erase":
		return startErasure(r, data.Stored[task.Erasure](t.Order))
	case "backfill":
		order := data.Stored[task.Backfill](t.Order)
		order.DryRun = false
		return config.Backfill(r.Call, order.Trigger, order.BackfillChoice)
	case "sweep":
		return runs.Sweep(r.Call, task.SweepOrder{Period: data.Stored[task.SweepOrder](t.Order).Period})
	}
	order := data.Stored[task.RetryOrder](t.Order)
	order.To = cmp.Or(order.To, t.CreatedAt)
	selection := runs.Selection{RunFilter: order.RunFilter, Record: r.Query("record"), Text: r.Query("q")}
	return repairs[t.Kind](r.Call, runs.RetryChoice{BulkChoice: runs.BulkChoice{Selection: selection}, RetryVersion: order.RetryVersion})
}

// startErasure refuses an address that names another record than the dry run has counted.
func startErasure(r *ui.Request, order task.Erasure) (call.Started, error) {
	if !order.Run.IsZero() {
		return runs.Erase(r.Call, order.Run, false)
	}
	ref, err := data.ParseReference(r.Query("record"))
	if err != nil || record.KeyOf(r.Call.Hasher(), ref) != order.Record {
		return call.Started{}, refusal.Field("record", "is not the record that this dry run has counted")
	}
	return records.Erase(r.Call, ref, false)
}
