package audit

import (
	"slices"
	"strconv"
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/registry"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/block"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/paging"
)

// Only changes of configuration have an index. For other event types, one page searches a limited range of the log, and
// reads a limited number of the events that it finds.
const (
	searchedEvents = 1_000_000
	readEvents     = 50_000
	maxStretch     = 64_000 // of the log, that is searched at once
	readAtOnce     = 5_000
	quickShare     = 20 // a quick page has this many times lower limits
)

// Event is an event of the log without users' data.
type Event struct {
	Position event.Position `json:"position"`
	Type     string         `json:"type"`
	At       time.Time      `json:"at"`
	Actor    event.Actor    `json:"actor"`
	Facts    data.JSON      `json:"facts"`
	Before   data.JSON      `json:"before,omitzero" doc:"What a change of configuration replaced"`
	After    data.JSON      `json:"after,omitzero"`
}

// Browse pages through the events in the range that pass the filters, newest first. A page that reaches the search
// limits may be short or empty, and still have a next page.
func (e Export) Browse(s *eventstore.Session, q paging.Query) paging.List[Event] {
	list, through := paging.List[Event]{Items: []Event{}}, min(e.Last, q.Before-1)
	searched, readable := event.Position(searchedEvents), readEvents
	if q.Quick {
		searched, readable = searched/quickShare, readable/quickShare
	}
	after, newest := e.search(s, through-searched)
	for read, fetch := 0, q.Fetch(); through > after && read < readable && len(list.Items) < q.Limit; fetch = min(readAtOnce, readable) {
		positions := newest(through, fetch)
		if read += len(positions); len(positions) == 0 {
			through = after
		}
		for _, evt := range slices.Backward(s.EventsAt(positions)) {
			if len(list.Items) == q.Limit {
				break
			} else if through = evt.Position - 1; e.matchesType(evt.Data.Type()) && e.matchesActor(evt.Actor) && e.matchesSubject(evt.Data) {
				list.Items = append(list.Items, eventView(s, evt))
			}
		}
	}
	if through >= e.First {
		list.Next = new(strconv.FormatInt(through+1, 10))
	}
	return list
}

// search returns how far back one page may look, and a function that finds the newest candidates up to a position.
func (e Export) search(s *eventstore.Session, unindexedAfter event.Position) (after event.Position, _ func(through event.Position, limit int) []event.Position) {
	types := slices.DeleteFunc(registry.Types(), func(name string) bool { return !e.matchesType(name) })
	if after = e.First - 1; !slices.ContainsFunc(types, isTraffic) {
		return after, func(through event.Position, limit int) []event.Position {
			return configuration.Newest(s, after, through, limit)
		}
	}
	after = max(after, unindexedAfter)
	return after, func(through event.Position, limit int) []event.Position {
		var found []event.Position
		for stretch := int64(block.MaxEvents); through > after && len(found) < limit; stretch = min(4*stretch, maxStretch) {
			start := max(after, through-stretch)
			positions := s.Find(eventstore.OfTypes(types...), start, through)
			slices.Reverse(positions)
			found, through = append(found, positions...), start
		}
		return found[:min(len(found), limit)]
	}
}

// ConfigurationTypes returns the types of the events that change configuration or access.
func ConfigurationTypes() []string { return slices.DeleteFunc(registry.Types(), isTraffic) }

func isTraffic(eventType string) bool {
	eventData, _ := registry.Decode(eventType, event.SchemaVersion, []byte("{}"))
	_, configures := eventData.(event.Configuration)
	return !configures
}

func eventView(s *eventstore.Session, e event.Event) Event {
	view := Event{Position: e.Position, Type: e.Data.Type(), At: e.At, Actor: e.Actor, Facts: data.Encode(e.Data)}
	if f, configures := e.Data.(event.Configuration); configures {
		view.Before, view.After = catalog.ApplyAndDescribe(configuration.Of(s, e.Position-1, f.Subject()), s.Event(e.Position))
	}
	return view
}
