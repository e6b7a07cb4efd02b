package api

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humafiber"
	"github.com/gofiber/fiber/v2"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/handlers/connections"
)

// route describes one call of the API. Every route has a permission.
type route struct {
	call    string // method and path
	id      string
	may     access.Permission
	summary string
}

// request is a call together with its HTTP context.
type request struct {
	*call.Call
	http   *fiber.Ctx
	status int // if set, replaces the route's default status
}

// A handler's body is one of these types, or any type to decode JSON into.
type (
	none    struct{} // no body; as a reply, status 204
	rawBody []byte   // the body as it was sent
)

type reply[R any] struct {
	Status int
	Body   R
}

// stream is a reply that is sent while it is being produced.
type stream struct {
	mediaType string
	write     func(*bufio.Writer) error
}

// handle adds a route whose parameters are P, whose body is B and whose reply is R.
func handle[P, B, R any](s *Server, rt route, handler func(*request, *P, B) (R, error), options ...func(*huma.Operation)) {
	op, large := s.operation(rt, requestBody[B](s), options), buildsLargeReply[P](rt)
	handler = withTriggerNames(rt, handler)
	run := func(ctx context.Context, params *P) (result R, _ error) {
		r := ctx.Value(requestKey{}).(*request)
		body, err := bodyOf[B](r, rt)
		if large {
			AcquireReplySlot(r.http)
		}
		if err == nil {
			result, err = handler(r, params, body)
		}
		if r.annotate(); err != nil {
			return result, s.problem(r.http, err)
		}
		if streamed, ok := any(result).(stream); ok {
			r.http.Set(fiber.HeaderContentType, streamed.mediaType)
			Stream(r.http, streamed.write)
		}
		return result, nil
	}
	switch any(*new(R)).(type) {
	case none, stream:
		huma.Register(s.api, op, func(ctx context.Context, params *P) (*none, error) {
			_, err := run(ctx, params)
			return nil, err
		})
	default:
		huma.Register(s.api, op, func(ctx context.Context, params *P) (*reply[R], error) {
			result, err := run(ctx, params)
			return &reply[R]{cmp.Or(ctx.Value(requestKey{}).(*request).status, op.DefaultStatus, http.StatusOK), result}, err
		})
	}
}

func bodyOf[B any](r *request, rt route) (body B, _ error) {
	x := exchangeOf(r.http)
	raw, err := x.read(r.http, MaxBody, &x.server.requests)
	if err == nil {
		err = r.once(rt, raw)
	}
	switch target := any(&body).(type) {
	case *rawBody:
		*target = raw
	default:
		if raw = data.Text(raw); err == nil && len(bytes.TrimSpace(raw)) > 0 {
			err = data.Decode(asDefinition(target, raw), &body)
		}
	}
	return body, err
}

// asDefinition converts a resource as the API shows it into its definition, so that a client can read a resource,
// edit it and send it back.
func asDefinition(target any, raw data.JSON) data.JSON {
	switch target.(type) {
	case *trigger.Definition:
		return config.AsDefinition[config.Trigger, trigger.Definition](raw)
	case *workflow.Definition:
		return config.AsDefinition[config.Workflow, workflow.Definition](raw)
	case *connection.Definition:
		return connections.AsDefinition(raw)
	case *record.TypeDefinition:
		return config.AsDefinition[config.RecordType, record.TypeDefinition](raw)
	}
	return raw
}

const (
	idempotencyHeader = "Idempotency-Key"
	claimRoute        = "claim"
)

// once applies the request's Idempotency-Key, if it has one.
func (r *request) once(rt route, body []byte) error {
	key, method := r.http.Get(idempotencyHeader), r.http.Method()
	if key == "" || method == fiber.MethodGet || rt.id == claimRoute {
		return nil
	} else if len(key) > 512 {
		return refusal.Field(idempotencyHeader, "is longer than the limit of 512 bytes")
	}
	digest := sha256.Sum256(body)
	r.Once(key, method == fiber.MethodPost, method, r.http.OriginalURL(), string(digest[:]))
	return nil
}

