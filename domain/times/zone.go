package times

import (
	"path"
	"sync"
	"time"

	"github.com/onset-engine/onset/domain/refusal"
)

// zones caches time zones by name, so that all schedules in a zone share its rules.
var zones sync.Map

// LoadZone finds an IANA time zone.
func LoadZone(name string) (*time.Location, error) {
	if zone, loaded := zones.Load(name); loaded {
		return zone.(*time.Location), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" || name != path.Clean(name) {
		return nil, refusal.Field("timezone", `%.60q is not an IANA time zone; write it like "Europe/Berlin"`, name)
	}
	zones.Store(name, zone)
	return zone, nil
}

// Wall returns what a zone's clocks show at an instant, as a time in UTC.
func Wall(instant time.Time, zone *time.Location) time.Time {
	return instant.UTC().Add(offsetAt(instant, zone))
}

// Instant returns when a zone's clocks first show a time, which is given in UTC. If the clocks skip that time, it returns
// the end of the gap.
func Instant(wall time.Time, zone *time.Location) time.Time {
	before := wall.Add(-offsetAt(wall.Add(-Day), zone))
	if Wall(before, zone).Equal(wall) {
		return before
	} else if after := wall.Add(-offsetAt(wall.Add(Day), zone)); Wall(after, zone).Equal(wall) {
		return after
	}
	gapEnd, _ := before.In(zone).ZoneBounds()
	return gapEnd.UTC()
}

func offsetAt(instant time.Time, zone *time.Location) time.Duration {
	_, seconds := instant.In(zone).Zone()
	return time.Duration(seconds) * time.Second
}
