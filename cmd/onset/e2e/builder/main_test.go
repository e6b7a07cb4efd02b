// Package builder_test builds triggers, workflows and accounts in the console, in Chromium and by plain HTTP.
package builder_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	web "github.com/onset-engine/onset/cmd/onset/browsertest"
	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/eventstore/pgtest"
)

// stub is the address of a server that answers 404, for the definitions whose provider or receiver does not matter.
var stub = httptest.NewServer(http.NotFoundHandler()).Listener.Addr().String()

func TestMain(m *testing.M) { pgtest.Main(m) }

// newShop gives an engine whose workflow invoice is published.
func newShop(t *testing.T, options ...func(*enginetest.Engine)) *enginetest.Engine {
	t.Helper()
	t.Parallel()
	e := enginetest.New(t, options...)
	e.Publish("invoice")
	return e
}

func signedIn(t *testing.T, e *enginetest.Engine, role string) *web.Browser {
	b := web.New(t, e)
	signIn(b, e, role)
	return b
}

func signIn(b *web.Browser, e *enginetest.Engine, role string) {
	b.Open(web.Invite(e, "the "+role, role))
	b.Load(web.Press("Sign in"))
}

// drawn waits until an editor shows what its last change calls for, so that nothing moves under the pointer.
func drawn() web.Step { return chromedp.WaitNotPresent(chromedp.CSS("form[aria-busy]")) }

func press(label string) web.Step { return chromedp.Steps(drawn(), web.Press(label)) }

func tick(name string) web.Step {
	return chromedp.Steps(drawn(), web.Click(`[type=checkbox][name="`+name+`"]`))
}

// pick chooses in a picker the first that a search finds.
func pick(b *web.Browser, words string) {
	b.Do(web.Fill("search", words))
	b.Load(web.Click("[data-found]:not([hidden])"))
}

func valueOf(b *web.Browser, name string) string {
	b.Do(drawn())
	return web.Read[string](b, `document.querySelector('[name="`+name+`"]').value`)
}

// exact reads JSON with its numbers as they are spelled.
func exact(t *testing.T, text string) (value map[string]any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&value), text)
	return value
}

// saved gives a trigger or a workflow as a file would hold it.
func saved(e *enginetest.Engine, path string) string { return e.Get("/v1/configuration").Get(path).Raw }
