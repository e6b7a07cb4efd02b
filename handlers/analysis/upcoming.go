package analysis

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/timer"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/projections/paging"
	"github.com/onset-engine/onset/projections/queue"
	"github.com/onset-engine/onset/projections/recordstate"
	"github.com/onset-engine/onset/projections/schedules"
	"github.com/onset-engine/onset/projections/timeline"
	"github.com/onset-engine/onset/projections/timerstate"
)

// Upcoming is something that is due at a known time.
type Upcoming struct {
	Kind     string          `json:"kind" enum:"timer,schedule,delayed,sleep,wait,approval" doc:"A trigger's timer, a schedule's next slot, a delayed run, or the step that a run waits at"`
	At       time.Time       `json:"at"`
	Workflow string          `json:"workflow"`
	Trigger  string          `json:"trigger,omitzero" names:"trigger"`
	Member   string          `json:"member,omitzero"`
	Record   *data.Reference `json:"record,omitzero"`
	Activity event.ID        `json:"activity,omitzero" doc:"The write that set the timer"`
	Run      event.ID        `json:"run,omitzero"`
	Step     string          `json:"step,omitzero"`

	place  paging.Place
	record event.Key
}

// UpcomingFilter narrows a list of what is due. An empty field matches everything.
type UpcomingFilter struct {
	Trigger string
	Record  string // connection/type/id
	// TimersOnly leaves out runs and slots. Finding one trigger's runs reads past the waiting runs of all others.
	TimersOnly bool
}

// ListUpcoming pages through what is due, soonest first.
func ListUpcoming(c *call.Call, f UpcomingFilter, after paging.Place, limit int) (paging.List[Upcoming], error) {
	u := upcomingReader{trigger: f.Trigger, after: after, limit: limit + 1}
	if f.Record != "" {
		ref, err := data.ParseReference(f.Record)
		if err != nil {
			return paging.List[Upcoming]{}, refusal.Within("record", err)
		}
		u.record = record.KeyOf(c.Hasher(), ref)
	}
	return call.Query(c, func(s *eventstore.Session) (list paging.List[Upcoming], err error) {
		c.Node.Catalogs.Latest(s, func(cat *catalog.Catalog) {
			if u.s, u.cat = s, cat; f.Trigger != "" && cat.LastState(f.Trigger) == nil {
				_, err = cat.Trigger(f.Trigger)
			} else if f.TimersOnly {
				list.Items = u.timers()
			} else {
				list.Items = slices.Concat([]Upcoming{}, u.timers(), u.runs(), u.slots())
			}
		})
		list.Items = slices.DeleteFunc(list.Items, func(item Upcoming) bool {
			return item.place.Compare(after) <= 0 || cmp.Or(f.Trigger, item.Trigger) != item.Trigger
		})
		slices.SortFunc(list.Items, func(a, b Upcoming) int { return a.place.Compare(b.place) })
		if len(list.Items) > limit {
			list.Items, list.Next = list.Items[:limit], list.Items[limit-1].place.Cursor()
		}
		for _, item := range list.Items {
			recordstate.Prefetch(s, item.record)
		}
		for i, item := range list.Items {
			list.Items[i].At, list.Items[i].Record = item.place.Due.UTC(), recordstate.Reference(s, item.record)
		}
		return list, err
	}, timeline.Projection.Name())
}

// upcomingReader reads at least the next limit items from each place where something waits for a time.
type upcomingReader struct {
	s       *eventstore.Session
	cat     *catalog.Catalog
	trigger string
	record  event.Key
	after   paging.Place
	limit   int
}

func (u upcomingReader) timers() (items []Upcoming) {
	var timers []timer.Timer
	switch w, _ := u.cat.Triggers[u.trigger].Timed(); {
	case !u.record.IsZero():
		timers = timerstate.Of(u.s, u.record)
	case u.trigger != "":
		timers = timerstate.OfRule(u.s, w.Timers.ID, u.after, u.limit)
	default:
		timers = timerstate.After(u.s, u.after, run.NoDeadline, u.limit)
	}
	for _, t := range timers {
		items = append(items, Upcoming{
			Kind: "timer", Workflow: u.cat.WorkflowOf(t.Trigger), Trigger: t.Trigger, Activity: t.Anchor, place: paging.Place{Due: t.Due, Position: t.Set}, record: t.Record,
		})
	}
	return items
}

// fewRuns is how many unfinished runs of a trigger are read whole. The queues are in order of time, so finding a few runs there
// would pass over those of every other trigger.
const fewRuns = 1000

// waitingRuns returns the next runs that wait for a time, and perhaps others.
func (u upcomingReader) waitingRuns() (waiting []run.State) {
	if !u.record.IsZero() {
		return queue.OfRecords(u.s, []event.Key{u.record})
	} else if owners := (run.Owners{Trigger: u.trigger}); u.trigger != "" {
		if n := queue.Count(u.s, owners, 0); n.Queued+n.Running <= fewRuns {
			return queue.Newest(u.s, owners, "", u.s.Position+1, fewRuns)
		}
	}
	for _, name := range workflow.TimedQueues {
		waiting = append(waiting, queue.Timed(u.s, name, u.trigger, queue.Place{Due: u.after.Due, Run: u.after.Position}, u.limit)...)
	}
	return waiting
}

func (u upcomingReader) runs() (items []Upcoming) {
	for _, state := range u.waitingRuns() {
		if !state.Queue.IsTimed() || state.Due.Equal(run.NoDeadline) {
			continue
		}
		item := Upcoming{
			Kind: "delayed", Workflow: state.Workflow, Trigger: state.Trigger, Member: state.Member, Run: state.Run,
			place: paging.Place{Due: state.Due, Position: state.Run.Position()}, record: state.Record,
		}
		if step := u.cat.Version(state.Definition).Step(state.Step); state.Hold == "" {
			item.Kind, item.Step = step.Kind, step.ID
		}
		items = append(items, item)
	}
	return items
}

func (u upcomingReader) slots() (items []Upcoming) {
	if !u.record.IsZero() {
		return nil
	}
	for _, next := range schedules.Upcoming(u.s, u.trigger, u.after, u.limit) {
		name, member, _ := strings.Cut(next.Name, "/")
		items = append(items, Upcoming{Kind: "schedule", Workflow: u.cat.WorkflowOf(name), Trigger: name, Member: member, place: next})
	}
	return items
}
