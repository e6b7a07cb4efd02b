package api

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gofiber/fiber/v2"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/eventstore/block"
	"github.com/onset-engine/onset/eventstore/postgres"
)

const problemType = "application/problem+json"

// Problem is an error in the format of RFC 9457.
type Problem struct {
	Title  string   `json:"title"`
	Status int      `json:"status"`
	Code   string   `json:"code" doc:"A stable name for the error, for programs to test"`
	Detail string   `json:"detail" doc:"The cause and the remedy"`
	Field  string   `json:"field,omitzero"`
	Line   int      `json:"line,omitzero" doc:"The line of the mistake in the request's body"`
	Column int      `json:"column,omitzero" doc:"The column of the mistake in an expression"`
	Errors []Fault  `json:"errors,omitempty" doc:"Each mistake, if several fields are invalid"`
	Run    event.ID `json:"run,omitzero" doc:"The failed run that records a refused call"`

	retryAfter time.Duration
}

// Fault describes what is wrong with one field.
type Fault struct {
	Field  string `json:"field"`
	Detail string `json:"detail"`
}

var statuses = map[refusal.Kind]int{
	refusal.Malformed:       http.StatusBadRequest,
	refusal.Invalid:         http.StatusUnprocessableEntity,
	refusal.Unauthenticated: http.StatusUnauthorized,
	refusal.Forbidden:       http.StatusForbidden,
	refusal.NotFound:        http.StatusNotFound,
	refusal.Conflict:        http.StatusConflict,
	refusal.Outdated:        http.StatusPreconditionFailed,
	refusal.TooLarge:        http.StatusRequestEntityTooLarge,
	refusal.TooFast:         http.StatusTooManyRequests,
	refusal.Unsupported:     http.StatusUnsupportedMediaType,
	refusal.Unavailable:     http.StatusServiceUnavailable,
}

func (p *Problem) Error() string { return p.Detail }

// GetStatus tells huma the status.
func (p *Problem) GetStatus() int { return p.Status }

// ContentType tells huma the media type.
func (p *Problem) ContentType(string) string { return problemType }

func (p *Problem) send(c *fiber.Ctx) error {
	c.Set(fiber.HeaderContentType, problemType)
	return c.Status(p.Status).Send(data.Encode(p))
}

func plainProblem(status int, detail string) *Problem {
	title := http.StatusText(status)
	return &Problem{Title: title, Status: status, Code: strings.ReplaceAll(strings.ToLower(title), " ", "_"), Detail: detail}
}

// problemOf converts an error into a Problem. It is the only place where errors get their HTTP status.
func problemOf(err error) *Problem {
	if p, made := errors.AsType[*Problem](err); made {
		return p
	}
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		p := plainProblem(statuses[refused.Reason.Kind], refused.Error())
		p.Code, p.Field, p.Line, p.Column = refused.Reason.Code, refused.Field, refused.Line, refused.Column
		for _, fault := range refused.Faults() {
			if p.retryAfter = refused.RetryAfter; refused.Others != nil {
				p.Errors = append(p.Errors, Fault{fault.Field, fault.Message})
			}
		}
		return p
	}
	if outage := postgres.OutageRefusal(err); outage != nil {
		return problemOf(outage)
	}
	if errors.Is(err, block.ErrDamaged) {
		p := plainProblem(http.StatusInternalServerError, err.Error())
		p.Code = "log_damaged"
		return p
	}
	if errors.Is(err, fiber.ErrRequestHeaderFieldsTooLarge) {
		return plainProblem(http.StatusRequestHeaderFieldsTooLarge, "the URL and the headers together are over the limit of 32 KiB")
	}
	if routing, ok := errors.AsType[*fiber.Error](err); ok {
		return plainProblem(routing.Code, routing.Message+"; /openapi.json lists the calls")
	}
	return plainProblem(http.StatusInternalServerError, "something went wrong in Onset; its log has the cause")
}

// problem converts an error, sets the matching headers, and logs the error if it is Onset's fault. It logs the route
// and not the path, because a path may hold an id.
func (s *Server) problem(c *fiber.Ctx, err error) *Problem {
	p := problemOf(err)
	switch p.Status {
	case http.StatusInternalServerError:
		s.log.Error("a request failed", "method", c.Method(), "route", c.Route().Path, "error", err)
	case http.StatusUnauthorized:
		c.Set(fiber.HeaderWWWAuthenticate, c.GetRespHeader(fiber.HeaderWWWAuthenticate, "Bearer"))
	case http.StatusServiceUnavailable, http.StatusTooManyRequests:
		c.Set(fiber.HeaderRetryAfter, strconv.Itoa(max(1, int(p.retryAfter.Seconds()))))
	}
	return p
}

// huma creates its own errors, such as those for invalid parameters, through huma.NewError.
func init() {
	huma.NewError = func(status int, message string, errs ...error) huma.StatusError {
		for _, err := range errs {
			if detail, ok := errors.AsType[*huma.ErrorDetail](err); ok {
				_, field, _ := strings.Cut(detail.Location, ".")
				return problemOf(refusal.Field(cmp.Or(field, detail.Location), "%s", detail.Message))
			}
		}
		return plainProblem(status, message)
	}
}

// StatusOf returns the HTTP status of a refusal.
func StatusOf(refused *refusal.Error) int { return statuses[refused.Reason.Kind] }
