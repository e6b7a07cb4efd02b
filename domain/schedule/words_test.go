package schedule_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWords(t *testing.T) {
	for cron, want := range map[string]string{
		"* * * * *":              "Every minute",
		"*/15 * * * *":           "Every 15 minutes",
		"*/25 * * * *":           "At minutes 0, 25 and 50 of every hour",
		"@HOURLY":                "Every hour",
		"30 * * * *":             "At minute 30 of every hour",
		"0 */6 * * *":            "Every 6 hours",
		"0 */5 * * *":            "Every 5 hours from 00:00 to 20:00",
		"*/15 9-17 * * 1-5":      "Every 15 minutes from 09:00 to 17:45, Monday to Friday",
		"0-10,30 9-11,15 * * *":  "At minutes 0 to 10 and 30 of hours 9 to 11 and 15",
		"@daily":                 "At 00:00, every day",
		"0,30 9,17 ? * *":        "At 09:00, 09:30, 17:00 and 17:30, every day",
		"0 9 * * mon-fri":        "At 09:00, Monday to Friday",
		"0 9 * * sat-sun":        "At 09:00, on Saturday and Sunday",
		"0 9 * * 7-2":            "At 09:00, on Monday, Tuesday and Sunday",
		"@weekly":                "At 00:00, on Sunday",
		"@yearly":                "At 00:00, on the 1st of January",
		"0 9 2,11-13,23,L * *":   "At 09:00, on the 2nd, 11th to 13th, 23rd and the last day of the month",
		"0 9 15W * *":            "At 09:00, on the weekday nearest the 15th of the month",
		"0 9 * nov thu#4":        "At 09:00, on the fourth Thursday of November",
		"0 9 * * mon,friL":       "At 09:00, on Monday and the last Friday of the month",
		"0 9 1 * 1":              "At 09:00, on the 1st of the month or on Monday",
		"0 9 1-31 * 1":           "At 09:00, every day",
		"0 9 */15 * 6,0":         "At 09:00, on the 1st, 16th and 31st of the month when that is Saturday or Sunday",
		"0 9 * jun,jul *":        "At 09:00, every day in June and July",
		"0 9 * jan-mar mon-fri":  "At 09:00, Monday to Friday, only in January to March",
		" 0\t9  30 February 1\n": "At 09:00, on the 30th of the month or on Monday, only in February",
	} {
		require.Equal(t, want+" (Europe/Berlin)", parse(t, cron, "Europe/Berlin").Words(), cron)
	}
}
