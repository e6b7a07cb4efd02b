package people_test

import (
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/cmd/onset/browsertest"
	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/handlers/approvals"
)

func saveSecret(e *enginetest.Engine, name, value string) {
	quoted, _ := json.Marshal(value)
	e.OK("PUT /v1/secrets/"+name, `{"value":`+string(quoted)+`}`)
}

// runOnASale runs a new workflow by a trigger, as far as it goes by itself.
func runOnASale(e *enginetest.Engine, steps ...string) string {
	e.Publish("notify", steps...)
	e.OnSales("sales", "notify")
	e.Put("shop/sale/1", `{}`)
	e.WaitIdle()
	return e.Runs().Text("items.0.id")
}

// allOfARun is every page and reply in which a role could meet a run's texts.
func allOfARun(e *enginetest.Engine, role, run string) (shown string) {
	key, visitor := newKey(e.Client, role), browsertest.SignedIn(e, role)
	for _, page := range []string{"runs", "runs/" + run, "overview", "approvals", "triggers", "records/shop/sale/1/timeline"} {
		shown += key.Get("/v1/" + page).Body
	}
	if role == "auditor" {
		for _, query := range []string{"", "&format=csv", "&record=shop/sale/1"} {
			shown += key.Get("/v1/audit/export?payloads=true" + query).Body
		}
		key.VerifyChain()
	}
	for _, page := range []string{"/", "/runs", "/runs/" + run, "/approvals", "/triggers", "/triggers/sales", "/workflows/notify"} {
		shown += visitor.Reads(page)
	}
	return shown
}

func TestOnlyBuildersReadTheReplyOfAStepThatUsedASecret(t *testing.T) {
	e := newEngine(t)
	receiver := enginetest.NewReceiver(t, func(w http.ResponseWriter, call enginetest.Call, number int) {
		w.WriteHeader(map[bool]int{true: http.StatusBadGateway, false: http.StatusNotFound}[number == 1])
		fmt.Fprint(w, "Cannot POST ", call.URL.Path)
	})
	saveSecret(e, "hook", receiver.URL+"/services/T0123ABC/xoxbSECRET")
	run := runOnASale(e, `{"id":"call","kind":"http","url":"{{ secret('hook') }}"}`)
	e.After(enginetest.Patience)

	require.Equal(t, []string{
		"the receiver answered 502 Bad Gateway: Cannot POST [redacted]", "the receiver answered 404 Not Found: Cannot POST [redacted]",
	}, newKey(e.Client, "admin").Run(run).Texts("steps.0.attempts.#.error"))
	require.Contains(t, e.Get("/v1/overview").Text("triggers.0.message"), "Cannot POST")
	require.Contains(t, e.Get("/v1/audit/export?payloads=true").Body, "Cannot POST")
	for _, role := range []string{"viewer", "auditor"} {
		shown := allOfARun(e, role, run)
		require.NotContains(t, shown, "Cannot POST")
		require.Contains(t, shown, "the receiver answered 502 Bad Gateway; only owners and admins")
	}
	shown := newKey(e.Client, "worker").Run(run)
	require.Equal(t, "the receiver answered 404 Not Found; only owners and admins can read the text, as the workflow uses a secret", shown.Text("message"))
	require.True(t, shown.Get("steps.0.withheld").Bool())
}

func TestOnlyBuildersReadTheStepsAfterOneThatUsedASecret(t *testing.T) {
	e := newEngine(t)
	echo := enginetest.NewReceiver(t, func(w http.ResponseWriter, call enginetest.Call, number int) {
		fmt.Fprintf(w, "<p>reply %d: %s</p>", number, html.EscapeString(call.Body))
	})
	saveSecret(e, "pem", "-----BEGIN KEY-----\nMIIEvQIBADANBg+kqhkiG9w0/BAQEF\n-----END KEY-----\n")
	call := func(id, body string) string {
		return `{"id":"` + id + `","kind":"http","url":"` + echo.URL + `","body":` + body + `}`
	}
	run := runOnASale(e, call("before", `1`), call("secret", `{"key":"{{ secret('pem') }}"}`), call("after", `"{{ steps.secret.output.body }}"`), `{"id":"work","kind":"worker"}`)
	item := e.Claim("notify")[0]
	e.OK("POST /v1/runs/complete", `{"results":[`+enginetest.Result(item, `"status":"succeeded","output":`+item.Get("steps").Raw)+`]}`)

	require.Equal(t, "<p>reply 2: {&#34;key&#34;:&#34;[redacted]&#34;}</p>", e.Run(run).Text("output.secret.output.body"))
	require.NotContains(t, allOfARun(e, "auditor", run), "reply 2")
	require.JSONEq(t, `[{"status":200,"body":"<p>reply 1: 1</p>"},{"status":200},{"status":200},null]`, newKey(e.Client, "viewer").Run(run).Text("steps.#.output"))
}

