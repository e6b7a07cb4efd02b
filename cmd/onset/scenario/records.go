package scenario

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/provider"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/http/client"
)

// recordName is a record as connection/type/id.
type recordName string

func (n recordName) check() error {
	_, err := data.ParseReference(string(n))
	return refusal.Within("record", err)
}

func (n recordName) ref() data.Reference {
	ref, _ := data.ParseReference(string(n))
	return ref
}

// change is what a write and a deletion share.
type change struct {
	Record recordName `json:"record"`
	Silent bool       `json:"silent,omitzero"`
	At     time.Time  `json:"at,omitzero"`
}

func (c change) options() (options []client.WriteOption) {
	if c.Silent {
		options = append(options, client.WithoutTriggers())
	}
	if !c.At.IsZero() {
		options = append(options, client.At(c.At))
	}
	return options
}

// write replaces a record, or merges into it.
type write struct {
	change
	Data  data.JSON `json:"data,omitzero"`
	Merge data.JSON `json:"merge,omitzero"`
}

func (w write) check(subject) error {
	if (w.Data == nil) == (w.Merge == nil) {
		return refusal.ErrInvalid.Because("needs either data, for the whole record, or merge, for some of its fields")
	}
	return w.Record.check()
}

func (w write) perform(ctx context.Context, s *session) (err error) {
	if w.Data != nil {
		_, err = s.API.Put(ctx, w.Record.ref(), w.Data, w.options()...)
	} else {
		_, err = s.API.Patch(ctx, w.Record.ref(), w.Merge, w.options()...)
	}
	s.written = append(s.written, w.Record.ref())
	return err
}

// deletion deletes a record.
type deletion struct{ change }

func (d deletion) check(subject) error { return d.Record.check() }

func (d deletion) perform(ctx context.Context, s *session) error {
	s.written = append(s.written, d.Record.ref())
	_, err := s.API.Delete(ctx, d.Record.ref(), d.options()...)
	return err
}

// appEvent is an item that an event trigger's provider brings.
type appEvent struct {
	Trigger string          `json:"trigger"`
	ID      data.JSON       `json:"id,omitzero"`
	Data    data.JSON       `json:"data"`
	Trusted provider.Values `json:"trusted,omitempty"`
}

func (e appEvent) check(of subject) error {
	if err := of.checkTrigger(e.Trigger); err != nil {
		return err
	} else if traits := of.traits(e.Trigger); !traits.Fed || traits.Totals {
		return refusal.Field("trigger", "%s is not of the kind event", e.Trigger)
	} else if e.Data.Kind() != '{' {
		return refusal.Field("data", "is required: the event's fields")
	} else if _, err := data.IDOf(data.Parse(e.ID)); err != nil && e.ID != nil {
		return refusal.Within("id", err)
	}
	return nil
}

func (e appEvent) perform(_ context.Context, s *session) error {
	id, _ := data.IDOf(data.Parse(e.ID))
	id = cmp.Or(id, fmt.Sprint("event-", len(s.written)+1))
	s.written = append(s.written, data.Reference{RecordType: watchedBy(e.Trigger, s.files.Triggers[e.Trigger]), ID: id})
	return s.Inject(e.Trigger, provider.Item{ID: id, Record: e.Data, Trusted: e.Trusted})
}
