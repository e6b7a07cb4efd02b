package times_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/onset-engine/onset/domain/times"
)

func TestASkippedTimeIsTheEndOfTheGapAndARepeatedOneItsFirstPass(t *testing.T) {
	for _, c := range []struct{ zone, wall, want string }{
		{"Europe/Berlin", "2031-03-30 01:59:59", "2031-03-30T00:59:59Z"},
		{"Europe/Berlin", "2031-03-30 02:30:00", "2031-03-30T01:00:00Z"},
		{"Europe/Berlin", "2031-10-26 02:30:00", "2031-10-26T00:30:00Z"},
		{"Europe/Berlin", "2031-10-26 03:00:00", "2031-10-26T02:00:00Z"},
		{"America/New_York", "2031-03-09 02:00:00", "2031-03-09T07:00:00Z"},
		{"America/Sao_Paulo", "2018-11-04 00:00:00", "2018-11-04T03:00:00Z"},   // a day without a midnight
		{"Australia/Lord_Howe", "2031-10-05 02:15:00", "2031-10-04T15:30:00Z"}, // a gap of half an hour
		{"Pacific/Apia", "2011-12-30 09:00:00", "2011-12-30T10:00:00Z"},        // a whole day was skipped
	} {
		zone, err := times.LoadZone(c.zone)
		require.NoError(t, err)
		wall, err := time.Parse(time.DateTime, c.wall)
		require.NoError(t, err)
		require.Equal(t, c.want, times.Instant(wall, zone).Format(time.RFC3339), c)
	}
}

func TestAnInstantIsTheFirstAtWhichTheClocksHaveReachedATime(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		zone, err := times.LoadZone(rapid.SampledFrom([]string{"Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "Africa/Casablanca", "Pacific/Chatham"}).Draw(t, "zone"))
		require.NoError(t, err)
		_, change := time.Date(2020, time.Month(rapid.IntRange(1, 48).Draw(t, "month")), 1, 0, 0, 0, 0, zone).ZoneBounds()
		wall := times.Wall(change, zone).Add(time.Duration(rapid.IntRange(-150, 150).Draw(t, "minutes")) * time.Minute)

		want := wall.Add(-15 * time.Hour)
		for times.Wall(want, zone).Before(wall) {
			want = want.Add(time.Minute)
		}
		require.Equal(t, want, times.Instant(wall, zone))
	})
}
