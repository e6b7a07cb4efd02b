package stream

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/eventstore/panics"
	"github.com/onset-engine/onset/eventstore/wakeup"
	"github.com/onset-engine/onset/handlers/connections"
)

const (
	// fetchWait is how long a fetch waits for its first delivery.
	fetchWait = time.Second
	// surveyInterval is how often the reader asks the broker for its logs, to measure the lag and to find new partitions.
	surveyInterval = 2 * time.Second
	// idleSaveInterval is how often a cursor is stored that has passed only over what changes no record. Each cursor stays in the log.
	idleSaveInterval = 30 * time.Second
)

// reader reads with one client, for as long as the broker's logs and their partitions stay the same.
type reader struct {
	sink     *connections.Sink
	client   Client
	cursor   cursor
	progress progress

	// These hold what has been read since the last commit.
	transactions  []connection.Transaction
	gaps          []string
	changes, size int
	oldest        time.Time // when the broker got the first of the transactions
	due           bool      // the cursor must be stored, even with no transaction
	saved         time.Time
}

// begin stores where each partition is to be read from, and has the client start there.
func (r *reader) begin(ctx context.Context, logs []Log, missing []string) error {
	if r.sink.Cursor != nil {
		r.cursor = data.Stored[cursor](r.sink.Cursor)
	}
	r.gaps = r.cursor.reconcile(logs, r.sink.StreamSettings)
	var positions []Position
	for _, log := range logs {
		if r.sink.Resync {
			r.cursor.of(log.Name).rewind(log)
		}
		positions = append(positions, *r.cursor.of(log.Name))
	}
	r.progress = progress{sink: r.sink, logs: logs, waiting: strings.Join(missing, " ")}
	r.progress.reached(&r.cursor)
	if err := r.store(ctx); err != nil {
		return err
	}
	return r.client.Follow(ctx, positions)
}

func (r *reader) run(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	var surveying sync.WaitGroup
	defer surveying.Wait()
	defer stop(nil)
	surveying.Go(func() { stop(panics.Catch(func() error { return r.survey(ctx) })) })
	for ctx.Err() == nil {
		if err := r.step(ctx); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// survey keeps the report up to date, also while the reader waits for the triggers. It returns once the logs have changed.
func (r *reader) survey(ctx context.Context) error {
	for {
		if wakeup.Sleep(ctx, surveyInterval); ctx.Err() != nil {
			return context.Cause(ctx)
		}
		logs, err := r.client.Logs(ctx)
		if err != nil {
			return err
		} else if !r.progress.surveyed(logs) {
			return ErrMoved
		}
	}
}

func fetch(ctx context.Context, client Client, wait time.Duration) ([]Delivery, error) {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	return client.Fetch(ctx)
}

// step fetches once, and stores what has come.
func (r *reader) step(ctx context.Context) error {
	deliveries, failure := fetch(ctx, r.client, fetchWait)
	if deliveries == nil {
		r.progress.storing(time.Time{})
	}
	for _, d := range deliveries {
		if r.take(d); r.changes >= connections.PageChanges || r.size >= connections.PageBytes {
			if err := r.store(ctx); err != nil {
				return err
			}
		}
	}
	if r.due || failure != nil || r.transactions != nil || r.gaps != nil || time.Since(r.saved) > idleSaveInterval {
		if err := r.store(ctx); err != nil {
			return err
		}
	}
	if r.progress.reached(&r.cursor); failure != nil || ctx.Err() != nil {
		return cmp.Or(context.Cause(ctx), failure)
	}
	return r.sink.Connected()
}

// take decodes a delivery, and moves the cursor past it.
func (r *reader) take(d Delivery) {
	p, offset := r.cursor.of(d.Log), d.Next-1
	if d.Truncated {
		r.gaps = append(r.gaps, p.truncated(d.Partition))
	} else if d.Message != nil {
		kept := keep(d.Message, origin{Partition: d.Partition, Offset: offset, AfterRemoved: offset > p.Next[d.Partition]})
		decoded := decode(&r.sink.Definition, kept, r.sink.Now())
		decoded.Name, decoded.Rereadable = fmt.Sprintf("%s@%d", p.name(d.Partition), offset), true
		decoded.Silent = decoded.Silent || p.isSilent(d.Partition, offset)
		r.add(decoded, d.Message)
	}
	if p.Next[d.Partition] = d.Next; p.Silent != nil {
		p.dropSilent()
		r.due = r.due || p.Silent == nil
	}
}

func (r *reader) add(d decoded, m *Message) {
	if d.gap != "" {
		r.gaps = append(r.gaps, d.Name+": "+d.gap)
	}
	if d.Changes == nil {
		return
	} else if r.transactions == nil {
		r.oldest = m.At
	}
	r.transactions, r.changes, r.size = append(r.transactions, d.Transaction), r.changes+len(d.Changes), r.size+len(m.Value)
}

// maxGapSentences bounds the text of one gap.
const maxGapSentences = 10

// store commits what has been read, with the cursor.
func (r *reader) store(ctx context.Context) error {
	if more := len(r.gaps) - maxGapSentences; more > 0 {
		r.gaps = append(slices.Clip(r.gaps[:maxGapSentences]), fmt.Sprintf("There are %d more such gaps.", more))
	}
	r.progress.storing(r.oldest)
	batch := connections.Batch{Transactions: r.transactions, Cursor: data.Encode(r.cursor), Gap: strings.Join(r.gaps, " "), Resynced: r.sink.Resync}
	if _, err := r.sink.Store(ctx, batch); err != nil {
		return err
	}
	r.transactions, r.gaps, r.changes, r.size, r.oldest, r.due, r.saved = nil, nil, 0, 0, time.Time{}, false, time.Now()
	return nil
}
