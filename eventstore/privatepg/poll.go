package privatepg

import (
	"context"
	"time"
)

const pollInterval = 20 * time.Millisecond

// poll repeats step until it is done, it fails or ctx ends.
func poll(ctx context.Context, step func() (done bool, err error)) error {
	for {
		if done, err := step(); done || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pollInterval):
		}
	}
}
