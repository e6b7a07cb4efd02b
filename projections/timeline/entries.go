package timeline

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/paging"
)

// ReplayLabel marks every entry that stems from a replay.
const ReplayLabel = "REPLAY"

// Entry is one item of a timeline: an activity, or a trigger's decision about an activity.
type Entry struct {
	Kind     string         `json:"kind" enum:"activity,trigger"`
	Activity event.ID       `json:"activity"`
	At       time.Time      `json:"at"`
	Position event.Position `json:"position"`
	Erased   bool           `json:"erased,omitzero" doc:"Its data was erased, or has expired"`
	Record   event.Key      `json:"-"`
	Referrer *Referrer      `json:"referrer,omitzero" doc:"The record that the entry is about, if that is not the timeline's own record"`
	*Change  `required:"false"`
	*Outcome `required:"false"`
}

// Referrer is a record that refers to the record of a timeline.
type Referrer struct {
	data.Reference
	Field string `json:"field" doc:"The reference field that holds the id"`
}

// Change holds the fields that only an activity's entry has.
type Change struct {
	Change  record.Change               `json:"change" required:"false"`
	Changes map[string]data.FieldChange `json:"changes" required:"false"`
	Actor   event.Actor                 `json:"actor" required:"false"`
	Silent  bool                        `json:"silent,omitzero" doc:"Written with ?triggers=off"`
	Run     event.ID                    `json:"run,omitzero" doc:"The run that wrote it"`
	// Transaction is the same for all the writes of one transaction.
	Transaction string `json:"transaction,omitzero" doc:"The source's transaction or message, or the transaction of POST /v1/changes"`
}

// Outcome holds the fields that only a trigger's entry has.
type Outcome struct {
	Trigger        string      `json:"trigger" names:"trigger" required:"false"`
	TriggerVersion int         `json:"trigger_version" required:"false"`
	Status         run.Outcome `json:"status" required:"false"`
	Reason         *string     `json:"reason" required:"false" doc:"The clause that was true, the error, or the code of the reason"`
	Message        string      `json:"message,omitzero"`
	Runs           []event.ID  `json:"runs" required:"false"`
	Origin         run.Origin  `json:"origin" required:"false"`
	ActivityAt     time.Time   `json:"activity_at" required:"false"`
	Label          *string     `json:"label" required:"false"`
	Until          time.Time   `json:"until,omitzero" doc:"When a timer is due, a hold ends, or a requeue expires"`
	Due            time.Time   `json:"due,omitzero" doc:"When the timer that led to the entry was due"`
	Was            time.Time   `json:"was,omitzero" doc:"When the timer was due before it was moved or called off"`
	By             event.ID    `json:"by,omitzero" doc:"The activity that called off the timer, or that made cancel_if end the run"`
}

// Entries pages through the merged timelines of some records.
func Entries(s *eventstore.Session, records []event.Key, q paging.Query) paging.List[Entry] {
	positions := ShownBefore(s, records, q.Before, q.Fetch())
	return paging.Fill(s, q, positions, paging.Itself, func(some []event.Position) ([]Entry, int) { return EntriesAt(s, some) })
}

// EntriesAt builds the entries at some positions, and returns how many bytes of data they hold.
func EntriesAt(s *eventstore.Session, positions []event.Position) (entries []Entry, size int) {
	events := s.Events(positions)
	for _, e := range events {
		if a, ok := record.ActivityOf(e); ok {
			s.PrefetchEvent(a.Prior())
		} else if entry, ok := trigger.EntryOf(e.Data); ok {
			s.PrefetchEvent(entry.Cause.Activity.Position())
		} else if f := cancellation(e); f != nil {
			s.PrefetchEvent(planOf(f))
		}
	}
	for _, e := range events {
		if a, ok := record.ActivityOf(e); ok {
			entries = append(entries, activityEntry(a, s.Event(a.Prior())))
		} else {
			entries = append(entries, triggerEntry(s, e))
		}
		size += int(e.Size)
	}
	return entries, size
}

