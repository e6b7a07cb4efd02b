package workflow

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/rules"
	"github.com/onset-engine/onset/domain/times"
)

// ApprovalStep waits for a person's decision.
type ApprovalStep struct {
	Message  string         `json:"message,omitzero" doc:"What the person is asked; a template"`
	Roles    []access.Role  `json:"roles,omitempty" doc:"The roles that may decide, besides owner. Default: admin"`
	Timeout  times.Duration `json:"timeout,omitzero" doc:"Default: it waits for good"`
	Continue bool           `json:"continue,omitzero" doc:"The run also goes on after a rejection or a timeout"`

	message *rules.Template
}

// Verdict is the output of an approval step.
type Verdict struct {
	Approved bool    `json:"approved"`
	By       *string `json:"by" doc:"The name of the member or the key that decided, or link"`
	Comment  *string `json:"comment"`
	TimedOut bool    `json:"timed_out"`
}

func (a *ApprovalStep) compile(_ string, s *Step) (err error) {
	if slices.ContainsFunc(a.Roles, func(role access.Role) bool { return access.MayAsk.Check(role) != nil }) {
		return refusal.Field("roles", "is a list of one or more of %v", []access.Role(access.MayAsk))
	}
	a.message, err = s.template("message", rules.InStep, a.Message)
	if err == nil && a.message.Links != nil {
		return refusal.Field("message", "would show the link to everyone who can read runs; send approval_url() in an earlier step")
	}
	return cmp.Or(err, checkWaitTimeout(a.Timeout))
}

// Deciders returns the roles that may decide.
func (a *ApprovalStep) Deciders() access.Permission {
	if len(a.Roles) == 0 {
		return access.MayBuild
	} else if slices.Contains(a.Roles, access.Owner) {
		return a.Roles
	}
	return append(access.Permission{access.Owner}, a.Roles...)
}

// Question is what an approval asks.
type Question struct {
	Message string
	// Public is the message without the values that it takes from earlier steps. It is empty if there are none.
	Public string
	Until  time.Time // when the approval times out; zero for never
}

// withheldValue stands for a value in a question's public message.
const withheldValue = "[withheld]"

// Ask returns the question of an approval that begins now.
func (a *ApprovalStep) Ask(scope *rules.Scope) (q Question, err error) {
	public, literals := a.message.Prefix(), a.message.Literals()
	q.Message, err = a.message.Render(scope, func(i int, value data.JSON) (string, error) {
		text := rules.AsText(value)
		if a.message.ReadsSteps(i) {
			public += withheldValue + literals[i+1]
		} else {
			public += text + literals[i+1]
		}
		return text, nil
	})
	if err != nil {
		return Question{}, fmt.Errorf("message: %w", err)
	}
	if a.message.Steps {
		q.Public = public
	}
	if a.Timeout != 0 {
		q.Until = scope.Now.Add(time.Duration(a.Timeout))
	}
	return q, nil
}

// checkLinks refuses an approval_url() that does not name a later approval step.
func checkLinks(steps []*Step) error {
	for i, step := range steps {
		for _, id := range step.Uses.Links {
			if !slices.ContainsFunc(steps[i+1:], func(later *Step) bool { return later.ID == id && later.Kind == "approval" }) {
				return refusal.Within(StepField(i), refusal.ErrInvalid.Because("it uses approval_url(%.140q), and no later approval step has that id", id))
			}
		}
	}
	return nil
}
