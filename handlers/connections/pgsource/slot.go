package pgsource

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/eventstore/wakeup"
	"github.com/onset-engine/onset/handlers/connections"
)

// slot is the state of a connection's replication slot.
type slot struct {
	Exists, Active, Lost bool
	Confirmed            pglogrepl.LSN
	End                  pglogrepl.LSN // of the source's log
}

const (
	readSlot = `
SELECT true, active, coalesce(wal_status = 'lost' OR confirmed_flush_lsn IS NULL OR to_jsonb(s)->>'invalidation_reason' IS NOT NULL, false),
       coalesce(confirmed_flush_lsn, '0/0')::text, pg_current_wal_insert_lsn()::text
FROM pg_replication_slots s WHERE slot_name = $1`
	endSlotUser = `SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE slot_name = $1 AND active`
	dropSlot    = `SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = $1`
	measureSlot = `SELECT coalesce(max(pg_current_wal_lsn() - restart_lsn), 0)::int8 FROM pg_replication_slots WHERE slot_name = $1`
)

// takeSlot ends the session that uses a slot, which belongs to a reader that has lost its lease, and returns the slot's state.
func takeSlot(ctx context.Context, conn *pgx.Conn, name string) (s slot, _ error) {
	for range 200 {
		err := conn.QueryRow(ctx, readSlot, name).Scan(&s.Exists, &s.Active, &s.Lost, &s.Confirmed, &s.End)
		if errors.Is(err, pgx.ErrNoRows) {
			return slot{}, nil
		} else if err != nil || !s.Active {
			return s, err
		} else if _, err := conn.Exec(ctx, endSlotUser, name); err != nil {
			return s, err
		}
		wakeup.Sleep(ctx, 25*time.Millisecond)
	}
	return s, errors.New("another session keeps using the replication slot " + name)
}

// whyUnusable says why the slot cannot go on from a cursor, or returns "" if it can.
func (s slot) whyUnusable(from pglogrepl.LSN) string {
	switch {
	case !s.Exists:
		return "The replication slot is gone, as it is after a failover"
	case s.Lost:
		return "PostgreSQL has invalidated the replication slot"
	case from != 0 && s.Confirmed > from:
		return "The replication slot is ahead of what is stored, as it is after a restore"
	case from > s.End:
		return "The database's log ends before what is stored, as it does after the database is restored"
	}
	return ""
}

func removeSlot(ctx context.Context, conn *pgx.Conn, name string) error {
	_, err := takeSlot(ctx, conn, name)
	if err == nil {
		_, err = conn.Exec(ctx, dropSlot, name)
	}
	return err
}

// publish adds the connection's tables to its own publication, which it makes if there is none. They must have passed the checks.
func publish(ctx context.Context, conn *pgx.Conn, s *schema, name string) (err error) {
	var tables []string
	for i := range s.Tables {
		if t := &s.Tables[i]; !s.publishes(t) {
			tables = append(tables, t.rows())
		}
	}
	if s.Publication == nil {
		_, err = conn.Exec(ctx, createPublication(name, tables))
	} else if tables != nil {
		_, err = conn.Exec(ctx, "ALTER PUBLICATION "+quote(name)+" ADD TABLE "+strings.Join(tables, ", "))
	}
	return err
}

const publishedExcept = `
SELECT 'ONLY ' || prrelid::regclass::text FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid WHERE pubname = $1 AND prrelid <> ALL($2::oid[])`

// unpublish takes out of the connection's own publication every table that it no longer reads, or that has lost its key.
func unpublish(ctx context.Context, conn *pgx.Conn, s *schema, name string) error {
	keep := []uint32{}
	for i := range s.Tables {
		if s.Tables[i].isSafeToPublish() {
			keep = append(keep, s.Tables[i].OID)
		}
	}
	rows, _ := conn.Query(ctx, publishedExcept, name, keep)
	tables, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err == nil && len(tables) > 0 {
		_, err = conn.Exec(ctx, "ALTER PUBLICATION "+quote(name)+" DROP TABLE "+strings.Join(tables, ", "))
	}
	return err
}

func dropPublication(ctx context.Context, conn *pgx.Conn, name string) error {
	_, err := conn.Exec(ctx, "DROP PUBLICATION IF EXISTS "+quote(name))
	return err
}

// Remove drops the slot, and the publication if Onset made it.
func (Kind) Remove(ctx context.Context, src connections.Source) error {
	conn, err := connect(ctx, src)
	if hasCode(err, "3D000") { // a database cannot be dropped without its slots
		return nil
	} else if err != nil {
		return err
	}
	defer hangUp(ctx, conn.PgConn())
	return errors.Join(removeSlot(ctx, conn, src.Claim), dropPublication(ctx, conn, src.Claim))
}

// Measure reads how much of its log the database keeps for the slot.
func (Kind) Measure(ctx context.Context, src connections.Source) (report connection.Report, _ error) {
	ctx, cancel := context.WithTimeout(ctx, silence)
	defer cancel()
	conn, err := connect(ctx, src)
	if err != nil {
		return report, err
	}
	defer hangUp(ctx, conn.PgConn())
	report.Server = serverOf(conn)
	err = conn.QueryRow(ctx, measureSlot, src.Claim).Scan(&report.Lag.Bytes)
	return report, err
}
