package core_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/handlers/runner"
)

type call = enginetest.Call

func verify(secret string, c call) error {
	webhook, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		return err
	}
	return webhook.Verify([]byte(c.Body), c.Header)
}

func run(e *enginetest.Engine, input string) string {
	id := e.OK("POST /v1/workflows/w/run", `{"input":`+input+"}").Text("id")
	e.WaitIdle()
	return id
}

func TestADeliveryIsSignedAndCarriesTheRun(t *testing.T) {
	e := newEngine(t)
	receiver := enginetest.NewReceiver(t, func(w http.ResponseWriter, _ call, _ int) { fmt.Fprint(w, `{ "invoice": 9007199254740993 }`) })
	e.Publish("invoice", receiver.Step())
	e.OnSales("sales", "invoice")

	e.Put("shop/sale/1", `{"n":9007199254740993,"s":"a\u0000b"}`)
	e.WaitIdle()

	require.Len(t, receiver.Calls(), 1)
	got := receiver.Calls()[0]
	require.NoError(t, verify(e.Get("/v1/signing-secret").Text("secret"), got))
	body := gjson.Parse(got.Body)
	require.Equal(t, `["invoice","call",1,{"n":9007199254740993,"s":"a\u0000b"}]`, body.Get("[workflow,step,attempt,record]").Raw)
	require.False(t, body.Get("lease").Exists())
	require.Equal(t, `["succeeded",{"status":200,"body":{"invoice":9007199254740993}}]`, e.Run(body.Get("run").Str).Get("[status,output]").Raw)
}

func TestARotatedSecretOverlapsTheOld(t *testing.T) {
	e := newEngine(t)
	receiver := enginetest.NewReceiver(t, nil)
	e.Publish("w", receiver.Step())
	old, fresh := e.Get("/v1/signing-secret").Text("secret"), e.OK("POST /v1/signing-secret/rotate", "").Text("secret")

	run(e, "{}")
	e.After(25 * time.Hour)
	run(e, "{}")

	calls := receiver.Calls()
	require.NoError(t, verify(old, calls[0]))
	require.NoError(t, verify(fresh, calls[0]))
	require.Error(t, verify(old, calls[1]))
	require.NoError(t, verify(fresh, calls[1]))
}

