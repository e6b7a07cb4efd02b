package recordstate

import (
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/eventstore"
)

// activityBytes bounds the data of the activities that are in memory together.
const activityBytes = 16 << 20

// Activity reads the activity with the given id, and the record's prior data. It refuses an unknown id.
func Activity(s *eventstore.Session, id event.ID) (record.Activity, error) {
	e, found := s.Named(id)
	a, ok := record.ActivityOf(e)
	if !found || !ok {
		return a, record.ErrUnknownActivity.Because("there is no activity %s; a record's timeline lists its activities", id)
	}
	a.Before = priorData(s, a)
	return a, nil
}

// Fill loads the data of as many activities as fit in memory together, and returns those activities. It loads at
// least one. It also loads the prior data where needsPrior is true.
func Fill(s *eventstore.Session, activities []record.Activity, needsPrior func(record.Activity) bool) []record.Activity {
	n := 0
	for size := 0; n < len(activities) && size < activityBytes; n++ {
		a := activities[n]
		if s.PrefetchEvent(a.Position); needsPrior(a) && a.Replaced == nil {
			s.PrefetchEvent(a.Prior())
		}
		size += int(a.Size)
	}
	for i, a := range activities[:n] {
		if activities[i].Event = s.Event(a.Position); needsPrior(a) {
			activities[i].Before = priorData(s, activities[i])
		}
	}
	return activities[:n]
}

func priorData(s *eventstore.Session, a record.Activity) data.JSON {
	if a.Replaced != nil {
		return a.Replaced
	}
	return record.DataOf(s.Event(a.Prior()))
}

// historyPage is how much of the log one page of History covers.
const historyPage = 10_000

// Start returns the position after which the activities of a period are stored.
func Start(s *eventstore.Session, p times.Period) event.Position {
	if p.From.IsZero() {
		return 0
	}
	return s.Before(p.From.Add(-record.MaxPostdating))
}

// History reads one page of the range (after, end], and returns the activities that are dated in a period, without
// their data. It also returns the position that it reached. It leaves out the writes of a transaction that was not committed
// at limit, which the triggers have yet to evaluate.
func History(s *eventstore.Session, p times.Period, after, end, limit event.Position) (activities []record.Activity, through event.Position) {
	through = min(after+historyPage, end)
	for _, e := range s.Select(eventstore.OfTypes("record.created", "record.updated", "record.deleted"), after, through) {
		if a, _ := record.ActivityOf(e); p.Covers(a.When()) && Committed(s, a.Paged) <= limit {
			activities = append(activities, a)
		}
	}
	return activities, through
}

// Writes is like History for all the writes to the records of one type, including those that are no activities.
func Writes(s *eventstore.Session, of data.RecordType, after, end event.Position) (writes []record.Activity, through event.Position) {
	through = min(after+historyPage, end)
	for _, e := range s.Select(eventstore.OfTypes("record.created", "record.updated", "record.deleted", "record.touched"), after, through) {
		if write, _ := record.ActivityOf(e); write.Of() == of && Committed(s, write.Paged) != Uncommitted {
			writes = append(writes, write)
		}
	}
	return writes, through
}
