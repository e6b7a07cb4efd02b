package workspace

import (
	"time"

	"github.com/onset-engine/onset/domain/refusal"
)

// RunQuota bounds the runs that start in a calendar day or month, in UTC.
type RunQuota struct {
	Limit int64  `json:"limit"`
	Per   string `json:"per" enum:"day,month"`
}

func (q *RunQuota) check() error {
	switch {
	case q == nil:
		return nil
	case q.Limit < 0:
		return refusal.Field("limit", "cannot be negative")
	case q.Per != "day" && q.Per != "month":
		return refusal.Field("per", `is "day" or "month"`)
	}
	return nil
}

// Usage counts the runs that were queued on the day of the latest run, and in its month.
type Usage struct {
	Latest     time.Time
	Day, Month int64
}

// Add counts more runs.
func (u Usage) Add(runs int64, now time.Time) Usage {
	year, month, day := now.UTC().Date()
	lastYear, lastMonth, lastDay := u.Latest.UTC().Date()
	if year != lastYear || month != lastMonth {
		u = Usage{}
	} else if day != lastDay {
		u.Day = 0
	}
	return Usage{now, u.Day + runs, u.Month + runs}
}

// Allows reports whether a number of additional runs fits in the quota. A nil quota has no limit.
func (q *RunQuota) Allows(u Usage, runs int, now time.Time) bool {
	if q == nil {
		return true
	}
	u = u.Add(int64(runs), now)
	return q.counted(u.Day, u.Month) <= q.Limit
}

// IsUsedUp reports whether the quota allows no further run, after the runs of a day and of its month.
func (q *RunQuota) IsUsedUp(day, month int64) bool { return q.counted(day, month) >= q.Limit }

func (q *RunQuota) counted(day, month int64) int64 {
	if q.Per == "day" {
		return day
	}
	return month
}
