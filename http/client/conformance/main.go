// Command conformance is the Go worker that the conformance suite and the benchmark drive. The files worker.mts and
// worker.py do the same with the other clients. The suite is cmd/onset/conformance_test.go.
//
//	conformance QUEUE CONCURRENCY LEASE_MS GRACE_MS
//
// The member "do" of a run's input holds one of these commands. Any other step is empty.
//
//	echo         returns "value", with the step's delivery id and attempt
//	fail         fails with the message "value"
//	final        fails for good
//	later        fails, and asks for a delay of "value" seconds
//	crash        ends in the most abrupt way that the language has for a function
//	unencodable  returns something that is not JSON
//	large        returns a text of "value" bytes
//	hold         prints "started RUN", and waits for the file "gate", or prints "cancelled RUN"
//	write        makes each kind of call for the record "id", the first with the idempotency key "key"
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/http/client"
)

type order struct {
	Do    string          `json:"do"`
	Gate  string          `json:"gate"`
	ID    json.RawMessage `json:"id"`
	Key   string          `json:"key"`
	Value json.RawMessage `json:"value"`
}

type handler struct {
	onset *client.Client
	queue string
}

func main() {
	if err := work(); err != nil {
		log.Fatal(err)
	}
}

func work() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	onset, err := client.FromEnv()
	if err != nil {
		return err
	}
	var w client.Worker
	if _, err := fmt.Sscan(strings.Join(os.Args[1:], " "), &w.Queue, &w.Concurrency, &w.Lease, &w.Grace); err != nil {
		return fmt.Errorf("give QUEUE CONCURRENCY LEASE_MS GRACE_MS: %w", err)
	}
	w.Lease, w.Grace, w.Handle = w.Lease*time.Millisecond, w.Grace*time.Millisecond, handler{onset, w.Queue}.handle
	return onset.Work(ctx, w)
}

func (h handler) handle(ctx context.Context, step client.Step) (client.JSON, error) {
	var o order
	if err := json.Unmarshal(step.Input, &o); err != nil {
		return nil, err
	}
	switch value := data.Parse(client.JSON(o.Value)); o.Do {
	case "echo":
		return fmt.Appendf(nil, `{"value":%s,"delivery":%q,"attempt":%d}`, o.Value, step.Delivery, step.Attempt), nil
	case "fail":
		return nil, errors.New(value.Str)
	case "final":
		return nil, fmt.Errorf("charging: %w", client.Final(errors.New("no such card")))
	case "later":
		return nil, client.RetryAfter(errors.New("too many requests"), time.Duration(value.Int())*time.Second)
	case "crash":
		panic("not an error")
	case "unencodable":
		return client.JSON(`{"total":NaN}`), nil
	case "large":
		return json.Marshal(strings.Repeat("x", int(value.Int())))
	case "hold":
		return nil, hold(ctx, step.Run, o.Gate)
	case "write":
		return h.write(ctx, o)
	}
	return nil, nil
}

func hold(ctx context.Context, run, gate string) error {
	fmt.Println("started", run)
	for _, err := os.Stat(gate); err != nil; _, err = os.Stat(gate) {
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
			fmt.Println("cancelled", run)
			return ctx.Err()
		}
	}
	return nil
}

func (h handler) write(ctx context.Context, o order) (client.JSON, error) {
	id, idErr := data.IDOf(data.Parse(client.JSON(o.ID)))
	ref := client.Ref("shop", h.queue, id)
	put, putErr := h.onset.Put(client.WithIdempotencyKey(ctx, o.Key), ref, fmt.Appendf(nil, `{"value":%s}`, o.Value))
	patch, patchErr := h.onset.Patch(ctx, ref, client.JSON(`{"patched":true}`))
	record, readErr := h.onset.Record(ctx, ref)
	deletion, deleteErr := h.onset.Delete(ctx, ref, client.WithoutTriggers())
	missing := &client.Problem{}
	if _, err := h.onset.Record(ctx, ref); !errors.As(err, &missing) {
		return nil, fmt.Errorf("reading a deleted record gave %w", err)
	}
	batch, batchErr := h.onset.WriteBatch(ctx, ref.RecordType, client.Batch{Body: fmt.Appendf(nil, `{"sku":%s,"value":%s}`, o.ID, o.Value), IDField: "sku"})
	output := fmt.Appendf(nil, `{"changes":[%q,%q,%q],"data":%s,"missing":%q,"created":%d}`,
		put.Change, patch.Change, deletion.Change, record.Data, missing.Code, batch.Created)
	return output, errors.Join(idErr, putErr, patchErr, readErr, deleteErr, batchErr)
}
