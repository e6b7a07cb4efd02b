package main

import (
	"context"
	"fmt"
	"time"
)

const (
	onsetName   = "onset"
	riverName   = "River"
	recordsPath = "/v1/records/shop/sale"
	// patience is how long a contender may make no progress before its round fails.
	patience = time.Minute
)

// A contender starts a fresh system on an empty database.
type contender struct {
	name  string
	start func(ctx context.Context, db *database) (system, error)
}

// A system takes changes at recordsPath and works each of them once.
type system interface {
	server() *server
	// preload stores records without causing work.
	preload(ctx context.Context, batches []request) error
	// deliverTo has each change posted to an address, in place of any other work.
	deliverTo(ctx context.Context, url string) error
	// pickedUp waits for a worker to get the one change in flight, and tells when it did.
	pickedUp(ctx context.Context) (time.Time, error)
	// settle returns once n changes are durably completed and nothing lags behind.
	settle(ctx context.Context, n int) error
	// verify fails unless exactly n changes were worked, each once.
	verify(ctx context.Context, n int) error
	// stop may be called more than once.
	stop() error
}

// awaitCount repeats a blocking count until it reaches n, and fails if it stalls.
func awaitCount(ctx context.Context, n int, count func() (int, error)) error {
	last, moved := 0, time.Now()
	for ctx.Err() == nil {
		got, err := count()
		switch {
		case err != nil || got >= n:
			return err
		case got > last:
			last, moved = got, time.Now()
		case time.Since(moved) > patience:
			return fmt.Errorf("stalled at %d of %d completed", got, n)
		}
	}
	return ctx.Err()
}
