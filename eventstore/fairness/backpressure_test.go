package fairness

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/event"
)

func held(b *Backpressure, workspace event.WorkspaceID) time.Duration {
	return heldAt(b, workspace, Intake)
}

func heldAt(b *Backpressure, workspace event.WorkspaceID, stage Stage) time.Duration {
	began := time.Now()
	b.Wait(workspace, stage)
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

func TestAStageThatIsBehindHoldsBackTheEarlierStagesUntilItHasCaughtUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b Backpressure
		b.Report(loud, Evaluation, true)
		require.Zero(t, held(&b, quiet))
		require.Zero(t, heldAt(&b, loud, Evaluation))

		time.AfterFunc(10*recheck-1, func() { b.Report(loud, Evaluation, false) })
		require.Equal(t, 10*recheck, held(&b, loud))
	})
}

func TestAStageThatStaysBehindStopsHoldingBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b Backpressure
		var total time.Duration
		for range 10 {
			b.Report(loud, Steps, true)
			total += heldAt(&b, loud, Evaluation)
		}
		require.Equal(t, lateUntil, total)

		b.Report(loud, Steps, false)
		b.Report(loud, Steps, true)
		require.Equal(t, longestHold, held(&b, loud))
	})
}

func TestWorkIsLateOnlyWhileHoldingBackCanSaveItsFlush(t *testing.T) {
	require.False(t, IsLate(lateFrom))
	require.True(t, IsLate(lateFrom+1))
	require.False(t, IsLate(time.Hour))
}
