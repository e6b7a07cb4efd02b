package run

// Outcome is what a trigger decided about an activity.
type Outcome string

// The outcomes.
const (
	OutcomeExecuted  Outcome = "executed"
	OutcomeDiscarded Outcome = "discarded"
	OutcomeRequeued  Outcome = "requeued"
	OutcomeExpired   Outcome = "expired"
	OutcomeSkipped   Outcome = "skipped"
	OutcomeErrored   Outcome = "errored"
	OutcomeHeld      Outcome = "held"
	OutcomeScheduled Outcome = "scheduled"
	OutcomeCounted   Outcome = "counted"
	// OutcomeCancelled is the status of the timeline entry for a run that cancel_if has ended. It is no decision about
	// the run's activity, whose outcome stays as it was.
	OutcomeCancelled Outcome = "cancelled"
	// OutcomeNone is the outcome of an activity for which nothing was stored.
	OutcomeNone Outcome = "not_selected"
)

// Outcomes lists the outcomes that are stored. Projections store an outcome as its index in this list,
// so add new outcomes at the end.
var Outcomes = []Outcome{OutcomeExecuted, OutcomeDiscarded, OutcomeRequeued, OutcomeExpired, OutcomeSkipped, OutcomeErrored, OutcomeHeld, OutcomeScheduled, OutcomeCounted}

// Origin says why an activity was evaluated.
type Origin string

// The origins.
const (
	Live    Origin = "live"
	Requeue Origin = "requeue"
	Sweep   Origin = "sweep"
	Replay  Origin = "replay"
	// Timer is the origin of a timer's firing, and of all else that happens to a timer without a new activity.
	Timer Origin = "timer"
	// Reevaluation repeats an evaluation whose outcome was undone because of another record. Either an
	// erasure cancelled the evaluation's runs, or the run that held its unique key was skipped.
	Reevaluation Origin = "reevaluation"
)
