package analysis

import (
	"maps"
	"slices"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/runs"
	"github.com/onset-engine/onset/projections/runview"
)

// ReplayOutlook is what a user should know before replaying an activity or a call.
type ReplayOutlook struct {
	IsCall bool
	// Runs counts the trigger's earlier runs for it that have begun or may still begin. A replay may repeat them.
	Runs int
}

// ForeseeReplay returns the outlook of a replay, or the refusal that the replay would get.
func ForeseeReplay(c *call.Call, activity event.ID, trigger string) (ReplayOutlook, error) {
	x, err := Explain(c, activity, trigger)
	if err != nil {
		return ReplayOutlook{}, err
	}
	earlier := map[event.Position]bool{}
	ids := append(slices.Clone(x.Runs), x.Replay)
	for _, entry := range x.Entries {
		ids = append(ids, entry.Runs...)
	}
	for _, id := range slices.DeleteFunc(ids, event.ID.IsZero) {
		earlier[id.Position()] = true
	}
	return call.Query(c, func(s *eventstore.Session) (ReplayOutlook, error) {
		outlook := ReplayOutlook{IsCall: len(x.Runs) > 0}
		for _, ref := range runview.In(s).Find(s.Events(slices.Sorted(maps.Keys(earlier)))...) {
			if ref.ShownStatus() != run.Skipped {
				outlook.Runs++
			}
		}
		return outlook, replayRefusal(c, s, activity, trigger)
	}, runview.Projection.Name())
}

func replayRefusal(c *call.Call, s *eventstore.Session, activity event.ID, trigger string) (refused error) {
	c.Node.Catalogs.Latest(s, func(cat *catalog.Catalog) { refused = runs.CheckReplay(s, cat, activity, trigger) })
	return refused
}
