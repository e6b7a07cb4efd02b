package main

import (
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/http/client"
)

// onEngine starts an engine whose clock the test can move, and returns a shell and a client that use it.
func onEngine(t *testing.T) (*enginetest.Engine, shell, *client.Client) {
	t.Parallel()
	e := enginetest.New(t)
	key := e.OK("POST /v1/keys", `{"name":"shell","role":"admin"}`).Text("key")
	return e, newShell(t).with("ONSET_URL="+e.URL, "ONSET_API_KEY="+key), clientOf(t, e.URL, key)
}

var anID = regexp.MustCompile(`[0-9a-f]{8}-[0-9a-f-]{27}`)

func TestAnIncidentIsFoundStoppedAndRepaired(t *testing.T) {
	e, s, api := onEngine(t)
	e.DetectIncidents()
	broken := enginetest.NewReceiver(t, func(w http.ResponseWriter, _ enginetest.Call, _ int) { w.WriteHeader(http.StatusInternalServerError) })
	working, alerts := enginetest.NewReceiver(t, nil), enginetest.NewReceiver(t, nil)
	require.NoError(t, client.AdminOf(api).SetAlertsURL(t.Context(), alerts.URL+"/alerts"))
	e.Publish("invoice", broken.Step())
	e.OnSales("sold", "invoice")
	e.Batch("shop/sale", `{"id":"ann","who":"ann"}`, `{"id":2}`, `{"id":3}`, `{"id":4}`)
	e.Eventually("an incident", func() bool {
		e.After(5 * time.Second)
		return len(alerts.Calls()) > 0
	})

	listed := s.ok("incidents")
	require.Contains(t, listed, "receiver_failing")
	incident := anID.FindString(listed)
	require.Len(t, anID.FindAllString(s.ok("runs", "--incident", incident, "--from", "1h"), -1), 4)
	ann := anID.FindAllString(s.ok("runs", "--q", "ANN"), -1)
	require.Len(t, ann, 1)
	require.Regexp(t, `Attempt 1 of call .*: failed: .*500.*\n  POST `+broken.URL+`/hook\n  .*"who":"ann"`, s.ok("runs", ann[0]))

	require.Contains(t, s.ok("pause", "invoice", "--freeze"), "is frozen")
	require.Contains(t, s.ok("cancel", "--record", "shop/sale/4"), "Cancelled 1 run.")
	e.Publish("invoice", working.Step())
	s.ok("retry", ann[0], "--version", "published")
	require.Contains(t, s.ok("retry", "--incident", incident, "--published", "--dry-run"), "Would retry 3 runs.")
	retried := s.ok("retry", "--incident", incident, "--published")
	require.Contains(t, s.ok("resume", "invoice"), "is running")
	e.WaitIdle()

	require.Contains(t, retried, "Retried 3 runs.")
	require.Equal(t, 3, strings.Count(s.ok("runs", "--task", anID.FindString(retried)), "succeeded"))
	require.Len(t, working.Calls(), 3)
	url, err := client.AdminOf(api).AlertsURL(t.Context())
	require.NoError(t, err)
	require.Equal(t, alerts.URL+"/alerts", url)
	require.NoError(t, client.AdminOf(api).SetAlertsURL(t.Context(), ""))
	require.False(t, e.Get("/v1/workspace").Get("alerts").Exists())
}

