// Package run follows a run from the event that opens it to the event that finishes it:
// its plan, its state, its steps, and the flow control that may hold it.
package run

import (
	"cmp"
	"strings"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
)

// Refusals of runs.
var (
	ErrUnknown  = refusal.New(refusal.NotFound, "unknown_run")
	ErrTestRun  = refusal.New(refusal.Conflict, "test_run")
	ErrFinished = refusal.New(refusal.Conflict, "run_finished")
)

// Status is the status of a run or of a step.
type Status string

// The statuses.
const (
	Queued    Status = "queued"
	Running   Status = "running"
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
	Skipped   Status = "skipped"
	Cancelled Status = "cancelled"
)

// Result is the payload of an event that ends an attempt, a step or a run.
type Result struct {
	Output  data.JSON `json:"output,omitzero"`
	Message string    `json:"message,omitzero"`
	Request *Request  `json:"request,omitzero"`
	// PublicMessage is an approval's message without what it quotes from earlier steps, if it quotes any.
	PublicMessage string `json:"public_message,omitzero"`
}

// Request is what an attempt of an http step sent, without secrets. An event stores only the parts that
// templates made, because the other parts follow from the log.
type Request struct {
	Method    string `json:"method,omitzero"`
	URL       string `json:"url,omitzero"`
	Body      string `json:"body,omitzero"`
	Truncated bool   `json:"truncated,omitzero" doc:"Only the first 8 KiB of the body are shown"`
}

// maxShownBody bounds the body in a Request, and also its URL.
const maxShownBody = 8 << 10

// SetBody sets the body, and shortens a long one.
func (r *Request) SetBody(body string) {
	r.Body, r.Truncated = shortened(body), len(body) > maxShownBody
}

// SetURL sets the URL, and shortens a long one.
func (r *Request) SetURL(url string) { r.URL = shortened(url) }

func shortened(text string) string {
	return strings.ToValidUTF8(text[:min(len(text), maxShownBody)], "\ufffd")
}

// maxMessage bounds an error's text.
const maxMessage = 4 << 10

// Payload encodes the result, and shortens a long message. It returns nil for an empty result.
func (r Result) Payload() data.JSON {
	if r.Output == nil && r.Message == "" && r.Request == nil {
		return nil
	}
	r.Message, r.PublicMessage = clipMessage(r.Message), clipMessage(r.PublicMessage)
	return data.Encode(storedResult(r))
}

// storedResult has the generated encoder, so that the types which embed a Result do not inherit it.
//
//easyjson:json
type storedResult Result

func clipMessage(text string) string {
	if len(text) > maxMessage {
		return strings.ToValidUTF8(text[:maxMessage], "") + "…"
	}
	return text
}

// ResultOf reads the payload of an event that has a Result.
func ResultOf(e event.Event) Result {
	payload := data.Parse(e.Payload)
	return Result{Output: data.Raw(payload.Get("output")), Message: payload.Get("message").Str}
}

// RequestOf reads the Request in the payload of an event that has a Result.
func RequestOf(e event.Event) Request {
	return data.Stored[Request](data.Raw(data.Parse(e.Payload).Get("request")))
}

// Owners are the workflow, trigger and member that a run belongs to. In a filter, an empty name
// matches every name.
type Owners struct{ Workflow, Trigger, Member string }

// Match reports whether a run's owners pass the filter.
func (f Owners) Match(o Owners) bool {
	return cmp.Or(f.Workflow, o.Workflow) == o.Workflow && cmp.Or(f.Trigger, o.Trigger) == o.Trigger && cmp.Or(f.Member, o.Member) == o.Member
}

// Owners returns the run's workflow, trigger and member.
func (p *Plan) Owners() Owners { return Owners{p.Workflow, p.Trigger, p.Member} }

// Owners returns the run's workflow, trigger and member.
func (r *Ref) Owners() Owners { return Owners{r.Workflow, r.Trigger, r.Member} }

// Owners returns the run's workflow, trigger and member.
func (s State) Owners() Owners { return Owners{s.Workflow, s.Trigger, s.Member} }
