package publish_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

func TestExtra_ARunReachesJetStreamAsACloudEvent(t *testing.T) {
	e, server := newEngine(t), startNATS(t, "")
	runs := server.stream()
	e.Publish("w", step(server.URL(), "runs.{{ record.region }}.sale"))
	e.OnSales("sales", "w")
	const trace = "00-6f1c9a20d4be47c3a1e05b77c2d98e41-52c4e1b09a7d3f68-01"

	e.OK("PUT /v1/records/shop/sale/1", `{"region":"eu.> *","total":12345678901234567890.10}`, "traceparent", trace)
	e.WaitIdle()

	done, messages := e.Run(e.Runs().Text("items.0.id")), runs.messages()
	require.Len(t, messages, 1, done.Body)
	var got event.Event
	require.NoError(t, json.Unmarshal(messages[0].Data, &got))
	require.NoError(t, got.Validate())
	require.Equal(t, []string{done.Text("output.id"), "onset.run", "/v1/workflows/w", done.Text("id")}, []string{got.ID(), got.Type(), got.Source(), got.Subject()})
	require.Equal(t, `["sales",12345678901234567890.10]`, gjson.GetBytes(got.Data(), "[trigger,record.total,lease]").Raw)
	require.Equal(t, []any{trace, trace}, []any{got.Extensions()["traceparent"], messages[0].Header.Get("traceparent")})
	require.Equal(t, "runs.eu%2E%3E%20%2A.sale", messages[0].Subject)
	require.Equal(t, []string{got.ID(), event.ApplicationCloudEventsJSON}, []string{messages[0].Header.Get(nats.MsgIdHdr), messages[0].Header.Get("content-type")})
}

func TestExtra_ManyRunsEachArriveOnce(t *testing.T) {
	e, server := newEngine(t), startNATS(t, "")
	runs := server.stream()
	e.Publish("w", step(server.URL(), "runs.sale", `"type":"sale.made","body":"{{ record.id }}"`))
	e.OnSales("sales", "w")
	e.Peer(t)
	var lines, want, got []string
	for id := range 300 {
		lines, want = append(lines, fmt.Sprintf(`{"id":%d}`, id)), append(want, fmt.Sprintf(`["sale.made",%d]`, id))
	}

	e.Batch("shop/sale", lines...)

	e.Eventually("all succeed", func() bool { return len(e.Runs("status=succeeded").Texts("items.#.id")) == len(lines) })
	for _, m := range runs.messages() {
		got = append(got, gjson.GetBytes(m.Data, "[type,data]").Raw)
	}
	require.ElementsMatch(t, want, got)
}

func TestExtra_JetStreamDropsTheRepeatOfAnEventWhoseReplyWasLost(t *testing.T) {
	e, server := newEngine(t), startNATS(t, "")
	runs := server.stream()
	e.Publish("w", step(server.URL(), "runs.a", `"timeout":"1s"`))
	first := run(e, "1").Text("id")
	e.Eventually("a connection stands", func() bool { return e.Run(first).Text("status") == "succeeded" })

	require.NoError(t, server.Signal(syscall.SIGSTOP))
	unanswered := run(e, "2")
	require.NoError(t, server.Signal(syscall.SIGCONT))

	require.Equal(t, "no answer within 1s", unanswered.Text("steps.0.attempts.0.error"))
	e.Eventually("the repeat succeeds", func() bool { return e.Run(unanswered.Text("id")).Text("status") == "succeeded" })
	messages := runs.messages()
	require.Len(t, messages, 2)
	require.Equal(t, `[2,1]`, gjson.GetBytes(messages[1].Data, "[data.input,data.attempt]").Raw, "the first attempt's is kept")
}

