package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"

	"github.com/tidwall/gjson"
	"github.com/valyala/fasthttp"

	"github.com/onset-engine/onset/cmd/bench/progress"
)

// A receiver answers 200 at once. It counts the calls, and the distinct records in them.
type receiver struct {
	calls progress.Tally

	mu      sync.Mutex
	records map[string]bool
}

func (rc *receiver) take(c *fasthttp.RequestCtx) {
	id := gjson.GetBytes(c.PostBody(), "record.id").Str
	rc.mu.Lock()
	rc.records[id] = true
	rc.mu.Unlock()
	rc.calls.Add(1)
}

func (rc *receiver) verify(n int) error {
	rc.mu.Lock()
	defer rc.mu.Unlock()
	if calls := rc.calls.Await(0); calls != n || len(rc.records) != n {
		return fmt.Errorf("%d changes gave %d calls for %d records", n, calls, len(rc.records))
	}
	return nil
}

// deliveries times batches until each change has been posted to a receiver and the result is stored.
func deliveries(n int) trial {
	l := batchLoad(newSales(n))
	return func(ctx context.Context, r *round) ([]figure, error) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		rc := &receiver{records: map[string]bool{}}
		go func() { _ = fasthttp.Serve(listener, rc.take) }() // Serve ends when the listener is closed.
		if err := r.deliverTo(ctx, "http://"+listener.Addr().String()+"/hook"); err != nil {
			return nil, err
		}
		took, err := r.timed(ctx, func() error {
			if err := r.server().sendAll(ctx, l.requests, l.senders); err != nil {
				return err
			} else if err := awaitCount(ctx, n, func() (int, error) { return rc.calls.Await(n), nil }); err != nil {
				return err
			}
			return r.awaitDone(ctx, n)
		})
		figures := append([]figure{{unit: "changes/s", value: float64(n) / took.Seconds()}}, r.peakMemory()...)
		return figures, errors.Join(err, rc.verify(n), r.verify(ctx, n))
	}
}
