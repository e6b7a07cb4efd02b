package task

import (
	"cmp"
	"slices"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/times"
)

// RunFilter selects runs. An empty field matches every run.
type RunFilter struct {
	Workflow     string      `json:"workflow,omitzero"`
	Trigger      string      `json:"trigger,omitzero" names:"trigger"`
	Member       string      `json:"member,omitzero"`
	Status       run.Status  `json:"status,omitzero" enum:"queued,running,succeeded,failed,skipped,cancelled"`
	Reason       reason.Code `json:"reason,omitzero" doc:"Why the run waits, or did not succeed"`
	times.Period             // in which the runs were created
	Task         event.ID    `json:"task,omitzero" doc:"The task that started, retried or cancelled the runs, or the run whose bulk step started them"`
	Incident     event.ID    `json:"incident,omitzero" doc:"The incident that affected the runs"`
}

// Check refuses a filter that can match nothing.
func (f RunFilter) Check() error {
	if !slices.Contains([]run.Status{"", run.Queued, run.Running, run.Succeeded, run.Failed, run.Skipped, run.Cancelled}, f.Status) {
		return refusal.Field("status", "is queued, running, succeeded, failed, skipped or cancelled")
	}
	return cmp.Or(
		data.CheckName("workflow", cmp.Or(f.Workflow, "any")), data.CheckName("trigger", cmp.Or(f.Trigger, "any")),
		data.CheckName("member", cmp.Or(f.Member, "any")), data.CheckName("reason", cmp.Or(string(f.Reason), "any")), f.Period.Check(),
	)
}

// RunsOrder is what the orders over many runs share. A record's id and the text to look for are users' data. So the
// order names the record by its key, and the text is kept with the secrets until the task ends.
type RunsOrder struct {
	RunFilter
	Record  event.Key `json:"record,omitzero"`
	HasText bool      `json:"has_q,omitzero"`
	DryRun  bool      `json:"dry_run,omitzero"`
}

// requireStatus refuses a status that is not one of those that the task can act on.
func (o RunsOrder) requireStatus(action string, among ...run.Status) error {
	if o.Status != "" && !slices.Contains(among, o.Status) {
		return refusal.Field("status", "a run that is %s cannot be %s; leave the status out, or use one of %v", o.Status, action, among)
	}
	return nil
}

// requireFilter refuses an order for all of a workspace's runs, which is most likely a mistake.
func (o RunsOrder) requireFilter() error {
	if o == (RunsOrder{DryRun: o.DryRun}) {
		return refusal.ErrInvalid.Because(`name at least one filter in the body, such as "workflow", "status" or "from"`)
	}
	return nil
}

// CancelOrder cancels the unfinished runs that match.
type CancelOrder struct {
	RunsOrder
	// For is the reason that the runs end with, if no user asked for the task.
	For reason.Code `json:"for,omitzero"`
}

func (CancelOrder) TaskKind() string { return "cancel" }

// Statuses returns the statuses of the runs that the order takes.
func (CancelOrder) Statuses() []run.Status { return []run.Status{run.Queued, run.Running} }

// Check refuses an order that cannot be meant.
func (o CancelOrder) Check() error {
	return cmp.Or(o.requireFilter(), o.requireStatus("cancelled", o.Statuses()...))
}

// RerunOrder starts a new run for each finished run that matches, unless that run has a rerun already.
type RerunOrder struct{ RunsOrder }

func (RerunOrder) TaskKind() string { return "rerun" }

// Statuses returns the statuses of the runs that the order takes.
func (RerunOrder) Statuses() []run.Status {
	return []run.Status{run.Succeeded, run.Failed, run.Skipped, run.Cancelled}
}

// Check refuses an order that cannot be meant.
func (o RerunOrder) Check() error {
	return cmp.Or(o.requireFilter(), o.requireStatus("rerun in bulk", o.Statuses()...))
}

// RetryVersion says on which version of their workflow retried runs go on.
type RetryVersion struct {
	Version string `json:"version,omitzero" enum:"same,published" doc:"Default: the version that the run has"`
}

// IsPublished reports whether the runs move to the published version.
func (v RetryVersion) IsPublished() bool { return v.Version == "published" }

// Check refuses an unknown value.
func (v RetryVersion) Check() error {
	if v.Version != "" && v.Version != "same" && !v.IsPublished() {
		return refusal.Field("version", `is "same" or "published"`)
	}
	return nil
}

// RetryOrder retries the runs that match.
type RetryOrder struct {
	RunsOrder
	RetryVersion
}

func (RetryOrder) TaskKind() string { return "retry" }

// Statuses returns the statuses of the runs that the order takes. It takes only failed runs, unless it moves runs to the
// published version or has a filter that is meant for unfinished runs too.
func (o RetryOrder) Statuses() []run.Status {
	if o.IsPublished() || o.Status != "" || o.Reason != "" || !o.Incident.IsZero() {
		return []run.Status{run.Failed, run.Queued, run.Running}
	}
	return []run.Status{run.Failed}
}

// Check refuses an order that cannot be meant.
func (o RetryOrder) Check() error {
	return cmp.Or(o.RetryVersion.Check(), o.requireStatus("retried", o.Statuses()...))
}
