package eventstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/onset-engine/onset/domain/refusal"
)

// Failures of the database that a caller can do something about.
var (
	ErrUnavailable    = refusal.New(refusal.Unavailable, "database_unavailable")
	ErrOutcomeUnknown = refusal.New(refusal.Unavailable, "outcome_unknown")
	ErrFormatChanged  = refusal.New(refusal.Unavailable, "format_changed")
)

// ErrOutdated fails a command that was worked out from a state which has since
// changed. Nothing was stored; read again and retry.
var ErrOutdated = errors.New("the state changed while the command was being prepared")

func unavailable(cause error) error {
	return fmt.Errorf("%w: %w", ErrUnavailable.Because("the database cannot be reached; nothing was stored, so try again"), cause)
}

func outcomeUnknown(cause error) error {
	return fmt.Errorf("%w: %w", ErrOutcomeUnknown.Because("the database connection broke during the commit; repeat the request with the same Idempotency-Key"), cause)
}

// classify tells a database that is away from a defect.
func classify(err error) error {
	if errors.Is(err, ErrNewerFormat) {
		return fmt.Errorf("%w: %w", ErrFormatChanged.Because("%v", ErrNewerFormat), err)
	}
	if _, refused := errors.AsType[*refusal.Error](err); !refused && IsOutage(err) {
		return unavailable(err)
	}
	return err
}

// IsOutage reports whether err comes of a connection or a server that is down.
func IsOutage(err error) bool {
	if server, ok := errors.AsType[*pgconn.PgError](err); ok {
		return slices.Contains([]string{"08", "53", "57"}, server.Code[:2])
	}
	_, network := errors.AsType[net.Error](err)
	return network || pgconn.SafeToRetry(err) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) || errors.Is(err, pgconn.ErrConnClosed)
}

// rolledBack reports whether the server itself said that it did not commit. A
// Citus coordinator that lost its worker (class 08) does not know.
func rolledBack(err error) bool {
	server, ok := errors.AsType[*pgconn.PgError](err)
	return ok && server.SeverityUnlocalized == "ERROR" && server.Code[:2] != "08" || pgconn.SafeToRetry(err)
}

// patience is how long a backend waits for a lock before it looks at the holder.
const patience = 5 * time.Second

// endStalled ends Onset's own backends that block another while they wait for
// their client. No timeout of PostgreSQL's covers a client frozen inside COPY.
const endStalled = `
SELECT pg_terminate_backend(pid) FROM pg_stat_activity
WHERE pid = ANY (pg_blocking_pids($1)) AND application_name = $2
  AND wait_event IN ('ClientRead', 'ClientWrite') AND state_change < clock_timestamp() - interval '4 seconds'`

// guard keeps a frozen node from holding up the session until stop is called.
func (s *Store) guard(session *Session) (stop func()) {
	ctx, cancel := context.WithCancel(session.ctx)
	pid, workspace := int32(session.db.PgConn().PID()), session.Workspace
	timer := time.AfterFunc(patience, func() {
		for ctx.Err() == nil {
			if ended, _ := s.Pool.Exec(ctx, endStalled, pid, applicationName); ended.RowsAffected() > 0 {
				s.Log.Warn("ended the connection of a stalled node that held a lock", "workspace", workspace)
			}
			Sleep(ctx, time.Second)
		}
	})
	return func() {
		timer.Stop()
		cancel()
	}
}
