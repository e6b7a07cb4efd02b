package records

import (
	"errors"
	"fmt"
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/postgres"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/runops"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/recordstate"
)

const (
	// partBytes limits one commit of an import, together with prefetchSize, so that it does not delay other writers.
	partBytes = 4 << 20
	// sampleSize is how many records an import's outlook shows.
	sampleSize = 5
)

// Import is a batch that is stored in parts, each in its own commit. The whole batch is checked first.
type Import struct {
	Records int
	Sample  []record.Write
	// Outlook is what the writes would do to the records as they are now. It leaves out the repeats.
	Outlook Counts
	// Repeats counts the writes to an id that came earlier in the batch.
	Repeats int
	// Present counts the type's records as they are now, and Missing those of them that the batch lacks. Only CountMissing sets them.
	Present, Missing int64

	batch Batch
	parts []importPart
	known int64 // how many of the batch's records exist
}

type importPart struct {
	writes []record.Write
	keys   []event.Key
	size   int
}

// CheckImport reads a batch, and checks each write as storing it would. It stores nothing.
func CheckImport(c *call.Call, b Batch) (*Import, error) {
	writes, keys, err := parseBatch(c, b)
	if err != nil {
		return nil, err
	}
	b.Body = nil
	im := &Import{Records: len(writes), Sample: writes[:min(len(writes), sampleSize)], batch: b, parts: splitIntoParts(writes, keys)}
	seen := make(map[event.Key]bool, len(keys))
	for _, part := range im.parts {
		outlooks, err := part.rehearse(c, b)
		if err != nil {
			return nil, err
		}
		for i, key := range part.keys {
			if seen[key] {
				im.Repeats++
			} else if im.Outlook.add(outlooks[i].change); outlooks[i].exists {
				im.known++
			}
			seen[key] = true
		}
	}
	return im, nil
}

// CountMissing counts the records that a full sync with the batch would delete.
func (im *Import) CountMissing(c *call.Call) error {
	census, err := call.Query(c, func(s *eventstore.Session) (recordstate.Census, error) {
		return recordstate.Count(s, im.batch.Of, event.ID{}), nil
	})
	im.Present, im.Missing = census.Total, max(census.Total-im.known, 0)
	return err
}

func splitIntoParts(writes []record.Write, keys []event.Key) (parts []importPart) {
	from, size := 0, 0
	for i, w := range writes {
		if size += len(w.Data); size >= partBytes || i+1-from == prefetchSize || i+1 == len(writes) {
			parts = append(parts, importPart{writes[from : i+1], keys[from : i+1], size})
			from, size = i+1, 0
		}
	}
	return parts
}

// outlook is what one write would do.
type outlook struct {
	change record.Change
	exists bool // the record exists before the write
}

func (p importPart) rehearse(c *call.Call, b Batch) ([]outlook, error) {
	return call.Query(c, func(s *eventstore.Session) (outlooks []outlook, _ error) {
		if err := (record.WriteOptions{Date: b.Date}).Check(s.Now); err != nil {
			return nil, err
		}
		declared, hasher := configuration.Of(s, s.Position, event.RecordTypeSubject(b.Of)).RecordTypes[b.Of], c.Hasher()
		recordstate.PrefetchData(s, p.keys...)
		for _, w := range p.writes {
			stored, last := runops.StoredRecord(s, w.Key)
			change, _, err := w.Decide(stored, last, declared, hasher, record.WriteOptions{})
			if outlooks = append(outlooks, outlook{change, stored.State == record.Live}); err != nil {
				return nil, err
			}
		}
		return outlooks, nil
	})
}

// Store writes the parts in order, and reports how many records are stored after each. After an error, the counts are
// those of the stored parts. Calling Store again with the same idempotency key goes on from there.
func (im *Import) Store(c *call.Call, key string, progress func(stored int)) (total Counts, _ error) {
	for i, part := range im.parts {
		c.Once(fmt.Sprintf("import %s %d", key, i), true)
		counts, err := part.storeWhenPossible(c, im.batch)
		if err != nil {
			return total, err
		}
		total = total.plus(counts)
		progress(total.Records())
	}
	return total, nil
}

// Sync is like Store, but stores the batch as a full sync. The task that it starts deletes the type's other records,
// however many they are.
func (im *Import) Sync(c *call.Call, key string, progress func(stored int)) (total Counts, _ FinishedSync, err error) {
	c.Once("import "+key+" open", true)
	if im.batch.Sync, err = OpenSync(c, im.batch.Of); err != nil {
		return total, FinishedSync{}, err
	} else if total, err = im.Store(c, key, progress); err != nil {
		return total, FinishedSync{}, err
	}
	c.Once("import "+key+" finish", true)
	finished, err := FinishSync(c, im.batch.Of, im.batch.Sync, true, im.batch.WriteContext)
	return total, finished, err
}

// storeWhenPossible waits while the workspace's triggers are too far behind its writes.
func (p importPart) storeWhenPossible(c *call.Call, b Batch) (Counts, error) {
	command := call.Command[Counts]{
		Size:     p.size,
		Intake:   true,
		Prefetch: func(tx *eventstore.Tx) { recordstate.PrefetchData(tx.Session, p.keys...) },
		Decide: func(tx *eventstore.Tx, _ *catalog.Catalog) (Counts, error) {
			return storeBatch(c, tx, b, p.writes, p.keys)
		},
	}
	for c.Stopping.Err() == nil {
		counts, err := command.Run(c)
		refused, ok := errors.AsType[*refusal.Error](err)
		if !ok || refused.Reason != ErrOverloaded {
			return counts, err
		}
		select {
		case <-c.Stopping.Done():
		case <-time.After(max(refused.RetryAfter, time.Second)):
		}
	}
	return Counts{}, postgres.ErrUnavailable.Because("the node is stopping")
}
