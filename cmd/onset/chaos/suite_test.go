package main

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/chaos/checker"
	"github.com/onset-engine/onset/cmd/onset/chaos/dbfault"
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

func requireBroken(t *testing.T, f checker.Findings, p checker.Promise, how string) {
	t.Helper()
	require.Contains(t, strings.Join(f[p].Samples, "\n"), how, f.String())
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
	v.Merge("during the faults", s.Findings)
	require.Zero(t, v.Count(), v.String())
	require.Len(t, s.struck, plan.Faults)
	require.GreaterOrEqual(t, int64(v.totals[checker.ChangesStored]), plan.Changes)
	require.NotContains(t, v.totals[checker.HeldByConcurrency:checker.MergedBlocks+1], 0, "the load missed a feature")

	t.Run("planted in an export", func(t *testing.T) { plantInExport(t, s.load.tenants[0]) })
	t.Run("planted in the merges", func(t *testing.T) { plantInMerges(t, cluster, s.load.tenants[1]) })
	t.Run("planted in the database", func(t *testing.T) { plantInDatabase(t, cluster, s.load.tenants[0]) })
	t.Run("planted in a block", func(t *testing.T) { plantInBlock(t, cluster, s.load.tenants[0]) })
}

// releasesAWindow reports whether a line releases a debounced run. The checker judges such a run by what it gathered instead.
func releasesAWindow(line string) bool {
	return strings.Contains(line, `"type":"run.released"`) && strings.Contains(line, `"trigger":"`+checker.Debounced+`"`)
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
		broken  checker.Promise
		how     string
	}{
		{`"type":"record.created"`, 0, checker.WritesKept, "was answered, and is not in the log"},
		{`"type":"record.created"`, 2, checker.WritesKept, "is doubled"},
		{`"cause":{"kind":"activity"`, 2, checker.RunsOnce, "is doubled"},
		{`"cause":{"kind":"schedule"`, 0, checker.RunsOnce, "was owed, and is not in the log"},
		{`"cause":{"kind":"schedule"`, 2, checker.RunsOnce, "is doubled"},
		{`"cause":{"kind":"event"`, 2, checker.RunsOnce, "is doubled"},
		{`"type":"activity.counted"`, 0, checker.RunsOnce, "was owed, and is not in the log"},
		{`"type":"step.started"`, 2, checker.LeasesExclusive, "was live"},
		{`"type":"run.finished"`, 0, checker.LeasesExclusive, "never finished"},
		{`"type":"run.finished"`, 2, checker.LeasesExclusive, "is not under way"},
		{`"type":"parcel","version"`, 0, checker.WritesKept, "was answered, and is not in the log"},
		{`"type":"shipment","version"`, 2, checker.WritesKept, "is doubled"},
		{`"type":"run.released"`, 2, checker.LimitsKept, "passed its limit twice"},
		{`"type":"run.gathered"`, 0, checker.LimitsKept, "before it had passed its limit"},
	} {
		i := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, planted.holding) && !releasesAWindow(line) })
		require.NotEqual(t, -1, i, planted.holding)
		spoiled := slices.Concat(lines[:i], slices.Repeat(lines[i:i+1], planted.copies), lines[i+1:])

		found, _, err := checker.Check(tenant.observed, strings.NewReader(strings.Join(spoiled, "")))

		require.NoError(t, err)
		requireBroken(t, found, planted.broken, planted.how)
	}
	var erased event.Position
	for erased = range tenant.observed.Erased {
		break
	}
	for _, planted := range []struct {
		old, new string // what is replaced throughout the export
		broken   checker.Promise
		how      string
	}{
		{`"hold":"concurrency_limit"`, `"hole":0`, checker.LimitsKept, "held the only place"},
		{`"hold":"throttled"`, `"hole":0`, checker.LimitsKept, "passed a throttle in"},
		{`"hold":"debounced"`, `"hole":0`, checker.LimitsKept, "was not debounced"},
		{`"payload":[`, `"payload":[0,`, checker.LimitsKept, "gathered the inputs"},
		{`"ends":`, `"ended":`, checker.WritesKept, "is not in the transaction"},
		{fmt.Sprintf(`"position":%d,`, erased), fmt.Sprintf(`"position":%d,"payload":{"id":"1"},`, erased), checker.ErasedGone, "still holds erased data"},
		{`"payload":{"name"`, `"lost":{"name"`, checker.ErasedGone, "which nobody erased"},
	} {
		require.True(t, strings.Contains(string(text), planted.old), planted.old)

		found, _, err := checker.Check(tenant.observed, strings.NewReader(strings.ReplaceAll(string(text), planted.old, planted.new)))

		require.NoError(t, err)
		requireBroken(t, found, planted.broken, planted.how)
	}
}

// plantInMerges checks a workspace that has a long log by its head, and no merged block.
func plantInMerges(t *testing.T, cluster *cluster, victim *tenant) {
	const stopped = 1000
	require.NoError(t, cluster.exec(t.Context(), fmt.Sprintf(`
		INSERT INTO onset.heads SELECT (jsonb_populate_record(h, '{"workspace": %d, "merged": 0}')).* FROM onset.heads h WHERE workspace = %d`, stopped, victim.id())))
	var v checkResult

	err := v.checkMerges(t.Context(), cluster, &tenant{client: client{key: fmt.Sprintf("onset_%d_", stopped)}, observed: victim.observed})

	require.NoError(t, errors.Join(err, cluster.exec(t.Context(), fmt.Sprint(`DELETE FROM onset.heads WHERE workspace = `, stopped))))
	requireBroken(t, v.Findings, checker.BlocksMerged, "no block holds two commits")
	requireBroken(t, v.Findings, checker.BlocksMerged, "merging has stopped")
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
	requireBroken(t, v.Findings, checker.RunsOnce, "is doubled")
	requireBroken(t, v.Findings, checker.RebuildEqual, "answers")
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

func TestExtra_AFullDiskIsNamedAndTheNodesRecoverFromIt(t *testing.T) {
	t.Parallel()
	cluster, err := startCluster(t.Context(), buildOnset(t), 2, true, (*cluster).mountDisk)
	if errors.Is(err, dbfault.ErrUnsupported) {
		t.Skip(err)
	}
	require.NoError(t, err)
	defer cluster.close(false)
	s := &injector{cluster: cluster, struck: map[string]int{}}
	s.probe, err = newLeaseProbe(t.Context(), cluster)
	defer s.probe.close()
	require.NoError(t, err)

	for _, kind := range diskFaults {
		require.NoError(t, (&injection{injector: s, fault: kind, ctx: t.Context(), random: rand.New(rand.NewPCG(1, 1))}).run(), kind.name)

		_, err = s.probe.succeed(t.Context(), s.probe.largeWrite())
		require.NoError(t, err)
	}
	var v checkResult
	require.NoError(t, errors.Join(v.verifyProjections(t.Context(), cluster), v.readLogs(cluster)))
	require.Zero(t, v.Count(), v.String())
}
