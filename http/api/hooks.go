package api

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gofiber/fiber/v2"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/handlers/address"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/connections"
	"github.com/onset-engine/onset/handlers/hooks"
	"github.com/onset-engine/onset/handlers/inbound"
	"github.com/onset-engine/onset/projections/runview"
)

// called is the answer to a call of an API trigger.
type called struct {
	Message string       `json:"message"`
	ID      event.ID     `json:"id" doc:"The id of the run"`
	Run     event.ID     `json:"run" doc:"The same as id"`
	Runs    []event.ID   `json:"runs,omitempty" doc:"The ids of all runs, if the call started several"`
	Status  run.Status   `json:"status,omitzero" doc:"The run's status, if the call waited"`
	Reason  *reason.Code `json:"reason,omitzero"`
	Output  data.JSON    `json:"output,omitzero" doc:"The output of the run's last step"`
}

// hooks adds the routes that call API triggers and webhooks. They are not huma routes, because senders add arbitrary parameters to
// the URL, and a signature covers the exact bytes that were sent.
func (s *Server) hooks() {
	for _, method := range []string{fiber.MethodPost, fiber.MethodGet, fiber.MethodHead, fiber.MethodOptions} {
		s.app.Add(method, address.HookPath+":workspace/:name", s.call)
		s.app.Add(method, address.HookPath+":workspace"+address.WebhookPath+":name", s.deliver)
	}
	s.api.OpenAPI().AddOperation(s.hookOperation())
	s.api.OpenAPI().AddOperation(s.webhookOperation())
}

// incoming describes a call to an API trigger or to a webhook.
func incoming(c *fiber.Ctx) hooks.Incoming {
	workspace, _ := strconv.ParseInt(c.Params("workspace"), 10, 32)
	name, _ := url.PathUnescape(c.Params("name"))
	CountFor(c, event.WorkspaceID(workspace))
	probe := c.Method() != fiber.MethodPost
	return hooks.Incoming{
		Workspace: event.WorkspaceID(workspace), Name: name, Tokens: hookTokens(c), Probe: probe, Trace: traceOf(c),
		Read: sync.OnceValues(func() (r inbound.Request, err error) {
			if r.Header, r.Query = c.GetReqHeaders(), string(c.Request().URI().QueryString()); !probe {
				r.Body, r.Compressed, err = readSigned(c, data.MaxSize)
			}
			return r, err
		}),
	}
}

// refuseCall returns a call's error. Some senders give the password in their URL only after they have been asked for it.
func refuseCall(c *fiber.Ctx, err error) error {
	if errors.Is(err, access.ErrUnauthenticated) {
		c.Set(fiber.HeaderWWWAuthenticate, `Basic realm="Onset", Bearer`)
	}
	return err
}

func (s *Server) deliver(c *fiber.Ctx) error {
	delivered, reply, err := s.service.Hooks.Deliver(incoming(c))
	if err != nil {
		return refuseCall(c, err)
	} else if reply != nil {
		return sendHandshake(c, *reply)
	}
	c.Set(fiber.HeaderContentType, fiber.MIMEApplicationJSON)
	return c.Send(data.Encode(delivered))
}

func (s *Server) call(c *fiber.Ctx) error {
	wait, err := parseWait(c.Query("wait"))
	if err != nil {
		return err
	}
	in := incoming(c)
	in.Waits = wait > 0
	caller, queued, err := s.service.Hooks.Receive(in)
	if err != nil {
		return refuseCall(c, err)
	} else if queued.Reply != nil {
		return sendHandshake(c, *queued.Reply)
	}
	answer, status, err := s.answerCall(c, caller, queued, wait)
	if err != nil {
		return err
	}
	c.Set(fiber.HeaderContentType, fiber.MIMEApplicationJSON)
	return c.Status(status).Send(data.Encode(answer))
}

// hookTokens returns what a call has in the places where a trigger's token can be.
func hookTokens(c *fiber.Ctx) []string {
	basic := http.Request{Header: http.Header{fiber.HeaderAuthorization: {c.Get(fiber.HeaderAuthorization)}}}
	user, password, _ := basic.BasicAuth()
	return slices.DeleteFunc([]string{bearer(c), c.Query(inbound.TokenParameter), password, user}, func(token string) bool { return token == "" })
}

