package ui

import (
	"errors"
	"slices"
	"strings"

	"github.com/gofiber/fiber/v2"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/eventstore/postgres"
	"github.com/onset-engine/onset/http/api"
)

// fault is one part of a refusal. The page's script shows it under the control that Field names.
type fault struct {
	Field   string `json:"field"`
	Message string `json:"message"`
	Line    int    `json:"line,omitzero"`
	Column  int    `json:"column,omitzero"`
}

var headlines = map[int]string{
	fiber.StatusForbidden:           "Your role does not allow this",
	fiber.StatusNotFound:            "Not found",
	fiber.StatusInternalServerError: "Something went wrong",
	fiber.StatusServiceUnavailable:  "Please try again in a moment",
}

// refuse is the one place where the console's errors become replies.
func (r *Request) refuse(err error) error {
	if errors.Is(err, access.ErrUnauthenticated) {
		return r.AskToSignIn("")
	}
	status, faults := faultsOf(err, r.LogFailure)
	r.HTTP.Status(status)
	if r.fromHTMX() || r.Account == nil {
		r.HTTP.Set(fiber.HeaderContentType, fiber.MIMEApplicationJSON)
		return r.HTTP.Send(data.Encode(faults))
	}
	title, known := headlines[status]
	if !known {
		title = "That cannot be shown"
	}
	return r.Show(Page{Title: title}, refusalPage(faults))
}

// faultsOf words an error for the console. An error that is no refusal goes to logFailure, and is not shown.
func faultsOf(err error, logFailure func(error)) (status int, faults []fault) {
	switch {
	case errors.Is(err, catalog.ErrRevision):
		err = catalog.ErrRevision.Because("this has been changed since you opened it, so nothing was done; load the page again to see the change")
	case postgres.OutageRefusal(err) != nil:
		err = postgres.OutageRefusal(err)
	}
	refused, ok := errors.AsType[*refusal.Error](err)
	if !ok {
		logFailure(err)
		return fiber.StatusInternalServerError, []fault{{Message: "something went wrong in Onset; its log has the cause"}}
	}
	for _, f := range refused.Faults() {
		faults = append(faults, fault{f.Field, Plainly(f.Message), f.Line, f.Column})
	}
	return api.StatusOf(refused), faults
}

// ShowUnknownPages answers a browser that asks for a path without a route with a page, and not with the API's JSON.
// Call it after the routes have been added.
func (s *Site) ShowUnknownPages() {
	unknown := s.console(access.MayLook, func(*Request) error {
		return errNoPage.Because("the console has no page at this address")
	})
	s.router.Use(func(c *fiber.Ctx) error {
		if c.Method() != fiber.MethodGet || !strings.Contains(c.Get(fiber.HeaderAccept), fiber.MIMETextHTML) || strings.HasPrefix(c.Path(), "/v1/") {
			return c.Next()
		}
		err := c.Next()
		if routing, ok := errors.AsType[*fiber.Error](err); ok && slices.Contains([]int{fiber.StatusNotFound, fiber.StatusMethodNotAllowed}, routing.Code) {
			return unknown(c)
		}
		return err
	})
}

var errNoPage = refusal.New(refusal.NotFound, "unknown_page")

// LogFailure logs an error that is Onset's fault. It logs the route and not the path, because the path may hold a
// link's secret token.
func (r *Request) LogFailure(err error) { r.failureLog()(err) }

// failureLog returns a LogFailure that still works after the handler has returned.
func (r *Request) failureLog() func(error) {
	method, route := r.HTTP.Method(), r.HTTP.Route().Path
	return func(err error) { r.Site.Log.Error("a page failed", "method", method, "route", route, "error", err) }
}