func TestWhatWouldDeliverAgainSaysSoFirst(t *testing.T) {
	e, s, api := onEngine(t)
	e.Publish("invoice")
	e.OnSales("sold", "invoice")
	e.Numbered("shop/sale", 2)
	e.Complete(e.Claim("invoice")...)
	first := e.Runs().Text("items.0.id")
	warns := func(warning string, args ...string) string {
		p := s.start(args...)
		output := p.succeeds()
		require.Contains(t, p.stderr.String(), warning)
		return output
	}

	require.Contains(t, s.ok("rerun", "--workflow", "invoice", "--dry-run"), "Would start 2 runs.\nOutcomes: 2 executed.\nWarning: 2 runs may deliver again")
	require.Contains(t, warns("1 run may deliver again", "rerun", first), "Started 1 run.")
	require.Contains(t, warns("1 run may deliver again", "rerun", "--status", "succeeded"), "Started 1 run.\nOutcomes: 1 executed, 1 skipped.\n  1 already_rerun")
	require.Contains(t, warns("2 runs may deliver again", "replay", "sold", "--outcomes", "executed"), "Replayed 2 activities, and started 2 runs.")
	require.Contains(t, s.ok("replay", "sold", "shop/sale/1", "--dry-run"), "Would replay 1 activity, and start 1 run.")
	warns("has already started 2 runs", "replay", "sold", "shop/sale/1")

	s.fails(exit.Usage, "rerun")
	s.fails(exit.Usage, "cancel", first, "--dry-run")
	s.fails(exit.Usage, "retry", "--version", "latest")
	require.Contains(t, s.fails(exit.Refused, "retry", first), "has not failed")
	sweep, err := api.Sweep(t.Context(), client.Period{}, true)
	require.NoError(t, err)
	require.True(t, e.Get("/v1/tasks/"+sweep).Get("order.dry_run").Bool())
}

func TestADiscardedCallIsExplainedBacktestedAndReplayed(t *testing.T) {
	e, s, _ := onEngine(t)
	e.Publish("invoice")
	hook := e.OK("PUT /v1/triggers/paid", `{"workflow":"invoice","kind":"api","discard_if":"body.n > 0"}`)
	path, token := strings.TrimPrefix(hook.Text("url"), e.URL), strings.TrimSpace(s.ok("token", "paid"))
	require.Equal(t, http.StatusUnauthorized, e.With(hook.Text("token")).Send("POST "+path, `{"n":1}`).Status)
	for range 12 {
		e.With(token).OK("POST "+path, `{"n":1}`)
	}
	run := e.Runs().Text("items.0.id")

	require.Contains(t, s.ok("explain", run), "The trigger paid did not fire (discarded) on the call of run "+run)
	e.OK("PATCH /v1/triggers/paid", `{"discard_if":null}`)
	require.Len(t, anID.FindAllString(s.ok("backtest", "paid"), -1), 12)
	require.Contains(t, s.ok("replay", "paid", run), "Replayed 1 call, and started 1 run.")
	require.Contains(t, s.ok("replay", "paid"), "Replayed 11 calls, and started 11 runs.")
}

func TestASecretComesFromStandardInput(t *testing.T) {
	e, s, _ := onEngine(t)
	receiver := enginetest.NewReceiver(t, nil)
	s.launch("sh", "-c", `echo 'the value' | "$0" secrets set stripe`, filepath.Join(binaries, "onset")).succeeds()
	e.Publish("invoice", receiver.Step(`"headers":{"X-Key":"<{{ secret('stripe') }}>"}`))
	e.OK("POST /v1/workflows/invoice/run", "")
	e.WaitIdle()

	require.Equal(t, "<the value>", receiver.Calls()[0].Header.Get("X-Key"))
	require.Regexp(t, `^SECRET +UPDATED\nstripe `, s.ok("secrets", "list"))
	require.Contains(t, s.fails(exit.Refused, "secrets", "set", "stripe"), "the value is empty")
	s.fails(exit.Usage, "secrets", "set", "stripe", "value")
	e.OK("DELETE /v1/workflows/invoice", "")
	s.ok("secrets", "delete", "stripe")
	require.Empty(t, s.ok("secrets", "list"))
}

func TestABacktestListsTheChangesOfEveryReport(t *testing.T) {
	t.Parallel()
	server := enginetest.NewReceiver(t, func(w http.ResponseWriter, call enginetest.Call, _ int) {
		changed, next := "one", `,"next":"1"`
		if strings.Contains(call.Body, `"cursor":"1"`) {
			changed, next = "two", ""
		}
		fmt.Fprintf(w, `{"gained":2,"samples":[{"activity":%q,"change":"gained"},{"activity":"same"}]%s}`, changed, next)
	})

	printed := newShell(t).with("ONSET_URL="+server.URL, "ONSET_API_KEY=any").ok("backtest", "sold")

	require.Regexp(t, `^.*\n.* 2 gained, 0 lost.\nSUBJECT .*\none .*\ntwo .*\nsame .*\n$`, printed)
}
