package timer

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/times"
)

// These stand in place of a field, for when Onset last or first stored the record.
const (
	LastChanged = "@changed"
	FirstStored = "@created"
)

// Date says how the time to fire follows from a record.
type Date struct {
	Field    string             `json:"field" doc:"The dotted path of a date, or @changed or @created for when Onset last or first stored the record"`
	Offset   times.DurationText `json:"offset,omitzero" doc:"Such as -3d or 2h. Days and weeks keep the time of day when the clocks change."`
	Time     string             `json:"time,omitzero" doc:"The time of day, such as 09:00. Default: the date's own, or midnight"`
	Timezone string             `json:"timezone,omitzero" doc:"For the time of day, and for dates that name no zone. Default: the workspace's"`
	Repeat   string             `json:"repeat,omitzero" enum:"yearly"`

	path  data.Path
	days  int
	exact time.Duration
	clock time.Duration
	zone  *time.Location
}

// Compile validates the settings and prepares them for use.
func (d *Date) Compile() (err error) {
	switch d.path = data.ParsePath(d.Field); {
	case strings.TrimSpace(d.Field) == "":
		return refusal.Field("field", "is required: the path of a date in the record, @changed or @created")
	case strings.HasPrefix(d.Field, "@") && !d.IsStamp():
		return refusal.Field("field", "%.40q is not known; the fields that begin with @ are @changed and @created", d.Field)
	case d.Repeat != "" && d.Repeat != "yearly":
		return refusal.Field("repeat", `is "yearly", or left out`)
	}
	if d.zone, err = times.LoadZone(cmp.Or(d.Timezone, "UTC")); err != nil {
		return err
	}
	clock, err := time.Parse("15:04", cmp.Or(d.Time, "00:00"))
	if d.clock = sinceMidnight(clock); err != nil {
		return refusal.Field("time", `is a time of day such as "09:00"`)
	}
	return d.compileOffset()
}

func (d *Date) compileOffset() (err error) {
	d.days, d.exact, err = times.ParseOffset(cmp.Or(string(d.Offset), "0"))
	switch whole := time.Duration(d.days)*times.Day + d.exact; {
	case err != nil:
		return refusal.Within("offset", err)
	case d.Time != "" && d.exact != 0:
		return refusal.Field("offset", `must be whole days such as "-3d", because time sets the time of day`)
	case d.IsStamp() && d.Repeat == "" && whole <= 0:
		return refusal.Field("offset", `must come after %s, such as "10m"`, d.Field)
	default:
		return times.Duration(whole.Abs()).Within("offset", Shortest, times.MaxAhead)
	}
}

// IsStamp reports whether the date is a time at which Onset stored the record.
func (d *Date) IsStamp() bool { return d.Field == LastChanged || d.Field == FirstStored }

func sinceMidnight(wall time.Time) time.Duration { return wall.Sub(wall.Truncate(times.Day)) }

// value is a date that a record has. Without a zone, it is what the clocks show, and is kept as a time in UTC.
type value struct {
	time.Time
	zoned, found bool
}

// Numbers are Unix seconds from firstSeconds on, which is March 1973, and Unix milliseconds from firstMillis on. Smaller
// numbers are more likely to be days, years or ids.
const (
	firstSeconds = 1e8
	firstMillis  = 1e11
	tooLarge     = 1e14
)

// neverFrom is the first year that stands for "never", as 9999 does in many systems.
const neverFrom = 9000

// isEndOfTime reports whether some Unix seconds are on 31 December 9999 in any zone.
func isEndOfTime(seconds float64) bool {
	const lastNoon, day = 253_402_257_600, 24 * 60 * 60
	return math.Abs(seconds-lastNoon) < day+day/12
}

