package records

import (
	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/projections/recordstate"
	"github.com/onset-engine/onset/projections/tasks"
)

// Erase suppresses a record at once, and starts the task that erases its data. In a dry run, the task only counts.
func Erase(c *call.Call, ref data.Reference, dryRun bool) (call.Started, error) {
	key := record.KeyOf(c.Hasher(), ref)
	return call.Command[call.Started]{Decide: func(tx *eventstore.Tx, _ *catalog.Catalog) (call.Started, error) {
		if err := ref.Check(); err != nil {
			return call.Started{}, err
		}
		if !dryRun {
			tx.Emit(event.Pending{Data: &record.Erased{Connection: ref.Connection, RecordType: ref.Type, ChainLink: recordstate.Get(tx.Session, key).Next(key)}})
			tx.RaiseEpoch()
		}
		return call.StartTask(tx, task.Erasure{Record: key, DryRun: dryRun}), nil
	}}.Run(c)
}

// IsSuppressed reports whether a record has been erased, so that writes to its id are dropped.
func IsSuppressed(c *call.Call, ref data.Reference) (bool, error) {
	return call.Query(c, func(s *eventstore.Session) (bool, error) {
		return recordstate.Get(s, record.KeyOf(c.Hasher(), ref)).State == record.Tombstone, nil
	})
}

// Readmit lets an erased record's id be written again.
func Readmit(c *call.Call, ref data.Reference) error {
	key := record.KeyOf(c.Hasher(), ref)
	return c.Do(func(tx *eventstore.Tx, _ *catalog.Catalog) error {
		rec := recordstate.Get(tx.Session, key)
		if rec.State != record.Tombstone {
			return record.ErrUnknown.Because("no record with this id is suppressed in %s", ref.RecordType)
		}
		if task, _ := tasks.At(tx.Session, rec.ErasureTask()); task.IsOpen() {
			return record.ErrErasureRunning.Because("the record is still being erased; wait for task %s", task.ID)
		}
		tx.Emit(event.Pending{Data: &record.Readmitted{ChainLink: rec.Next(key)}})
		return nil
	})
}

// ApplyRetention starts a task that erases expired payloads now, without waiting for the scheduled time.
func ApplyRetention(c *call.Call) (call.Started, error) {
	return call.Command[call.Started]{Decide: func(tx *eventstore.Tx, cat *catalog.Catalog) (call.Started, error) {
		if cat.Retention().Shortest() == 0 {
			return call.Started{}, refusal.New(refusal.Conflict, "no_retention").Because("nothing expires; set retention on the workspace or on a record type first")
		}
		return call.StartTask(tx, cat.Retention()), nil
	}}.Run(c)
}
