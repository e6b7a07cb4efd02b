package work

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/runs"
	"github.com/onset-engine/onset/http/web/ui"
)

var (
	runStatuses = []run.Status{run.Queued, run.Running, run.Succeeded, run.Failed, run.Skipped, run.Cancelled}
	// runReasons are the reasons that the filter offers. The page's address can name any other.
	runReasons = []reason.Code{
		reason.StepHasFailed, reason.RetriesExhausted, reason.ExpressionFailed, reason.TriggerFailed, reason.HostIsDown,
		reason.WorkflowIsFrozen, reason.WorkflowIsPaused, reason.WorkflowInvalid, reason.WorkflowNotLive, reason.TriggerIsDisabled,
		reason.Debounced, reason.Throttled, reason.AtConcurrencyLimit, reason.QuotaExceeded, reason.LoopDetected,
		reason.Discarded, reason.DuplicateKey, reason.InvalidInput, reason.Filtered, reason.ConditionsOutdated, reason.Irrelevant,
		reason.Delayed, reason.StepIsWaiting, reason.AwaitsApproval, reason.Rejected, reason.ApprovalTimedOut, reason.CancelIfHeld,
		reason.CancelledByUser, reason.DataErased,
	}
)

// selectionIn reads the filters for runs from a request's query.
func selectionIn(r *ui.Request) (s runs.Selection, _ error) {
	s.Workflow, s.Trigger, s.Member = r.Query("workflow"), r.TriggerKey(r.Query("trigger")), r.Query("member")
	s.Status, s.Reason = run.Status(r.Query("status")), reason.Code(r.Query("reason"))
	s.Record, s.Text = r.Query("record"), strings.TrimSpace(r.Query("q"))
	if s.Status != "" && !slices.Contains(runStatuses, s.Status) {
		return s, refusal.Field("status", "is one of %v", runStatuses)
	}
	var errs [4]error
	s.From, errs[0] = call.ParseTime("from", r.Query("from"))
	s.To, errs[1] = call.ParseTime("to", r.Query("to"))
	s.Task, errs[2] = idIn(r, "task")
	s.Incident, errs[3] = idIn(r, "incident")
	return s, cmp.Or(errs[:]...)
}

func idIn(r *ui.Request, name string) (id event.ID, _ error) {
	if text := r.Query(name); text != "" && id.UnmarshalText([]byte(text)) != nil {
		return id, refusal.Field(name, "is not an id that Onset gave out")
	}
	return id, nil
}

// withSelection puts a selection in a path's query, as selectionIn reads it.
func withSelection(path string, s runs.Selection) string {
	return ui.With(path, "workflow", s.Workflow, "trigger", s.Trigger, "member", s.Member, "status", string(s.Status), "reason", string(s.Reason),
		"from", timeText(s.From), "to", timeText(s.To), "record", s.Record, "q", s.Text, "task", idText(s.Task), "incident", idText(s.Incident))
}

func timeText(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.RFC3339Nano)
}

func idText(id event.ID) string {
	if id.IsZero() {
		return ""
	}
	return id.String()
}
