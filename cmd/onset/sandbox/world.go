package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/onset-engine/onset/domain/content"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/rules"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/handlers/broker"
	"github.com/onset-engine/onset/handlers/egress"
	"github.com/onset-engine/onset/handlers/llm"
	"github.com/onset-engine/onset/handlers/runner"
)

// World stands for everything outside Onset: workers, receivers, brokers and the language model. It is called concurrently.
type World interface {
	// Receive is called once for each attempt of a step.
	Receive(Delivery)
	// Answer is called after Receive, and again for as long as the answer is pending.
	Answer(Delivery) Answer
}

// Delivery is one attempt of a step that leaves Onset.
type Delivery struct {
	Run, Workflow, Step string
	Request
}

// Request is what a step sent. The body of a worker's step is the claimed item.
type Request struct {
	Method  string            `json:"method,omitzero"`
	URL     string            `json:"url,omitzero"`
	Headers map[string]string `json:"headers,omitempty"` // by their names in lower case
	Topic   string            `json:"topic,omitzero"`
	Key     string            `json:"key,omitzero"`
	Type    string            `json:"type,omitzero"`
	Body    data.JSON         `json:"body,omitzero"`
}

// Answer is how the world responds to a delivery. The zero value is a success with no content.
type Answer struct {
	Error      string         `json:"error,omitzero"`
	Output     data.JSON      `json:"output,omitzero"`      // of a worker
	Pending    bool           `json:"pending,omitzero"`     // the worker keeps the step, and has no result yet
	Final      bool           `json:"final,omitzero"`       // with a worker's error
	RetryAfter times.Duration `json:"retry_after,omitzero"` // with a worker's error
	Status     int            `json:"status,omitzero"`      // of a receiver
	Headers    Texts          `json:"headers,omitempty"`    // of a receiver
	Body       data.JSON      `json:"body,omitzero"`        // of a receiver
	Relevant   *bool          `json:"relevant,omitzero"`    // the language model's decision
}

// Texts are headers or a URL's parameters. A number or a boolean stands for its text.
type Texts map[string]data.JSON

// Header returns the texts as headers. The content type is JSON, unless they name another.
func (t Texts) Header() http.Header {
	header := http.Header{"Content-Type": {"application/json"}}
	for name, value := range t {
		header.Set(name, rules.AsText(value))
	}
	return header
}

// Query returns the texts as the query of a URL.
func (t Texts) Query() string {
	query := url.Values{}
	for name, value := range t {
		query.Set(name, rules.AsText(value))
	}
	return query.Encode()
}

// BodyOf returns the bytes that a body stands for. Text stands for itself, and any other value for its JSON.
func BodyOf(value data.JSON) []byte {
	if value.Kind() == '"' {
		return []byte(data.Parse(value).Str)
	}
	return value
}

// asJSON is the inverse of BodyOf.
func asJSON(body []byte) data.JSON {
	if value, err := data.Clean(body); err == nil || len(body) == 0 {
		return value
	}
	return data.AppendText(nil, string(body))
}

// outlet hands what the engine sends to the open workspace's world.
type outlet struct{ sandbox *Sandbox }

func (o outlet) deliver(from runner.Origin, request Request) (Answer, error) {
	w := o.sandbox.workspace(from.Workspace)
	if w == nil {
		return Answer{}, egress.ErrOffline
	}
	d := Delivery{from.Run.String(), from.Workflow, from.Step, request}
	w.world.Receive(d)
	answer := w.world.Answer(d)
	if answer.Error != "" {
		return answer, errors.New(answer.Error)
	}
	return answer, nil
}

func (o outlet) Request(from runner.Origin, request *http.Request) (*http.Response, error) {
	sent, err := requestOf(request)
	if err != nil {
		return nil, err
	}
	answer, err := o.deliver(from, sent)
	if err != nil {
		return nil, err
	}
	response := &http.Response{StatusCode: cmp.Or(answer.Status, http.StatusOK), Header: answer.Headers.Header(), Body: io.NopCloser(bytes.NewReader(BodyOf(answer.Body)))}
	return response, nil
}

// requestOf reads a request. It parses a body that is JSON or a form, and keeps any other as text.
func requestOf(request *http.Request) (Request, error) {
	body, err := io.ReadAll(request.Body)
	sent := Request{Method: request.Method, URL: request.URL.String(), Headers: map[string]string{}, Body: asJSON(body)}
	for name, values := range request.Header {
		sent.Headers[strings.ToLower(name)] = strings.Join(values, ", ")
	}
	if format := content.ParseType(sent.Headers["content-type"]); format.IsForm() || format.IsMultipart() {
		if fields, unparsed := format.Value(body, nil); unparsed == nil {
			sent.Body = fields
		}
	}
	return sent, err
}

func (o outlet) Publish(_ context.Context, from runner.Origin, e broker.Event) error {
	_, err := o.deliver(from, Request{Topic: e.Topic, Key: e.Key, Type: e.Type, Body: e.Data})
	return err
}

func (o outlet) Screen(_ context.Context, from runner.Origin, model llm.Endpoint, screen workflow.Screen, item data.JSON) (workflow.Relevance, error) {
	answer, err := o.deliver(from, Request{Body: item})
	return workflow.Relevance{Relevant: answer.Relevant == nil || *answer.Relevant, Reason: "The test gave this answer.", Model: model.Choose(screen.Model)}, err
}
