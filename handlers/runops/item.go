package runops

import (
	"cmp"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
)

// Item is a step as a worker claims it. A receiver gets the same item without the lease.
//
//easyjson:json
type Item struct {
	Run           event.ID      `json:"run"`
	Lease         event.ID      `json:"lease,omitzero"`
	Workflow      string        `json:"workflow"`
	Version       int           `json:"version"`
	Trigger       string        `json:"trigger,omitzero"`
	Step          string        `json:"step"`
	Attempt       int32         `json:"attempt"`
	Delivery      string        `json:"delivery" doc:"The delivery id. It is the same in every attempt, and also if a restore makes the same cause fire again."`
	Input         data.JSON     `json:"input"`
	Record        data.JSON     `json:"record" doc:"The current data of the record that caused the run, if any"`
	RecordVersion int32         `json:"record_version,omitzero" doc:"How many activities the record had had when its data was read. It never falls, so a receiver can drop older data."`
	Activity      *ItemActivity `json:"activity,omitzero" doc:"The activity that caused the run, if any"`
	Steps         data.JSON     `json:"steps,omitzero" doc:"The status and output of each earlier step, by id"`
	Slot          time.Time     `json:"slot,omitzero" doc:"The time for which a schedule fired"`
	RawBody       data.JSON     `json:"raw_body,omitzero" doc:"The text of the call that caused the run"`
	Member        string        `json:"member,omitzero" doc:"The member whose setup or form started the run"`
	External      []string      `json:"external,omitempty" doc:"The input's fields that come from outside the workspace"`
	Trusted       data.JSON     `json:"trusted,omitzero" doc:"The app event's trusted fields that the step asks for"`
	Attended      bool          `json:"attended,omitzero" doc:"A signed-in member started the run with a form"`
	Test          bool          `json:"test,omitzero"`
	Alone         bool          `json:"alone,omitzero" doc:"The step may be killing its workers. Claim nothing more until it has ended."`
	event.TraceContext
}

// Items is the result of one claim.
//
//easyjson:json
type Items []Item

// Item describes the run's current step.
func (r *LoadedRun) Item() Item {
	return Item{
		r.Run, r.Lease, r.Workflow, r.Plan.Version, cmp.Or(r.triggerName, r.Trigger), r.Step().ID, r.Attempt, r.DeliveryID(), r.Input(), r.record, r.recordVersion, r.itemActivity(), r.steps,
		r.Plan.Cause.Slot, r.rawBody, r.Member, r.Plan.External, r.Step().TrustedFields(record.Trusted(r.activity)), r.Plan.Attended, r.Plan.Test, r.IsAlone(), r.Plan.Trace.Value(),
	}
}

// ItemActivity describes the activity that caused a run.
type ItemActivity struct {
	ID     event.ID        `json:"id"`
	Change record.Change   `json:"change" enum:"created,updated,deleted"`
	At     time.Time       `json:"at"`
	Ref    *data.Reference `json:"ref" doc:"Null if the record's id has expired"`
}

func (r *LoadedRun) itemActivity() *ItemActivity {
	a, ok := record.ActivityOf(r.activity)
	if !ok || r.Plan.Cause.Change == "" {
		return nil
	}
	shown := &ItemActivity{ID: a.ID(), Change: a.Change, At: a.When()}
	if ref := record.RefOf(a.Event); ref.ID != "" {
		shown.Ref = &ref
	}
	return shown
}
