// Package schedule turns cron expressions into instants, in any time zone.
//
// It is pure: it does no I/O and never reads the clock. This package checks
// the syntax and maps wall-clock readings to instants; gronx searches the wall
// clock, which it is given as values in UTC, where every day has 24 hours.
package schedule

import (
	"cmp"
	"fmt"
	"strings"
	"sync/atomic"
	"time"
	_ "time/tzdata" // Zones must load on a host that has none installed.

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/onset-engine/onset/domain/refusal"
)

// MaxLength is the most bytes that a cron expression may have.
const MaxLength = 512

// Schedule is a cron expression in a time zone. It is immutable, and safe for
// concurrent use.
type Schedule struct {
	clock    clock
	calendar calendar
	zone     *time.Location

	latest atomic.Pointer[nextSlot]
}

var shorthands = map[string]string{
	"@hourly":   "0 * * * *",
	"@daily":    "0 0 * * *",
	"@midnight": "0 0 * * *",
	"@weekly":   "0 0 * * 0",
	"@monthly":  "0 0 1 * *",
	"@yearly":   "0 0 1 1 *",
	"@annually": "0 0 1 1 *",
}

// Parse reads five cron fields, or a shorthand such as @daily. It refuses an
// expression whose date never comes. A nil zone is UTC.
func Parse(cron string, zone *time.Location) (*Schedule, error) {
	if s, known := parsed.Get(spelling{cron, zone}); known {
		return s, nil
	}
	s, err := parse(cron, zone)
	if err != nil {
		return nil, explain(cron, err)
	}
	parsed.Add(spelling{cron, zone}, s)
	return s, nil
}

type spelling struct {
	cron string
	zone *time.Location
}

// parsed caches schedules, so that triggers with the same timetable share one Schedule and its latest
// result.
var parsed, _ = lru.New[spelling, *Schedule](4096)

func parse(cron string, zone *time.Location) (*Schedule, error) {
	texts, err := split(cron)
	if err != nil {
		return nil, err
	}
	var fields [len(units)]field
	for i, u := range units {
		if fields[i], err = u.parse(texts[i]); err != nil {
			return nil, refuse("the %s field %.40q is malformed: %v", u.name, texts[i], err)
		}
	}
	s := &Schedule{clock: newClock(fields[0], fields[1]), calendar: newCalendar(fields[2], fields[3], fields[4]), zone: cmp.Or(zone, time.UTC)}
	if !s.calendar.hasMatch() {
		return nil, refuse("the date never comes: no day has day of month %.40q, month %.40q and day of week %.40q",
			texts[2], texts[3], texts[4])
	}
	return s, nil
}

// split returns exactly five fields, in lower case.
func split(cron string) ([]string, error) {
	const five = "minute, hour, day of month, month and day of week"
	if len(cron) > MaxLength {
		return nil, refuse("is longer than %d bytes; use ranges and steps to shorten it", MaxLength)
	}
	cron = strings.ToLower(strings.TrimSpace(cron))
	switch texts := strings.Fields(cmp.Or(shorthands[cron], cron)); {
	case len(texts) == len(units):
		return texts, nil
	case strings.HasPrefix(cron, "@"):
		return nil, refuse("%.40q is not a shorthand; use @hourly, @daily, @weekly, @monthly or @yearly", cron)
	case len(texts) == 6:
		return nil, refuse("has six fields, but seconds and years are not supported; write five: %s", five)
	default:
		return nil, refuse("needs five fields, not %d: %s", len(texts), five)
	}
}

func refuse(format string, args ...any) error { return refusal.Field("cron", format, args...) }

// At returns a schedule that fires on the same days, but only at the given time of day.
func (s *Schedule) At(hour, minute int) *Schedule {
	daily, _ := Parse(fmt.Sprintf("%d %d * * *", minute, hour), s.zone)
	return &Schedule{clock: daily.clock, calendar: s.calendar, zone: s.zone}
}

// In returns the schedule in another zone.
func (s *Schedule) In(zone *time.Location) *Schedule {
	return &Schedule{clock: s.clock, calendar: s.calendar, zone: zone}
}

// Zone returns the time zone that the schedule keeps to.
func (s *Schedule) Zone() *time.Location { return s.zone }
