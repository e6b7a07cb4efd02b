package connections

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/decide"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/wakeup"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/handlers/records"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/recordstate"
	"github.com/onset-engine/onset/projections/tasks"
)

// call returns a call by which the connection does what a user could.
func (k *Sink) call(ctx context.Context) *call.Call {
	c := k.svc.node.Anonymous(k.workspace)
	c.Actor, c.Context, c.Stopping = Actor(k.Name), ctx, ctx
	return c
}

func (k *Sink) of(recordType string) data.RecordType {
	return data.RecordType{Connection: k.Name, Type: recordType}
}

// HasRecords reports whether any record of a type is stored.
func (k *Sink) HasRecords(ctx context.Context, recordType string) (bool, error) {
	return call.Query(k.call(ctx), func(s *eventstore.Session) (bool, error) {
		return len(recordstate.OfType(s, k.of(recordType), s.Position+1, 1)) > 0, nil
	})
}

// BeginSync begins a full sync of a type. Each record that is stored from now on counts as seen.
func (k *Sink) BeginSync(ctx context.Context, recordType string) (err error) {
	if k.syncs == nil {
		k.syncs = map[string]event.ID{}
	}
	k.syncs[recordType], err = records.OpenSync(k.call(ctx), k.of(recordType))
	return err
}

// Deletions says how the deletions at the end of a full sync are made.
type Deletions struct {
	Force       bool // make them even if they are over a tenth of the records
	Silent      bool
	Transaction string
}

// FinishSync deletes the records that a full sync has not seen, and waits until they are gone. If they are too many, it deletes none
// and returns the text for a gap.
func (k *Sink) FinishSync(ctx context.Context, recordType string, d Deletions) (gap string, _ error) {
	c, of, sync := k.call(ctx), k.of(recordType), k.syncs[recordType]
	delete(k.syncs, recordType)
	census, err := call.Query(c, func(s *eventstore.Session) (recordstate.Census, error) { return recordstate.Count(s, of, sync), nil })
	if err != nil {
		return "", err
	}
	var finished records.FinishedSync
	err = whenPossible(ctx, func() (err error) {
		if err = k.commit(0, nil, func(*eventstore.Tx) error { return nil }); err == nil {
			finished, err = records.FinishSync(c, of, sync, d.Force || connection.AreFew(census.Unseen, census.Total), records.WriteContext{Silent: d.Silent, Transaction: d.Transaction, Paged: k.state.Paged})
		}
		return err
	})
	if errors.Is(err, record.ErrTooManyDeletes) {
		return fmt.Sprintf("The source no longer has over a tenth of the records of %s, so none of those was deleted. If that is right, resync with force.", of), records.AbandonSync(c, of, sync)
	} else if err != nil {
		return "", err
	}
	return "", awaitTask(c, finished.Task)
}

func awaitTask(c *call.Call, id event.ID) error {
	for pause := 5 * time.Millisecond; c.Context.Err() == nil; pause = min(2*pause, 500*time.Millisecond) {
		t, err := call.Query(c, func(s *eventstore.Session) (task.Task, error) { return tasks.Get(s, id) })
		if err == nil && !t.IsOpen() && t.Status != task.IsDone {
			return fmt.Errorf("the task %s, which deletes the records that the source no longer has, ended as %s", id, t.Status)
		} else if err != nil || !t.IsOpen() {
			return err
		}
		wakeup.Sleep(c.Context, pause)
	}
	return context.Cause(c.Context)
}

// DeclareReferences adds references to the declaration of a type, unless it has them. They are given as the type that each field
// refers to.
func (k *Sink) DeclareReferences(ctx context.Context, recordType string, references map[string]string) error {
	c, of := k.call(ctx), k.of(recordType)
	declared, err := call.Query(c, func(s *eventstore.Session) (record.TypeDefinition, error) {
		return configuration.Of(s, s.Position, event.RecordTypeSubject(of)).RecordTypes[of].Declared(), nil
	})
	targets := map[string]string{}
	for field, target := range references {
		targets[field] = k.of(target).String()
	}
	if wanted := decide.WithReferences(declared, targets); err == nil && len(wanted.References()) > len(declared.References()) {
		_, err = config.SaveRecordType(c, of, wanted)
	}
	return err
}