func activityEntry(a record.Activity, prior event.Event) Entry {
	change := &Change{Change: a.Change, Actor: a.Actor, Silent: a.Silent, Transaction: a.Transaction}
	if a.By != nil {
		change.Run = a.By.Run
	}
	erased := a.PayloadErased || prior.PayloadErased && a.Change == record.Updated
	if a.Change == record.Deleted {
		change.Changes = data.Changes(a.After(), nil)
	} else if !erased {
		change.Changes = data.Changes(record.DataOf(prior), a.After())
	}
	return Entry{Kind: "activity", Activity: a.ID(), At: a.When(), Position: a.Position, Erased: erased, Record: a.Record, Change: change}
}

func triggerEntry(s *eventstore.Session, e event.Event) Entry {
	entry := entryOf(s, e)
	a, _ := record.ActivityOf(s.Event(entry.Cause.Activity.Position()))
	o := &Outcome{Trigger: entry.Trigger, Status: entry.Outcome, Message: entry.Reason.Text(), Origin: entry.Cause.Origin, ActivityAt: a.When()}
	if entry.Cause.Replay {
		o.Label = new(ReplayLabel)
	}
	reason := string(entry.Reason)
	switch f := e.Data.(type) {
	case *trigger.ActivityDecided:
		o.TriggerVersion, reason = f.TriggerVersion, cmp.Or(run.ResultOf(e).Message, f.Clause, reason)
		if f.Waiting != nil {
			o.Until = f.Waiting.Deadline
		}
	case *run.Opened:
		o.TriggerVersion, o.Message, o.Until, o.Runs = f.TriggerVersion, f.Note(f.Explain(f.Skip)), f.Until, []event.ID{e.ID()}
		for i := 1; i < f.Of && f.Flow == nil; i++ {
			o.Runs = append(o.Runs, event.NewID(e.Workspace, e.At, e.Position+int64(i)))
		}
	case *run.FiringDropped:
		o.TriggerVersion, o.Runs = f.TriggerVersion, []event.ID{f.Run}
	case run.EventData:
		runID := f.RunOf().Run
		o.TriggerVersion, o.Runs = s.Event(runID.Position()).Data.(*run.Opened).TriggerVersion, []event.ID{runID}
		if end, ends := f.(*run.Finished); ends {
			o.By = end.By
		} else {
			o.Until, o.Message = run.AdmissionIn(e).Until, run.AdmissionIn(e).Note("")
		}
	}
	if f, ends := e.Data.(*run.Finished); ends && f.Unused && !a.PayloadErased {
		o.Message = "Its run held the data of a record that was erased, and was cancelled before it did anything."
	}
	o.Reason = paging.Optional(reason)
	o.addTimeRules(e, entry.Cause)
	return Entry{Kind: "trigger", Activity: a.ID(), At: e.At, Position: e.Position, Erased: e.PayloadErased, Record: entry.Cause.Record, Outcome: o}
}

// lateAfter is how long after its time a timer must fire for the entry to say that it was late.
const lateAfter = 5 * time.Second

// addTimeRules adds what an entry has to say about a timer or a count.
func (o *Outcome) addTimeRules(e event.Event, cause *run.Cause) {
	_, _, evaluates := trigger.DecidedBy(e.Data)
	f, _ := e.Data.(*trigger.ActivityDecided)
	if o.Due = cause.Slot; f != nil && f.Timer != nil {
		o.Was, o.By = f.Timer.Was, f.Timer.By
	}
	switch late := e.At.Sub(cause.Slot); {
	case o.Status == run.OutcomeScheduled:
		if o.Until, o.Due = cause.Slot, (time.Time{}); o.Was.IsZero() || o.Was.Equal(o.Until) {
			break
		} else if o.Message = "The timer was moved, because the record changed."; f.Timer.Edited {
			o.Message = "The timer was moved, because the trigger was edited."
		}
	case f != nil && f.Count != nil:
		o.Message = fmt.Sprintf("That makes %d of %d within the window.", f.Count.Has, f.Count.Needs)
	case evaluates && cause.Origin == run.Timer && !cause.Slot.IsZero() && late > lateAfter:
		o.Message = strings.TrimSpace(fmt.Sprintf("%s The timer fired %s late.", o.Message, late.Round(time.Second)))
	}
}