func TestRetriesKeepOneIDObeyRetryAfterAndSurviveARestart(t *testing.T) {
	e := newEngine(t)
	statuses := []int{429, 401, 403, 408, 500, 0, 200}
	receiver := enginetest.NewReceiver(t, func(w http.ResponseWriter, _ call, n int) {
		if statuses[n-1] == 0 {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(statuses[n-1])
		fmt.Fprint(w, "not\x00now\xff")
	})
	e.Publish("w", receiver.Step())
	id := run(e, "{}")

	e.After(59 * time.Minute)
	require.Len(t, receiver.Calls(), 1)
	e.Restart()
	for range statuses {
		e.After(61 * time.Minute)
	}

	require.Len(t, receiver.Calls(), len(statuses))
	for _, c := range receiver.Calls() {
		require.Equal(t, receiver.Calls()[0].Header.Get("Webhook-Id"), c.Header.Get("Webhook-Id"))
	}
	done := e.Run(id)
	require.Equal(t, "succeeded", done.Text("status"))
	require.Equal(t, "the receiver answered 429 Too Many Requests: not\x00now\ufffd", done.Text("steps.0.attempts.0.error"))
}

func TestWhatCannotPassIsNotRetried(t *testing.T) {
	e := newEngine(t)
	elsewhere := enginetest.NewReceiver(t, nil)
	receiver := enginetest.NewReceiver(t, func(w http.ResponseWriter, c call, _ int) {
		w.Header().Set("Location", elsewhere.URL)
		w.WriteHeader(int(gjson.Get(c.Body, "input").Int()))
	})
	e.Publish("w", receiver.Step(`"retry":{"for":"1h"}`))

	require.Contains(t, e.Run(run(e, "307")).Text("message"), "follows no redirect")
	require.Equal(t, `["failed","step_failed"]`, e.Run(run(e, "404")).Get("[status,reason]").Raw)
	down := run(e, "503")
	e.After(2 * time.Hour)

	require.Equal(t, `["failed","retries_exhausted"]`, e.Run(down).Get("[status,reason]").Raw)
	require.Empty(t, elsewhere.Calls())
}

func TestValuesStayTextAndSecretsStayOut(t *testing.T) {
	e := newEngine(t)
	const secret = `t0k"en&<>/+`
	receiver := enginetest.NewReceiver(t, func(w http.ResponseWriter, c call, n int) {
		if n == 1 { // the retry must read the secret again
			_, _ = e.Try("PUT /v1/secrets/token", string(gjson.AppendJSONString([]byte(`{"value":`), secret))+"}")
		}
		w.WriteHeader([]int{500, 200}[n-1])
		fmt.Fprintf(w, `{"auth":%s,"url":%q}`, gjson.AppendJSONString(nil, c.Header.Get("Authorization")), c.RequestURI)
	})
	e.OK("PUT /v1/secrets/token", `{"value":"first"}`)
	e.OK("PUT /v1/secrets/url", `{"value":"`+receiver.URL+`"}`)
	e.Publish("w", `{"id":"a","kind":"http","method":"PUT","url":"http://127.0.0.1:{{ input.port }}/u/{{ input.id }}?k={{ secret('token') }}",
		"headers":{"Authorization":"Bearer {{ secret('token') }}","X-Name":"{{ input.id }}"},"body":{"n":"{{ input.n }}","text":"is {{ input.n }}"}}`)

	id := run(e, `{"port":`+receiver.URL[strings.LastIndex(receiver.URL, ":")+1:]+`,"id":"../a b?c\r\nX: y","n":2}`)
	e.After(time.Minute)

	got := receiver.Calls()[1]
	require.Equal(t, "/u/..%2Fa%20b%3Fc%0D%0AX%3A%20y", got.URL.EscapedPath())
	require.Equal(t, []string{secret, "Bearer " + secret, "../a b?c%0D%0AX: y"}, []string{got.URL.Query().Get("k"), got.Header.Get("Authorization"), got.Header.Get("X-Name")})
	require.Equal(t, `{"n":2,"text":"is 2"}`, got.Body)
	require.Equal(t, "Bearer [redacted]", e.Run(id).Text("output.body.auth"))
	log := e.Get("/v1/audit/export?payloads=true").Body
	require.NotContains(t, log, "t0k")
	require.NotContains(t, log, "Bearer first")
	require.NotContains(t, log, "whsec_")
}

func TestLoopbackIsRefusedUnlessAllowed(t *testing.T) {
	e := newEngine(t, func(e *enginetest.Engine) { e.Config.AllowNetwork = nil })
	receiver := enginetest.NewReceiver(t, nil)
	e.Publish("w", `{"id":"a","kind":"http","url":"{{ input }}"}`)

	for _, url := range []string{receiver.URL, strings.Replace(receiver.URL, "127.0.0.1", "localhost", 1)} {
		refused := e.Run(run(e, `"`+url+`"`))
		require.Equal(t, "failed", refused.Text("status"))
		require.Contains(t, refused.Text("message"), "--allow-network")
	}
	require.Empty(t, receiver.Calls())
}

func TestADeadEndpointHoldsUpNobodyElse(t *testing.T) {
	e := newEngine(t)
	dead, release := enginetest.NewStallingReceiver(t, 0)
	defer release()
	alive := enginetest.NewReceiver(t, nil)
	e.Publish("w", `{"id":"a","kind":"http","url":"{{ record.url }}","timeout":"5m"}`)
	e.OnSales("sales", "w")
	var lines []string
	for id := range 3 * runner.PerHost {
		lines = append(lines, fmt.Sprintf(`{"id":%d,"url":%q}`, id, dead.URL))
	}

	e.Batch("shop/sale", append(lines, fmt.Sprintf(`{"id":"last","url":%q}`, alive.URL))...)

	e.Eventually("the live endpoint is called", func() bool { return len(alive.Calls()) == 1 && len(dead.Calls()) >= runner.PerHost })
	require.Len(t, dead.Calls(), runner.PerHost)
}

// stalling starts so many runs whose receiver answers its first calls at once, and the rest when released.
func stalling(t *testing.T, e *enginetest.Engine, runs int) (_ *enginetest.Receiver, release func()) {
	receiver, release := enginetest.NewStallingReceiver(t, 4*runner.PerHost)
	e.Publish("w", receiver.Step(`"timeout":"5m"`))
	e.OnSales("sales", "w")
	e.Numbered("shop/sale", runs)
	e.Eventually("the receiver stalls", func() bool { return len(receiver.Calls()) == 5*runner.PerHost })
	return receiver, release
}

func TestStepsLeasedAheadOfAStallCountAsNoAttempt(t *testing.T) {
	const runs = 8 * runner.PerHost
	e := newEngine(t)
	receiver, release := stalling(t, e, runs)

	e.Eventually("only the calls under way are running", func() bool {
		summary := e.Get("/v1/runs/summary")
		return summary.Get("running").Int() == runner.PerHost && summary.Get("queued").Int() == 3*runner.PerHost
	})
	release()
	e.WaitIdle()

	require.Len(t, receiver.Calls(), runs)
	for _, c := range receiver.Calls() {
		require.Contains(t, c.Body, `"attempt":1,`)
	}
	last := e.Run(receiver.Calls()[runs-1].Header.Get("Onset-Run"))
	require.Equal(t, `["succeeded"]`, last.Get("steps.0.attempts.#.status").Raw)
}

func TestAStepThatWasLeasedAheadIsNotSentOnceItsRunIsStopped(t *testing.T) {
	for name, call := range map[string]func(run gjson.Result) string{
		"cancel": func(run gjson.Result) string { return "POST /v1/runs/" + run.Get("id").Str + "/cancel" },
		"erase":  func(run gjson.Result) string { return "POST /v1/runs/" + run.Get("id").Str + "/erase" },
		"its record": func(run gjson.Result) string {
			return "POST /v1/records/shop/sale/" + run.Get("cause.record.id").Str + "/erase"
		},
	} {
		t.Run(name, func(t *testing.T) {
			const runs = 6 * runner.PerHost
			e := newEngine(t)
			receiver, release := stalling(t, e, runs)
			unsent := e.Runs().Get("items").Array()
			for _, c := range receiver.Calls() {
				unsent = slices.DeleteFunc(unsent, func(run gjson.Result) bool { return run.Get("id").Str == c.Header.Get("Onset-Run") })
			}

			e.OK(call(unsent[0]), "")
			release()
			e.WaitIdle()

			require.Len(t, receiver.Calls(), runs-1)
		})
	}
}
