// Package approvals lists the runs that wait at approval steps, and takes people's decisions on them.
package approvals

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/runops"
	"github.com/onset-engine/onset/projections/paging"
	"github.com/onset-engine/onset/projections/queue"
	"github.com/onset-engine/onset/projections/recordstate"
	"github.com/onset-engine/onset/projections/runview"
)

// Approval is an approval step that a run has reached.
type Approval struct {
	Run      event.ID          `json:"run"`
	Workflow string            `json:"workflow"`
	Step     string            `json:"step"`
	Message  string            `json:"message"`
	Record   *data.Reference   `json:"record,omitzero" doc:"The record that caused the run"`
	Roles    access.Permission `json:"roles" doc:"The roles that may decide"`
	AskedAt  time.Time         `json:"asked_at"`
	Until    time.Time         `json:"until,omitzero" doc:"When it times out"`
	Test     bool              `json:"test,omitzero"`
}

// scannedAtOnce bounds the waiting runs that one page looks at.
const scannedAtOnce = 5000

// List pages through the open approvals, those that time out soonest first and then the oldest. A role that may not read
// the whole workspace sees only those that it may decide. A page can be short and still have a next page.
func List(c *call.Call, after paging.Place, limit int) (paging.List[Approval], error) {
	return call.Query(c, func(s *eventstore.Session) (paging.List[Approval], error) {
		list, readsAll := paging.List[Approval]{Items: []Approval{}}, access.MayRead.Check(c.Role) == nil
		scanned := limit
		if !readsAll {
			scanned = scannedAtOnce
		}
		waiting := queue.After(s, workflow.ApprovalQueue, queue.Place{Due: times.Later(after.Due, s.Now), Run: after.Position}, scanned+1)
		var shown []run.State
		c.Node.Catalogs.Latest(s, func(cat *catalog.Catalog) {
			for i, state := range waiting {
				if len(shown) == limit || i == scanned {
					list.Next = paging.Place{Due: waiting[i-1].Due, Position: waiting[i-1].Run.Position()}.Cursor()
					break
				} else if a := approvalOf(cat, state); readsAll || a.Roles.Check(c.Role) == nil {
					shown, list.Items = append(shown, state), append(list.Items, a)
				}
			}
		})
		describe(s, shown, list.Items, c.Role)
		return list, nil
	})
}

// Get returns the approval that a run waits at. A role that may not read the whole workspace must be one that may decide.
func Get(c *call.Call, id event.ID) (Approval, error) {
	return call.Query(c, func(s *eventstore.Session) (Approval, error) {
		state, unfinished := queue.Get(s, id)
		if !unfinished || !state.AwaitsApproval(s.Now) {
			return Approval{}, notWaiting(s, id)
		}
		var found []Approval
		c.Node.Catalogs.Latest(s, func(cat *catalog.Catalog) { found = []Approval{approvalOf(cat, state)} })
		if err := found[0].Roles.Check(c.Role); err != nil && access.MayRead.Check(c.Role) != nil {
			return Approval{}, err
		}
		describe(s, []run.State{state}, found, c.Role)
		return found[0], nil
	})
}

func approvalOf(cat *catalog.Catalog, state run.State) Approval {
	step, asks := stepOf(cat, state)
	return Approval{Run: state.Run, Workflow: state.Workflow, Step: step, Roles: asks.Deciders(), Test: state.Test}
}

func stepOf(cat *catalog.Catalog, state run.State) (id string, _ *workflow.ApprovalStep) {
	step := cat.Version(state.Definition).Step(state.Step)
	return step.ID, step.Action.(*workflow.ApprovalStep)
}

// describe adds to each approval what the log says about its run, as a role may see it.
func describe(s *eventstore.Session, runs []run.State, approvals []Approval, reader access.Role) {
	refs := make([]runview.Ref, len(runs))
	for i, state := range runs {
		s.PrefetchEvent(state.Last)
		recordstate.Prefetch(s, state.Record)
		refs[i] = runview.Ref{Position: state.Run.Position(), Last: state.Last}
	}
	for i, shown := range runview.Shown(s, refs, reader) {
		state, a := runs[i], &approvals[i]
		if at := slices.IndexFunc(shown.Steps, func(step runview.Step) bool { return step.ID == a.Step }); at >= 0 {
			a.Message = shown.Steps[at].Message
		}
		if a.AskedAt = s.Event(state.Last).At; !state.Due.Equal(run.NoDeadline) {
			a.Until = state.Due.UTC()
		}
		a.Record = recordstate.Reference(s, state.Record)
	}
}

// Decision is what a person sends with an approval or a rejection.
type Decision struct {
	Comment string `json:"comment,omitzero"`
	Step    string `json:"step,omitzero" doc:"The id of the approval step. If the run is at another, nothing is decided."`
}

// maxComment bounds the comment of a decision.
const maxComment = 4000

// Decided is the reply to a decision.
type Decided struct {
	Run      event.ID   `json:"run"`
	Step     string     `json:"step"`
	Approved bool       `json:"approved"`
	Status   run.Status `json:"status" enum:"running,succeeded,skipped" doc:"The run's status after the decision"`
}

// Decide approves or rejects the approval step that a run waits at.
func Decide(c *call.Call, id event.ID, approved bool, d Decision) (Decided, error) {
	return d.store(c, id, approved, func(cat *catalog.Catalog, asks *workflow.ApprovalStep) (string, error) {
		return cmp.Or(cat.Members[c.Person].Name, cat.Keys[c.Person].Name, string(c.Actor)), asks.Deciders().Check(c.Role)
	})
}

// store records a decision. The function decider names the person who decides, or refuses them.
func (d Decision) store(c *call.Call, id event.ID, approved bool, decider func(*catalog.Catalog, *workflow.ApprovalStep) (string, error)) (Decided, error) {
	if len(d.Comment) > maxComment {
		return Decided{}, refusal.Field("comment", "is longer than the limit of %d bytes", maxComment)
	} else if !utf8.ValidString(d.Comment) {
		return Decided{}, refusal.Field("comment", "is not valid text")
	}
	return call.Command[Decided]{Decide: func(tx *eventstore.Tx, cat *catalog.Catalog) (Decided, error) {
		state, unfinished := queue.Get(tx.Session, id)
		if !unfinished || !state.AwaitsApproval(tx.Now) {
			return Decided{}, notWaiting(tx.Session, id)
		}
		step, asks := stepOf(cat, state)
		by, err := decider(cat, asks)
		if err != nil {
			return Decided{}, err
		} else if cmp.Or(d.Step, step) != step {
			return Decided{}, run.ErrNotAwaitingApproval.Because("the run waits at the approval %q, and not at %.140q", step, d.Step)
		}
		verdict := workflow.Verdict{Approved: approved, By: &by, Comment: paging.Optional(strings.TrimSpace(d.Comment))}
		decided := Decided{id, step, approved, run.Running}
		if f, ends := runops.Record(tx, state, state.Decide(cat.Version(state.Definition), verdict)).Data.(*run.Finished); ends {
			decided.Status = f.Status
		}
		return decided, nil
	}}.Run(c)
}

func notWaiting(s *eventstore.Session, id event.ID) error {
	e, found := s.Named(id)
	if _, opens := e.Data.(*run.Opened); !found || !opens {
		return run.ErrUnknown.Because("there is no run %s", id)
	}
	return run.ErrNotAwaitingApproval.Because("the run is not waiting for an approval: that was decided, timed out or cancelled, or the run has not reached it")
}