// sendHandshake answers as plain text, because the reply repeats what the sender chose. It also agrees to
// CloudEvents' check that a URL wants a sender's events.
func sendHandshake(c *fiber.Ctx, reply string) error {
	c.Set(fiber.HeaderContentType, fiber.MIMETextPlainCharsetUTF8)
	c.Set(fiber.HeaderXContentTypeOptions, "nosniff")
	c.Set(fiber.HeaderCacheControl, "no-store")
	if c.Method() == fiber.MethodOptions {
		c.Set(fiber.HeaderAllow, "POST, GET, HEAD, OPTIONS")
		c.Set("WebHook-Allowed-Origin", cmp.Or(c.Get("WebHook-Request-Origin"), "*"))
		c.Set("WebHook-Allowed-Rate", "*")
	}
	return c.SendString(reply)
}

func (s *Server) answerCall(c *fiber.Ctx, caller *call.Call, queued hooks.Queued, wait time.Duration) (called, int, error) {
	if queued.Mismatch != nil {
		problem := problemOf(queued.Mismatch)
		problem.Run = queued.Runs[0]
		return called{}, 0, problem
	}
	(&request{Call: caller, http: c}).annotate()
	answer := called{Message: "Workflow execution queued", ID: queued.Runs[0], Run: queued.Runs[0]}
	if len(queued.Runs) > 1 {
		answer.Runs = queued.Runs
	}
	if caller.Stopping = s.stopping; wait > 0 {
		// The call has been stored, so a wait that fails must not look like a refusal.
		if run, err := s.service.Runs.Await(caller, answer.ID, wait); err == nil {
			answer, status := answer.after(run)
			return answer, status, nil
		}
	}
	return answer, http.StatusAccepted, nil
}

func (answer called) after(run runview.Run) (called, int) {
	if answer.Status = run.Status; run.FinishedAt == nil {
		return answer, http.StatusAccepted
	}
	answer.Message, answer.Reason, answer.Output = "Workflow execution "+string(run.Status), run.Reason, run.Output
	return answer, http.StatusOK
}

func (s *Server) hookOperation() *huma.Operation {
	text := &huma.Schema{Type: huma.TypeString}
	answer := map[string]*huma.MediaType{fiber.MIMEApplicationJSON: {Schema: schemaOf[called](s)}}
	body := textAs([]string{fiber.MIMEApplicationForm, fiber.MIMEMultipartForm, fiber.MIMEApplicationXML, fiber.MIMETextPlain, "application/cloudevents+json"})
	body[fiber.MIMEApplicationJSON] = &huma.MediaType{Schema: &huma.Schema{}}
	return &huma.Operation{
		Method: fiber.MethodPost, Path: address.HookPath + "{workspace}/{name}", OperationID: "callTrigger", Tags: []string{"Triggers"},
		Summary: "Call an API trigger, with its own token or its sender's signature", Security: []map[string][]string{{"triggerToken": {}}},
		Parameters: []*huma.Param{
			{Name: "workspace", In: "path", Required: true, Schema: text}, {Name: "name", In: "path", Required: true, Schema: text},
			{Name: inbound.TokenParameter, In: "query", Schema: text, Description: "The token, for a sender that can only be given a URL"},
			{Name: "wait", In: "query", Schema: text, Description: "How long to wait for the run's output, such as 10s"},
		},
		RequestBody: &huma.RequestBody{Content: body},
		Responses:   map[string]*huma.Response{"200": {Description: "The run has ended", Content: answer}, "202": {Description: "The run is queued", Content: answer}},
	}
}

func (s *Server) webhookOperation() *huma.Operation {
	o := s.hookOperation()
	o.Path, o.OperationID, o.Tags = address.HookPath+"{workspace}"+address.WebhookPath+"{name}", "callWebhook", []string{"Connections"}
	o.Summary = "Send a message to a webhook connection, with its own token or its sender's signature"
	o.Parameters = slices.DeleteFunc(o.Parameters, func(p *huma.Param) bool { return p.Name == "wait" })
	o.Responses = map[string]*huma.Response{"200": {
		Description: "The message is stored or set aside", Content: map[string]*huma.MediaType{fiber.MIMEApplicationJSON: {Schema: schemaOf[connections.Delivered](s)}},
	}}
	return o
}
