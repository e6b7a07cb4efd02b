// Package progress lets the benchmark and its peer note completed work, at almost no cost to what they measure.
package progress

import (
	"context"
	"errors"
	"time"
)

// A Pickup holds the moment when a worker got a change, until it is read.
type Pickup chan time.Time

// NewPickup makes an empty Pickup.
func NewPickup() Pickup { return make(Pickup, 1) }

// Note stores the current time. It never blocks, because only the latency scenario reads these times.
func (p Pickup) Note() {
	select {
	case p <- time.Now():
	default:
	}
}

// Next waits for the moment of the next change.
func (p Pickup) Next(ctx context.Context) (time.Time, error) {
	select {
	case at := <-p:
		return at, nil
	case <-ctx.Done():
		return time.Time{}, context.Cause(ctx)
	case <-time.After(time.Minute):
		return time.Time{}, errors.New("no worker got the change")
	}
}
