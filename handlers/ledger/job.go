package ledger

import (
	"time"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/rules"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/queue"
	"github.com/onset-engine/onset/projections/records"
)

// jobBytes bounds the data of the runs that are loaded together.
const jobBytes = 16 << 20

// Job is an unfinished run with all that its step can read.
type Job struct {
	domain.Work
	Plan    *domain.Plan
	Version *domain.Version
	Lease   domain.ID

	input, activity domain.Event
	record, prior   data.JSON
	steps           data.JSON
	rawBody         data.JSON
}

// Load reads as many of the runs as fit in memory together, at least one.
func Load(s *eventstore.Session, c *domain.Catalog, runs []domain.Work) []Job {
	for _, w := range runs {
		records.Want(s, w.Record)
	}
	jobs := make([]Job, 0, len(runs))
	for size := 0; len(jobs) < len(runs) && size < jobBytes; {
		w := runs[len(jobs)]
		record := records.Get(s, w.Record)
		for _, position := range [...]domain.Position{w.Run.Position(), w.Input, w.Done, record.Position} {
			s.WantEvent(position)
		}
		jobs, size = append(jobs, Job{Work: w, Version: c.Version(w.Definition)}), size+int(w.Size+record.Size)
	}
	for i := range jobs {
		jobs[i].Plan = &s.Event(jobs[i].Run.Position()).Fact.(*domain.RunOpened).Plan
		s.WantEvent(jobs[i].Plan.Cause.Activity.Position())
		s.WantEvent(jobs[i].Plan.Cause.Call)
	}
	for i := range jobs {
		jobs[i].fill(s)
	}
	return jobs
}

func (j *Job) fill(s *eventstore.Session) {
	j.input, j.activity = s.Event(j.Work.Input), s.Event(j.Plan.Cause.Activity.Position())
	if j.Plan.Cause.Change == domain.Deleted || j.Plan.Test {
		j.record = domain.RecordData(j.activity)
	} else {
		j.record = records.Data(s, j.Record)
	}
	if f, ok := j.activity.Fact.(interface{ Prior() domain.Position }); ok && j.Step().Uses.Prior {
		j.prior = domain.RecordData(s.Event(f.Prior()))
	}
	if j.rawBody = s.Event(j.Plan.Cause.Call).Payload; j.Done != 0 {
		j.steps = earlierSteps(s, j.Done)
	}
}

type earlierStep struct {
	Status domain.RunStatus `json:"status"`
	Output data.JSON        `json:"output"`
}

func earlierSteps(s *eventstore.Session, done domain.Position) data.JSON {
	steps := map[string]earlierStep{}
	for done != 0 {
		e := s.Event(done)
		f := e.Fact.(*domain.StepFinished)
		if _, taken := steps[f.Step]; !taken { // a workflow's own step may have the screen's id
			steps[f.Step] = earlierStep{domain.StepStatus(f.PassedBy), domain.ResultOf(e).Output}
		}
		done = f.Earlier
	}
	return data.Encode(steps)
}

// Step is the step that the run has reached.
func (j *Job) Step() *domain.Step { return j.Version.Step(j.Work.Step) }

// Bytes is roughly how much data the job holds.
func (j *Job) Bytes() int {
	return len(j.input.Payload) + len(j.activity.Payload) + len(j.record) + len(j.prior) + len(j.steps) + len(j.rawBody)
}

// Input is the run's input, or nil if it has been blanked.
func (j *Job) Input() data.JSON { return domain.InputOf(j.input, j.activity) }

// Scope is what the step's expressions see.
func (j *Job) Scope(now time.Time, source rules.Source) *rules.Scope {
	scope := &rules.Scope{Now: now, Source: source}
	if a, ok := domain.ActivityOf(j.activity); ok {
		scope = a.Scope(now, source)
	} else if j.activity.Payload != nil {
		scope.Trusted = domain.Trusted(j.activity)
		scope.Activity = rules.Activity{ID: j.activity.ID(), Change: string(j.Plan.Cause.Change), At: j.activity.At, Ref: domain.RecordRef(j.activity)}
	}
	scope.Record, scope.Prior, scope.Input, scope.Steps = j.record, j.prior, j.Input(), j.steps
	if j.rawBody != nil {
		scope.RawBody = new(data.Parse(j.rawBody).Str)
	}
	return scope
}

