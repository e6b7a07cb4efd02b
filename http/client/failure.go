package client

import (
	"errors"
	"strings"
	"time"

	"github.com/onset-engine/onset/domain/times"
)

const (
	maxErrorBytes = 8 << 10
	// longestDelay is the most that the server accepts. One invalid result would fail its whole batch.
	longestDelay = 30 * times.Day
)

// stepError is a handler's error with what should become of the step.
type stepError struct {
	error
	final bool
	delay time.Duration
}

func (e stepError) Unwrap() error { return e.error }

// Final marks a handler's error as one that another attempt would not mend, so the run fails now. It returns nil if err is nil.
func Final(err error) error {
	if err == nil {
		return nil
	}
	return stepError{error: err, final: true}
}

// RetryAfter marks a handler's error so that the next attempt comes no sooner than after the delay. The step must have a retry.
// It returns nil if err is nil.
func RetryAfter(err error, delay time.Duration) error {
	if err == nil {
		return nil
	}
	return stepError{error: err, delay: min(max(delay, 0), longestDelay)}
}

// failed returns the result for a handler's error. If the error has several marks, the outermost counts.
func failed(lease Lease, err error) Result {
	message := err.Error()
	marked, _ := errors.AsType[stepError](err)
	return Result{
		Lease: lease, Status: "failed", Error: strings.ToValidUTF8(message[:min(len(message), maxErrorBytes)], "\uFFFD"),
		Final: marked.final, RetryAfter: times.Duration(marked.delay),
	}
}
