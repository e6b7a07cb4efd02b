// Package incident decides when something that keeps going wrong is an incident, and when it is over.
package incident

import (
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
)

// Kind is a kind of incident.
type Kind string

// The kinds.
const (
	ReceiverFailing          Kind = "receiver_failing"
	QueueStalled             Kind = "queue_stalled"
	TriggerErroring          Kind = "trigger_erroring"
	RunsFailing              Kind = "runs_failing"
	WorkflowInvalid          Kind = "workflow_invalid"
	AccountNeedsReconnecting Kind = "account_needs_reconnecting"
	SourceFailing            Kind = "source_failing"
	ConnectionFailing        Kind = "connection_failing"
	ConnectionLagging        Kind = "connection_lagging"
	ConnectionGap            Kind = "connection_gap"
	MessagesSetAside         Kind = "messages_set_aside"
	ClockJumped              Kind = "clock_jumped"
)

// ErrUnknown refuses an id that no incident has.
var ErrUnknown = refusal.New(refusal.NotFound, "unknown_incident")

// Cause is one thing that can go wrong. A cause has at most one open incident.
type Cause struct {
	Kind Kind   `json:"kind"`
	Key  string `json:"key,omitzero"` // a host's queue, or the name of a worker queue, a workflow, a trigger, an account, a provider or a connection
}

func (c Cause) String() string { return string(c.Kind) + " " + c.Key }

// Description is what people read about an incident. It is kept for good, so it holds no users' data.
type Description struct {
	Subject  string `json:"subject" doc:"The host, queue, workflow, trigger, account or connection that the incident is about"`
	Message  string `json:"message"`
	Workflow string `json:"workflow,omitzero" doc:"A workflow that it affects"`
	Trigger  string `json:"trigger,omitzero" names:"trigger"`
}

// About names the workflow and the trigger that the incident concerns.
func (d *Description) About() (workflow, trigger string) { return d.Workflow, d.Trigger }

// Opened begins an incident, which has this event's id.
type Opened struct {
	Cause
	Description
	Episode event.Position `json:"episode,omitzero"` // the first failure, to which the affected runs are linked
}

func (*Opened) Type() string { return "incident.opened" }

// Resolve returns the event that ends the incident with an id.
func (f *Opened) Resolve(id event.ID) event.Pending {
	return event.Pending{Data: &Resolved{id, f.Cause, f.Description}}
}

// Resolved ends an incident.
type Resolved struct {
	Incident event.ID `json:"incident"`
	Cause
	Description
}

func (*Resolved) Type() string { return "incident.resolved" }

// Condition is what one check finds of a cause.
type Condition int

// The conditions. Between failing and healthy, an incident neither opens nor resolves.
const (
	Unclear Condition = iota
	Failing
	Healthy
)

// FailingIf returns Failing or Healthy.
func FailingIf(failing bool) Condition {
	if failing {
		return Failing
	}
	return Healthy
}

// A condition must last before it counts, so that a short hiccup opens no incident, and a short lull resolves none.
const (
	openAfter    = 10 * time.Second
	resolveAfter = 15 * time.Second
)

// Watch is how long a cause has been in its condition.
type Watch struct {
	Condition Condition
	Since     time.Time
}

// Observe adds the result of a check.
func (w Watch) Observe(c Condition, now time.Time) Watch {
	if c != w.Condition || now.Before(w.Since) {
		return Watch{c, now}
	}
	return w
}

// Opens reports whether the cause should have an incident by now.
func (w Watch) Opens(now time.Time) bool {
	return w.Condition == Failing && now.Sub(w.Since) >= openAfter
}

// Resolves reports whether the cause's incident should be over by now.
func (w Watch) Resolves(now time.Time) bool {
	return w.Condition == Healthy && now.Sub(w.Since) >= resolveAfter
}
