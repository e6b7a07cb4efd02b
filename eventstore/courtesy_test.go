package eventstore

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestALoudWorkspaceRestsOnlyBesideAQuietOneOnFewCores(t *testing.T) {
	const took = 100 * time.Millisecond
	c, now := &courtesy{cores: 2}, time.Now()
	loud, alsoLoud, quiet := &manner{workspace: 1}, &manner{workspace: 2}, &manner{workspace: 3}
	commit := func(m *manner, events int64) time.Duration {
		began := now
		now = now.Add(took)
		rest := c.rest(m, events, began, now)
		now = now.Add(rest)
		return rest
	}

	commit(loud, 1)
	require.Zero(t, commit(loud, loudCommit), "alone")
	now = now.Add(heededFor)
	commit(alsoLoud, loudCommit)
	commit(alsoLoud, 1)
	require.Zero(t, commit(loud, loudCommit), "beside another loud one")

	require.Zero(t, commit(quiet, 1))
	require.Equal(t, took, commit(loud, loudCommit))
	require.Zero(t, commit(loud, 1), "after a small commit")
	c.cores = 4
	require.Zero(t, commit(loud, loudCommit), "with cores to spare")
	c.cores, now = 2, now.Add(heededFor)
	require.Zero(t, commit(loud, loudCommit), "once the quiet one has gone")
}
