package audit

import (
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/paging"
)

// The log has no index but its positions, so one page searches a bounded stretch
// of it, and reads a bounded number of the events whose types match.
const (
	searchedEvents = 1_000_000
	readEvents     = 50_000
	readAtOnce     = 5_000
)

// Event is a line of the log without users' data.
type Event struct {
	Position domain.Position `json:"position"`
	Type     string          `json:"type"`
	At       time.Time       `json:"at"`
	Actor    domain.Actor    `json:"actor"`
	Facts    data.JSON       `json:"facts"`
	Before   data.JSON       `json:"before,omitzero" doc:"What a change of configuration replaced"`
	After    data.JSON       `json:"after,omitzero"`
}

const ofTypes = `
SELECT position FROM onset.events
WHERE workspace = $1 AND position > $2 AND position <= $3 AND type = ANY($4) ORDER BY position DESC LIMIT $5`

// Browse pages through the events of the range that pass the filters, newest first. A
// page that has searched all it may is short, or empty, and still has a next.
func (e Export) Browse(s *eventstore.Session, q paging.Query) paging.List[Event] {
	types := slices.DeleteFunc(domain.EventTypes(), func(name string) bool { return !e.takesType(name) })
	list, through := paging.List[Event]{Items: []Event{}}, min(e.Last, q.Before-1)
	after := max(e.First-1, through-searchedEvents)
	for read, some := 0, q.Fetch(); through > after && read < readEvents && len(list.Items) < q.Limit; some = readAtOnce {
		positions := eventstore.Collect(s, pgx.RowTo[int64], ofTypes, after, through, types, some)
		if read += len(positions); len(positions) == 0 {
			through = after
		}
		for _, event := range slices.Backward(s.Facts(positions)) {
			if len(list.Items) == q.Limit {
				break
			} else if through = event.Position - 1; e.takesActor(event.Actor) && e.takesSubject(event.Fact) {
				list.Items = append(list.Items, shown(s, event))
			}
		}
	}
	if through >= e.First {
		list.Next = new(strconv.FormatInt(through+1, 10))
	}
	return list
}

func shown(s *eventstore.Session, e domain.Event) Event {
	event := Event{Position: e.Position, Type: e.Fact.Type(), At: e.At, Actor: e.Actor, Facts: data.Encode(e.Fact)}
	if f, configures := e.Fact.(domain.Configuration); configures {
		event.Before, event.After = configuration.Of(s, e.Position-1, f.Subject()).Change(s.Event(e.Position))
	}
	return event
}
