package trigger

import (
	"cmp"
	"time"

	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/rules"
	"github.com/onset-engine/onset/domain/schema"
	"github.com/onset-engine/onset/domain/sender"
)

// APIKind fires when its URL is called.
type APIKind struct {
	Fields    schema.Fields     `json:"fields,omitempty"`
	Signature *sender.Signature `json:"signature,omitzero" doc:"The sender's signature, which Onset verifies in place of a token"`
	Handshake *sender.Handshake `json:"handshake,omitzero" doc:"Answers a sender's challenge, and starts no run"`
	DedupeKey string            `json:"dedupe_key,omitzero" doc:"CEL over body, headers and query; calls with the same value give one run"`
	DiscardIf string            `json:"discard_if,omitzero" doc:"CEL over body, headers and query"`
	Input     *Input            `json:"input,omitzero" doc:"Default: the parsed body"`

	kindDefaults
	dedupe  *rules.Expression
	discard *rules.Predicate
	uses    rules.Uses
}

func (t *APIKind) compile() error {
	if err := cmp.Or(t.Fields.Check(), refusal.Within("signature", t.Signature.Check()), refusal.Within("handshake", t.Handshake.Compile())); err != nil {
		return err
	}
	var dedupe, discard error
	if source := cmp.Or(t.DedupeKey, t.Signature.DeliveryID()); source != "" {
		if t.dedupe, dedupe = rules.Compile(rules.InCall, source); dedupe == nil {
			t.uses.Add(t.dedupe.Uses)
		}
	}
	t.discard, discard = rules.CompilePredicate(rules.InCall, t.DiscardIf)
	t.uses.Add(t.discard.Reads())
	return cmp.Or(refusal.Within("dedupe_key", dedupe), refusal.Within("discard_if", discard), refusal.Within("input", t.Input.compile(rules.InCall, &t.uses)))
}

func (t *APIKind) resolve(_ Settings, env Environment, _ time.Time) (err error) {
	for _, name := range cmp.Or(t.Signature, &sender.Signature{}).Secret {
		err = cmp.Or(err, env.RequireSecret(name))
	}
	return refusal.Within("signature.secret", err)
}

func (t *APIKind) provides(variable, field string, _ Environment) bool {
	if !t.Input.isAuto() {
		return variable == "input" && t.Input.provides(field)
	}
	_, declared := t.Fields.Find(field)
	return variable == "input" && (declared || len(t.Fields) == 0)
}

func (t *APIKind) outputs() []schema.Output {
	if t.Input.isAuto() {
		return t.Fields.Outputs(false)
	}
	return t.Input.outputs()
}
