package domain

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/rules"
)

// Why a call starts no run.
const (
	InvalidInput Reason = "invalid_input"
	Discarded    Reason = "discarded"
)

// ErrWorkflowDisabled refuses a call while its workflow is paused or its trigger is off.
var ErrWorkflowDisabled = refusal.New(refusal.Conflict, "workflow_disabled")

// APITrigger fires when its URL is called.
type APITrigger struct {
	Fields    Fields     `json:"fields,omitempty"`
	Signature *Signature `json:"signature,omitzero" doc:"Verify this, in place of a Bearer token"`
	DedupeKey string     `json:"dedupe_key,omitzero" doc:"CEL over body and headers; calls with the same value give one run"`
	DiscardIf string     `json:"discard_if,omitzero" doc:"CEL over body and headers"`
	Input     *Input     `json:"input,omitzero" doc:"Default: the parsed body"`

	dedupe  *rules.Expression
	discard *rules.Predicate
	uses    rules.Uses
}

// Signature says how a sender signs the raw bytes of its calls.
type Signature struct {
	Scheme    string `json:"scheme" enum:"standard_webhooks,github,stripe,shopify,hmac"`
	Secret    string `json:"secret" doc:"The name of a secret"`
	Header    string `json:"header,omitzero" doc:"For hmac: where the signature is"`
	Algorithm string `json:"algorithm,omitzero" enum:"sha256,sha1,sha512" doc:"For hmac; default sha256"`
	Encoding  string `json:"encoding,omitzero" enum:"hex,base64" doc:"For hmac; default hex"`
	Prefix    string `json:"prefix,omitzero" doc:"For hmac: text before the signature, such as sha256="`
}

// retryKeys say where each scheme's senders put the id that their retries keep.
var retryKeys = map[string]string{
	"standard_webhooks": "headers['webhook-id']", "github": "headers['x-github-delivery']",
	"shopify": "headers['x-shopify-webhook-id']", "stripe": "body.id", "hmac": "",
}

func (s *Signature) check() error {
	if s == nil {
		return nil
	}
	_, known := retryKeys[s.Scheme]
	switch plain := s.Scheme == "hmac"; {
	case !known:
		return refusal.Field("scheme", "is standard_webhooks, github, stripe, shopify or hmac")
	case !plain && s.Header+s.Algorithm+s.Encoding+s.Prefix != "":
		return refusal.Field("scheme", "%s settles the header, algorithm, encoding and prefix; remove them", s.Scheme)
	case plain && !headerName.MatchString(s.Header):
		return refusal.Field("header", "is required: the name of the header that holds the signature")
	case !slices.Contains([]string{"", "sha256", "sha1", "sha512"}, s.Algorithm):
		return refusal.Field("algorithm", "is sha256, sha1 or sha512")
	case !slices.Contains([]string{"", "hex", "base64"}, s.Encoding):
		return refusal.Field("encoding", "is hex or base64")
	}
	return data.CheckName("secret", s.Secret)
}

func (t *APITrigger) compile() error {
	if err := cmp.Or(t.Fields.check(), refusal.Within("signature", t.Signature.check())); err != nil {
		return err
	}
	var dedupe, discard error
	if source := cmp.Or(t.DedupeKey, retryKeys[cmp.Or(t.Signature, &Signature{}).Scheme]); source != "" {
		if t.dedupe, dedupe = rules.Compile(rules.InCall, source); dedupe == nil {
			t.uses.Add(t.dedupe.Uses)
		}
	}
	t.discard, discard = rules.CompilePredicate(rules.InCall, t.DiscardIf)
	t.uses.Add(t.discard.Reads())
	return cmp.Or(refusal.Within("dedupe_key", dedupe), refusal.Within("discard_if", discard), refusal.Within("input", t.Input.compile(rules.InCall, &t.uses)))
}

func (t *APITrigger) settle(_ TriggerSettings, c *Catalog, _ time.Time) error {
	if t.Signature == nil {
		return nil
	}
	return refusal.Within("signature.secret", c.requireSecret(t.Signature.Secret))
}

func (t *APITrigger) provides(variable, field string, _ *Catalog) bool {
	if !t.Input.isAuto() {
		return variable == "input" && t.Input.provides(field)
	}
	_, declared := t.Fields.find(field)
	return variable == "input" && (declared || len(t.Fields) == 0)
}

func (t *APITrigger) outputs() []Output {
	if t.Input.isAuto() {
		return t.Fields.outputs(false)
	}
	return t.Input.outputs()
}

// Hook is an API trigger, ready for calls.
type Hook struct {
	*Trigger
	*APITrigger
	flow *flowRule
}

// Hook gives the trigger as one that has a URL to call, or refuses.
func (t *Trigger) Hook() (Hook, error) {
	own, flow, err := as[*APITrigger](t, "cannot be called")
	return Hook{t, own, flow}, err
}

// LooksUp reports whether judging a call reads any record.
func (h Hook) LooksUp() bool { return h.uses.Lookups || h.flow != nil && h.flow.Lookups }

// Call is a request that has been authenticated and parsed.
type Call struct {
	Body    data.JSON
	Headers data.JSON // by their names in lower case
	Raw     string
}

