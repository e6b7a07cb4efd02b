package main

import (
	"context"
	"fmt"
	"sort"

	"github.com/onset-engine/onset/http/client"
)

// round is one import of a file, in however many tries. Its batches' idempotency
// keys are made of the file's digest and the round's number, and one more key marks
// its end. So the server alone knows where an import stands, and a try from anywhere
// repeats the keys of an unfinished one.
type round struct {
	*load
	number int
}

func (r round) key(part string) string {
	return fmt.Sprintf("import-%s-%d-%s", r.digest, r.number, part)
}

func (r round) batchKey(n int) string { return r.key(fmt.Sprint(n)) }

func (r round) endKey() string { return r.key("end") }

// end makes the next import of the file a new one.
func (r round) end(ctx context.Context) error {
	_, err := r.api.WriteBatch(client.WithIdempotencyKey(ctx, r.endKey()), r.of, client.Batch{})
	return err
}

// openRound finds the first round that has not ended. Restart ends one that was begun.
func (l *load) openRound(ctx context.Context, restart bool) (round, error) {
	r, err := l.firstUnended(ctx)
	if err != nil {
		return r, err
	}
	begun, err := l.api.KeyUse(ctx, r.batchKey(0))
	if begun.Used && restart {
		return round{l, r.number + 1}, r.end(ctx)
	} else if begun.Used {
		note("Finishing the import of this file that began at %s; --restart would send everything anew.", clock(begun.At))
	}
	return r, err
}

// firstUnended searches by halves, as a file that is imported every hour has many rounds.
func (l *load) firstUnended(ctx context.Context) (_ round, err error) {
	unended := func(number int) bool {
		var end client.KeyUse
		if err == nil {
			end, err = l.api.KeyUse(ctx, round{l, number}.endKey())
		}
		return !end.Used
	}
	bound := 0
	for !unended(bound) {
		bound = 2*bound + 1
	}
	number := sort.Search(bound, unended)
	return round{l, number}, err
}
