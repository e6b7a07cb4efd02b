package schedule_test

import (
	"flag"
	"math"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/onset-engine/onset/domain/schedule"
)

// TestMain makes the properties repeatable. Flags on the command line still win.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "100", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// changes lists the hours in which a zone changes its offset in a year, and
// the year's last day, which is where ZoneBounds goes wrong.
func changes(zone *time.Location, year int) []time.Time {
	found := []time.Time{time.Date(year, 12, 31, 0, 0, 0, 0, time.UTC)}
	for t := time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC); t.Year() == year; t = t.Add(time.Hour) {
		if next := t.Add(time.Hour); reading(next, zone).Sub(reading(t, zone)) != time.Hour {
			found = append([]time.Time{next}, found...)
		}
	}
	return found
}

func TestNextAgreesWithTheOracleAroundClockChanges(t *testing.T) {
	t.Parallel()
	for name, year := range map[string]int{
		"Europe/Berlin": 2027, "America/New_York": 2040, "Australia/Lord_Howe": 2027, "America/Santiago": 2028,
		"Africa/Cairo": 2027, "Pacific/Apia": 2011, "Asia/Kathmandu": 1985, "America/Havana": 2027,
		"Antarctica/Troll": 2027, "Africa/Casablanca": 2025, "Pacific/Kwajalein": 1969, "America/Ciudad_Juarez": 2022,
	} {
		zone := load(t, name)
		instants := changes(zone, year)
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) { agreesNear(t, zone, rapid.SampledFrom(instants).Draw(t, "change")) }))
	}
}

func agreesNear(t *rapid.T, zone *time.Location, change time.Time) {
	near := reading(change.Add(-time.Hour), zone).Add(time.Duration(rapid.IntRange(0, 5).Draw(t, "near")) * 30 * time.Minute)
	o := drawOracle(t, near)
	s, err := schedule.Parse(o.cron(), zone)
	if err != nil {
		require.ErrorContains(t, err, "never comes")
		return
	}
	from := change.Add(time.Duration(rapid.IntRange(-900, 300).Draw(t, "from")) * 20 * time.Second)
	until, after := change.Add(26*time.Hour), from
	for _, want := range o.slots(zone, from, until) {
		require.Equal(t, want, s.Next(after), "%s after %s", o.cron(), after)
		after = want
	}
	require.True(t, s.Next(after).After(until), "%s after %s", o.cron(), after)
}

func TestNextAgreesWithTheOracleOverYears(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		from := at("2095-01-01T00:00:00Z").AddDate(0, 0, rapid.IntRange(0, 3000).Draw(t, "days"))
		o := drawOracle(t, from)
		o[0], o[1] = term{text: "0"}, term{text: "0"}
		s, err := schedule.Parse(o.cron(), time.UTC)
		dates := o.dates(from, 41)
		if len(dates) == 0 {
			require.ErrorContains(t, err, "never comes")
			return
		}
		require.NoError(t, err)
		after := from.Add(-1)
		for _, want := range dates[:min(len(dates), 60)] {
			require.Equal(t, want, s.Next(after), "%s after %s", o.cron(), after)
			after = want
		}
	})
}

func TestCheckIntervalAgreesWithTheOracle(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		o := drawOracle(t, at("2027-01-31T23:59:00Z"))
		if rapid.Bool().Draw(t, "one minute") {
			o[0] = dials[0].span("0", 0, 0, 1)
		}
		s, err := schedule.Parse(o.cron(), time.UTC)
		if err != nil {
			t.Skip()
		}
		closest := o.closest()
		if closest >= 365*day {
			t.Skip()
		}
		require.NoError(t, s.CheckInterval(closest), o.cron())
		require.Error(t, s.CheckInterval(closest+time.Second), o.cron())
	})
}

func (o oracle) closest() time.Duration {
	closest := time.Duration(math.MaxInt64)
	times, dates := o.times(), o.dates(at("2030-01-01T00:00:00Z"), 30)
	for i := 1; i < len(times); i++ {
		closest = min(closest, times[i]-times[i-1])
	}
	for i := 1; i < len(dates); i++ {
		closest = min(closest, dates[i].Add(times[0]).Sub(dates[i-1].Add(times[len(times)-1])))
	}
	return closest
}
