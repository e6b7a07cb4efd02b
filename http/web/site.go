// Package web is Onset's pages for people: forms, and signing in. It turns
// requests into calls of package handlers, and their results into HTML that
// needs no script; it holds no rule and no SQL.
package web

import (
	"log/slog"
	"net/url"
	"strings"

	"github.com/gofiber/fiber/v2"

	"github.com/onset-engine/onset/handlers"
)

const (
	formsPath   = "/forms"
	signInPath  = "/sign-in"
	signOutPath = "/sign-out"
	sentSuffix  = "/sent"
)

// Site is the pages of one node.
type Site struct {
	service *handlers.Service
	log     *slog.Logger
	secure  bool   // it is reached by https
	prefix  string // the public URL's path, which a proxy takes off
}

// New makes the pages, for the address at which the public reaches them, if one is set.
func New(service *handlers.Service, log *slog.Logger, publicURL string) *Site {
	s := &Site{service: service, log: log}
	if public, err := url.Parse(publicURL); err == nil {
		s.secure, s.prefix = public.Scheme == "https", strings.TrimRight(public.EscapedPath(), "/")
	}
	return s
}

// Routes adds the pages to a server.
func (s *Site) Routes(router fiber.Router) {
	router.Get(stylesheetPath, sendStylesheet)
	router.Get(signInPath, s.page(showSignIn))
	router.Post(signInPath, s.page(signIn))
	router.Post(signOutPath, s.page(signOut))
	router.Get(formsPath, s.page(listForms))
	for path, open := range map[string]opener{handlers.LinkPath + ":token": openLink, handlers.MemberFormPath + ":name": openMembersForm} {
		router.Get(path, s.page(open.then(showForm)))
		router.Post(path, s.page(open.then(submitForm)))
		router.Get(path+sentSuffix, s.page(open.then(confirmForm)))
	}
	router.Get(handlers.LinkPath+"*", s.page(func(*request) error { return errNoForm }))
}
