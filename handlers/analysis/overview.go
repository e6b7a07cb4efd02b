package analysis

import (
	"math"
	"time"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/projections/incidentlog"
	"github.com/onset-engine/onset/projections/paging"
	"github.com/onset-engine/onset/projections/stats"
)

// Overview is a summary of a workspace.
type Overview struct {
	Incidents []incidentlog.Incident `json:"incidents" doc:"The newest 100 that are open"`
	stats.Series
	Concerns []Concern    `json:"triggers" doc:"Those that need attention now, whatever the period"`
	Types    []stats.Type `json:"record_types" doc:"The 1,000 that were written last, declared or not"`
}

// Concern is one problem with a trigger.
type Concern struct {
	Trigger      string          `json:"trigger" names:"trigger"`
	Kind         string          `json:"kind" enum:"errored,failed,quiet" doc:"Its rules errored, its runs failed, or it has stopped firing"`
	Count        int64           `json:"count,omitzero" doc:"Since the last day without any"`
	At           time.Time       `json:"at" doc:"Of the latest error, failure or firing"`
	Message      string          `json:"message,omitzero"`
	Record       *data.Reference `json:"record,omitzero"`
	Run          event.ID        `json:"run,omitzero"`
	LongestPause times.Duration  `json:"longest_pause,omitzero" doc:"Between its recent firings"`
}

// These are the kinds of concern.
const (
	RulesErrored = "errored"
	RunsFailed   = "failed"
	GoneQuiet    = "quiet"
)

// GetOverview reads the figures of a period, such as 24h.
func GetOverview(c *call.Call, period string) (Overview, error) {
	p, err := stats.PeriodOf(period)
	if err != nil {
		return Overview{}, err
	}
	return call.Query(c, func(s *eventstore.Session) (Overview, error) {
		return Overview{incidentlog.List(s, false, paging.Query{Before: math.MaxInt64, Limit: 100}).Items, stats.Read(s, p), concerns(c, s), stats.Types(s)}, nil
	}, stats.Projection.Name())
}

// WrittenTypes returns only the overview's list of record types.
func WrittenTypes(c *call.Call) ([]stats.Type, error) {
	return call.Query(c, func(s *eventstore.Session) ([]stats.Type, error) { return stats.Types(s), nil }, stats.Projection.Name())
}

// concerns lists the problems of enabled triggers. It leaves out disabled triggers, because someone has already dealt
// with them.
func concerns(c *call.Call, s *eventstore.Session) []Concern {
	var enabled []stats.Concern
	var hidden run.SecretUsers // nil for a role that may read every error
	all := stats.Concerns(s)
	c.Node.Catalogs.Latest(s, func(cat *catalog.Catalog) {
		if len(all) > 0 && access.MayBuild.Check(c.Role) != nil {
			hidden = catalog.SecretUsers(cat)
		}
		for _, concern := range all {
			if t := cat.Triggers[concern.Trigger]; t != nil && t.Enabled {
				enabled = append(enabled, concern)
				s.PrefetchEvent(concern.Errors.Latest.Position())
				s.PrefetchEvent(concern.Failures.Latest.Position())
			}
		}
	})
	concerns := []Concern{}
	for _, found := range enabled {
		for _, problem := range []stats.Streak{found.Errors, found.Failures} {
			if problem.Count > 0 {
				concerns = append(concerns, concernOf(s, found.Trigger, problem, hidden))
			}
		}
		if !found.QuietSince.IsZero() {
			concerns = append(concerns, Concern{Trigger: found.Trigger, Kind: GoneQuiet, At: found.QuietSince, LongestPause: times.Duration(found.LongestPause)})
		}
	}
	return concerns
}

func concernOf(s *eventstore.Session, triggerName string, problem stats.Streak, hidden run.SecretUsers) Concern {
	e := s.Event(problem.Latest.Position())
	concern := Concern{Trigger: triggerName, Count: problem.Count, At: e.At, Message: run.ResultOf(e).Message}
	switch f := e.Data.(type) {
	case *run.Finished:
		if concern.Kind, concern.Run = RunsFailed, f.Run; hidden != nil && hidden.Covers(f) {
			concern.Message = run.PublicError(concern.Message)
		}
	case *trigger.ActivityDecided:
		concern.Kind = RulesErrored
		if activity := s.Event(f.Cause.Activity.Position()); activity.Payload != nil {
			concern.Record = new(record.RefOf(activity))
		}
	}
	return concern
}
