package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore/block"
)

// shortForm strikes each kind of fault once, less some slow ones that
// cmd/onset/e2e/faults has. It leaves the time of a takeover to the command.
func shortForm() faultsCommand {
	plan := faultsCommand{
		Changes: 5000, Seed: 1, Takeover: waitTimeout,
		Without: []string{"frozen-in-copy", "frozen-on-checkpoint", "frozen-in-acknowledgement", "killed-on-lease"},
	}
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		plan.Without = append(plan.Without, skewFault)
	}
	plan.Faults = len(plan.kinds())
	return plan
}

func report(f findings) string {
	var text strings.Builder
	f.print(&text)
	return text.String()
}

func requireBroken(t *testing.T, f findings, p promise, how string) {
	t.Helper()
	require.Contains(t, strings.Join(f[p].samples, "\n"), how, report(f))
}

func buildOnset(t *testing.T) string {
	binary := filepath.Join(t.TempDir(), "onset")
	output, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-o", binary, "..").CombinedOutput()
	require.NoError(t, err, "%s", output)
	return binary
}

func TestExtra_ThePromisesHoldUnderFaultsAndTheCheckerSeesPlantedOnes(t *testing.T) {
	t.Parallel()
	cluster, err := startCluster(t.Context(), buildOnset(t), 3, true)
	require.NoError(t, err)
	defer func() { cluster.close(t.Failed()) }()
	plan := shortForm()

	s, err := plan.runFaults(t.Context(), cluster)

	require.NoError(t, err)
	v, err := checkPromises(t.Context(), cluster, s.load.tenants)
	require.NoError(t, err)
	v.merge("during the faults", s.findings)
	require.Zero(t, v.total(), report(v.findings))
	require.Len(t, s.struck, plan.Faults)
	require.GreaterOrEqual(t, int64(v.changes), plan.Changes)

	t.Run("planted in an export", func(t *testing.T) { plantInExport(t, s.load.tenants[0]) })
	t.Run("planted in the database", func(t *testing.T) { plantInDatabase(t, cluster, s.load.tenants[0]) })
	t.Run("planted in a block", func(t *testing.T) { plantInBlock(t, cluster, s.load.tenants[0]) })
}

func plantInExport(t *testing.T, tenant *tenant) {
	export, err := tenant.export(t.Context())
	require.NoError(t, err)
	defer export.Close()
	text, err := io.ReadAll(export)
	require.NoError(t, err)
	lines := slices.Collect(strings.Lines(string(text)))
	for _, planted := range []struct {
		holding string // the first line that does
		copies  int
		broken  promise
		how     string
	}{
		{`"type":"record.created"`, 0, writesKept, "was answered, and is not in the log"},
		{`"type":"record.created"`, 2, writesKept, "is doubled"},
		{`"cause":{"kind":"activity"`, 2, runsOnce, "is doubled"},
		{`"cause":{"kind":"schedule"`, 0, runsOnce, "was owed, and is not in the log"},
		{`"cause":{"kind":"schedule"`, 2, runsOnce, "is doubled"},
		{`"cause":{"kind":"event"`, 2, runsOnce, "is doubled"},
		{`"type":"activity.counted"`, 0, runsOnce, "was owed, and is not in the log"},
		{`"type":"step.started"`, 2, leasesExclusive, "was live"},
		{`"type":"run.finished"`, 0, leasesExclusive, "never finished"},
		{`"type":"run.finished"`, 2, leasesExclusive, "is not under way"},
	} {
		i := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, planted.holding) })
		require.NotEqual(t, -1, i, planted.holding)
		spoiled := slices.Concat(lines[:i], slices.Repeat(lines[i:i+1], planted.copies), lines[i+1:])

		found, _, err := check(tenant.observed, strings.NewReader(strings.Join(spoiled, "")))

		require.NoError(t, err)
		requireBroken(t, found, planted.broken, planted.how)
	}
}

