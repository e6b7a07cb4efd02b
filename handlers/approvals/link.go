package approvals

import (
	"cmp"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/projections/runview"
)

// linkDecider stands for the person in a decision that was made through a link.
const linkDecider = "link"

// Stage is how far the approval behind a link has come.
type Stage int

// The stages.
const (
	NotYetAsked Stage = iota // the run is at an earlier step
	Open
	Approved
	Rejected
	TimedOut
	Withdrawn // the run ended, or passed the step by, without a decision
	Erased    // the run's data is gone, and any decision with it
)

// Linked is what the holder of a link may know of its approval.
type Linked struct {
	Stage   Stage
	Title   string // of the workflow
	Message string
	Until   time.Time
	Comment string
	Test    bool
}

// visit begins a call for the holder of a link.
func visit(node *call.Node, token string) (*call.Call, run.ApprovalLink, error) {
	link, err := run.ParseApprovalLink(node.Vault.Hasher(event.SystemWorkspace), token)
	c := node.Anonymous(link.Run.Workspace())
	c.Actor = event.ActorLink
	return c, link, err
}

// Look reads the approval behind a link, and decides nothing.
func Look(node *call.Node, token string) (Linked, error) {
	c, link, err := visit(node, token)
	if err != nil {
		return Linked{}, err
	}
	return call.Query(c, func(s *eventstore.Session) (Linked, error) {
		ref, err := runview.In(s).Get(link.Run)
		if err != nil {
			return Linked{}, run.ErrUnknownApproval.Because("This approval no longer exists.")
		}
		r := runview.Shown(s, []runview.Ref{ref}, access.Viewer)[0]
		linked := Linked{Stage: Withdrawn, Title: r.Workflow, Test: r.Test}
		node.Catalogs.Latest(s, func(cat *catalog.Catalog) {
			if w := cat.Workflows[r.Workflow]; w != nil {
				linked.Title = cmp.Or(cmp.Or(w.Published, w.Draft).Definition().Title, r.Workflow)
			}
		})
		if i := slices.IndexFunc(r.Steps, func(step runview.Step) bool { return step.ID == link.Step }); i >= 0 {
			linked.read(r.Steps[i], r.FinishedAt == nil, s.Now)
		}
		if r.Erased && linked.Stage == Withdrawn {
			linked.Stage = Erased
		}
		return linked, nil
	}, runview.Projection.Name())
}

func (l *Linked) read(step runview.Step, unfinished bool, now time.Time) {
	verdict := data.Stored[workflow.Verdict](step.Output)
	l.Message, l.Until, l.Comment = step.Message, step.Until, *cmp.Or(verdict.Comment, new(""))
	switch {
	case verdict.Approved:
		l.Stage = Approved
	case verdict.By != nil:
		l.Stage = Rejected
	case verdict.TimedOut, step.Status == run.Running && !step.Until.IsZero() && !now.Before(step.Until):
		l.Stage = TimedOut
	case step.Status == run.Running:
		l.Stage = Open
	case unfinished && step.Status == runview.Pending:
		l.Stage = NotYetAsked
	}
}

// DecideByLink approves or rejects the approval behind a link. Only the first decision counts.
func DecideByLink(node *call.Node, token string, approved bool, comment string) error {
	c, link, err := visit(node, token)
	if err == nil {
		_, err = Decision{comment, link.Step}.store(c, link.Run, approved, func(*catalog.Catalog, *workflow.ApprovalStep) (string, error) { return linkDecider, nil })
	}
	return err
}
