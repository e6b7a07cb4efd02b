package timer_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/timer"
	"github.com/onset-engine/onset/domain/times"
)

var now = time.Date(2031, 3, 3, 12, 0, 0, 0, time.UTC)

// dated returns the rule of an enabled date trigger. Its field is "d" by default.
func dated(t *testing.T, d timer.Date) timer.Rule {
	t.Helper()
	if d.Field == "" {
		d.Field = "d"
	}
	require.NoError(t, d.Compile())
	return timer.Rule{Enabled: true, Date: &d}
}

// with returns a record that was stored now, and whose field "d" has a value in JSON.
func with(value string) timer.Version {
	return timer.Version{At: now, Created: now, Data: data.JSON(`{"d":` + value + `}`)}
}

// said puts a step in a few words: when it is due, or why there is no timer.
func said(s timer.Step) string {
	if s.Sets() {
		return s.Due.Format(time.RFC3339Nano)
	}
	return string(s.Reason) + s.Error
}

func TestWhatADateMeans(t *testing.T) {
	berlin := dated(t, timer.Date{Timezone: "Europe/Berlin"})
	for value, want := range map[string]string{
		`"2031-04-02"`:                     "2031-04-01T22:00:00Z",
		`"2 April 2031"`:                   "2031-04-01T22:00:00Z",
		`"2031-04-02 09:30:00"`:            "2031-04-02T07:30:00Z",
		`"2031-04-02T09:30:00Z"`:           "2031-04-02T09:30:00Z",
		`"2031-04-02T09:30:00-05:00"`:      "2031-04-02T14:30:00Z",
		`"2031-04-02T09:30:00.123456789Z"`: "2031-04-02T09:30:00.123456Z",
		`"2031-03-30T02:30:00"`:            "2031-03-30T01:00:00Z",
		`"2031-10-26T02:30:00"`:            "2031-10-26T00:30:00Z",
		`"2031-10-26T02:30:00+01:00"`:      "2031-10-26T01:30:00Z",
		`1932888600`:                       "2031-04-02T09:30:00Z",
		`"1932888600"`:                     "2031-04-02T09:30:00Z",
		`1932888600.25`:                    "2031-04-02T09:30:00.25Z",
		`1932888600250`:                    "2031-04-02T09:30:00.25Z",
		`"2031-03-01"`:                     "date_passed",
		`null`:                             "date_cleared",
		`" "`:                              "date_cleared",
		`"9999-12-31"`:                     "date_cleared",
		`253402300799000`:                  "date_cleared",
		`253402300799`:                     "date_cleared",
	} {
		require.Equal(t, want, said(berlin.Arm(with(value), now)), value)
	}
	for _, value := range []string{`"soon"`, `"03/04/2031"`, `"2031-02-30"`, `20310402`, `0`, `1932888600250000`, `true`, `{}`, `[]`} {
		require.Contains(t, berlin.Arm(with(value), now).Error, "d: ", value)
	}
}

func TestDaysKeepTheTimeOfDayAndHoursAreExact(t *testing.T) {
	const afterTheChange = `"2031-03-30T12:00:00+02:00"`
	for _, c := range []struct{ offset, time, value, want string }{
		{"-1d", "", afterTheChange, "2031-03-29T11:00:00Z"},
		{"-24h", "", afterTheChange, "2031-03-29T10:00:00Z"},
		{"-1d2h", "", afterTheChange, "2031-03-29T09:00:00Z"},
		{"-1w", "09:00", afterTheChange, "2031-03-23T08:00:00Z"},
		{"", "09:00", `"2031-04-01T23:30:00Z"`, "2031-04-02T07:00:00Z"}, // it is already the 2nd in Berlin
		{"", "00:00", `"2031-04-02 18:00:00"`, "2031-04-01T22:00:00Z"},
	} {
		rule := dated(t, timer.Date{Offset: times.DurationText(c.offset), Time: c.time, Timezone: "Europe/Berlin"})
		require.Equal(t, c.want, said(rule.Arm(with(c.value), now)), c)
	}
}

func TestAYearlyDateComesEachYear(t *testing.T) {
	rule, born := dated(t, timer.Date{Repeat: "yearly", Offset: "-60d"}), with(`"1996-02-29"`)
	from := now
	for _, want := range []string{"2031-12-31T00:00:00Z", "2032-12-30T00:00:00Z", "2033-12-30T00:00:00Z"} {
		step := rule.Arm(born, from)
		require.Equal(t, want, said(step))
		from = step.Due.Add(time.Microsecond)

		latest, found, err := rule.Date.Latest(born, from)
		require.NoError(t, err)
		require.True(t, found)
		require.Equal(t, timer.Occurrence{Date: step.From, Due: step.Due}, latest)
	}
}

func TestTheAnniversaryOfACreationIsNotTheCreation(t *testing.T) {
	rule := dated(t, timer.Date{Field: timer.FirstStored, Repeat: "yearly"})
	require.Equal(t, "2032-03-03T12:00:00Z", said(rule.Arm(with("null"), now)))
	_, found, _ := rule.Date.Latest(with("null"), now.Add(time.Hour))
	require.False(t, found)
}

func TestDateSettingsThatAreRefused(t *testing.T) {
	for _, c := range []struct {
		timer.Date
		field string
	}{
		{timer.Date{Field: " "}, "field"},
		{timer.Date{Field: "@updated"}, "field"},
		{timer.Date{Field: "d", Repeat: "monthly"}, "repeat"},
		{timer.Date{Field: "d", Timezone: "Mars/Olympus"}, "timezone"},
		{timer.Date{Field: "d", Time: "25:00"}, "time"},
		{timer.Date{Field: "d", Offset: "1 month"}, "offset"},
		{timer.Date{Field: "d", Offset: "10ms"}, "offset"},
		{timer.Date{Field: "d", Offset: "-3661d"}, "offset"},
		{timer.Date{Field: "d", Offset: "2h", Time: "09:00"}, "offset"},
		{timer.Date{Field: timer.LastChanged}, "offset"},
		{timer.Date{Field: timer.FirstStored, Offset: "-1d"}, "offset"},
	} {
		require.ErrorContains(t, c.Compile(), c.field, c.Date)
	}
}
