package auth

import (
	"context"
	"fmt"
	"net/netip"
	"time"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/eventstore"
)

// guessLimit allows a burst of wrong passwords, and forgives one of them in each interval.
type guessLimit struct {
	what     string
	burst    int
	interval time.Duration
}

var (
	byName    = guessLimit{"wrong passwords", 5, time.Minute}
	byAddress = guessLimit{"wrong passwords from this address", 30, 6 * time.Second}
)

// guess is an attempt at a member's password. The workspace and the member need not exist.
type guess struct {
	workspace, name string
	address         string // empty for a member who is signed in
}

// guesses limits wrong passwords by the generic cell rate algorithm. The counts are in the database, so they hold across
// nodes and restarts.
type guesses struct {
	store  *eventstore.Store
	hasher event.Hasher
}

// countGuess adds the interval $4 to a count at the time $3, unless the count lasts beyond $5 already. A count that
// lasts beyond $6 is from before the clock jumped back, and starts again. The sums are in UTC, because Citus refuses a
// sum that depends on the session's time zone.
const countGuess = `
INSERT INTO onset.guesses AS g (workspace, name, forgiven_at) VALUES ($1, $2, $3::timestamptz + $4::interval)
ON CONFLICT (workspace, name) DO UPDATE
SET forgiven_at = CASE WHEN g.forgiven_at BETWEEN $3 AND $6
                       THEN (g.forgiven_at AT TIME ZONE 'UTC' + $4::interval) AT TIME ZONE 'UTC' ELSE excluded.forgiven_at END
WHERE g.forgiven_at <= $5 OR g.forgiven_at > $6`

const (
	uncountGuess = `
UPDATE onset.guesses SET forgiven_at = (forgiven_at AT TIME ZONE 'UTC' - $3::interval) AT TIME ZONE 'UTC'
WHERE workspace = $1 AND name = $2`
	clearGuesses = `DELETE FROM onset.guesses WHERE workspace = $1 AND name = $2`
)

// try calls isRight if the limits allow the guess. The guess is counted first, so that guesses at the same moment cannot
// pass a limit together. A right password clears the name's count, and does not count against the address.
func (g guesses) try(ctx context.Context, at guess, isRight func() bool) (bool, error) {
	name := g.hasher.Key("guesses at", at.workspace, access.FoldName(at.name)).String()
	address := g.hasher.Key("guesses from", networkOf(at.address)).String()
	now, err := g.store.Now(ctx)
	if err == nil && at.address != "" {
		err = g.count(ctx, byAddress, address, now)
	}
	if err == nil {
		err = g.count(ctx, byName, name, now)
	}
	if err != nil || !isRight() {
		return false, err
	}
	if _, err = g.store.Pool.Exec(ctx, clearGuesses, event.SystemWorkspace, name); err == nil {
		_, err = g.store.Pool.Exec(ctx, uncountGuess, event.SystemWorkspace, address, byAddress.interval)
	}
	return err == nil, err
}

func (g guesses) count(ctx context.Context, limit guessLimit, name string, now time.Time) error {
	// A guess that waited for another one's row has an earlier time than that one. The extra second keeps it in the burst.
	longest := time.Duration(limit.burst-1)*limit.interval + time.Second
	counted, err := g.store.Pool.Exec(ctx, countGuess, event.SystemWorkspace, name, now, limit.interval, now.Add(longest), now.Add(time.Hour))
	if err != nil {
		return fmt.Errorf("count a guess at a password: %w", err)
	} else if counted.RowsAffected() == 0 {
		refused := refusal.ErrTooFast.Because("too many %s; wait a moment, and try again", limit.what)
		refused.RetryAfter = limit.interval
		return refused
	}
	return nil
}

// networkOf returns what a limit counts as one sender. One IPv6 host can use all the addresses of a /64.
func networkOf(address string) string {
	parsed, err := netip.ParseAddr(address)
	if err != nil {
		return address
	} else if parsed = parsed.Unmap(); parsed.Is4() {
		return parsed.String()
	}
	return netip.PrefixFrom(parsed, 64).Masked().String()
}