// annotate sets the reply's headers from what the call found.
func (r *request) annotate() {
	if r.Stale {
		r.http.Set("Onset-Stale", "true")
	}
	if r.Repeated {
		r.http.Set("Idempotent-Replayed", "true")
	}
	if r.Revision != 0 {
		r.http.Set(fiber.HeaderETag, strconv.Quote(strconv.FormatInt(r.Revision, 10)))
	}
}

type requestKey struct{}

type humaContext = huma.Context

// admitted is the huma context of an authenticated request. It decodes the path parameters, which Fiber does not do.
type admitted struct {
	humaContext
	ctx context.Context
	url *url.URL
}

func (a admitted) Context() context.Context { return a.ctx }
func (a admitted) URL() url.URL             { return *a.url }

func (a admitted) Param(name string) string {
	value, _ := url.PathUnescape(a.humaContext.Param(name)) // parseTarget has already checked the whole URL
	return value
}

// admit returns middleware that checks the key and its role before anything else is read.
func (s *Server) admit(may access.Permission) func(huma.Context, func(huma.Context)) {
	return func(ctx huma.Context, next func(huma.Context)) {
		c := humafiber.Unwrap(ctx)
		call, err := s.authenticate(c, may)
		var target *url.URL
		if err == nil {
			target, err = parseTarget(c)
		}
		if err != nil {
			_ = s.problem(c, err).send(c)
			return
		}
		CountFor(c, call.Workspace)
		call.IfMatch, call.Trace = revisionOf(c.Get(fiber.HeaderIfMatch)), traceOf(c)
		next(admitted{ctx, context.WithValue(ctx.Context(), requestKey{}, &request{Call: call, http: c}), target})
	}
}

func (s *Server) authenticate(c *fiber.Ctx, may access.Permission) (*call.Call, error) {
	token := bearer(c)
	if token == "" {
		return nil, access.ErrUnauthenticated.Because("send a key in the header Authorization: Bearer KEY")
	}
	call, err := s.service.Node.Authenticate(context.Background(), token)
	if err != nil {
		return nil, err
	}
	call.Stopping, call.BaseURL = s.stopping, s.publicURL
	if call.BaseURL == "" {
		call.BaseURL = "http://" + string(c.Request().Host())
	}
	return call, call.Require(may)
}

func bearer(c *fiber.Ctx) string {
	if scheme, token, _ := strings.Cut(c.Get(fiber.HeaderAuthorization), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

// parseTarget parses the request's URL. It refuses any parameter that is not valid text, except for a record's id.
func parseTarget(c *fiber.Ctx) (*url.URL, error) {
	target, err := url.ParseRequestURI(c.OriginalURL())
	var query url.Values
	if err == nil {
		query, err = url.ParseQuery(target.RawQuery)
	}
	if err != nil {
		return nil, refusal.ErrMalformed.Because("the URL is not valid; escape ids and values, so that a %% is written %%25")
	}
	for _, name := range c.Route().Params {
		value, _ := url.PathUnescape(c.Params(name))
		query.Add(name, value)
	}
	for name, values := range query {
		if text := strings.Join(values, ""); name != "id" && name != "record" && (!utf8.ValidString(text) || strings.ContainsRune(text, 0)) {
			return nil, refusal.Field(name, "is not valid text")
		}
	}
	return target, nil
}

// revisionOf parses an If-Match header. A value that Onset never issued matches nothing.
func revisionOf(header string) *event.Position {
	switch header {
	case "":
		return nil
	case "*":
		return new(catalog.AnyRevision)
	}
	revision, _ := strconv.ParseUint(strings.Trim(strings.TrimPrefix(header, "W/"), `"`), 10, 63)
	return new(event.Position(revision))
}

func answers(status int) func(*huma.Operation) {
	return func(op *huma.Operation) { op.DefaultStatus = status }
}

var (
	created  = answers(http.StatusCreated)
	accepted = answers(http.StatusAccepted)
)
