// Package times has durations, periods and time zones as users write them. It never reads a clock.
package times

import (
	"cmp"
	"strconv"
	"time"

	"github.com/onset-engine/onset/domain/refusal"
)

// Day is always 24 hours, even when daylight saving changes.
const Day = 24 * time.Hour

// MaxAhead is the longest that anything can be set to wait, or be offset from a date. It is just over ten years.
const MaxAhead = 3660 * Day

// Duration is written as "90s", "6h", "3d" or "1d12h".
type Duration time.Duration

// Spelling implements data.Spelled.
func (Duration) Spelling() string { return `a duration with its unit, such as "30s", "6h" or "3d"` }

// DurationText is a duration that is kept as it was written, because it can be a template or count calendar days.
type DurationText string

// Spelling implements data.Spelled.
func (DurationText) Spelling() string { return Duration(0).Spelling() }

// Or returns the duration, or a default when it is unset.
func (d Duration) Or(fallback time.Duration) time.Duration { return cmp.Or(time.Duration(d), fallback) }

func (d Duration) String() string {
	for _, unit := range []struct {
		size time.Duration
		name string
	}{{Day, "d"}, {time.Hour, "h"}, {time.Minute, "m"}, {time.Second, "s"}} {
		// One day reads better as 24h.
		if n := time.Duration(d) / unit.size; n > 0 && time.Duration(d)%unit.size == 0 && (unit.size != Day || n > 1) {
			return strconv.FormatInt(int64(n), 10) + unit.name
		}
	}
	return time.Duration(d).String()
}

// MarshalText writes the largest unit that is exact.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reads a duration that is not negative.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := ParseDuration(string(text))
	if err == nil && parsed < 0 {
		return refusal.ErrInvalid.Because(`%.40q is not a duration that can be used here, as it is negative; write it like "90s", "6h" or "3d"`, text)
	}
	*d = Duration(parsed)
	return err
}

// Within refuses a duration that is set and outside the bounds.
func (d Duration) Within(field string, shortest, longest time.Duration) error {
	if d != 0 && (time.Duration(d) < shortest || time.Duration(d) > longest) {
		return refusal.Field(field, "must be between %s and %s", Duration(shortest), Duration(longest))
	}
	return nil
}

// Backoff returns a delay that starts at first and doubles with each try, up to longest.
func Backoff(tries int32, first, longest time.Duration) time.Duration {
	return min(first<<min(max(tries-1, 0), 20), longest)
}

// Earlier returns the earlier of two times.
func Earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// Later returns the later of two times.
func Later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// RoundUp returns the first time at or after t that PostgreSQL can store, so that a stored timer is never early.
func RoundUp(t time.Time) time.Time {
	return t.Add(time.Microsecond - 1).Truncate(time.Microsecond).UTC()
}
