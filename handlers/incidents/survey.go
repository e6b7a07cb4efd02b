package incidents

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/incident"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/source"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/queue"
	"github.com/onset-engine/onset/projections/sources"
)

// clockIncident is how long a jump of the clock counts as failing. Nothing has to recover, but people should see the jump.
const clockIncident = time.Minute

// gapIncident is the same for a gap in a connection.
const gapIncident = time.Hour

// survey reads the state of a workspace's causes from one snapshot.
type survey struct {
	s *eventstore.Session
	c *catalog.Catalog
}

func (v survey) conditionOf(r incident.Record) incident.Condition {
	switch r.Kind {
	case incident.ReceiverFailing:
		// The frozen runs of the workflow that failed last may still be meant for the host.
		name, _ := event.About(v.s.Event(r.LastFailure).Data)
		frozen := v.c.Workflows[name] != nil && v.c.Workflows[name].Frozen
		return r.Condition(!frozen && !queue.AnyAtHost(v.s, workflow.Queue(r.Key)), v.s.Now)
	case incident.WorkflowInvalid:
		return incident.FailingIf(v.invalidity(r.Key) != nil)
	case incident.AccountNeedsReconnecting:
		return incident.FailingIf(v.c.Accounts[r.Key] != nil && v.c.Accounts[r.Key].Problem != nil)
	case incident.SourceFailing:
		return incident.FailingIf(slices.ContainsFunc(slices.Concat(sources.OfTrigger(v.s, r.Key), sources.Subscriptions(v.s, r.Key)), isFailing))
	case incident.ConnectionFailing, incident.ConnectionLagging, incident.MessagesSetAside:
		return incident.FailingIf(v.connectionTrouble(r.Cause) != "")
	case incident.ConnectionGap:
		return incident.FailingIf(v.c.Connections[r.Key] != nil && v.s.Now.Sub(r.FailedAt) < gapIncident)
	case incident.ClockJumped:
		return incident.FailingIf(v.s.Now.Sub(r.FailedAt).Abs() < clockIncident)
	}
	return r.Condition(true, v.s.Now)
}

// isFailing leaves out a source whose account needs reconnecting, because the account has an incident of its own.
func isFailing(s source.Source) bool {
	return s.Status == source.Failing || s.Status == source.Unhealthy
}

func (v survey) invalidity(workflowName string) error {
	if w := v.c.Workflows[workflowName]; w != nil && w.Published != nil {
		return v.c.Runnable(w.Published)
	}
	return nil
}

// describe words an incident from the configuration and from the event data of the last failure.
func (v survey) describe(r incident.Record) incident.Description {
	d, last := incident.Description{Subject: r.Key}, v.s.Event(r.LastFailure)
	d.Workflow, d.Trigger = event.About(last.Data)
	because := causeOf(last)
	if because != "" {
		because = ": " + because
	}
	switch r.Kind {
	case incident.ReceiverFailing:
		d.Subject, d.Trigger = v.receiver(workflow.Queue(r.Key), d.Workflow), ""
		d.Message = fmt.Sprintf("Deliveries to %s are failing%s.", d.Subject, because)
	case incident.QueueStalled:
		d.Message = fmt.Sprintf("No worker is taking the runs in the queue %s.", r.Key)
	case incident.TriggerErroring:
		d.Message = fmt.Sprintf("The rules of the trigger %s are failing. Fix them, and then replay what they missed.", r.Key)
	case incident.RunsFailing:
		d.Message, d.Trigger = fmt.Sprintf("Runs of the workflow %s are failing%s.", r.Key, because), ""
	case incident.WorkflowInvalid:
		d.Message, d.Trigger = fmt.Sprintf("Runs of the workflow %s are being skipped, because it is invalid: %v.", r.Key, v.invalidity(r.Key)), ""
	case incident.AccountNeedsReconnecting:
		d.Message = fmt.Sprintf("The account %s has stopped working. %s", r.Key, v.c.Accounts[r.Key].Problem.Text())
	case incident.SourceFailing:
		d.Message = fmt.Sprintf("The events for %s cannot be read from their provider.", r.Key)
	case incident.ConnectionFailing, incident.ConnectionLagging, incident.MessagesSetAside:
		d.Message = v.connectionTrouble(r.Cause)
	case incident.ConnectionGap:
		d.Message = fmt.Sprintf("The connection %s may have missed changes. %s", r.Key, last.Data.(*connection.Gap).Message)
	case incident.ClockJumped:
		d.Subject, d.Message = "database", "The database's clock has jumped back. Timers that were set while it was ahead have been moved."
	}
	return d
}

// networkFaults has words for the usual reasons why a host gives no reply. The errors themselves name addresses, which may come
// from a secret or from users' data.
var networkFaults = []struct{ inError, words string }{
	{"connection refused", "the connection is refused"},
	{"no such host", "the host's name is unknown"},
	{"x509: ", "the host's certificate is not valid"},
	{"connection reset", "the connection is reset"},
}

// causeOf says why an attempt or a run failed, as far as that can be said without users' data.
func causeOf(failure event.Event) string {
	message := run.ResultOf(failure).Message
	if f, retries := failure.Data.(*run.StepFailed); retries && f.Host == "" {
		return "a worker keeps reporting failures"
	} else if status := run.StatusIn(message); status != "" {
		return strings.TrimSpace(status)
	}
	for _, fault := range networkFaults {
		if strings.Contains(message, fault.inError) {
			return fault.words
		}
	}
	return ""
}

// receiver names a host if the workflow's definition does. Otherwise the host may come from a secret or from users' data, and
// the workflow stands for it.
func (v survey) receiver(host workflow.Queue, workflowName string) string {
	if host == workflow.ScreenStep.Queue {
		return "the language model"
	}
	for _, version := range cmp.Or(v.c.Workflows[workflowName], &workflow.Workflow{}).Versions {
		steps, _ := version.Steps()
		if i := slices.IndexFunc(steps, func(s *workflow.Step) bool { return s.Queue == host && s.Host != "" }); i >= 0 {
			return steps[i].Host
		}
	}
	return "the receiver of " + workflowName
}
