package scenario

import (
	"encoding/base64"
	"maps"
	"slices"

	"github.com/onset-engine/onset/cmd/onset/configfile"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/lint"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/sender"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/domain/workflow"
)

// subject is the configuration under test.
type subject struct {
	files *configfile.Definitions
	configfile.Valid
}

func checkName(kind, name string, known []string) error {
	if name == "" {
		return refusal.ErrInvalid.Because("is required")
	} else if !slices.Contains(known, name) {
		return refusal.ErrInvalid.Because("the configuration has no %s %.140q%s", kind, name, lint.Suggestion(name, known))
	}
	return nil
}

func (s subject) checkTrigger(name string) error {
	return refusal.Within("trigger", checkName("trigger", name, slices.Collect(maps.Keys(s.Configuration.Triggers))))
}

func (s subject) checkWorkflow(name string) error {
	return refusal.Within("workflow", checkName("workflow", name, slices.Collect(maps.Keys(s.Configuration.Workflows))))
}

func (s subject) traits(name string) trigger.Traits {
	return trigger.Kinds.Traits(s.Configuration.Triggers[name].Kind)
}

// kindsOfStep returns the kinds of the steps with an id, in a workflow or in every workflow.
func (s subject) kindsOfStep(workflowName, id string) (kinds []string, _ error) {
	var known []string
	for name, w := range s.Configuration.Workflows {
		steps := slices.Clone(w.Steps)
		if len(s.Needs.Models) > 0 {
			steps = append(steps, workflow.StepDefinition{ID: workflow.ScreenStep.ID, Kind: workflow.ScreenStep.Kind})
		}
		for i := 0; (workflowName == "" || workflowName == name) && i < len(steps); i++ {
			if known = append(known, steps[i].ID); steps[i].ID == id {
				kinds = append(kinds, steps[i].Kind)
			}
		}
	}
	return kinds, refusal.Within("step", checkName("step", id, known))
}

// watchedBy returns the type of the records that a trigger evaluates.
func watchedBy(name string, definition data.JSON) data.RecordType {
	settings := data.Parse(definition)
	if trigger.Kinds.Traits(settings.Get("kind").Str).Fed {
		return data.RecordType{Connection: record.EventsConnection, Type: name}
	}
	return data.RecordType{Connection: settings.Get("connection").Str, Type: settings.Get("type").Str}
}

// signatureOf returns how the calls of a trigger are signed, or nil.
func (s subject) signatureOf(name string) *sender.Signature {
	if signature := data.Parse(s.files.Triggers[name]).Get("signature"); signature.IsObject() {
		return new(data.Stored[sender.Signature](data.Raw(signature)))
	}
	return nil
}

// secrets returns a value for each secret. A stand-in is a URL, which also serves as a token or a key.
func (s subject) secrets(given map[string]string) map[string]string {
	values := map[string]string{}
	for _, name := range s.Needs.Secrets {
		values[name] = "https://secret.invalid/" + name
	}
	var signatures []*sender.Signature
	for name := range s.Configuration.Triggers {
		signatures = append(signatures, s.signatureOf(name))
	}
	for _, c := range s.Configuration.Connections {
		signatures = append(signatures, c.Signature)
	}
	for _, signature := range signatures {
		if signature != nil && signature.Scheme == "standard_webhooks" {
			values[signature.Secret[0]] = base64.StdEncoding.EncodeToString([]byte("a stand-in for a secret"))
		}
	}
	maps.Copy(values, given)
	return values
}
