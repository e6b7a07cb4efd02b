package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/extratest"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/http/client"
)

func TestExtra_TheDemoLeadsToASignedDeliveryAndItsTimeline(t *testing.T) {
	extratest.Needs(t, "curl")
	t.Parallel()
	s := newPrivateSite(t)
	start := func() (*process, *client.Client) {
		p := s.start("serve", "--demo", "--listen", "127.0.0.1:0", "--data-dir", s.dir)
		p.await("Ctrl-C")
		return p, clientOf(t, p.await(`ONSET_URL=(\S+)`), p.await(`ONSET_API_KEY=(\S+)`))
	}
	demo, api := start()
	require.Equal(t, 3, strings.Count(demo.output(), "signature verified"))
	require.Regexp(t, `http://127.0.0.1:\d+/sign-in/onset_1_\w+\n`, demo.output())
	require.Equal(t, 9, strings.Count(demo.output(), " discarded "))

	pasted := s.launch("sh", "-ec", demo.await(`(?s)another terminal:\n(.*)Open the console`)).succeeds()
	require.Regexp(t, `created .*Vanj, Tajikistan.*\n(.*\n)?.*trigger:strong-quake +executed`, pasted)
	require.Contains(t, pasted, `record.type = "explosion"`)
	require.Contains(t, pasted, "matches the log")
	demo.await(`signature verified: M 5.1 earthquake, 10km WNW of The Geysers`)
	require.Contains(t, s.ok("timeline", "usgs/quake/nc72965396", "--data-dir", s.dir), "mag: 0.96 → 5.1")
	demo.await(`still-strong has set \d timer`)
	demo.await(`(?s)(?:follow-up, still strong.*){4}`)
	require.Zero(t, demo.signal(syscall.SIGINT), demo.output())
	api.HTTP.CloseIdleConnections()

	again, api := start()
	require.NotContains(t, again.output(), "signature verified")
	runs, err := client.Collect(api.Runs(t.Context(), client.RunFilter{}), 0)
	require.NoError(t, err)
	require.Len(t, runs, 8)
	require.Contains(t, again.output(), "M 5.1 earthquake", "the user's change stays")
}

func TestTheGoExamplesWork(t *testing.T) {
	t.Parallel()
	runExamples(t, []string{filepath.Join(binaries, "receiver")}, []string{filepath.Join(binaries, "worker")})
}

func TestExtra_TheNodeExamplesWork(t *testing.T) {
	node := extratest.Program(t, "node")
	t.Parallel()
	runExamples(t, []string{node, "../../examples/receiver/receiver.mjs"}, []string{node, "../../examples/worker/worker.mjs"})
}

func runExamples(t *testing.T, receiverCommand, workerCommand []string) {
	s := newSite(t).serve()
	secret, err := client.AdminOf(s.api).SigningSecret(t.Context())
	require.NoError(t, err)
	receiver := s.with("ONSET_SIGNING_SECRET="+secret, "PORT=0").launch(receiverCommand[0], receiverCommand[1:]...)
	address := receiver.await(`listening on http://(\S+)\n`)
	s.launch(workerCommand[0], workerCommand[1:]...)
	demo, err := os.ReadFile("../../examples/demo/onset.yaml")
	require.NoError(t, err)

	s.apply(strings.ReplaceAll(string(demo), exampleReceiver, address), "-f", "../../examples/worker")
	s.ok("import", "usgs/quake", "../../examples/demo/quakes.csv")

	eventually(t, "12 classes and 6 alerts", func() bool { return len(s.runs("succeeded")) == 18 })
	receiver.await(`verified .*"class":"strong".*`)
	entries := s.ok("timeline", "usgs/quake/ci37868007", "--json")
	require.NotEmpty(t, data.Parse(data.JSON(strings.Split(entries, "\n")[3])).Get("run").Str, "the worker's write names its run:\n"+entries)
	unsigned, err := http.Post(fmt.Sprint("http://", address), "application/json", strings.NewReader("{}"))
	require.NoError(t, err)
	require.NoError(t, unsigned.Body.Close())
	require.Equal(t, http.StatusUnauthorized, unsigned.StatusCode)
}
