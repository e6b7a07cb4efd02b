package main

import (
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/http/client"
)

func TestWorkTurnsAScriptIntoAWorker(t *testing.T) {
	t.Parallel()
	s := newSite(t).serve()
	s.apply(invoicing)
	const script = `case $(cat) in
		*'"n":1'*) echo '{"total": 9007199254740993}' ;;
		*'"n":2'*) echo "plain text" ;;
		*'"n":3'*) echo "no such client" >&2; exit 3 ;;
		*'"n":4'*) sleep 60 ;;
		*'"n":5'*) echo started >&2; sleep 2 ;;
	esac`
	worker := s.start("work", "invoice", "-c", "4", "--timeout", "3s", "--lease", "1500ms", "--", "sh", "-c", script)
	s.sell(1, 2, 3, 4, 5)
	worker.await("started")
	require.Zero(t, worker.signal(syscall.SIGINT), worker.output())

	runs := map[string]client.Run{}
	for _, run := range s.runs("") {
		runs[run.Cause.Record.ID] = run
	}
	require.Equal(t, `{"total":9007199254740993}`, string(runs["1"].Output))
	require.Equal(t, `"plain text"`, string(runs["2"].Output))
	require.Equal(t, "exit status 3: no such client", runs["3"].Message)
	require.Contains(t, runs["4"].Message, "longer than the timeout")
	require.Equal(t, "succeeded", runs["5"].Status, "it outlasted its first lease, and the interrupt")
	require.Len(t, runs["5"].Steps[0].Attempts, 1)
}

func TestWorkHandsBackWhatOutlastsTheGrace(t *testing.T) {
	t.Parallel()
	s := newSite(t).serve()
	s.apply(invoicing)
	s.sell(1)
	worker := s.start("work", "invoice", "--grace", "10ms", "--lease", "1h", "--", "sh", "-c", "echo started >&2; sleep 60")
	worker.await("started")
	require.Zero(t, worker.signal(syscall.SIGTERM), worker.output())
	eventually(t, "the step to come again", func() bool { return len(s.work()) == 1 })
}

func TestWorkStopsAStepWhoseRunIsCancelled(t *testing.T) {
	t.Parallel()
	s := newSite(t).serve()
	s.apply(invoicing)
	s.sell(1)
	worker := s.start("work", "invoice", "--lease", "1s", "--", "sh", "-c", `echo "started $ONSET_RUN" >&2; sleep 60`)
	_, err := s.api.CancelRun(t.Context(), worker.await(`started (\S+)\n`))
	require.NoError(t, err)
	worker.await("interrupted")
	s.with("ONSET_API_KEY=wrong").fails(exit.Denied, "work", "invoice", "--", "true")
}

func TestWorkTakesAResultFromAFile(t *testing.T) {
	t.Parallel()
	s, temporary := newSite(t).serve(), t.TempDir()
	s.apply(invoicing)
	const script = `echo "a stray print"; case $(cat) in
		*'"n":1'*) printf '\357\273\277{"total": 9007199254740993}\r\n' > "$ONSET_RESULT_FILE" ;;
		*'"n":2'*) ;;
		*'"n":3'*) echo '{}' > "$ONSET_RESULT_FILE"; printf '  at line 7\n\nno such client\n' >&2; exit 3 ;;
		*'"n":4'*) head -c 1048577 /dev/zero > "$ONSET_RESULT_FILE" ;;
		*'"n":5'*) mkfifo "$ONSET_RESULT_FILE" ;;
	esac`
	s.sell(1, 2, 3, 4, 5)
	s.with("TMPDIR="+temporary).start("work", "invoice", "-c", "5", "--result", "file", "--", "sh", "-c", script)

	runs := map[string]client.Run{}
	eventually(t, "the runs to end", func() bool { return len(s.runs("succeeded"))+len(s.runs("failed")) == 5 })
	for _, run := range s.runs("") {
		runs[run.Cause.Record.ID] = run
	}
	require.Equal(t, `{"total":9007199254740993}`, string(runs["1"].Output))
	require.Equal(t, "succeeded", runs["2"].Status)
	require.NotContains(t, string(runs["2"].Output), "stray")
	require.Equal(t, "exit status 3: no such client\n\na stray print\n  at line 7\nno such client", runs["3"].Message)
	require.Contains(t, s.ok("runs", runs["3"].ID), "exit status 3: no such client\n  a stray print\n    at line 7\n  no such client\n")
	require.Contains(t, runs["4"].Message, "limit of 1 MiB")
	require.Contains(t, runs["5"].Message, "other than a file")
	left, err := os.ReadDir(temporary)
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestWorkReportsAFinalFailureOrADelay(t *testing.T) {
	t.Parallel()
	s, temporary := newSite(t).serve(), t.TempDir()
	s.apply("workflows: {charge: {steps: [{id: card, kind: worker, retry: {}}]}}")
	const script = `echo "too many requests" >&2; order=$(sed 's/.*"input":"\([^"]*\)".*/\1/')
		[ "$order" = final ] && exit 65
		echo "$order" > "$ONSET_RETRY_AFTER_FILE"; exit 1`
	runs := map[string]string{}
	for _, order := range []string{"final", "1h", "7200", "soon"} {
		run, err := s.api.RunWorkflow(t.Context(), "charge", client.JSON(`"`+order+`"`))
		require.NoError(t, err)
		runs[order] = run.ID
	}
	worker := s.with("TMPDIR="+temporary).start("work", "charge", "--final-exit", "64,65", "--", "sh", "-c", script)

	require.InDelta(t, 3600, s.firstDelay(runs["1h"]).Seconds(), 1)
	require.InDelta(t, 7200, s.firstDelay(runs["7200"]).Seconds(), 1)
	require.InDelta(t, 1, s.firstDelay(runs["soon"]).Seconds(), 0.5)
	worker.await(`its delay was ignored: "soon"`)
	failed := s.runs("failed")
	require.Len(t, failed, 1)
	require.Equal(t, runs["final"]+" step_failed", failed[0].ID+" "+failed[0].Reason)
	require.Zero(t, worker.signal(syscall.SIGTERM), worker.output())
	left, err := os.ReadDir(temporary)
	require.NoError(t, err)
	require.Empty(t, left)
	s.fails(exit.Usage, "work", "charge", "--final-exit", "0", "--", "true")
}
