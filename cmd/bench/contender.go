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
	// stallTimeout is how long a contender may make no progress before its round fails.
	stallTimeout = time.Minute
)

// A contender starts a fresh system on an empty database.
type contender struct {
	name  string
	start func(ctx context.Context, db *database) (system, error)
}

// A system accepts changes at recordsPath, and processes each change once.
type system interface {
	server() *server
	// preload stores records without causing work.
	preload(ctx context.Context, batches []request) error
	// deliverTo makes the system post each change to a URL, instead of any other work.
	deliverTo(ctx context.Context, url string) error
	// follow takes the changes of the table sale from a database. It returns once the rows that are already there are stored.
	follow(ctx context.Context, url string) error
	// noteLags must be called before the changes whose lags are wanted.
	noteLags() error
	// lags returns, after verify, the milliseconds from each sale's created_at until its work was completed.
	lags() ([]float64, error)
	// pickedUp waits until a worker gets the one change in flight, and returns the time at which that happened.
	pickedUp(ctx context.Context) (time.Time, error)
	// awaitDone returns when n changes are durably completed and no view lags behind.
	awaitDone(ctx context.Context, n int) error
	// verify fails unless exactly n changes were processed, each once.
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
		case time.Since(moved) > stallTimeout:
			return fmt.Errorf("stalled at %d of %d completed", got, n)
		}
	}
	return ctx.Err()
}