func TestOnlyBuildersReadWhatAnApprovalQuotesFromAStepThatUsedASecret(t *testing.T) {
	e := newEngine(t)
	receiver := enginetest.NewReceiver(t, func(w http.ResponseWriter, call enginetest.Call, _ int) {
		fmt.Fprint(w, strings.ToUpper(gjson.Get(call.Body, "key").Str)) // a form that redaction does not know
	})
	saveSecret(e, "token", "abcdefghijklmnop")
	run := runOnASale(e, `{"id":"count","kind":"filter","if":"true"}`, `{"id":"early","kind":"approval","message":"After {{ size(steps) }} step?"}`,
		`{"id":"call","kind":"http","url":"`+receiver.URL+`","body":{"key":"{{ secret('token') }}","link":"{{ approval_url('ask') }}"}}`,
		`{"id":"ask","kind":"approval","roles":["member"],"message":"Pay sale {{ activity.ref.id }} with {{ steps.call.output.body }} or {{ [steps][0]['call'].output.body }}?"}`)
	require.Equal(t, "After 1 step?", newKey(e.Client, "viewer").Get("/v1/approvals").Text("items.0.message"))
	e.OK("POST /v1/runs/"+run+"/approve", "")
	e.WaitIdle()

	const public = "Pay sale 1 with [withheld] or [withheld]?"
	require.Equal(t, "Pay sale 1 with ABCDEFGHIJKLMNOP or ABCDEFGHIJKLMNOP?", e.Get("/v1/approvals").Text("items.0.message"))
	require.Equal(t, public, newKey(e.Client, "member").Get("/v1/approvals").Text("items.0.message"))
	shown := allOfARun(e, "auditor", run)
	require.NotContains(t, shown, "ABCDEF")
	require.Contains(t, shown, public)
	linked, err := approvals.Look(e.Node.Service.Node, path.Base(gjson.Get(receiver.Calls()[0].Body, "link").Str))
	require.NoError(t, err)
	require.Equal(t, public, linked.Message)
}

func TestOnlyBuildersReadTheErrorOfAnExpressionThatUsedASecret(t *testing.T) {
	e := newEngine(t)
	saveSecret(e, "token", "abcdefghijklmnop")
	run := runOnASale(e, enginetest.NewReceiver(t, nil).Step(`"body":"{{ timestamp(secret('token').upperAscii()) }}"`))

	require.Contains(t, e.Run(run).Text("message"), "upperAscii")
	require.Equal(t, "the step failed; only owners and admins can read the text, as the workflow uses a secret", newKey(e.Client, "viewer").Run(run).Text("message"))
	require.NotContains(t, allOfARun(e, "viewer", run), "ABCDEF")
}

func TestAHeldRunIsWithheldByTheVersionThatItRuns(t *testing.T) {
	e := newEngine(t)
	receiver := enginetest.NewReceiver(t, func(w http.ResponseWriter, call enginetest.Call, _ int) {
		w.WriteHeader(http.StatusNotFound)
		fmt.Fprint(w, "headers", len(call.Header.Values("X-Token")))
	})
	saveSecret(e, "token", "abcdefghijklmnop")
	withSecret := receiver.Step(`"headers":{"X-Token":"{{ secret('token') }}"}`)
	for _, versions := range [][2]string{{receiver.Step(), withSecret}, {withSecret, receiver.Step()}} {
		e.Publish("notify", versions[0])
		e.OnSales("sales", "notify")
		e.OK("POST /v1/workflows/notify/pause", `{"hold":true}`)
		e.Put("shop/sale/1", fmt.Sprintf(`{"n":%d}`, len(receiver.Calls())))
		e.WaitIdle()
		e.Publish("notify", versions[1])
		e.OK("POST /v1/workflows/notify/resume", "")
		e.WaitIdle()
	}

	require.Contains(t, e.Runs().Body, "headers1")
	require.NotContains(t, allOfARun(e, "auditor", e.Runs().Text("items.0.id")), "headers1")
}

func TestAShortSecretSpoilsNoReply(t *testing.T) {
	e := newEngine(t)
	receiver := enginetest.NewReceiver(t, func(w http.ResponseWriter, _ enginetest.Call, _ int) { fmt.Fprint(w, `{"id":77104233,"pin":1042}`) })
	saveSecret(e, "pin", "1042")
	runOnASale(e, receiver.Step(`"headers":{"X-Pin":"{{ secret('pin') }}"}`), `{"id":"work","kind":"worker"}`)

	require.JSONEq(t, `{"id":77104233,"pin":"[redacted]"}`, e.Claim("notify")[0].Get("steps.call.output.body").Raw)
}

func TestAnAPITriggerStillAnswersWithTheRedactedOutput(t *testing.T) {
	e := newEngine(t)
	receiver := enginetest.NewReceiver(t, func(w http.ResponseWriter, _ enginetest.Call, _ int) { fmt.Fprint(w, "a price for 1042") })
	saveSecret(e, "pin", "1042")
	e.Publish("quote", receiver.Step(`"headers":{"X-Pin":"{{ secret('pin') }}"}`))
	hook := e.OK("PUT /v1/triggers/quote", `{"workflow":"quote","kind":"api"}`)

	require.Equal(t, "a price for [redacted]", e.With(hook.Text("token")).OK("POST "+strings.TrimPrefix(hook.Text("url"), e.URL)+"?wait=30s", `{}`).Text("output.body"))
}
