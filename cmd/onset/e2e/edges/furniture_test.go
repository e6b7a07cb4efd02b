package edges_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

// furniture is one of everything in a workspace, by the $word that stands for it.
// A piece is made when it is needed, and again once a request may have used it up.
type furniture struct {
	*enginetest.Engine
	fixed, made map[string]string
	serial      int
	member      enginetest.Client // signed in with a password
}

func furnish(t *testing.T) *furniture {
	e := enginetest.New(t, enginetest.At("2030-01-07T08:00:00Z"))
	f := &furniture{Engine: e, made: map[string]string{}, fixed: map[string]string{
		"receiver": enginetest.NewReceiver(t, answer).URL, "closing": closingServer(t), "person": e.Get("/v1/me").Text("id"),
	}}
	f.send("PATCH /v1/workspace", settings)
	f.send("PUT /v1/accounts/desk", account)
	f.send("PUT /v1/record-types/shop/sale", saleType)
	f.send("PUT /v1/modules/refunds", module)
	f.send("POST /v1/members", `{"name":"owner","role":"owner",`+password+`}`)
	f.send("POST /v1/members", `{"name":"forgetful","role":"viewer",`+password+`}`)
	f.Publish("flow")
	for name, trigger := range map[string]string{
		"watch": watch, "clock": schedule, "items": event, "link": `{"workflow":"flow","kind":"public_form"}`,
		"form": `{"workflow":"flow","kind":"form","fields":[{"name":"total","type":"number"},{"name":"due","type":"date"}]}`,
	} {
		f.send("PUT /v1/triggers/"+name, trigger)
	}
	f.OK("POST /v1/records/crm/client", `[{"id":7}]`, "Idempotency-Key", "furnished")
	f.member = f.With(f.send("POST /v1/sessions", `{"name":"forgetful",`+password+`}`).Text("token"))
	return f
}

// answer grants no consent, so that no account of a real provider comes to be.
func answer(w http.ResponseWriter, call enginetest.Call, _ int) {
	if w.Header().Set("Content-Type", "application/json"); call.URL.Path == "/token" {
		w.WriteHeader(http.StatusBadRequest)
		_, _ = io.WriteString(w, `{"error":"invalid_grant"}`)
		return
	}
	_, _ = io.WriteString(w, `[{"id":1}]`)
}

// closingServer stands for a broker, and hangs up on every client.
func closingServer(t *testing.T) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}

func (f *furniture) send(call, body string) enginetest.Reply { return f.OK(f.fill(call), f.fill(body)) }

func (f *furniture) fill(text string) string {
	return os.Expand(text, func(word string) string {
		if f.fixed[word] == "" && f.made[word] == "" {
			f.made[word] = f.make(word)
		}
		return f.fixed[word] + f.made[word]
	})
}

// useUp has the pieces that a text names made again when they are next needed.
func (f *furniture) useUp(text string) {
	os.Expand(text, func(word string) string {
		delete(f.made, word)
		return ""
	})
}

func (f *furniture) unused() string {
	f.serial++
	return fmt.Sprint("unused-", f.serial)
}

func (f *furniture) make(word string) string {
	put := func(path, name, body string) string {
		f.send("PUT "+path+name, body)
		return name
	}
	switch word {
	case "unused":
		return f.unused()
	case "account":
		return put("/v1/accounts/", "spare", account)
	case "secret":
		return put("/v1/secrets/", "spare", `{"value":"a secret"}`)
	case "type":
		return put("/v1/record-types/shop/", "spare", saleType)
	case "record":
		return put("/v1/records/shop/sale/", f.unused(), `{"total":1}`)
	case "trigger":
		return put("/v1/triggers/", "spare", watch)
	case "connected":
		return put("/v1/connected-modules/", "refunds", `{"connections":{"store":"shop"}}`)
	case "provider":
		f.send("PUT /v1/providers/github/app", app)
		return "github"
	case "hook":
		put("/v1/triggers/", "hook", `{"workflow":"flow","kind":"api","fields":[{"name":"total","type":"number"},{"name":"due","type":"date"}]}`)
		f.fixed["hook"], f.fixed["token"] = "hook", f.send("POST /v1/triggers/hook/renew-token", "").Text("token")
		return ""
	case "listed":
		return put("/v1/connections/", "listed", listed)
	case "webhook":
		put("/v1/connections/", "webhook", `{"kind":"webhook","map":{"type":"'sale'","id":"'1'"}}`)
		f.fixed["webhookToken"] = f.send("POST /v1/connections/webhook/renew-token", "").Text("token")
		return "webhook"
	case "workflow":
		f.Publish("spare")
		f.send("POST /v1/workflows/spare/resume", "")
		f.send("PUT /v1/triggers/personal", `{"workflow":"spare","kind":"schedule","cron":"@yearly","per_member":true}`)
		f.send("PUT /v1/workflows/spare/setup", "")
		return "spare"
	case "consent":
		address, err := url.Parse(f.send("POST /v1/accounts/code/authorize", `{"provider":"$provider"}`).Text("url"))
		require.NoError(f.T, err)
		return address.Query().Get("state")
	}
	return f.makeWithID(word)
}

func (f *furniture) makeWithID(word string) string {
	switch word {
	case "activity":
		return f.Put("shop/sale/"+f.unused(), sale)
	case "erased":
		id := f.unused()
		f.Await(f.send("POST /v1/records/shop/sale/"+id+"/erase", ""))
		return id
	case "key":
		return f.send("POST /v1/keys", `{"name":"a key","role":"viewer"}`).Text("id")
	case "member":
		name := f.unused()
		return f.send("POST /v1/sign-in-links", `{"name":"`+name+`","role":"viewer"}`).Text("member.id")
	case "session":
		f.send("POST /v1/sign-in-links", `{"name":"owner"}`)
		return f.Get("/v1/sessions").Text("items.0.id")
	case "run":
		return f.send("POST /v1/workflows/flow/run", "").Text("id")
	case "asking":
		f.Publish("asking", `{"id":"ask","kind":"approval"}`)
		id := f.send("POST /v1/workflows/asking/run", "").Text("id")
		f.Eventually("the run asks", func() bool { return f.Run(id).Text("reason") == "awaiting_approval" })
		return id
	case "held":
		f.Publish("held")
		f.send("POST /v1/workflows/held/run", "")
		return strings.Trim(f.send("POST /v1/runs/claim", `{"queue":"held","lease":"1h"}`).Get("items.0.{run,lease}").Raw, "{}")
	case "failed":
		held := f.makeWithID("held")
		f.send("POST /v1/runs/complete", `{"results":[{`+held+`,"status":"failed"}]}`)
		return gjson.Get("{"+held+"}", "run").Str
	case "sync":
		f.Send("DELETE /v1/syncs/shop/full/"+f.fixed["last sync"], "")
		f.fixed["last sync"] = f.send("POST /v1/syncs/shop/full", "").Text("sync")
		return f.fixed["last sync"]
	case "task":
		return f.send("POST /v1/triggers/watch/replay", `{"dry_run":true}`).Text("task")
	case "deleted":
		name := f.makeWithID("workspace")
		f.send("DELETE /v1/workspaces/"+name+"?erase=true", "")
		return name
	case "workspace":
		return f.send("POST /v1/workspaces", `{"name":"`+f.unused()+`"}`).Text("name")
	}
	require.Fail(f.T, "there is no such furniture", word)
	return ""
}
