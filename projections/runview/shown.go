package runview

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/paging"
	"github.com/onset-engine/onset/projections/queue"
	"github.com/onset-engine/onset/projections/reruns"
)

// Run is a run as the API shows it.
type Run struct {
	ID         event.ID     `json:"id"`
	Workflow   string       `json:"workflow"`
	Version    int          `json:"version" doc:"The workflow's version. Zero for a test of the draft, or if no version was published."`
	Trigger    *string      `json:"trigger" names:"trigger"`
	Cause      RunCause     `json:"cause"`
	Rerun      event.ID     `json:"rerun,omitzero" doc:"The run's latest rerun. A retry leaves out a run that has one."`
	Input      data.JSON    `json:"input"`
	Output     data.JSON    `json:"output" doc:"The output of the run's last step"`
	Status     run.Status   `json:"status" enum:"queued,running,succeeded,failed,skipped,cancelled"`
	Reason     *reason.Code `json:"reason" doc:"Why it is held, or did not succeed"`
	Message    *string      `json:"message"`
	Steps      []Step       `json:"steps"`
	Member     string       `json:"member,omitzero" doc:"The member whose setup or form started the run"`
	External   []string     `json:"external,omitempty" doc:"The input's fields that come from outside the workspace"`
	Attended   bool         `json:"attended,omitzero" doc:"A signed-in member started the run with a form"`
	Test       bool         `json:"test,omitzero"`
	Erased     bool         `json:"erased,omitzero" doc:"Its data was erased, or has expired"`
	CreatedAt  time.Time    `json:"created_at"`
	HeldUntil  time.Time    `json:"held_until,omitzero"`
	StartedAt  *time.Time   `json:"started_at"`
	FinishedAt *time.Time   `json:"finished_at"`
}

// RunCause is what led to a run.
type RunCause struct {
	Kind     string          `json:"kind" doc:"The trigger's kind, or manual, rerun, bulk or test"`
	Activity event.ID        `json:"activity,omitzero"`
	Record   *data.Reference `json:"record,omitzero"`
	Change   record.Change   `json:"change,omitzero"`
	Origin   run.Origin      `json:"origin,omitzero"`
	Replay   bool            `json:"replay,omitzero"`
	Run      event.ID        `json:"run,omitzero" doc:"The run that is repeated, or whose bulk step started this one"`
	Slot     time.Time       `json:"slot,omitzero"`
	Task     event.ID        `json:"task,omitzero" doc:"The replay, sweep, backfill or rerun that started it"`
	Chain    []string        `json:"chain,omitempty" doc:"The workflows that led to this run, oldest first"`
	Actor    event.Actor     `json:"actor"`
}

// Step is one step of a run.
type Step struct {
	ID           string     `json:"id"`
	Kind         string     `json:"kind"`
	Status       run.Status `json:"status" doc:"One of the statuses of a run, or pending if the run has not reached the step"`
	Output       data.JSON  `json:"output"`
	Error        *string    `json:"error"`
	Message      string     `json:"message,omitzero" doc:"What an approval asks"`
	Until        time.Time  `json:"until,omitzero" doc:"When a sleep ends, or a wait or an approval times out"`
	Attempts     []Attempt  `json:"attempts" doc:"The latest 50, oldest first"`
	MoreAttempts bool       `json:"more_attempts,omitzero" doc:"There are earlier attempts, which the run's list of attempts has"`
	Withheld     bool       `json:"withheld,omitzero" doc:"The run used a secret, so only owners and admins see all of this step's output, errors and message"`
}

// Attempt is one lease of a step.
type Attempt struct {
	Step       string       `json:"step"`
	Attempt    int32        `json:"attempt"`
	Delivery   string       `json:"delivery" doc:"The delivery id"`
	Status     run.Status   `json:"status" doc:"running, succeeded, failed, cancelled, expired when its lease ran out, or timed_out when a worker step's timeout did"`
	StartedAt  time.Time    `json:"started_at"`
	FinishedAt *time.Time   `json:"finished_at"`
	TimeoutAt  time.Time    `json:"timeout_at,omitzero" doc:"When the attempt times out, if it is of a worker step that has a timeout"`
	Error      *string      `json:"error"`
	RetryAt    time.Time    `json:"retry_at,omitzero"`
	Request    *run.Request `json:"request,omitzero" doc:"What an http step sent, without secrets. Lists of runs leave it out."`

	// State is the run's state under the attempt's lease, and Stored is the part of the request that the log holds.
	// Withheld says that the reader may not see the request.
	State    run.State   `json:"-"`
	Stored   run.Request `json:"-"`
	Withheld bool        `json:"-"`
}

