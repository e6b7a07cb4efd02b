package runs

import (
	"cmp"
	"errors"
	"time"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/source"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/forms"
	"github.com/onset-engine/onset/handlers/runops"
	"github.com/onset-engine/onset/handlers/scheduler"
	"github.com/onset-engine/onset/projections/runview"
)

// SubmitForm starts a form's run for the caller.
func SubmitForm(c *call.Call, name string, answers data.JSON) (runview.Run, error) {
	answers, err := call.CleanInput(answers)
	if err != nil {
		return runview.Run{}, err
	}
	f, err := forms.Open(c, name)
	if err != nil {
		return runview.Run{}, err
	}
	id, err := f.Submit(answers, "")
	return runAfter(c, id, err)
}

// startRun opens one run that a user asked for. If the run cannot start, it returns an error instead of skipping the
// run.
func startRun(c *call.Call, tx *eventstore.Tx, cat *catalog.Catalog, plan run.Plan, input data.JSON, copies ...event.Key) (event.ID, error) {
	f, err := admissible(tx, cat, plan)
	if err != nil {
		return event.ID{}, err
	}
	f.Runs[0].Input, f.Copies, f.Plan.Trace = input, copies, cmp.Or(c.Trace, plan.Trace)
	return runops.Fire(tx, f), nil
}

// admissible returns the firing of one run, or an error if the run would be skipped.
func admissible(tx *eventstore.Tx, cat *catalog.Catalog, plan run.Plan) (runops.Firing, error) {
	f := runops.Firing{Runs: make([]run.Planned, 1)}
	f.Plan, f.Skip = cat.Start(plan)
	if refused := f.Refusal(tx); refused != "" {
		return f, refused.Refusal()
	}
	return f, nil
}

// StartWorkflow starts the published version by hand, now or later, and waits for its end if asked.
func (s *Service) StartWorkflow(c *call.Call, name string, input data.JSON, start run.StartTime, wait time.Duration) (runview.Run, error) {
	input, err := call.CleanInput(input)
	if err != nil {
		return runview.Run{}, err
	}
	id, err := call.Command[event.ID]{Decide: func(tx *eventstore.Tx, cat *catalog.Catalog) (event.ID, error) {
		member, err := owningMember(c, cat, name, false)
		if _, unknown := cat.Workflow(name); err != nil || unknown != nil {
			return event.ID{}, cmp.Or(err, unknown)
		}
		if err := catalog.RealTime(cat, name).Refusal(); wait > 0 && err != nil {
			return event.ID{}, err
		}
		begins, err := start.From(tx.Now)
		if err != nil {
			return event.ID{}, err
		} else if wait > 0 && begins.After(tx.Now) {
			return event.ID{}, refusal.Field("wait", "cannot be used for a run that begins later")
		}
		f, err := admissible(tx, cat, run.Plan{Workflow: name, Member: member, Cause: run.Cause{Kind: "manual", Slot: start.At.UTC()}, Trace: c.Trace})
		if f.Runs[0].Input, f.NotBefore = input, begins; err != nil {
			return event.ID{}, err
		}
		return runops.Fire(tx, f), nil
	}}.Run(c)
	if err != nil {
		return runview.Run{}, err
	}
	return s.Await(c, id, wait)
}

// StartTrigger starts a trigger's workflow now, whatever the trigger's rules say. Without an input, a schedule uses its
// payload, and a threshold is checked instead. For a form, the input is the answers.
func StartTrigger(c *call.Call, name string, given data.JSON) (runview.Run, error) {
	if given == nil {
		if checks, err := checksNow(c, name); err != nil {
			return runview.Run{}, err
		} else if checks {
			return runThreshold(c, name)
		}
	}
	input, err := call.CleanInput(given)
	if err != nil {
		return runview.Run{}, err
	}
	id, err := call.Command[event.ID]{Decide: func(tx *eventstore.Tx, cat *catalog.Catalog) (event.ID, error) {
		t, err := cat.Trigger(name)
		if c.Role == access.Member && (err != nil || !t.PerMember && t.Traits().Address != trigger.MemberAddress) {
			return event.ID{}, access.ErrForbidden.Because("a member may start only forms and per_member triggers")
		} else if err != nil {
			return event.ID{}, err
		} else if _, err := t.Form(); err == nil {
			return event.ID{}, errIsForm
		} else if given == nil {
			return startTrigger(c, tx, cat, t, nil)
		}
		return startTrigger(c, tx, cat, t, input)
	}}.Run(c)
	if errors.Is(err, errIsForm) {
		return SubmitForm(c, name, input)
	}
	return runAfter(c, id, err)
}

var errIsForm = errors.New("the trigger is a form")

func startTrigger(c *call.Call, tx *eventstore.Tx, cat *catalog.Catalog, t *trigger.Trigger, input data.JSON) (_ event.ID, err error) {
	plan := t.Plan(run.Cause{Kind: "manual"})
	if t.PerMember {
		plan.Member, err = owningMember(c, cat, t.Workflow, true)
	}
	if err == nil {
		_, err = admissible(tx, cat, plan)
	}
	if err != nil {
		return event.ID{}, err
	}
	schedule, err := cat.Schedule(source.CursorOf(t.Name, plan.Member))
	switch {
	case err == nil && input == nil:
		return scheduler.Start(tx, schedule, time.Time{}, schedule.Input(), c.Hasher(), c.Trace), nil
	case err == nil:
		return scheduler.Start(tx, schedule, time.Time{}, input, c.Hasher(), c.Trace), nil
	case input == nil:
		input = data.JSON("{}")
	}
	return startRun(c, tx, cat, plan, input)
}

// Rerun starts a new run of the published version with a run's saved input.
func Rerun(c *call.Call, id event.ID) (runview.Run, error) {
	started, err := call.RetryOnConflict(func() (event.ID, error) {
		var epoch int64
		old, err := call.Query(c, func(s *eventstore.Session) (runview.Run, error) {
			epoch = s.Epoch
			return Read(c, s, id)
		}, runview.Projection.Name())
		if err != nil {
			return event.ID{}, err
		}
		return call.Command[event.ID]{Decide: func(tx *eventstore.Tx, cat *catalog.Catalog) (event.ID, error) {
			if tx.Epoch != epoch {
				return event.ID{}, eventstore.ErrOutdated
			}
			plan, err := tx.Event(id.Position()).Data.(*run.Opened).Again(id, old.Input, *cmp.Or(old.Reason, new(reason.Code)))
			if err != nil {
				return event.ID{}, err
			}
			return startRun(c, tx, cat, plan, old.Input, event.Key(id))
		}}.Run(c)
	})
	return runAfter(c, started, err)
}

// owningMember returns the member that a manually started run belongs to, if any. A caller with the member role, and
// anyone who starts a per_member trigger, must have their setup switched on.
func owningMember(c *call.Call, cat *catalog.Catalog, workflow string, perMember bool) (member string, _ error) {
	if c.Role == access.Member && len(cat.PerMember(workflow)) == 0 {
		return "", access.ErrForbidden.Because("this workflow is not open to members")
	} else if err := cat.RequireSetup(workflow, c.Person); err == nil {
		return c.Person, nil
	} else if perMember || c.Role == access.Member {
		return "", err
	}
	return "", nil
}
