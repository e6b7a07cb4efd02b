package timerstate

import (
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/timer"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/recordstate"
)

// PrefetchVersion asks for what VersionOf will read.
func PrefetchVersion(s *eventstore.Session, rule timer.Rule, rec record.Record) {
	if recordstate.PrefetchLatest(s, rec); needsCreation(rule, rec) {
		s.PrefetchEvent(rec.Created)
	}
}

func needsCreation(rule timer.Rule, rec record.Record) bool {
	return rule.Date != nil && rule.Date.Field == timer.FirstStored && rec.Created != rec.Position
}

// VersionOf returns a record as it is now, as far as a rule reads it.
func VersionOf(s *eventstore.Session, rule timer.Rule, rec record.Record) timer.Version {
	if rec.State != record.Live {
		return timer.Version{}
	}
	v := timer.Version{ID: event.NewID(s.Workspace, rec.At, rec.Position), At: rec.At, Created: rec.At, Data: recordstate.LastData(s, rec)}
	if needsCreation(rule, rec) {
		v.Created = s.Event(rec.Created).At
	}
	return v
}
