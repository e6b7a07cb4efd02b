package fairness

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/event"
)

func held(b *Backpressure, workspace event.WorkspaceID) time.Duration {
	began := time.Now()
	b.Wait(workspace)
	return time.Since(began)
}

func TestLateWorkHoldsBackItsOwnWorkspaceInProportion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b Backpressure
		require.Zero(t, held(&b, loud))

		b.Note(loud, 3)
		b.Note(loud, 7)
		require.Zero(t, held(&b, quiet))
		require.Equal(t, 10*pauseForEach, held(&b, loud))
		require.Zero(t, held(&b, loud), "the pause is used up")

		b.Note(loud, 1_000_000)
		require.Equal(t, mostEarned, held(&b, loud))
	})
}

func TestEndlessLateWorkHoldsNobodyForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b Backpressure
		b.Note(loud, 1_000_000)
		waited := make(chan time.Duration, 1)
		go func() { waited <- held(&b, loud) }()

		for range 4 * longestHold / mostEarned {
			time.Sleep(mostEarned / 2)
			b.Note(loud, 1_000_000)
		}

		require.Equal(t, longestHold, <-waited)
	})
}

func TestWorkIsLateOnlyWhileHoldingBackCanSaveItsFlush(t *testing.T) {
	require.False(t, IsLate(lateFrom))
	require.True(t, IsLate(lateFrom+1))
	require.False(t, IsLate(time.Hour))
}
