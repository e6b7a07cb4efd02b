// Package console_test uses the console in Chromium and by plain HTTP.
package console_test

import (
	"net/url"
	"testing"

	"github.com/onset-engine/onset/cmd/onset/browsertest"
	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/eventstore/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// shop is an engine whose workflow invoice is published.
type shop struct{ *enginetest.Engine }

func newShop(t *testing.T, options ...func(*enginetest.Engine)) shop {
	t.Helper()
	t.Parallel()
	s := shop{enginetest.New(t, options...)}
	s.Publish("invoice")
	return s
}

// invite gives the path of a sign-in link. With a role, it adds the member first.
func (s shop) invite(name, role string) string {
	return browsertest.Invite(s.Engine, name, role)
}

// browser is signed in by a link.
func (s shop) browser(t *testing.T, role string) *browsertest.Browser {
	b := browsertest.New(t, s.Engine)
	b.Open(s.invite("the "+role, role))
	b.Load(browsertest.Press("Sign in"))
	return b
}

func timelineOf(sale string) string {
	return "/records/timeline?connection=shop&type=sale&id=" + url.QueryEscape(sale)
}

func (s shop) visitor() *browsertest.Visitor { return browsertest.NewVisitor(s.Engine) }

func (s shop) signedIn(role string) *browsertest.Visitor { return browsertest.SignedIn(s.Engine, role) }
