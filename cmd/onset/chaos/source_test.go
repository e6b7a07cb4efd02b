package main

import (
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/chaos/checker"
)

func TestExtra_AConnectionLosesAndDoublesNothingUnderFaults(t *testing.T) {
	t.Parallel()
	cluster, err := startCluster(t.Context(), buildOnset(t), 2, true)
	require.NoError(t, err)
	defer func() { cluster.close(t.Failed()) }()
	f, err := follow(t.Context(), cluster)
	require.NoError(t, err)
	defer f.bank.stop()
	kinds := slices.DeleteFunc(f.faults(), func(kind fault) bool {
		return !slices.Contains([]string{"killed-in-transaction", "cut-after-commit", "database-crashed", "source-killed", "source-cut", "paused"}, kind.name)
	})

	require.NoError(t, f.underFaults(t.Context(), sourceCommand{Faults: len(kinds), Rate: 100, Seed: 1}, kinds))

	v, err := f.check(t.Context())
	require.NoError(t, err)
	require.Zero(t, v.Count(), v.String())
	require.Len(t, f.struck, 6)
	require.NotZero(t, v.totals[checker.ChangesStored])

	_, err = f.do(t.Context(), "PUT /v1/records/shop/branch/1", `{"id":1,"version":1}`)
	require.NoError(t, errors.Join(err, f.finishRuns(t.Context()), f.bank.exec(t.Context(), `INSERT INTO journal VALUES ('planted')`)))
	v, err = f.check(t.Context())
	require.NoError(t, err)
	requireBroken(t, v.Findings, checker.RunsOnce, "planted is missing")
	requireBroken(t, v.Findings, checker.RunsOnce, "branch updated 1 1 is one too many")
	requireBroken(t, v.Findings, checker.WritesKept, `the branch {"id":1,"version":1} is one too many`)
}
