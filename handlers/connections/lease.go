package connections

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/table"
	"github.com/onset-engine/onset/handlers/poller"
)

// A lease only keeps nodes from getting in one another's way, so it goes by the database's real time.
const (
	leaseTime    = 6 * time.Second
	leaseRenewal = time.Second
)

// stateKey names a connection, or a claim that is left, among all workspaces.
type stateKey struct {
	Workspace event.WorkspaceID
	Name      string
}

// lease is one node's hold on a connection.
type lease struct {
	store    *eventstore.Store
	key      stateKey
	holder   uuid.UUID
	failures int32 // in a row
}

// A lease that nobody holds ends the pause after a failure, unless the connection has been changed since. No
// lease or pause lasts a minute, so one that seems to is from before the clock jumped back.
const (
	findUnheld = `
SELECT c.workspace, c.name FROM onset.connections c LEFT JOIN onset.connection_leases l USING (workspace, name)
WHERE c.kind <> 'webhook' AND (c.paused_at < '1970-01-01' OR c.kind = ANY($1))
  AND (l.name IS NULL OR l.held_until <= now() OR l.held_until > now() + interval '1 minute' OR l.holder IS NULL AND l.changed <> c.changed)`
	acquireLease = `
INSERT INTO onset.connection_leases AS l (workspace, name, holder, held_until, changed) VALUES ($1, $2, $3, $4, $5)
ON CONFLICT (workspace, name) DO UPDATE SET holder = excluded.holder, held_until = excluded.held_until, changed = excluded.changed,
    failures = CASE WHEN l.changed = excluded.changed THEN l.failures ELSE 0 END, report = CASE WHEN l.changed = excluded.changed THEN l.report END
WHERE l.held_until <= $6 OR l.held_until > $7 OR l.holder IS NULL AND l.changed <> excluded.changed
RETURNING failures`
	renewLease   = `UPDATE onset.connection_leases SET held_until = $4, report = coalesce($5, report) WHERE workspace = $1 AND name = $2 AND holder = $3`
	releaseLease = `UPDATE onset.connection_leases SET holder = NULL, held_until = $4, failures = $5 WHERE workspace = $1 AND name = $2 AND holder = $3`
	dropLease    = `DELETE FROM onset.connection_leases WHERE workspace = $1 AND name = $2`
	readReport   = `SELECT report FROM onset.connection_leases WHERE workspace = $1 AND name = $2 AND changed >= $3`
)

// unheld lists the connections that need a node. One that is paused needs a node only if its kind is a Meter.
func unheld(ctx context.Context, store *eventstore.Store, kinds map[connection.Kind]Kind) ([]poller.Due[stateKey], error) {
	var metered []string
	for name, kind := range kinds {
		if _, measures := kind.(Meter); measures {
			metered = append(metered, string(name))
		}
	}
	rows, _ := store.Pool.Query(ctx, findUnheld, metered)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (due poller.Due[stateKey], err error) {
		err = row.Scan(&due.Key.Workspace, &due.Key.Name)
		return due, err
	})
}

func realTime(ctx context.Context, store *eventstore.Store) (now time.Time, err error) {
	err = store.Pool.QueryRow(ctx, `SELECT now()`).Scan(&now)
	return now, err
}

// acquire takes a lease. It returns nil if the lease is held.
func acquire(ctx context.Context, store *eventstore.Store, key stateKey, changed event.Position) (*lease, error) {
	l := &lease{store: store, key: key, holder: uuid.New()}
	now, err := realTime(ctx, store)
	if err == nil {
		err = store.Pool.QueryRow(ctx, acquireLease, key.Workspace, key.Name, l.holder, now.Add(leaseTime), changed, now, now.Add(time.Minute)).Scan(&l.failures)
	}
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return l, nil
}

// renew extends the lease, and stores the reader's report if it has one.
func (l *lease) renew(ctx context.Context, report *connection.Report) error {
	var encoded []byte
	if report != nil {
		encoded = data.Encode(report)
	}
	now, err := realTime(ctx, l.store)
	if err != nil {
		return err
	}
	renewed, err := l.store.Pool.Exec(ctx, renewLease, l.key.Workspace, l.key.Name, l.holder, now.Add(leaseTime), encoded)
	if err == nil && renewed.RowsAffected() == 0 {
		return errSuperseded
	}
	return err
}

// release gives up the lease. Nobody takes it again before a pause has passed.
func (l *lease) release(ctx context.Context, pause time.Duration) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*leaseRenewal)
	defer cancel()
	now, err := realTime(ctx, l.store)
	if err == nil {
		_, err = l.store.Pool.Exec(ctx, releaseLease, l.key.Workspace, l.key.Name, l.holder, now.Add(pause), l.failures)
	}
	return err
}

// reportOf returns what a connection's reader last reported, or nil if no reader has reported since the connection was changed.
func reportOf(s *eventstore.Session, state connection.State) *connection.Report {
	if encoded := table.One(s, pgx.RowTo[[]byte], readReport, state.Key(), state.Changed); encoded != nil {
		return new(data.Stored[connection.Report](encoded))
	}
	return nil
}
