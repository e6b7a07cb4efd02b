// Package reason lists the stable codes that say why something was skipped, held, cancelled
// or failed, with the sentence that users read for each.
package reason

// Code is a stable code for why something was skipped, held, cancelled or failed.
type Code string

// Why a trigger or a setup was switched off by Onset.
const (
	AccountDisconnected Code = "account_disconnected"
	AccountMissing      Code = "account_missing"
)

// Why a trigger did not fire, other than because it did not select the activity.
const (
	TriggerMadeLater Code = "trigger_not_yet_created"
	SilentWrite      Code = "silent_write"
	NotYetEvaluated  Code = "not_yet_evaluated"
)

// Why flow control holds or skips a run. A run first passes a pause that holds runs, and then the
// gates in this order.
const (
	Debounced          Code = "debounced"
	Throttled          Code = "throttled"
	AtConcurrencyLimit Code = "concurrency_limit"
)

// Why a run that has passed its gates does not go on yet.
const (
	WorkflowIsFrozen Code = "workflow_frozen"
	HostIsDown       Code = "host_down"
	StepIsWaiting    Code = "waiting"
	AwaitsApproval   Code = "awaiting_approval"
)

// Delayed is why a run that was started for a later time has not begun.
const Delayed Code = "delayed"

// Why a task leaves out a run, a slot or a call that it was asked about.
const (
	AlreadyRan      Code = "already_ran"
	AlreadyFinished Code = "already_finished"
	AlreadyRerun    Code = "already_rerun"
	NeverBegan      Code = "never_began"
	NotStuck        Code = "not_stuck"
	StepIsGone      Code = "step_gone"
	StepsReordered  Code = "steps_reordered"
	IsTest          Code = "test_run"
	DuplicateCall   Code = "duplicate_call"
	NotStored       Code = "not_stored"
)

// Irrelevant is why a run ends when the model says that the workflow should not handle the item.
const Irrelevant Code = "not_responsible"

// Why a run cannot start.
const (
	WorkspaceDisabled  Code = "workspace_disabled"
	ModuleIsOff        Code = "module_off"
	QuotaExceeded      Code = "run_quota_exceeded"
	WorkflowIsPaused   Code = "workflow_paused"
	WorkflowNotLive    Code = "workflow_not_published"
	WorkflowIsDeleted  Code = "workflow_deleted"
	WorkflowInvalid    Code = "workflow_invalid"
	LoopDetected       Code = "loop_detected"
	ChainTooLong       Code = "chain_too_long"
	ConditionsOutdated Code = "conditions_no_longer_hold"
)

// Why a run ended early.
const (
	Filtered         Code = "filtered"
	CancelledByUser  Code = "cancelled"
	DataErased       Code = "erased"
	StepHasFailed    Code = "step_failed"
	ExpressionFailed Code = "expression_failed"
	TriggerFailed    Code = "trigger_failed"
	RetriesExhausted Code = "retries_exhausted"
	CancelIfHeld     Code = "cancel_if"
	Rejected         Code = "rejected"
	ApprovalTimedOut Code = "approval_timed_out"
)

// NoSetup is why a per_member trigger starts nothing while no setup is on.
const NoSetup Code = "no_setup"

// Why some events may never fire.
const (
	CursorExpired      Code = "cursor_expired"
	SubscriptionLapsed Code = "subscription_lapsed"
	UnreadableItem     Code = "unreadable_item"
	// DroppedByProvider means that the provider did not push some events, and they cannot be fetched.
	DroppedByProvider Code = "dropped_by_provider"
	// EarlierSettingsFailed means that the last poll with the settings from before an edit failed.
	EarlierSettingsFailed Code = "earlier_settings_failed"
)

// Why a schedule starts no run.
const (
	Downtime      Code = "downtime"
	ScheduleEnded Code = "schedule_ended"
)

// Why a trigger does not select an activity.
const (
	OtherConnection Code = "other_connection"
	OtherType       Code = "other_type"
	OtherChange     Code = "other_change"
	BeforeApplyFrom Code = "before_apply_from"
	NotSelected     Code = "not_selected"
)

// Why a timer is not set, is called off, or starts no run.
const (
	DatePassed       Code = "date_passed"
	DateCleared      Code = "date_cleared"
	DateMoved        Code = "date_moved"
	DateUnchanged    Code = "date_unchanged"
	TriggerEdited    Code = "trigger_edited"
	ConditionsNotMet Code = "conditions_not_met"
)

// AlreadyCounted is why an activity does not add to a count again.
const AlreadyCounted Code = "already_counted"

// Why a call starts no run.
const (
	InvalidInput Code = "invalid_input"
	Discarded    Code = "discarded"
)

// Why an activity that was selected starts no run.
const (
	DuplicateKey      Code = "duplicate_unique_key"
	TriggerIsDisabled Code = "trigger_disabled"
	TriggerIsDeleted  Code = "trigger_deleted"
	RecordIsDeleted   Code = "record_deleted"
	EmptyFanOut       Code = "empty_fanout"
	NothingLeft       Code = "nothing_left"
	BacklogDropped    Code = "backlog_dropped"
)
