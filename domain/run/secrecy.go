package run

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/workflow"
)

// Secrecy says which results of a workflow's version may repeat a secret. Redaction cannot know every
// encoding, so only the roles that can build may read those results. Secrecy covers the first step
// that names a secret, and all later steps, because they receive that step's output. The zero value
// covers only a screen's errors.
type Secrecy struct {
	steps []workflow.StepDefinition
	first int // the first step that is covered
}

// SecrecyOf returns the secrecy of a workflow's version.
func SecrecyOf(v *workflow.Version) Secrecy {
	if first := FirstSecretStep(v); first >= 0 {
		return Secrecy{v.Definition().Steps, first}
	}
	return Secrecy{}
}

// After returns the secrecy of a version that a retry has moved a run to. If the earlier version covered any
// step, every step is covered, because the steps can read the earlier outputs.
func (s Secrecy) After(earlier Secrecy, v *workflow.Version) Secrecy {
	if earlier.steps != nil {
		return Secrecy{v.Definition().Steps, 0}
	}
	return s
}

// CoversStep reports whether what the step at an index sends or receives may repeat a secret.
func (s Secrecy) CoversStep(index int32) bool { return s.steps != nil && int(index) >= s.first }

// FirstSecretStep returns the index of the first step that names a secret, or -1 if no step does. It
// returns 0 for a version that does not compile.
func FirstSecretStep(v *workflow.Version) int {
	if !bytes.Contains(v.Source, []byte("secret")) && !bytes.Contains(v.Source, []byte(`\u00`)) {
		return -1 // most versions need not be compiled
	}
	steps, err := v.Steps()
	if err != nil {
		return 0
	}
	return slices.IndexFunc(steps, func(s *workflow.Step) bool { return len(s.Uses.Secrets) > 0 })
}

// SecretUsers is the set of workflows that have named a secret in any version or draft. It replaces
// Secrecy for readers that have an event but not the event's run, and so it covers more results.
type SecretUsers map[string]bool

// Covers reports whether an event has a result that may repeat a secret.
func (u SecretUsers) Covers(eventData event.Data) bool {
	switch f := eventData.(type) {
	case *Finished:
		return !f.NeverBegan() && (u[f.Workflow] || f.Index < 0 && f.Status == Failed)
	case *StepFailed:
		return u[f.Workflow] || f.Step == workflow.ScreenStep.ID
	case *StepFinished:
		return u[f.Workflow]
	case *StepWaiting:
		return u[f.Workflow]
	}
	return false
}

// stepOf returns the kind of the step whose result the event data holds, and reports whether the
// result may repeat a secret. A screen sends the model's key, which only an error can repeat. Onset
// itself writes the output of record and bulk steps, so only their errors are covered.
func (s Secrecy) stepOf(plan *Plan, eventData event.Data) (kind string, covered bool) {
	index, failed := -1, true
	switch f := eventData.(type) {
	case *Finished:
		if f.NeverBegan() {
			return "", false
		}
		index, failed = int(f.Index), f.Status == Failed
	case *StepFailed:
		if plan.Screen == nil || f.Step != workflow.ScreenStep.ID {
			index = s.indexOf(f.Step)
		}
	case *StepFinished:
		if failed = false; plan.Screen == nil || f.Earlier != 0 {
			index = s.indexOf(f.Step)
		}
	default:
		return "", false
	}
	if index < 0 {
		return workflow.ScreenStep.Kind, failed
	} else if index < s.first || index >= len(s.steps) {
		return "", false
	}
	kind = s.steps[index].Kind
	return kind, failed || !workflow.StepKinds.Traits(kind).OwnOutput
}

// indexOf returns the index of a step, or the number of steps for an unknown id.
func (s Secrecy) indexOf(id string) int {
	if index := slices.IndexFunc(s.steps, func(d workflow.StepDefinition) bool { return d.ID == id }); index >= 0 {
		return index
	}
	return len(s.steps)
}

// withheldText replaces the text of an error that is withheld.
const withheldText = "only owners and admins can read the text, as the workflow uses a secret"

// statusInError matches the start of an error that states a reply's status, or that no reply came.
var statusInError = regexp.MustCompile(`^(the receiver answered \d{3}[A-Za-z' -]*|the model's endpoint answered \d{3}|no answer within [0-9a-z.]+$)`)

// Public returns an event's result as it is shown to roles that cannot build, and reports whether
// anything is withheld. Of a covered result, only the status of a reply remains, and of an approval's
// message what does not come from earlier steps.
func (s Secrecy) Public(plan *Plan, e event.Event) (_ Result, withheld bool) {
	result := ResultOf(e)
	if f, waits := e.Data.(*StepWaiting); waits && s.steps != nil && s.indexOf(f.Step) >= s.first {
		if public := data.Parse(e.Payload).Get("public_message"); public.Exists() {
			return Result{Message: public.Str}, true
		}
	}
	kind, covered := s.stepOf(plan, e.Data)
	if !covered {
		return result, false
	}
	var public Result
	if status := data.Parse(result.Output).Get("status"); workflow.StepKinds.Traits(kind).PublicStatus && status.Exists() {
		public.Output = data.JSON(`{"status":` + status.Raw + `}`)
	}
	public.Message = PublicError(result.Message)
	return public, result.Output != nil || public.Message != result.Message
}

// StatusIn returns the start of an error message if that states a reply's status, or that no reply came. It holds no users' data.
func StatusIn(message string) string { return statusInError.FindString(message) }

// PublicError returns the part of an error message that any role may read, for a step that may repeat
// a secret.
func PublicError(message string) string {
	status := StatusIn(message)
	if status == message {
		return message
	}
	return cmp.Or(status, "the step failed") + "; " + withheldText
}
