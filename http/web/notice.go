package web

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/gofiber/fiber/v2"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/handlers/auth"
	"github.com/onset-engine/onset/handlers/forms"
	"github.com/onset-engine/onset/handlers/openid"
	"github.com/onset-engine/onset/http/api"
	"github.com/onset-engine/onset/http/web/ui"
)

// notice is a refusal worded for a visitor. It reveals nothing about the workspace.
type notice struct {
	status      int
	Title, Text string
}

var (
	notAvailable = notice{fiber.StatusNotFound, "This form is not available", "Check the address, or ask whoever sent it to you."}
	unreadable   = notice{fiber.StatusBadRequest, "That could not be read", "Open the page again, and send it from there."}
	tryAgain     = notice{fiber.StatusServiceUnavailable, "That did not go through", "Please try again in a moment."}
	broken       = notice{fiber.StatusInternalServerError, "Something went wrong", "The fault is on our side. Please try again later."}
)

// notices maps the reasons of refusals to what visitors see. No other code words errors for these pages.
var notices = map[*refusal.Reason]notice{
	trigger.ErrFormUnavailable:  notAvailable,
	trigger.ErrUnknown:          notAvailable,
	trigger.ErrWrongKind:        notAvailable,
	reason.ErrWorkflowDisabled:  notAvailable,
	reason.ErrNotPublished:      notAvailable,
	trigger.ErrSetupIsOff:       {fiber.StatusConflict, "Your setup is off", "Switch on your setup of this workflow, and then open the form again."},
	refusal.ErrConcurrentChange: {fiber.StatusConflict, "This form has just been changed", "Nothing was sent. Please check your answers, and submit them again."},
	run.ErrUnknownApproval:      {fiber.StatusNotFound, "This link does not work", "Check that it was copied whole, or ask whoever sent it to you."},
	access.ErrForbidden:         {fiber.StatusForbidden, "Your role cannot use forms", "An admin of the workspace can give you another."},
	auth.ErrLinkSpent:           {fiber.StatusNotFound, "This link no longer works", "It has been used or replaced, or has expired. An admin can make another, and so can the command onset sign-in-link."},
	auth.ErrPasswordsOff:        {fiber.StatusForbidden, "Passwords are switched off", "Use single sign-on, or ask an admin for a sign-in link."},
	auth.ErrNoSSO:               {fiber.StatusNotFound, "Single sign-on is not set up", "Sign in another way, or ask an admin for a sign-in link."},
	auth.ErrFlowEnded:           {fiber.StatusForbidden, "This sign-in has expired", "It took too long, or was begun in another tab or at another address. Please try again, with cookies allowed."},
	openid.ErrUnavailable:       {fiber.StatusBadGateway, "The identity provider does not answer", "Please try again in a moment. The server's log has the cause."},
	openid.ErrBadAnswer:         {fiber.StatusForbidden, "The identity provider's answer was not accepted", "Please try again. If it happens again, the server's log has the cause."},
	ui.ErrForged:                {fiber.StatusForbidden, "This page has expired", "Nothing was changed. Please try again, with cookies allowed."},
	refusal.ErrTooFast:          {fiber.StatusTooManyRequests, "Too many requests", "Please wait %s, and try again."},
	refusal.ErrTooLarge:         {fiber.StatusRequestEntityTooLarge, "That is too long", "A form takes up to 1 MiB. Go back, and shorten your answers."},
	refusal.ErrMalformed:        unreadable,
	api.ErrUnsupported:          {fiber.StatusUnsupportedMediaType, unreadable.Title, unreadable.Text},
}

// explain returns the notice for an error, and sets the reply's status. It logs the errors that are Onset's fault.
func explain(r *ui.Request, err error) *notice {
	n := broken
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		n = noticeOf(r, refused)
	}
	if n == broken {
		r.LogFailure(err)
	}
	r.HTTP.Status(n.status)
	return &n
}

func noticeOf(r *ui.Request, refused *refusal.Error) notice {
	n, listed := notices[refused.Reason]
	seconds := max(1, int(refused.RetryAfter.Seconds()))
	switch {
	case refused.Reason == refusal.ErrTooFast:
		n.Text = fmt.Sprintf(n.Text, inWords(seconds))
	case listed:
		return n
	case refused.Reason.Kind == refusal.Unavailable:
		n = tryAgain
	case refused.Reason.Kind == refusal.Conflict: // any other reason why the workflow cannot start
		return notAvailable
	default:
		return broken
	}
	r.HTTP.Set(fiber.HeaderRetryAfter, strconv.Itoa(seconds))
	return n
}

func inWords(seconds int) string {
	if seconds == 1 {
		return "a second"
	}
	return fmt.Sprint(seconds, " seconds")
}

// fail shows an error on a page of its own, or redirects to the sign-in page if the error asks for that.
func fail(r *ui.Request, err error) error {
	if refused, ok := errors.AsType[*refusal.Error](err); ok && refused.Reason == forms.ErrSignInRequired {
		return r.AskToSignIn(refused.Message)
	} else if errors.Is(err, access.ErrUnauthenticated) {
		return r.AskToSignIn("")
	}
	n := explain(r, err)
	return show(r, n.Title, n.page())
}
