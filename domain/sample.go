package domain

import (
	"cmp"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
)

// Sample is a made-up activity to test a trigger on.
type Sample struct {
	ID      string    `json:"id,omitzero" doc:"Default: sample"`
	Change  Change    `json:"change,omitzero" enum:"created,updated,deleted" doc:"Default: updated if there is a prior, else created"`
	Record  data.JSON `json:"record"`
	Prior   data.JSON `json:"prior,omitzero"`
	Trusted Values    `json:"trusted,omitempty" doc:"Those of an app event"`
}

// Activity dresses the sample as an activity of a type, which is in no log.
func (s Sample) Activity(of data.RecordType, h Hasher, now time.Time) (a Activity, err error) {
	ref := data.Reference{RecordType: of, ID: cmp.Or(s.ID, "sample")}
	if s.Record == nil {
		return a, refusal.Field("record", "is required")
	}
	record, err := data.CleanObject(s.Record)
	if err != nil {
		return a, refusal.Within("record", err)
	}
	change := Created
	if s.Prior != nil && s.Prior.Kind() != 'n' {
		if a.Before, err = data.CleanObject(s.Prior); err != nil {
			return a, refusal.Within("prior", err)
		}
		change = Updated
	}
	if change = cmp.Or(s.Change, change); !slices.Contains([]Change{Created, Updated, Deleted}, change) {
		return a, refusal.Field("change", "is created, updated or deleted")
	}
	a.RecordChanged = &RecordChanged{Change: change, Connection: of.Connection, RecordType: of.Type, RecordLink: RecordLink{Record: RecordKey(h, ref)}}
	a.Event = Event{At: now, Fact: a.RecordChanged, Payload: trustingPayload(ref.ID, s.Trusted, record)}
	return a, ref.Check()
}

// Tested stores the sample after a position, for a test run to read: its prior,
// if it has one, and then its record.
func (a Activity) Tested(t *Trigger, after Position) []Draft {
	f := TriggerTested{Trigger: t.Name, Workflow: t.Workflow, Connection: a.Connection, RecordType: a.RecordType, Copied: Copied{[]Key{a.Record}}}
	if a.Before == nil {
		return []Draft{{&f, a.Payload}}
	}
	prior := f
	f.Before = after + 1
	return []Draft{{&prior, recordPayload(RecordRef(a.Event).ID, a.Before)}, {&f, a.Payload}}
}

// TriggerTested holds a sample in the payload that a record's event would have.
type TriggerTested struct {
	Trigger    string   `json:"trigger"`
	Workflow   string   `json:"workflow"`
	Connection string   `json:"connection"`
	RecordType string   `json:"type"`
	Before     Position `json:"prior,omitzero"`
	Copied
}

// Prior is the position of the sample's prior, or zero.
func (f *TriggerTested) Prior() Position { return f.Before }

func (*TriggerTested) Type() string { return "trigger.tested" }

// About names the trigger that was tested, and its workflow.
func (f *TriggerTested) About() (workflow, trigger string) { return f.Workflow, f.Trigger }

// Of is the sample's type.
func (f *TriggerTested) Of() data.RecordType {
	return data.RecordType{Connection: f.Connection, Type: f.RecordType}
}
