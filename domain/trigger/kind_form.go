package trigger

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/rules"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/schema"
	"github.com/onset-engine/onset/domain/workflow"
)

// ErrFormUnavailable refuses a link that is wrong, revoked or paused. It does not tell the visitor
// which.
var ErrFormUnavailable = refusal.New(refusal.NotFound, "form_not_available")

// Question is how a form asks for a field.
type Question struct {
	Field       string `json:"field"`
	Label       string `json:"label,omitzero" doc:"Default: the field's name"`
	Placeholder string `json:"placeholder,omitzero"`
	Example     string `json:"example,omitzero"`
	Multiline   bool   `json:"multiline,omitzero" doc:"Give text a box of several lines"`
	Order       int    `json:"order,omitzero" doc:"Questions with a lower number come first. Those with the same number keep the order of the list."`
	Required    bool   `json:"required,omitzero" doc:"Makes an optional field required in this form"`
	Unasked     bool   `json:"unasked,omitzero" doc:"Keeps the question, but leaves it out of the form"`
}

// Asked is a question with its field.
type Asked struct {
	schema.Field
	Label       string `json:"label"`
	Placeholder string `json:"placeholder,omitzero"`
	Example     string `json:"example,omitzero"`
	Multiline   bool   `json:"multiline,omitzero"`
}

// FormKind fires when a signed-in member submits a form.
type FormKind struct {
	Fields    schema.Fields `json:"fields,omitempty"`
	Questions []Question    `json:"questions,omitzero" doc:"Default: every field, in order"`

	kindDefaults
	asked []Asked
}

func (t *FormKind) compile() error {
	if err := t.Fields.Check(); err != nil {
		return err
	}
	questions := slices.Clone(t.Questions)
	for i := 0; t.Questions == nil && i < len(t.Fields); i++ {
		questions = append(questions, Question{Field: t.Fields[i].Name})
	}
	if err := t.checkQuestions(questions); err != nil {
		return err
	}
	slices.SortStableFunc(questions, func(a, b Question) int { return cmp.Compare(a.Order, b.Order) })
	for _, q := range slices.DeleteFunc(questions, isUnasked) {
		f, _ := t.Fields.Find(q.Field)
		f.Required = f.Required || q.Required
		t.asked = append(t.asked, Asked{f, cmp.Or(q.Label, f.Name), q.Placeholder, q.Example, q.Multiline})
	}
	return nil
}

func isUnasked(q Question) bool { return q.Unasked }

func (t *FormKind) checkQuestions(questions []Question) error {
	asks := func(among []Question, name string) bool {
		return slices.ContainsFunc(among, func(q Question) bool { return q.Field == name })
	}
	for i, q := range questions {
		if _, declared := t.Fields.Find(q.Field); !declared || asks(questions[:i], q.Field) {
			return refusal.Field(fmt.Sprintf("questions[%d].field", i), "must name one of the fields, and none twice")
		}
	}
	for _, f := range t.Fields {
		if f.Required && !asks(slices.DeleteFunc(slices.Clone(questions), isUnasked), f.Name) {
			return refusal.Field("questions", "none asks for the required field %q", f.Name)
		}
	}
	return nil
}

func (*FormKind) resolve(Settings, Environment, time.Time) error { return nil }

func (t *FormKind) provides(variable, field string, _ Environment) bool {
	_, asked := t.askedFields().Find(field)
	return variable == "input" && asked
}

func (t *FormKind) askedFields() (fields schema.Fields) {
	for _, a := range t.asked {
		fields = append(fields, a.Field)
	}
	return fields
}

func (t *FormKind) outputs() []schema.Output { return t.askedFields().Outputs(false) }

func (*FormKind) compileFlow(f run.FlowControl) (*run.FlowRule, error) {
	flow, err := f.Compile()
	if flow != nil && flow.Lookups {
		return nil, refusal.ErrInvalid.Because("a form's flow-control keys cannot look up records")
	}
	return flow, err
}

func (t *FormKind) form() *FormKind { return t }

func (*FormKind) completePlan(p *run.Plan) { p.Attended = true }

// PublicFormKind fires when someone submits a form through a link.
type PublicFormKind struct {
	FormKind
	Audience string `json:"audience,omitzero" enum:"anyone,members" doc:"Default anyone"`
	workflow.Screen
}

// Who may answer through a link.
const (
	anyoneAudience  = "anyone"
	membersAudience = "members"
)

func checkAudience(audience string) error {
	if !slices.Contains([]string{"", anyoneAudience, membersAudience}, audience) {
		return refusal.Field("audience", `is "anyone" or "members"`)
	}
	return nil
}

func (t *PublicFormKind) compile() error {
	return cmp.Or(checkAudience(t.Audience), t.FormKind.compile())
}

func (t *PublicFormKind) resolve(_ Settings, env Environment, _ time.Time) error {
	return t.Check(env.WorkspaceSettings().Model)
}

func (t *PublicFormKind) outputs() []schema.Output { return t.askedFields().Outputs(true) }

// completePlan marks every answer as external. That applies even to a member's answers, because they
// may be pasted from outside.
func (t *PublicFormKind) completePlan(p *run.Plan) {
	for _, a := range t.asked {
		p.External = append(p.External, a.Name)
	}
	if t.Responsibility != "" {
		p.Screen = &t.Screen
	}
}

// Form is a trigger of either kind of form, ready for answers.
type Form struct {
	*Trigger
	Asked       []Asked
	Public      bool
	MembersOnly bool
	fields      schema.Fields
	flow        *run.FlowRule
}

// Form returns the trigger as a Form, or a refusal if it is not a form.
func (t *Trigger) Form() (Form, error) {
	rule, err := t.ruleIf("is not a form", func(own Settings) bool { return own.form() != nil })
	if err != nil {
		return Form{}, err
	}
	form := rule.KindSettings.form()
	public, isPublic := rule.KindSettings.(*PublicFormKind)
	return Form{t, form.asked, isPublic, !isPublic || public.Audience == membersAudience, form.askedFields(), rule.flow}, nil
}

// Fields returns the fields that the form asks for.
func (f Form) Fields() schema.Fields { return f.fields }

// Answer builds a run's input from the answers. It drops empty answers, and fields that the form does
// not ask for. A refusal names each field at fault.
func (f Form) Answer(answers data.JSON) (data.JSON, error) {
	root := data.Parse(answers)
	if !root.IsObject() {
		return nil, refusal.ErrInvalid.Because("the answers are a JSON object, not %s", data.Describe(root))
	}
	input := data.Without(answers, func(name string) bool {
		if _, asked := f.fields.Find(name); !asked {
			return true // drop it unread, because reading each of many members would take quadratic time
		}
		v := data.Member(root, name)
		return v.Type == gjson.Null || v.Raw == "[]" || v.Type == gjson.String && strings.TrimSpace(v.Str) == ""
	})
	return input, cmp.Or(data.CheckLimits(input), f.fields.Mismatch(input))
}

// Runs returns the planned run for an input, with the form's flow-control keys.
func (f Form) Runs(input data.JSON, now time.Time, h event.Hasher) ([]run.Planned, error) {
	return f.flow.Plan(f.Name, []data.JSON{input}, &rules.Scope{Record: input, Now: now}, h)
}
