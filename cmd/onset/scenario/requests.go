package scenario

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/onset-engine/onset/cmd/onset/sandbox"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/sender"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/handlers/inbound"
)

// checkStatus fails unless a reply has the wanted status, or any status of success if none is wanted.
func checkStatus(wanted int, reply sandbox.Reply) error {
	if reply.Status == wanted || wanted == 0 && reply.Status/100 == 2 {
		return nil
	}
	answer := fmt.Sprintf("%d: %.500s", reply.Status, cmp.Or(data.Parse(reply.Body).Get("detail").Str, string(reply.Body)))
	if field := data.Parse(reply.Body).Get("field").Str; field != "" {
		answer += " (" + field + ")"
	}
	if wanted == 0 {
		return fmt.Errorf("the request was refused with %s", answer)
	}
	return fmt.Errorf("expected the status %d, and found %s", wanted, answer)
}

// call calls an API trigger or a webhook connection with its token or a signature, or submits a form.
type call struct {
	Trigger    string        `json:"trigger,omitzero"`
	Connection string        `json:"connection,omitzero"`
	Body       data.JSON     `json:"body,omitzero"`
	Headers    sandbox.Texts `json:"headers,omitempty"`
	Query      sandbox.Texts `json:"query,omitempty"`
	Status     int           `json:"status,omitzero"`
	SetAside   bool          `json:"set_aside,omitzero"` // the webhook is expected to set the message aside
}

func (c call) check(of subject) error {
	if (c.Trigger == "") == (c.Connection == "") {
		return refusal.ErrInvalid.Because("needs either a trigger, or the connection of a webhook")
	} else if c.Connection != "" {
		return of.checkWebhook(c.Connection)
	} else if c.SetAside {
		return refusal.Field("set_aside", "applies only to a connection")
	} else if err := of.checkTrigger(c.Trigger); err != nil {
		return err
	} else if address := of.traits(c.Trigger).Address; address == trigger.NoAddress {
		return refusal.Field("trigger", "%s is neither an API trigger nor a form", c.Trigger)
	} else if address != trigger.HookAddress && len(c.Headers)+len(c.Query) > 0 {
		return refusal.ErrInvalid.Because("a form takes only a body, with the answers")
	}
	return nil
}

func (c call) perform(ctx context.Context, s *session) error {
	if c.Connection != "" {
		return c.deliver(ctx, s)
	}
	path, request := s.HookPath(c.Trigger)+"?"+c.Query.Query(), inbound.Request{Header: c.Headers.Header(), Body: sandbox.BodyOf(c.Body)}
	if s.traits(c.Trigger).Address != trigger.HookAddress {
		path, request.Body = "/v1/forms/"+url.PathEscape(c.Trigger), fmt.Appendf(nil, `{"input":%s}`, cmp.Or(string(c.Body), "{}"))
	} else if err := s.authenticate(ctx, c.Trigger, s.signatureOf(c.Trigger), request); err != nil {
		return err
	}
	reply, err := s.Send(ctx, http.MethodPost, path, request.Header, bytes.NewReader(request.Body))
	if err != nil {
		return err
	}
	s.lastCalls[c.Trigger] = cmp.Or(data.Parse(reply.Body).Get("run").Str, data.Parse(reply.Body).Get("id").Str)
	return checkStatus(c.Status, reply)
}

// authenticate signs a request, or else gives it a new token of the trigger or the webhook that has the name.
func (s *session) authenticate(ctx context.Context, name string, signature *sender.Signature, request inbound.Request) error {
	if signature != nil {
		return request.Sign(*signature, s.Now(), s.secrets[signature.Secret[0]])
	}
	access, err := s.API.RenewToken(ctx, name)
	request.Header.Set("Authorization", "Bearer "+access.Token)
	return err
}

// manualRun starts a workflow by hand.
type manualRun struct {
	Workflow string    `json:"workflow"`
	Input    data.JSON `json:"input,omitzero"`
}

func (r manualRun) check(of subject) error { return of.checkWorkflow(r.Workflow) }

func (r manualRun) perform(ctx context.Context, s *session) error {
	_, err := s.API.RunWorkflow(ctx, r.Workflow, r.Input)
	return err
}

// apiRequest is any other request to the API, such as a pause or a replay.
type apiRequest struct {
	Method string    `json:"method,omitzero"`
	Path   string    `json:"path"`
	Body   data.JSON `json:"body,omitzero"`
	Status int       `json:"status,omitzero"`
}

func (r apiRequest) check(subject) error {
	if !strings.HasPrefix(r.Path, "/v1/") {
		return refusal.Field("path", "must begin with /v1/")
	}
	return nil
}

func (r apiRequest) perform(ctx context.Context, s *session) error {
	reply, err := s.Send(ctx, strings.ToUpper(cmp.Or(r.Method, http.MethodPost)), r.Path, sandbox.Texts{}.Header(), bytes.NewReader(r.Body))
	if err != nil {
		return err
	}
	return checkStatus(r.Status, reply)
}