func TestExtra_RunsWaitForABrokerThatIsDownAndForAMissingStream(t *testing.T) {
	e, server := newEngine(t), startNATS(t, "")
	e.Publish("w", step(server.URL(), "runs.a"))
	early := run(e, "1")
	require.Contains(t, early.Text("steps.0.attempts.0.error"), "no JetStream stream holds the subject runs.a")

	server.Kill()
	require.Equal(t, "running", run(e, "2").Text("status"))
	server.Start("")
	runs := server.stream()
	e.After(time.Hour)

	require.Equal(t, []string{"succeeded", "succeeded"}, e.Runs().Texts("items.#.status"))
	require.Len(t, runs.messages(), 2)
}

func TestExtra_AnEventTooLargeForNATSFailsAtOnce(t *testing.T) {
	e, server := newEngine(t), startNATS(t, "max_payload: 128KB")
	server.stream()
	e.Publish("w", step(server.URL(), "runs.a"))

	requireOutcome(t, run(e, quoted(strings.Repeat("x", 100<<10))), "failed", "step_failed", "exceeds maximum")
	requireOutcome(t, run(e, quoted(strings.Repeat("x", 200<<10))), "failed", "step_failed", "the broker takes 131072")
	requireOutcome(t, run(e, "1"), "succeeded", "", "")
}

func TestExtra_MendingAPasswordMendsTheRunAndNeitherIsLogged(t *testing.T) {
	e := newEngine(t)
	server := startNATS(t, `authorization { users: [{user: admin, password: admin}, {user: onset, password: r1ght, permissions: {publish: "runs.open"}}] }`)
	runs := server.stream(nats.UserInfo("admin", "admin"))
	setSecret(e, "nats", "wr0ng")
	e.Publish("w", step(server.URL(), "runs.{{ input }}", `"auth":{"username":"onset","password":"{{ secret('nats') }}"}`))

	refused := run(e, `"open"`)
	setSecret(e, "nats", "r1ght")
	e.After(time.Minute)

	require.Contains(t, refused.Text("steps.0.attempts.0.error"), "Authorization Violation")
	requireOutcome(t, e.Run(refused.Text("id")), "succeeded", "", "")
	require.Contains(t, run(e, `"closed"`).Text("steps.0.attempts.0.error"), `Permissions Violation for Publish to "runs.closed"`)
	require.Len(t, runs.messages(), 1)
	require.NotRegexp(t, "wr0ng|r1ght", e.Get("/v1/audit/export?payloads=true").Body)
}

func TestExtra_NATSOverMutualTLSWithAToken(t *testing.T) {
	e := newEngine(t)
	certificate, key := selfSigned(t)
	certificateFile, keyFile := writeFile(t, certificate), writeFile(t, key)
	server := startNATS(t, fmt.Sprintf("tls { cert_file: %q, ca_file: %[1]q, key_file: %q, verify: true, timeout: 60 }\nauthorization { token: t0ken }", certificateFile, keyFile))
	runs := server.stream(nats.RootCAs(certificateFile), nats.ClientCert(certificateFile, keyFile), nats.Token("t0ken"))
	setSecret(e, "key", key)
	setSecret(e, "token", "t0ken")
	e.Publish("w", step("nats+tls://"+server.Address, "runs.a", once, `"auth":{"token":"{{ secret('token') }}"}`,
		`"tls":{"ca":"{{ input }}","certificate":`+quoted(certificate)+`,"key":"{{ secret('key') }}"}`))

	requireOutcome(t, run(e, `""`), "failed", "retries_exhausted", "certificate")
	requireOutcome(t, run(e, quoted(certificate)), "succeeded", "", "")
	require.Len(t, runs.messages(), 1)
}

func TestExtra_NATSOnLoopbackIsRefusedUnlessAllowed(t *testing.T) {
	e, server := newEngine(t, allowing("127.0.0.2/32")), startNATS(t, "")
	runs := server.stream()
	e.Publish("w", step("{{ input }}", "runs.a"))

	for _, address := range []string{server.URL(), strings.Replace(server.URL(), "127.0.0.1", "localhost", 1)} {
		requireOutcome(t, run(e, quoted(address)), "failed", "step_failed", "--allow-network")
	}
	require.Empty(t, runs.messages())
}
