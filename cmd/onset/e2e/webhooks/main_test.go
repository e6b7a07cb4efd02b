// Package webhooks_test runs the connections of the kinds webhook and json_api, and with them what all connections share.
package webhooks_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/eventstore/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const shop = "/v1/connections/shop"

// newEngine has a trigger that starts the workflow invoice for each change of a shop/sale.
func newEngine(t *testing.T, options ...func(*enginetest.Engine)) *enginetest.Engine {
	t.Helper()
	t.Parallel()
	e := enginetest.New(t, options...)
	e.Publish("invoice")
	e.OnSales("sales", "invoice", `"on":["created","updated","deleted"]`)
	return e
}

// hook is the webhook shop, and a client that holds its token.
type hook struct {
	enginetest.Client
	path string
}

func webhook(mapMembers string, members ...string) string {
	return "{" + strings.Join(append([]string{`"kind":"webhook","map":{` + mapMembers + `}`}, members...), ",") + "}"
}

const sales = `"type":"'sale'"`

func newHook(e *enginetest.Engine, mapMembers string, members ...string) hook {
	saved := e.OK("PUT "+shop, webhook(mapMembers, members...))
	path, local := strings.CutPrefix(saved.Text("url"), e.URL)
	require.True(e.T, local, saved.Body)
	return hook{e.With(saved.Text("token")), path}
}

// send requires a call to be acknowledged, and returns the counts that are not zero.
func (h hook) send(body string, headers ...string) string {
	var counts []string
	for name, n := range h.OK("POST "+h.path, body, headers...).Get("@this").ForEach {
		if n.Bool() {
			counts = append(counts, name.Str+" "+n.Raw)
		}
	}
	return strings.Join(counts, ", ")
}

func (h hook) refused(status int, code string) { h.Refused(status, code, "POST "+h.path, `{"id":1}`) }

func (h hook) with(token string) hook { return hook{h.With(token), h.path} }

func stripeSignature(e *enginetest.Engine, secret, body string) []string {
	at, mac := e.Clock.Now().Unix(), hmac.New(sha256.New, []byte(secret))
	fmt.Fprintf(mac, "%d.%s", at, body)
	return []string{"Stripe-Signature", fmt.Sprintf("t=%d,v1=%x", at, mac.Sum(nil))}
}

// sale returns a sale's data, or "" if there is no such record.
func sale(e *enginetest.Engine, id string) string {
	return e.Send("GET /v1/records/shop/sale/"+id, "").Get("data").Raw
}

func countRuns(e *enginetest.Engine) int {
	e.WaitIdle()
	return int(e.Runs().Get("items.#").Int())
}

func setAside(e *enginetest.Engine) enginetest.Reply { return e.Get(shop + "/set-aside") }

func openIncidents(e *enginetest.Engine) []string {
	for range 3 {
		e.After(time.Minute)
	}
	return e.Get("/v1/incidents?status=open").Texts("items.#.kind")
}
