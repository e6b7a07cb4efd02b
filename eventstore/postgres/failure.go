package postgres

import (
	"errors"
	"fmt"
	"io"
	"net"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/onset-engine/onset/domain/refusal"
)

// Failures of the database that a caller can do something about.
var (
	ErrUnavailable    = refusal.New(refusal.Unavailable, "database_unavailable")
	ErrDiskFull       = refusal.New(refusal.Unavailable, "disk_full")
	ErrOutcomeUnknown = refusal.New(refusal.Unavailable, "outcome_unknown")
	ErrFormatChanged  = refusal.New(refusal.Unavailable, "format_changed")
)

// Unavailable is the refusal for an outage that stored nothing. It names a full disk, and matches ErrUnavailable even then.
func Unavailable(cause error) error {
	if IsDiskFull(cause) {
		return fmt.Errorf("%w: %w: %w", ErrDiskFull.Because("the database's disk is full; nothing was stored, so try again once it has room"), ErrUnavailable, cause)
	}
	return fmt.Errorf("%w: %w", ErrUnavailable.Because("the database cannot be reached; nothing was stored, so try again"), cause)
}

// OutageRefusal words a full disk or another outage for a user, when it is not known what was stored. It returns nil for any other error.
func OutageRefusal(err error) *refusal.Error {
	if IsDiskFull(err) {
		return ErrDiskFull.Because("the database's disk is full; try again once it has room")
	} else if IsOutage(err) {
		return ErrUnavailable.Because("the database cannot be reached; try again in a moment")
	}
	return nil
}

// OutcomeUnknown is the refusal for a commit that may or may not have taken effect.
func OutcomeUnknown(cause error) error {
	return fmt.Errorf("%w: %w", ErrOutcomeUnknown.Because("the database connection broke during the commit; repeat the request with the same Idempotency-Key"), cause)
}

// Classify turns an outage or a newer format into a refusal. It returns any other error unchanged.
func Classify(err error) error {
	if errors.Is(err, ErrNewerFormat) {
		return fmt.Errorf("%w: %w", ErrFormatChanged.Because("%v", ErrNewerFormat), err)
	}
	if _, refused := errors.AsType[*refusal.Error](err); !refused && IsOutage(err) {
		return Unavailable(err)
	}
	return err
}

// readOnly is the error code that a former primary returns after a failover has made it a standby.
const readOnly = "25006"

// IsOutage reports whether err means that the connection or the server is down, or that the server lacks a resource such as disk.
func IsOutage(err error) bool {
	if server, ok := errors.AsType[*pgconn.PgError](err); ok {
		return server.SeverityUnlocalized != "ERROR" || server.Code == readOnly || slices.Contains([]string{"08", "53", "57"}, server.Code[:2])
	}
	_, network := errors.AsType[net.Error](err)
	return network || pgconn.SafeToRetry(err) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) || errors.Is(err, pgconn.ErrConnClosed)
}

// IsDeadlock reports whether the server rolled a transaction back to end a deadlock.
func IsDeadlock(err error) bool {
	server, ok := errors.AsType[*pgconn.PgError](err)
	return ok && server.Code == "40P01"
}

// RolledBack reports whether the server itself said that it did not commit. A Citus coordinator that lost its worker
// (class 08) does not know the outcome. Neither does pgx, which calls a closed connection safe to retry even if the
// connection closed after the COMMIT was sent.
func RolledBack(err error) bool {
	server, ok := errors.AsType[*pgconn.PgError](err)
	return ok && server.SeverityUnlocalized == "ERROR" && server.Code[:2] != "08"
}

// ErrNewerFormat refuses a database that a newer Onset has written.
var ErrNewerFormat = errors.New("the database was written by a newer Onset; upgrade this one")
