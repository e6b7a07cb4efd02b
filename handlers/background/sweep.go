package background

import (
	"slices"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/timeline"
)

func sweep(j *Job, order domain.SweepOrder) error {
	r := revisit{period: order.Period, origin: domain.Sweep}
	r.atEnd = func(tx *eventstore.Tx) {
		tx.Emit(domain.Draft{Fact: &domain.SweepCovered{Task: j.ID, Period: order.Period}})
	}
	r.candidate = func(s *eventstore.Session) (func(domain.Activity, timeline.Latest) []domain.Watcher, error) {
		var all []domain.History
		j.Catalogs.Latest(s, func(c *domain.Catalog) { all = c.Histories() })
		return sweeping(all), nil
	}
	return r.step(j)
}

// sweeping asks only the triggers that can have something to make up for: those
// that reach back before they were made, and those that errored on the activity.
func sweeping(all []domain.History) func(domain.Activity, timeline.Latest) []domain.Watcher {
	byName := map[string]domain.History{}
	var late []string
	for _, h := range all {
		if byName[h.Name] = h; h.ApplyFrom.Before(h.CreatedAt) {
			late = append(late, h.Name)
		}
	}
	return func(a domain.Activity, latest timeline.Latest) (watchers []domain.Watcher) {
		names := slices.Concat(late, latest.With(a.Position, domain.OutcomeErrored))
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			if h, live := byName[name]; live && h.Mismatch(a) == "" && h.Sweeps(a, latest.Of(a.Position, name)) {
				watchers = append(watchers, h.Watcher)
			}
		}
		return watchers
	}
}
