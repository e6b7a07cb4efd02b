package times_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/onset-engine/onset/domain/times"
)

func TestADurationIsWrittenInItsLargestExactUnit(t *testing.T) {
	for text, want := range map[string]string{"90s": "90s", "120s": "2m", "1d": "24h", "72h": "3d", "1d12h": "36h", "1.5h": "90m", "250ms": "250ms", "0s": "0s"} {
		var d times.Duration
		require.NoError(t, d.UnmarshalText([]byte(text)))
		require.Equal(t, want, d.String())
	}
}

func TestWhatIsNoDurationIsRefused(t *testing.T) {
	for _, text := range []string{"", "5", "d", "-1s", "-1d", "1d-1h", "1y", "1mo", "P1M", "P1Y", "P", "1M", "1h 30", "99999999999d", "73000d73000d", "soon", "01:30", "-1 day, 23:00:00", "1,500s"} {
		require.ErrorContains(t, new(times.Duration).UnmarshalText([]byte(text)), "is not a duration", text)
	}
	for _, text := range []string{"1 month", "P1M", "2Y", "1M"} {
		require.ErrorContains(t, new(times.Duration).UnmarshalText([]byte(text)), "no fixed length", text)
	}
}

func TestADurationReadsBackAsItWasWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		unit := rapid.SampledFrom([]time.Duration{1, time.Millisecond, time.Second, time.Minute, time.Hour, times.Day}).Draw(t, "unit")
		written := times.Duration(time.Duration(rapid.IntRange(0, 36500).Draw(t, "n")) * unit)

		var read times.Duration
		require.NoError(t, read.UnmarshalText([]byte(written.String())))
		require.Equal(t, written, read)
	})
}

func TestSpellingsOfADuration(t *testing.T) {
	for want, spellings := range map[time.Duration][]string{
		36 * time.Hour:    {"36h", "1.5d", "1d12h", "1d 12h", "12h1d", " 1 day 12 hours ", "P1DT12H", "PT2160M", "+36h", "1 Day, 12 Hours", "1 day and 12 hours", "36H", "P1,5D", "P0Y0M1DT12H", "36:00:00", "1 day, 12:00:00"},
		-3 * times.Day:    {"-3d", "-72h", "-P3D"},
		14 * times.Day:    {"2w", "P2W", "2 weeks"},
		90 * time.Second:  {"1m30s", "90000ms", "1.5 min", "PT1M30S", "pt90s", "90000 milliseconds", "0:01:30.000"},
		0:                 {"0", "0s", "PT0S"},
		73000 * times.Day: {"36500d876000h"},
	} {
		for _, text := range spellings {
			got, err := times.ParseDuration(text)
			require.NoError(t, err, text)
			require.Equal(t, want, got, text)
		}
	}
}

func TestAnOffsetTellsCalendarDaysFromExactTime(t *testing.T) {
	for text, want := range map[string]struct {
		days int
		rest time.Duration
	}{
		"0": {}, "3d": {3, 0}, "72h": {0, 72 * time.Hour}, "-3d": {-3, 0}, "+2w": {14, 0}, "-1d12h": {-1, -12 * time.Hour},
		"1 week, 2 days and 5 minutes": {9, 5 * time.Minute}, "1.5d": {0, 36 * time.Hour}, "30 seconds": {0, 30 * time.Second},
		"P3DT12H": {3, 12 * time.Hour}, "-P1W": {-7, 0}, "P0,5D": {0, 12 * time.Hour}, "2 days 01:30:00": {2, 90 * time.Minute},
	} {
		days, rest, err := times.ParseOffset(text)
		require.NoError(t, err, text)
		require.Equal(t, want.days, days, text)
		require.Equal(t, want.rest, rest, text)
	}
	for _, text := range []string{"", "3", "1 month", "P1Y", "1d-2h", "99999999999999999999d"} {
		_, _, err := times.ParseOffset(text)
		require.Error(t, err, text)
	}
}
