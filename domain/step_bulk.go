package domain

import (
	"cmp"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/rules"
)

// BulkStep starts another workflow for each matching record of a type.
type BulkStep struct {
	Workflow string `json:"workflow"`
	data.RecordType
	Where string `json:"where,omitzero" doc:"CEL, in which record is each record in turn"`

	where *rules.Predicate
}

func (b *BulkStep) compile(workflow string, s *Step) (err error) {
	if b.Workflow == workflow {
		return refusal.Field("workflow", "a workflow cannot start itself; name another")
	}
	s.calls = b.Workflow
	b.where, err = rules.CompilePredicate(rules.InStep, b.Where)
	s.Uses.Add(rules.Uses{Prior: b.where.Reads().Prior, Fields: fieldsOutside("record", b.where.Reads().Fields)})
	return cmp.Or(data.CheckName("workflow", b.Workflow), b.Check(), refusal.Within("where", err))
}

// Selects reports whether the scope's record gets a run.
func (b *BulkStep) Selects(scope *rules.Scope) (bool, error) {
	if b.where == nil {
		return true, nil
	}
	return b.where.Holds(scope)
}

// BulkProgress is how far a bulk step has come, and in the end its output.
type BulkProgress struct {
	Records int64 `json:"records"`
	Runs    int64 `json:"runs"`
	Errored int64 `json:"errored"`
}

// StepProgressed records a page of a bulk step, so that it resumes after a crash.
type StepProgressed struct {
	RunRef
	Step string `json:"step"`
	BulkProgress
	Before Position `json:"before"` // the records that are left were created before this
}

func (*StepProgressed) Type() string { return "step.progressed" }

// advance sends the run to the back of the lane, so that a long step shares it.
func (f *StepProgressed) advance(w *Work, e Event) { w.Attempt, w.Due = 1, e.At }