// CallVerdict is what a trigger's rules say of a call. With a reason, its one
// run is recorded as ended before it began. A call that fails has no dedupe key,
// so that it can be sent again once the body or the trigger is mended.
type CallVerdict struct {
	Runs     []PlannedRun
	Status   RunStatus
	Reason   Reason
	Message  string
	Mismatch error // for the caller, where the body is not as declared
	Dedupe   Key
	Read     []Key
}

// Judge applies the fields, the dedupe key, discard_if and the input, in order.
func (h Hook) Judge(call Call, now time.Time, lookups *Lookups, trace func(Check)) CallVerdict {
	if err := h.Fields.Mismatch(call.Body); err != nil {
		return CallVerdict{Runs: []PlannedRun{{Input: call.Body}}, Status: Failed, Reason: InvalidInput, Message: err.Error(), Mismatch: err}
	}
	scope := &rules.Scope{Record: call.Body, Input: call.Body, Headers: call.Headers, RawBody: &call.Raw, Now: now, Source: lookups}
	v, err := h.judge(call, scope, Hearing{Lookups: lookups, Trace: trace})
	if err != nil {
		v = CallVerdict{Status: Failed, Reason: TriggerFailed, Message: err.Error()}
	}
	if v.Read = lookups.Keys(0); v.Reason != "" {
		v.Runs = []PlannedRun{{Input: call.Body}}
	}
	return v
}

func (h Hook) judge(call Call, scope *rules.Scope, hearing Hearing) (v CallVerdict, err error) {
	if v.Dedupe, err = h.dedupeKey(scope, hearing.Lookups); err != nil {
		return v, fmt.Errorf("dedupe_key: %w", err)
	}
	if discards, err := hearing.test("discard_if", h.discard, scope); err != nil {
		return v, err
	} else if discards {
		return CallVerdict{Status: Skipped, Reason: Discarded, Message: h.discard.Clause(scope), Dedupe: v.Dedupe}, nil
	}
	inputs := []data.JSON{call.Body}
	if !h.Input.isAuto() {
		if inputs, err = h.Input.build(scope); err != nil {
			return v, fmt.Errorf("input: %w", err)
		}
	}
	if len(inputs) == 0 {
		return CallVerdict{Status: Skipped, Reason: EmptyFanOut, Dedupe: v.Dedupe}, nil
	}
	v.Runs, err = h.flow.plan(h.Name, inputs, scope, hearing.Lookups)
	return v, err
}

// dedupeKey is zero for a call that has no value for it, so that such calls are
// not all taken for one.
func (h Hook) dedupeKey(scope *rules.Scope, hasher Hasher) (Key, error) {
	if h.dedupe == nil {
		return Key{}, nil
	}
	value, err := h.dedupe.Value(scope)
	if err != nil || value.Kind() == 'n' || string(value) == `""` {
		return Key{}, err
	}
	return hasher.Key("dedupe", h.Workflow, h.Name, keyText(value)), nil
}

// CallRefusal is what a caller is told when the run cannot start.
func (r Reason) CallRefusal() error {
	switch r {
	case WorkflowNotLive, WorkflowIsDeleted:
		return ErrNotPublished.Because("Workflow has not been published")
	case WorkflowIsPaused, TriggerIsDisabled, WorkspaceDisabled, ModuleIsOff:
		return ErrWorkflowDisabled.Because("Workflow is disabled")
	}
	return r.Refusal()
}

// CallReceived has a call's raw body, as a JSON string, for its payload. The
// call's runs follow it at once.
type CallReceived struct{ triggerName }

func (*CallReceived) Type() string { return "call.received" }

// Received stores a call's raw body.
func (h Hook) Received(call Call) Draft {
	return Draft{&CallReceived{triggerName{h.Name, h.Workflow}}, data.AppendText(nil, call.Raw)}
}

type triggerName struct {
	Trigger  string `json:"trigger"`
	Workflow string `json:"workflow"`
}

// About names the trigger, and its workflow.
func (f *triggerName) About() (workflow, trigger string) { return f.Workflow, f.Trigger }

// RenewToken gives a trigger a new token or link, and voids the old one.
func (t *Trigger) RenewToken() ([]Draft, error) {
	if h, err := t.Hook(); err == nil && h.Signature != nil {
		return nil, ErrWrongKind.Because("%q verifies a signature and has no token; change the secret %q", t.Name, h.Signature.Secret)
	} else if _, public := t.own().(*PublicFormTrigger); err != nil && !public {
		return nil, ErrWrongKind.Because("%q has neither a token nor a link", t.Name)
	}
	return []Draft{{Fact: &TokenRenewed{t.fact()}}}, nil
}

// NeedsToken reports whether the trigger takes a Bearer token and has none yet.
func (t *Trigger) NeedsToken() bool {
	h, err := t.Hook()
	return err == nil && h.Signature == nil && t.Token == 0
}

// TokenRenewed says that a trigger has a new token or link. Neither is in any event.
type TokenRenewed struct{ triggerFact }

func (*TokenRenewed) Type() string                    { return "trigger.token_renewed" }
func (f *TokenRenewed) configure(c *Catalog, e Event) { f.next(c, e).Token = e.Position }