// plantInDatabase has the evaluator forget how far it had read, so that the
// engine itself doubles runs, and drops a derived row.
func plantInDatabase(t *testing.T, cluster *cluster, victim *tenant) {
	require.NoError(t, cluster.exec(t.Context(), fmt.Sprintf(`
		UPDATE onset.heads SET epoch = epoch + 1 WHERE workspace = %[1]d;
		UPDATE onset.marks SET through = 0 WHERE workspace = %[1]d;
		UPDATE onset.checkpoints SET position = 0 WHERE workspace = %[1]d AND name = 'evaluator';
		DELETE FROM onset.answers WHERE workspace = %[1]d`, victim.id())))
	require.NoError(t, victim.catchUp(t.Context()))

	v, err := checkPromises(t.Context(), cluster, []*tenant{victim})

	require.NoError(t, err)
	requireBroken(t, v.findings, runsOnce, "is doubled")
	requireBroken(t, v.findings, rebuildEqual, "answers")
}

// plantInBlock alters a stored event. The export stops at that event's block, so the checks cannot pass.
func plantInBlock(t *testing.T, cluster *cluster, victim *tenant) {
	database := enginetest.Database{T: t, URL: cluster.postgres.URL()}
	altered := database.Tamper(event.WorkspaceID(victim.id()), 20, 20, func(r *block.Row) bool {
		r.Actor = "someone else"
		return true
	})[0]

	_, err := checkPromises(t.Context(), cluster, []*tenant{victim})

	require.ErrorContains(t, err, "audit "+victim.name)
	named := fmt.Sprintf("the log is damaged at positions %d to %d", altered.First, altered.Last)
	require.Eventually(t, func() bool {
		log, _ := os.ReadFile(victim.nodes[0].logFile())
		return strings.Contains(string(log), named)
	}, waitTimeout, 50*time.Millisecond, "the node does not say: %s", named)
}

func TestTheRecordNoticesALeaseOrAnIDThatChangesHands(t *testing.T) {
	r := newObservations()

	r.handed(7, attempt{step{1, "work"}, 1}, r.lastSlot)
	r.handed(7, attempt{step{1, "work"}, 1}, r.lastSlot)
	r.delivered(step{1, "call"}, "first", false)
	r.delivered(step{1, "call"}, "second", true)
	r.delivered(step{2, "call"}, "second", true)

	found, _, err := check(r, strings.NewReader(""))
	require.NoError(t, err)
	for _, how := range []string{"handed out twice", "under the ids first and second", "under one id", "is not in the log"} {
		requireBroken(t, found, leasesExclusive, how)
	}
}

func TestTheCheckerSeesATimerThatFiresEarlyOrTwice(t *testing.T) {
	at := time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC)
	line := func(position int, after time.Duration, kind, facts string) string {
		return fmt.Sprintf(`{"position":%d,"at":%q,"type":%q,"facts":{%s},"payload":{"data":{"n":7}}}`+"\n", position, at.Add(after).Format(time.RFC3339Nano), kind, facts)
	}
	fired := fmt.Sprintf(`"trigger":"invoice","cause":{"activity":"%s"}`, event.NewID(1, at, 1))
	r := newObservations()
	r.expect(firing{trigger: "invoice", number: 7}, 0)

	found, _, err := check(r, strings.NewReader(
		line(1, 0, "record.created", `"type":"invoice"`)+line(2, timerPeriod-time.Millisecond, "run.queued", fired)+line(3, timerPeriod, "run.queued", fired)))

	require.NoError(t, err)
	require.Equal(t, 1, found[neverEarly].count)
	requireBroken(t, found, neverEarly, "position 2 is 1ms early")
	requireBroken(t, found, runsOnce, "at position 3, is doubled")
}

func TestASoakFailsATableThatKeepsGrowing(t *testing.T) {
	sizes := func(queue int64) []int64 { return append([]int64{queue}, make([]int64, len(churned)-1)...) }

	require.NoError(t, checkLevel([][]int64{sizes(10_000), sizes(11_000)}))
	require.ErrorContains(t, checkLevel([][]int64{sizes(10_000), sizes(20_000)}), "queue grew")
}