// valueIn reads the date of a record. It is not found if the field is missing, null, empty or "never".
func (d *Date) valueIn(v Version) (value, error) {
	switch {
	case v.Data == nil:
		return value{}, nil
	case d.Field == LastChanged:
		return value{v.At.UTC(), true, true}, nil
	case d.Field == FirstStored:
		return value{v.Created.UTC(), true, true}, nil
	}
	return d.fromText(d.path.In(v.Data).String())
}

func (d *Date) fromText(text string) (value, error) {
	text = strings.TrimSpace(text)
	if isNumber(text) {
		return d.fromNumber(text)
	} else if t, ok := data.ParseTime(text); ok {
		return value{t.UTC().Truncate(time.Microsecond), data.HasZone(text), t.Year() < neverFrom}, nil
	} else if text == "" {
		return value{}, nil
	}
	return value{}, fmt.Errorf("%s: %.60q %s", d.Field, text, data.WhyNoTime(text))
}

// isNumber rules out the usual spelling of a date first, which is much quicker.
func isNumber(text string) bool {
	if len(text) >= len(time.DateOnly) && text[4] == '-' && text[7] == '-' {
		return false
	}
	_, is := data.NumberIn(text)
	return is
}

func (d *Date) fromNumber(text string) (value, error) {
	switch n, _ := strconv.ParseFloat(text, 64); {
	case isEndOfTime(n), isEndOfTime(n / 1000):
		return value{}, nil
	case math.Abs(n) < firstSeconds || math.Abs(n) >= tooLarge || n <= -tooLarge/10:
		return value{}, fmt.Errorf("%s: %.40s is neither Unix seconds nor Unix milliseconds; write it like 2027-01-31", d.Field, text)
	case math.Abs(n) < firstMillis:
		return value{time.UnixMicro(int64(math.Round(n * 1e6))).UTC(), true, true}, nil
	default:
		return value{time.UnixMilli(int64(n)).UTC(), true, true}, nil
	}
}

// Occurrence is one time at which a date makes a trigger fire.
type Occurrence struct {
	// Date identifies the occurrence. It is the record's date, or its anniversary, before any offset.
	Date time.Time
	Due  time.Time
}

// after returns the occurrence that is some years after a date. In other years, 29 February is the 28th.
func (d *Date) after(v value, years int) Occurrence {
	wall, o := v.Time, Occurrence{Date: anniversary(v.Time, years), Due: v.Time}
	if v.zoned {
		wall = times.Wall(v.Time, d.zone)
	}
	moved := anniversary(wall, years).AddDate(0, 0, d.days)
	if d.Time != "" {
		moved = moved.Truncate(times.Day).Add(d.clock)
	}
	if !v.zoned || !moved.Equal(wall) {
		o.Due = times.Instant(moved, d.zone)
	}
	o.Due, _ = data.BoundTime(times.RoundUp(o.Due.Add(d.exact)))
	return o
}

func anniversary(t time.Time, years int) time.Time {
	later := t.AddDate(years, 0, 0)
	if later.Day() != t.Day() {
		return later.AddDate(0, 0, -1)
	}
	return later
}

// yearsUntil returns how many years after a date its first occurrence is that is not due before a time.
func (d *Date) yearsUntil(v value, from time.Time) (years int) {
	if d.Repeat == "" {
		return 0
	} else if d.IsStamp() {
		from = times.Later(from, v.Add(time.Microsecond))
	}
	years = max(from.Year()-d.after(v, 0).Due.Year()-1, 0)
	for d.after(v, years).Due.Before(from) {
		years++
	}
	return years
}

// Latest returns the last occurrence of a record's date that is due before a time, if there is one.
func (d *Date) Latest(record Version, before time.Time) (_ Occurrence, found bool, _ error) {
	v, err := d.valueIn(record)
	if !v.found {
		return Occurrence{}, false, err
	}
	o := d.after(v, max(d.yearsUntil(v, before)-1, 0))
	return o, o.Due.Before(before) && (!d.IsStamp() || d.Repeat == "" || o.Due.After(v.Time)), nil
}