// shownAttempts asks for the attempts that a run shows of each step.
var shownAttempts = paging.Query{Before: math.MaxInt64, Limit: 50}

const (
	// Pending is the status of a step that its run has not reached.
	Pending  run.Status = "pending"
	expired  run.Status = "expired"
	timedOut run.Status = "timed_out"
)

// List pages through the matching runs, as a role may see them. A page can be short and still have a next page.
func List(s *eventstore.Session, f Filter, q paging.Query, reader access.Role) (paging.List[Run], error) {
	patience := searchTime
	if q.Quick {
		patience = quickSearchTime
	}
	found, err := In(s).search(f, queue.Span{Before: q.Before, NewestFirst: true}, q.Fetch(), patience)
	list := paging.Fill(s, q, found.Refs, func(r Ref) event.Position { return r.Position }, func(some []Ref) (shown []Run, size int) {
		shown = Shown(s, some, reader)
		for _, run := range shown {
			size += len(run.Input) + len(run.Output)
		}
		return shown, size
	})
	if list.Next == nil && found.Through != 0 {
		list.Next = new(strconv.FormatInt(found.Through, 10))
	}
	return list, err
}

// Attempts pages through the attempts of a run, or of one of its steps, newest first.
func Attempts(s *eventstore.Session, ref Ref, step string, q paging.Query, reader access.Role) paging.List[Attempt] {
	var attempts []Attempt
	for _, shown := range read(s, []Ref{ref}, reader, paging.Query{Before: q.Before, Limit: q.Fetch()})[0].Steps {
		if cmp.Or(step, shown.ID) == shown.ID {
			attempts = append(attempts, shown.Attempts...)
		}
	}
	return paging.Of(q, attempts, func(a Attempt) event.Position { return a.State.Lease }, func(a Attempt) Attempt { return a })
}

// Shown reads runs back from their events, as a role may see them.
func Shown(s *eventstore.Session, refs []Ref, reader access.Role) []Run {
	shown := read(s, refs, reader, shownAttempts)
	for i := range shown {
		for j := range shown[i].Steps {
			if step := &shown[i].Steps[j]; len(step.Attempts) > shownAttempts.Limit {
				step.Attempts, step.MoreAttempts = step.Attempts[len(step.Attempts)-shownAttempts.Limit:], true
			}
		}
	}
	return shown
}

// read builds runs whose attempts are right for one page. The attempts outside that page may be missing or wrong.
func read(s *eventstore.Session, refs []Ref, reader access.Role, attempts paging.Query) []Run {
	histories := histories(s, refs, attempts)
	for _, history := range histories {
		opened := history[0].Data.(*run.Opened)
		reruns.Prefetch(s, history[0].Position)
		s.PrefetchEvent(opened.Definition)
		s.PrefetchEvent(opened.Cause.Activity.Position())
	}
	shown, known := make([]Run, len(refs)), &versions{s: s, restricted: !slices.Contains(access.MayBuild, reader), read: map[event.Position]*version{}}
	for i, history := range histories {
		b := runBuilder{Run: opening(s, history[0], refs[i].Erased), versions: known}
		if s.Event(run.PlanIn(history[0]).Definition).PayloadErased {
			shown[i] = b.withoutSteps(history)
			continue
		}
		for _, e := range history {
			b.apply(e)
		}
		b.noteTimeout(s)
		if waits := refs[i].Waits; waits != "" && waits != b.state.Hold {
			b.Reason, b.Message = &waits, new(waits.Text())
		}
		shown[i] = b.Run
	}
	return shown
}

func opening(s *eventstore.Session, e event.Event, erased bool) Run {
	f := e.Data.(*run.Opened)
	c, activity := f.Cause, s.Event(f.Cause.Activity.Position())
	r := Run{
		ID: e.ID(), Workflow: f.Workflow, Version: f.Version, Trigger: paging.Optional(f.Trigger), Test: f.Test, CreatedAt: e.At,
		Member: f.Member, External: f.External, Attended: f.Attended,
		Cause: RunCause{c.Kind, c.Activity, nil, c.Change, c.Origin, c.Replay, c.Run, c.Slot, c.Task, f.Chain, e.Actor},
	}
	if r.Rerun, _ = reruns.Latest(s, e.Position); !erased {
		r.Input = run.InputOf(e, activity)
	}
	if r.Erased = r.Input == nil; activity.Payload != nil && !erased {
		r.Cause.Record = new(record.RefOf(activity))
	}
	return r
}