// Item is a step as a worker claims it, and without its lease as a receiver gets it.
//
//easyjson:json
type Item struct {
	Run      domain.ID `json:"run"`
	Lease    domain.ID `json:"lease,omitzero"`
	Workflow string    `json:"workflow"`
	Version  int       `json:"version"`
	Trigger  string    `json:"trigger,omitzero"`
	Step     string    `json:"step"`
	Attempt  int32     `json:"attempt"`
	Input    data.JSON `json:"input"`
	Record   data.JSON `json:"record" doc:"The current data of the record that caused the run, if any"`
	Steps    data.JSON `json:"steps,omitzero" doc:"The status and output of each earlier step, by id"`
	Slot     time.Time `json:"slot,omitzero" doc:"The time for which a schedule fired"`
	RawBody  data.JSON `json:"raw_body,omitzero" doc:"The text of the call that caused the run"`
	Member   string    `json:"member,omitzero" doc:"Whose setup or form it is"`
	External []string  `json:"external,omitempty" doc:"The input's fields that come from outside the workspace"`
	Trusted  data.JSON `json:"trusted,omitzero" doc:"Those of an app event's ids that the step asks for"`
	Attended bool      `json:"attended,omitzero" doc:"A signed-in member started it with a form"`
	Test     bool      `json:"test,omitzero"`
	domain.TraceContext
}

// Items are what one claim gives.
//
//easyjson:json
type Items []Item

// Item describes the step.
func (j *Job) Item() Item {
	return Item{
		j.Run, j.Lease, j.Workflow, j.Plan.Version, j.Trigger, j.Step().ID, j.Attempt, j.Input(), j.record, j.steps,
		j.Plan.Cause.Slot, j.rawBody, j.Member, j.Plan.External, j.Step().Given(domain.Trusted(j.activity)), j.Plan.Attended, j.Plan.Test, j.Plan.Trace.Value(),
	}
}

// Stop ends a run that must not go on: its data was erased, or it is about to
// start and its trigger's conditions no longer hold. It reports whether it did.
func Stop(tx *eventstore.Tx, j *Job) bool {
	record := records.Get(tx.Session, j.Record)
	switch {
	case record.State == domain.RecordSuppressed, j.input.Payload == nil && (j.input.Blanked || j.activity.Payload == nil):
		return Cancel(tx, j.Run, domain.DataErased)
	case j.Plan.Recheck != 0 && !j.Started() && record.Position != j.activity.Position && !j.Plan.Flow.Gathers() &&
		!StillHolds(tx.Session, configuration.Current(tx.Session), j.Plan):
		Record(tx, j.Work, j.Finish(domain.Skipped, domain.ConditionsOutdated, domain.Result{}))
		return true
	}
	return false
}

// StillHolds checks a run's conditions again on its record as it is now. The
// firings of a window that gathers are each checked when it closes.
func StillHolds(s *eventstore.Session, c *domain.Catalog, plan *domain.Plan) bool {
	w, err := c.FiredBy(plan).Watcher()
	return err != nil || w.StillHolds(records.Data(s, plan.Cause.Record))
}

// Claimed is what a claim got.
type Claimed struct {
	Jobs  []Job
	More  bool      // others may be due
	Floor time.Time // nothing in the lane is due before this
}

// Claim leases up to so many of a lane's runs, in the order they fell due.
func Claim(tx *eventstore.Tx, lane domain.Lane, floor time.Time, most int, lease time.Duration) Claimed {
	due := queue.Due(tx.Session, lane, floor, most)
	jobs := Load(tx.Session, configuration.Current(tx.Session), due)
	claimed := Claimed{Jobs: jobs[:0], More: len(due) == most || len(jobs) < len(due), Floor: tx.Now}
	if claimed.More {
		claimed.Floor = due[len(jobs)-1].Due
	}
	for i := range jobs {
		j := &jobs[i]
		if Stop(tx, j) {
			continue
		}
		e := Record(tx, j.Work, j.Claim(j.Version, lease, tx.Now))
		if started, ok := e.Fact.(*domain.StepStarted); ok {
			j.Work, j.Lease = j.Apply(started, e), e.ID()
			claimed.Jobs = append(claimed.Jobs, *j)
		}
	}
	return claimed
}

// Leased gives a run if the lease is its current one.
func Leased(tx *eventstore.Tx, run, lease domain.ID) (domain.Work, *domain.Version, bool) {
	w, unfinished := queue.Get(tx.Session, run)
	return w, configuration.Current(tx.Session).Version(w.Definition), unfinished && w.Holds(lease)
}
