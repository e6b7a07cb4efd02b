package background

import (
	"cmp"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/domain/timer"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/recordstate"
	"github.com/onset-engine/onset/projections/timerstate"
)

// datesPage bounds the records that one step of a date trigger's replay looks at.
const datesPage = 2000

// chooseDates chooses from a page of the records as they are now. Each has at most one firing: the latest that was due in
// the period, before the task began. Records come newest first, so the cursor counts back from the task's position.
func (r reevaluation) chooseDates(s *eventstore.Session, from task.Progress, end event.Position) (chosen []evalRequest, _ task.Progress, _ error) {
	w, err := configuration.Of(s, s.Position, event.TriggerSubject(r.trigger)).Watcher(r.trigger)
	if err == nil && w.Timers.Date == nil {
		err = trigger.ErrWrongKind.Because("%q is no longer a date trigger", r.trigger)
	}
	if err != nil {
		return nil, from, err
	}
	page, _ := recordstate.Fitting(s, recordstate.OfType(s, w.RecordType, end-from.Cursor, datesPage))
	began := s.Event(end).At
	due := dueDates(s, w, page, times.Period{From: r.period.From, To: times.Earlier(cmp.Or(r.period.To, began), began)})
	var positions []event.Position
	for i, f := range page {
		if len(chosen) == r.choice.PageSize(maxRequests) {
			page = page[:i]
			break
		} else if due[i].Due.IsZero() {
			continue
		}
		if summary := timerstate.DateOutcome(s, timer.DateKey(f.Key, w.Name, due[i].Date)); r.choice.TakesWhole(summary) {
			chosen, positions = append(chosen, evalRequest{trigger: w.Name, summary: summary, date: due[i]}), append(positions, f.Row.Position)
		}
	}
	for i, e := range s.Events(positions) {
		chosen[i].activity, _ = record.ActivityOf(e)
		s.PrefetchEvent(chosen[i].activity.Prior())
	}
	for i := range chosen {
		chosen[i].activity.Before = record.DataOf(s.Event(chosen[i].activity.Prior()))
	}
	cursor := end
	if len(page) > 0 {
		cursor = end - page[len(page)-1].Row.Created
	}
	return chosen, from.After(cursor, 0, end, len(page), len(chosen)), nil
}

// dueDates returns each record's latest occurrence in a period, or zero. It prefetches what became of them.
func dueDates(s *eventstore.Session, w trigger.Watcher, page []recordstate.Found, period times.Period) []timer.Occurrence {
	for _, f := range page {
		timerstate.PrefetchVersion(s, w.Timers, f.Row)
	}
	due := make([]timer.Occurrence, len(page))
	for i, f := range page {
		if o, found, _ := w.Timers.Date.Latest(timerstate.VersionOf(s, w.Timers, f.Row), period.To); found && period.Covers(o.Due) {
			due[i] = o
			timerstate.PrefetchDate(s, timer.DateKey(f.Key, w.Name, o.Date))
		}
	}
	return due
}
