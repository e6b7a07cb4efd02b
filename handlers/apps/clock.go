package apps

import (
	"context"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore"
)

// pollAgain cuts a lease down to two renewal periods. A holder that is still working extends the
// lease at its next renewal.
const pollAgain = `UPDATE onset.turns SET due = least(due, $2), last = least(last, $2), held_until = least(held_until, $3) WHERE workspace = $1`

// PollAgain makes a workspace's sources due. Call it after the clock has jumped back, because their jobs
// were planned by the old time.
func PollAgain(tx *eventstore.Tx) {
	tx.Exec(pollAgain, tx.Workspace, tx.Now, tx.Now.Add(2*leaseRenewal))
}

// A job's state is outside the log, so it can be ahead of the clock while the log is not. A released lease may hold a
// pause of any length, and says nothing about the clock.
const jobsAhead = `SELECT DISTINCT workspace FROM onset.turns WHERE last > $1 OR holder <> $2 AND held_until > $3`

// AheadOfClock lists the workspaces in which a source was polled or leased at a time that has not come yet.
func AheadOfClock(ctx context.Context, store *eventstore.Store) ([]event.WorkspaceID, error) {
	now, err := store.Now(ctx)
	if err != nil {
		return nil, err
	}
	latest := now.Add(eventstore.JumpTolerance)
	rows, _ := store.Pool.Query(ctx, jobsAhead, latest, uuid.Nil, latest.Add(leaseTime))
	return pgx.CollectRows(rows, pgx.RowTo[event.WorkspaceID])
}
