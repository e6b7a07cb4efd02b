package times_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/times"
)

func FuzzADurationIsRefusedOrReadsBackTheSame(f *testing.F) {
	for _, text := range []string{"90s", "-1d12h", "1.5 hours", "2w", "01:30:00", "P3DT12H", "1 day, 2:03:04.5", "3 months", "73000d", "1h and 5 min"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := times.ParseDuration(text)
		days, rest, offsetErr := times.ParseOffset(text)
		if err != nil {
			require.ErrorIs(t, err, refusal.ErrInvalid)
			require.ErrorContains(t, offsetErr, "is not a duration")
			return
		}
		again, err := times.ParseDuration(times.Duration(d).String())
		require.NoError(t, err)
		require.Equal(t, d, again)
		if standard, err := time.ParseDuration(text); err == nil {
			require.Equal(t, standard, d)
		}
		require.NoError(t, offsetErr)
		require.Equal(t, d, time.Duration(days)*times.Day+rest)
		require.False(t, days > 0 && rest < 0 || days < 0 && rest > 0, "%d days and %s", days, rest)
	})
}
