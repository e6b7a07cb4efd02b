// Package ui has what Onset's pages are built from: sessions, the two layouts, components and assets. Pages call
// the handlers, and hold no business rule and no SQL.
package ui

import (
	"cmp"
	"log/slog"
	"net/url"
	"strings"

	"github.com/gofiber/fiber/v2"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/handlers"
	"github.com/onset-engine/onset/http/api"
)

// These are the paths that the layouts link to.
const (
	SignInPath   = "/sign-in"
	SignOutPath  = "/sign-out"
	FormsPath    = "/forms"
	ProfilePath  = "/me"
	SearchPath   = "/search"
	SettingsPath = "/settings"

	ApprovalsPath = "/approvals"
	UpcomingPath  = "/upcoming"
)

// Site serves the pages of one node.
type Site struct {
	Service *handlers.Services
	Log     *slog.Logger

	router    fiber.Router
	publicURL string
	secure    bool   // the public URL uses HTTPS
	prefix    string // the public URL's path, which a proxy removes
}

// Handler answers a request, or returns the error to show.
type Handler func(*Request) error

// New makes a site on a router. publicURL is the address at which the public reaches the site, or "" if none is
// set.
func New(router fiber.Router, service *handlers.Services, log *slog.Logger, publicURL string) *Site {
	s := &Site{Service: service, Log: log, router: router, publicURL: strings.TrimRight(publicURL, "/")}
	if public, err := url.Parse(publicURL); err == nil {
		s.secure, s.prefix = public.Scheme == "https", strings.TrimRight(public.EscapedPath(), "/")
	}
	s.Serve(consoleAssets)
	s.Serve(plainAssets)
	return s
}

// Get adds a page, or a part of one, for members whose role has a permission.
func (s *Site) Get(path string, may access.Permission, handler Handler) {
	s.router.Get(path, s.console(may, func(r *Request) error {
		api.AcquireReplySlot(r.HTTP)
		return handler(r)
	}))
}

// Post adds an action. The handler runs after the CSRF token has been checked, and finds the posted values in
// Form.
func (s *Site) Post(path string, may access.Permission, handler Handler) {
	s.action(path, may, (*Request).Posted, handler)
}

// Upload is like Post, for a form with one file. The handler finds the file in File.
func (s *Site) Upload(path string, may access.Permission, handler Handler) {
	s.action(path, may, (*Request).uploaded, handler)
}

func (s *Site) action(path string, may access.Permission, read func(*Request) (url.Values, error), handler Handler) {
	s.router.Post(path, s.console(may, func(r *Request) (err error) {
		if r.Form, err = read(r); err != nil {
			return err
		} else if err := r.Account.CSRF.Check(r, r.Form); err != nil {
			return err
		} else if err := cmp.Or(checkText(r.Form), r.expectSeen()); err != nil {
			return err
		}
		return handler(r)
	}))
}

const (
	plainPolicy   = "default-src 'none'; style-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
	consolePolicy = plainPolicy + "; script-src 'self'; connect-src 'self'; img-src 'self'"
)

func (s *Site) console(may access.Permission, handler Handler) fiber.Handler {
	return func(c *fiber.Ctx) error {
		r := s.begin(c, consolePolicy)
		err := r.Authorize(may)
		if err == nil {
			err = r.checkTarget()
		}
		if err == nil {
			err = handler(r)
		}
		if err != nil {
			return r.refuse(err)
		}
		return nil
	}
}

// Plain adds a page that runs no script. Its handler must do its own authorization, and show its own errors.
func (s *Site) Plain(method, path string, handler Handler) {
	serve := func(c *fiber.Ctx) error { return handler(s.begin(c, plainPolicy)) }
	if method == fiber.MethodGet {
		s.router.Head(path, serve)
	}
	s.router.Add(method, path, serve)
}

func (s *Site) begin(c *fiber.Ctx, policy string) *Request {
	c.Set(fiber.HeaderContentSecurityPolicy, policy)
	c.Set(fiber.HeaderReferrerPolicy, "no-referrer") // The URL of a link is a secret.
	c.Set(fiber.HeaderCacheControl, "no-store")
	c.Set(fiber.HeaderXContentTypeOptions, "nosniff")
	c.Set(fiber.HeaderXRobotsTag, "noindex")
	return &Request{Site: s, HTTP: c}
}

func (s *Site) withoutPrefix(path string) string { return strings.TrimPrefix(path, s.prefix) }
