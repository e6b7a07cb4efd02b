package reason

import "github.com/onset-engine/onset/domain/refusal"

var texts = map[Code]string{
	AccountDisconnected: "Its account was disconnected; choose another, and switch it on.",
	AccountMissing:      "It needs an account of your own; choose one, and switch it on.",
	WorkspaceDisabled:   "The workspace is switched off; switch it on with PATCH /v1/workspace.",
	ModuleIsOff:         "The module is switched off; switch it on with PUT /v1/connected-modules/{name}.",
	QuotaExceeded:       "The workspace is over its run quota.",
	WorkflowIsPaused:    "The workflow is paused; resume it.",
	WorkflowNotLive:     "The workflow is not published; publish it.",
	WorkflowIsDeleted:   "The workflow was deleted.",
	WorkflowInvalid:     "The workflow needs a secret or a workflow that is gone; publishing it again names which.",
	LoopDetected:        "The workflow is already in the chain that caused this run",
	ChainTooLong:        "The chain that caused this run has reached the limit of 20 workflows",
	ConditionsOutdated:  "The record changed again, and the trigger's conditions no longer hold.",
	Filtered:            "A filter step's condition was false.",
	DataErased:          "Its data was erased.",
	Debounced:           "A later firing took its place.",
	Throttled:           "The trigger's throttle was full.",
	AtConcurrencyLimit:  "The trigger's concurrency limit was reached.",
	DuplicateKey:        "The trigger has already fired for this unique key.",
	NotSelected:         "The change does not make the trigger's conditions newly true.",
	TriggerIsDisabled:   "The trigger is disabled.",
	RecordIsDeleted:     "The record has since been deleted.",
	NoSetup:             "The trigger fires for each setup, and none is switched on.",
	InvalidInput:        "The body does not match the trigger's fields.",
	TriggerFailed:       "One of the trigger's expressions failed.",
	EmptyFanOut:         "The list to fan out was empty.",
	TriggerIsDeleted:    "The trigger was deleted.",
	NothingLeft:         "The fan-out no longer gives the runs that were missing.",
	WorkflowIsFrozen:    "The workflow is frozen; resume it.",
	HostIsDown:          "The receiver is failing, so the run waits until a probe gets through. Waiting uses no attempt.",
	StepIsWaiting:       "The run is at a sleep or a wait step. It holds no worker meanwhile.",
	AwaitsApproval:      "The run waits for someone to approve or reject it.",
	Delayed:             "The run was started for a later time.",
	CancelIfHeld:        "The record changed, and the trigger's cancel_if was true.",
	DatePassed:          "The time to fire had already passed; a replay catches up.",
	DateCleared:         "The record no longer has the date.",
	TriggerEdited:       "The trigger was edited, and no longer waits for this.",
	ConditionsNotMet:    "The trigger's conditions were not true when the time came.",
	AlreadyCounted:      "It has already been part of a count that fired.",
	Rejected:            "The approval was rejected.",
	ApprovalTimedOut:    "Nobody decided on the approval in time.",
	AlreadyRan:          "It has already had a run.",
	AlreadyFinished:     "The run had already ended.",
	AlreadyRerun:        "The run has a rerun or a replay, which has taken over its work.",
	NeverBegan:          "The run failed in its trigger's rules, so it has no step to retry; replay the call instead.",
	NotStuck:            "The run has not failed, and is not waiting to try a step again.",
	StepIsGone:          "The published version has no step with the id of the step that the run stopped at; give the step that id again, or rerun the run.",
	StepsReordered:      "The published version has reordered the steps, so the run would repeat a finished step or miss an unfinished one; rerun the run instead.",
	IsTest:              "The run is a test; test the trigger again instead.",
	DuplicateCall:       "Another call with the same dedupe key has had a run.",
	NotStored:           "The rules read a header or a URL parameter that was not stored with the call.",
	BacklogDropped:      "The trigger was disabled or deleted while its evaluation was far behind; a bulk replay picks this up.",
}

// Text returns the reason as a sentence, or "" if the code needs no explanation.
func (r Code) Text() string { return texts[r] }

// Refusal turns the reason into an error, for a caller who asked for the run.
func (r Code) Refusal() error {
	if r == WorkflowNotLive {
		return ErrNotPublished.Because("%s", r.Text())
	}
	return refusal.New(refusal.Conflict, string(r)).Because("%s", r.Text())
}

// ErrWorkflowDisabled refuses a call while its workflow is paused or its trigger is off.
var ErrWorkflowDisabled = refusal.New(refusal.Conflict, "workflow_disabled")

// CallRefusal returns the error for the caller of a trigger whose run cannot start.
func (r Code) CallRefusal() error {
	switch r {
	case WorkflowNotLive, WorkflowIsDeleted:
		return ErrNotPublished.Because("Workflow has not been published")
	case WorkflowIsPaused, TriggerIsDisabled, WorkspaceDisabled, ModuleIsOff:
		return ErrWorkflowDisabled.Because("Workflow is disabled")
	}
	return r.Refusal()
}

// ErrNotPublished refuses a request that needs a published version, if the workflow has none.
var ErrNotPublished = refusal.New(refusal.Conflict, "workflow_not_published")
