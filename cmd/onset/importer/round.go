package importer

import (
	"context"
	"fmt"
	"sort"

	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/http/client"
)

// Round is one import of a file, which may take several attempts.
//
// The idempotency key of each batch contains the file's digest and the round's number, and one more key marks the
// end of the round. So only the server keeps an import's progress, and an attempt from any machine repeats the
// keys of the unfinished round.
type Round struct {
	*Import
	number int
}

func (r Round) key(part string) string {
	return fmt.Sprintf("import-%s-%d-%s", r.digest, r.number, part)
}

// BatchKey returns the idempotency key of the round's batch number n.
func (r Round) BatchKey(n int) string { return r.key(fmt.Sprint(n)) }

func (r Round) endKey() string { return r.key("end") }

// End marks the round as finished, so that the next import of the file starts a new round.
func (r Round) End(ctx context.Context) error {
	_, err := r.API.WriteBatch(client.WithIdempotencyKey(ctx, r.endKey()), r.Type, client.Batch{})
	return err
}

// OpenRound returns the first round that has not ended. With restart, it ends a round that has already begun, and
// returns the next round.
func (im *Import) OpenRound(ctx context.Context, restart bool) (Round, error) {
	r, err := im.firstUnended(ctx)
	if err != nil {
		return r, err
	}
	begun, err := client.LogOf(im.API).KeyUse(ctx, r.BatchKey(0))
	if begun.Used && restart {
		return Round{im, r.number + 1}, r.End(ctx)
	} else if begun.Used {
		terminal.Note("Finishing the import of this file that began at %s; --restart would send everything anew.", terminal.FormatTime(begun.At))
	}
	return r, err
}

// firstUnended finds the first round that has not ended. It uses a binary search, because a file that is imported
// every hour has many rounds.
func (im *Import) firstUnended(ctx context.Context) (_ Round, err error) {
	unended := func(number int) bool {
		var end client.KeyUse
		if err == nil {
			end, err = client.LogOf(im.API).KeyUse(ctx, Round{im, number}.endKey())
		}
		return !end.Used
	}
	bound := 0
	for !unended(bound) {
		bound = 2*bound + 1
	}
	number := sort.Search(bound, unended)
	return Round{im, number}, err
}
