package schedule_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestCheckInterval(t *testing.T) {
	for _, c := range []struct {
		cron     string
		shortest time.Duration
		refusal  string
	}{
		{"*/5 * * * *", 5 * time.Minute, ""},
		{"0,3 * * * *", 5 * time.Minute, "00:00 and 00:03 are 3m apart, but the minimum is 5m"},
		{"0,58 * * * *", 5 * time.Minute, "00:58 and 01:00 are 2m apart"},
		{"0,58 9 * * *", 5 * time.Minute, ""},
		{"0,58 0,23 * * *", 5 * time.Minute, "23:58 and 00:00 the next day"},
		{"0,58 0,23 * * mon,wed", 5 * time.Minute, ""},
		{"0,58 0,23 1,31 jan,mar *", 5 * time.Minute, ""},
		{"0,58 0,23 1,31 jan,dec *", 5 * time.Minute, "the next day"},
		{"0 9 * * *", day, ""},
		{"0 9 * * mon,fri", 4 * day, "09:00 and 09:00 3 days later are 3d apart, but the minimum is 4d"},
		{"@monthly", 28 * day, ""},
		{"@monthly", 30 * day, "29d apart"},
		{"@yearly", 365 * day, ""},
		{"0 0 * feb 1#5", 20 * 365 * day, "days later"},
	} {
		err := parse(t, c.cron, "Europe/Berlin").CheckInterval(c.shortest)
		if c.refusal == "" {
			require.NoError(t, err, c.cron)
		} else {
			requireRefusal(t, err, "cron", c.refusal)
		}
	}
}
