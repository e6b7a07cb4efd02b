package schedule_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/schedule"
)

func TestRepeatBecomesCron(t *testing.T) {
	for want, r := range map[string]schedule.Repeat{
		"*/5 * * * *":  {Every: "5m"},
		"*/10 * * * *": {Every: "10m"},
		"*/15 * * * *": {Every: "15m"},
		"*/30 * * * *": {Every: "30m"},
		"0 * * * *":    {Every: "hour"},
		"59 * * * *":   {Every: "hour", Minute: 59},
		"0 0 * * *":    {Every: "day"},
		"5 9 * * 0,1":  {Every: "week", At: "09:05", Weekdays: []string{"mon", "Sunday", "MON"}},
		"0 0 31 * *":   {Every: "month", Day: 31},
		"30 17 L * *":  {Every: "month", Day: schedule.LastDay, At: "17:30"},
	} {
		cron, err := r.Cron()
		require.NoError(t, err)
		require.Equal(t, want, cron)
		parse(t, cron, "UTC")
	}
}

func TestRepeatRefusesWhatDoesNotFit(t *testing.T) {
	for _, c := range []struct {
		repeat         schedule.Repeat
		field, message string
	}{
		{schedule.Repeat{}, "every", "must be 5m"},
		{schedule.Repeat{Every: "5m", Minute: 2}, "minute", "takes no other field"},
		{schedule.Repeat{Every: "hour", Minute: 60}, "minute", "0 to 59"},
		{schedule.Repeat{Every: "hour", At: "09:00"}, "at", "takes minute"},
		{schedule.Repeat{Every: "day", At: "24:00"}, "at", "not a time of day"},
		{schedule.Repeat{Every: "day", Weekdays: []string{"mon"}}, "weekdays", "does not apply"},
		{schedule.Repeat{Every: "week"}, "weekdays", "at least one"},
		{schedule.Repeat{Every: "week", Weekdays: []string{"mon", "1"}}, "weekdays[1]", "not a day"},
		{schedule.Repeat{Every: "week", Day: 1}, "day", "takes at and weekdays"},
		{schedule.Repeat{Every: "month"}, "day", "1 to 31"},
		{schedule.Repeat{Every: "month", Day: 32}, "day", "1 to 31"},
	} {
		_, err := c.repeat.Cron()
		requireRefusal(t, err, c.field, c.message)
	}
}
