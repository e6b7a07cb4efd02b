package projections

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/fairness"
	"github.com/onset-engine/onset/eventstore/postgres"
	"github.com/onset-engine/onset/eventstore/table"
)

// These bound the events, and their payloads, that are folded between two writes.
const (
	foldPage  = 20_000
	foldBytes = 16 << 20
)

// scratch is a connection whose temporary tables mirror the tables of some projections.
type scratch struct {
	ctx         context.Context
	store       *eventstore.Store
	job         Job
	conn        *pgx.Conn
	session     *eventstore.Session
	projections []*rebuilt
}

// rebuilt is a projection with how far its scratch tables have been folded.
type rebuilt struct {
	eventstore.Projection
	isView     bool
	at, target event.Position
	current    bool // the live tables are of this version
}

func openScratch(ctx context.Context, store *eventstore.Store, job Job, chosen []eventstore.Projection) (*scratch, error) {
	conn, err := store.Connect(ctx)
	if err != nil {
		return nil, err
	}
	s := &scratch{ctx: ctx, store: store, job: job, conn: conn, session: store.Scratch(ctx, conn, job.Workspace)}
	s.session.Exec(`SET temp_buffers = '256MB'`)
	s.session.Exec(`SET work_mem = '128MB'`)
	s.session.Exec(`SET jit = off`)
	s.session.Exec(`SET citus.max_intermediate_result_size = -1`) // Citus sends each table to its worker; others ignore this
	for _, p := range chosen {
		isView := slices.ContainsFunc(store.Views, func(v eventstore.Projection) bool { return v.Name() == p.Name() })
		s.projections = append(s.projections, &rebuilt{Projection: p, isView: isView})
		for _, t := range p.Tables() {
			key := ""
			if t.Keyed {
				key = ", PRIMARY KEY (workspace, " + strings.Join(t.Key, ", ") + ")"
			}
			s.session.Exec(fmt.Sprintf("CREATE TEMPORARY TABLE %[1]s (LIKE onset.%[1]s%s)", t.Name, key))
		}
	}
	if err := s.session.WriteRows(); err != nil {
		s.close()
		return nil, fmt.Errorf("make scratch tables: %w", err)
	}
	return s, nil
}

func (s *scratch) close() { _ = s.conn.Close(context.WithoutCancel(s.ctx)) }

// verify compares the scratch tables with the live tables. It does most of the folding before it takes its snapshot,
// so that the snapshot does not hold back the vacuuming of a live queue for long.
func (s *scratch) verify() (findings []Finding, _ error) {
	if err := s.catchUp(); err != nil {
		return nil, err
	}
	s.exec(eventstore.Snapshot)
	if err := s.catchUp(); err != nil {
		return nil, err
	}
	for _, r := range s.projections {
		finding := Finding{Workspace: s.job.Workspace, Projection: r.Name(), Position: r.at}
		if !r.current {
			finding.Difference = "it has no checkpoint, or one of another version"
		}
		for i := 0; i < len(r.Tables()) && finding.Difference == ""; i++ {
			finding.Difference = s.firstDifference(r.Tables()[i])
		}
		findings = append(findings, finding)
	}
	s.exec("COMMIT")
	return findings, s.session.Err()
}

// catchUp folds each projection up to the position of its live tables.
func (s *scratch) catchUp() error {
	if s.head(headPosition); s.session.Err() != nil {
		return s.session.Err()
	}
	progress, err := s.store.Progress(s.ctx, s.conn, s.job.Workspace)
	if err != nil {
		return err
	}
	for _, r := range s.projections {
		c := progress.Checkpoints[slices.IndexFunc(progress.Checkpoints, func(c eventstore.Checkpoint) bool { return c.Name == r.Name() })]
		if r.target, r.current = c.Position, c.Current && c.Position >= r.at; !r.current {
			r.target = progress.Head
		}
	}
	return s.fold(s.projections)
}

// fold reads the log once for all the projections.
func (s *scratch) fold(projections []*rebuilt) error {
	after, total := projections[0].at, event.Position(0)
	for _, r := range projections {
		after, total = min(after, r.at), max(total, r.target)
	}
	var through event.Position
	for ; after < total; after = through {
		var events []event.Event
		if through = min(after+foldPage, total); slices.ContainsFunc(projections, (*rebuilt).ReadsPayloads) {
			through = s.session.Fitting(after, through, foldBytes)
			events = s.session.RangeWithPayloads(after, through)
		} else {
			events = s.session.Range(after, through)
		}
		if s.session.Err() != nil {
			break
		}
		for _, r := range projections {
			if end := min(r.target, through); end > r.at {
				s.session.Fold(r, events[r.at-after:end-after])
				r.at = end
			}
		}
		if s.session.WriteRows() == nil && s.job.Progress != nil {
			s.job.Progress(through, total)
		}
	}
	return s.session.Err()
}

func (s *scratch) exec(sql string, args ...any) {
	s.session.Exec(sql, args...)
	_ = s.session.WriteRows() // the failure stays with the session
}

// firstDifference leaves out a column called payload, as a finding must hold no users' data.
const firstDifference = `
SELECT format('%[1]s, where (%[2]s) is %%s: the live row is %%s, and the log gives %%s',
              ROW(%[2]s), coalesce((to_jsonb(live) - 'payload')::text, 'missing'), coalesce((to_jsonb(folded) - 'payload')::text, 'none'))
FROM (SELECT * FROM onset.%[1]s WHERE workspace = $1) live FULL JOIN %[5]s folded USING (%[2]s)
WHERE (%[3]s) IS DISTINCT FROM (%[4]s)
ORDER BY %[2]s LIMIT 1`

func (s *scratch) firstDifference(t *table.Shape) string {
	s.exec("ANALYZE pg_temp." + t.Name)
	query := fmt.Sprintf(firstDifference, t.Name, strings.Join(t.Key, ", "), columns("live", t.Columns), columns("folded", t.Columns), folded(t))
	return table.One(s.session, pgx.RowTo[string], query)
}

// folded returns SQL for the part of a scratch table that the live table should hold. It is a subquery, because Citus
// cannot join a local table with a distributed table.
func folded(t *table.Shape) string {
	if t.Source != nil {
		return "(" + fmt.Sprintf(t.Summary, folded(t.Source)) + ")"
	} else if t.BufferedBy != "" {
		return "(SELECT * FROM pg_temp." + t.Name + " WHERE " + t.BufferedBy + " <= (SELECT settled FROM onset.heads WHERE workspace = $1))"
	}
	return "(SELECT * FROM pg_temp." + t.Name + ")"
}

func columns(table string, names []string) string {
	return table + "." + strings.Join(names, ", "+table+".")
}

const (
	lockHead = `UPDATE onset.heads SET epoch = epoch + 1 WHERE workspace = $1 RETURNING position, format`
	// lockCheckpoint stops the view's handler, which must move the checkpoint before it folds each page.
	lockCheckpoint = `
INSERT INTO onset.checkpoints (workspace, name, version) VALUES ($1, $2, $3)
ON CONFLICT (workspace, name) DO UPDATE SET version = $3, failures = 0, error = '', retry_at = '-infinity'`
	headPosition   = `SELECT position, format FROM onset.heads WHERE workspace = $1`
	moveCheckpoint = `UPDATE onset.checkpoints SET position = $3 WHERE workspace = $1 AND name = $2`
	// noteRepair tells the caches that outlive an epoch, such as catalogs, that their table has changed.
	noteRepair = `UPDATE onset.checkpoints SET served_at = now() WHERE workspace = $1 AND name = $2`
	// joinWholeTables keeps the planner from trusting statistics which say that a live table is empty. It would scan
	// that table once for each row, while the table grows.
	joinWholeTables = `SET LOCAL enable_nestloop = off`
	dropWrongRows   = `
DELETE FROM onset.%[1]s live
WHERE workspace = $1 AND NOT EXISTS (SELECT FROM %[4]s folded WHERE (%[2]s) = (%[3]s))`
	addMissingRows = `
INSERT INTO onset.%[1]s SELECT * FROM %[4]s folded
WHERE NOT EXISTS (SELECT FROM onset.%[1]s live WHERE live.workspace = $1 AND (%[2]s) = (%[3]s))`
)

// repair makes the live tables equal to the scratch tables at the head. It takes either one view or any number of
// decision projections. For decision projections it raises the epoch, which drops every node's caches.
func (s *scratch) repair(projections ...*rebuilt) error {
	if len(projections) == 0 {
		return nil
	}
	if err := s.foldTo(projections, headPosition); err != nil {
		return err
	}
	s.session.Pacer = fairness.Pacer{} // the session must not pause while it holds locks
	s.session.Exec("BEGIN")
	for _, r := range projections {
		s.session.Exec(lockCheckpoint, s.job.Workspace, r.Name(), r.Version())
	}
	head := lockHead
	if projections[0].isView {
		head = headPosition
	}
	if err := s.foldTo(projections, head); err != nil {
		return err
	}
	s.exec(joinWholeTables)
	for _, r := range projections {
		for _, t := range r.Tables() {
			s.exec("ANALYZE pg_temp." + t.Name)
			s.exec(fmt.Sprintf(dropWrongRows, t.Name, columns("live", t.Columns), columns("folded", t.Columns), folded(t)), s.job.Workspace)
			s.exec(fmt.Sprintf(addMissingRows, t.Name, columns("live", t.Key), columns("folded", t.Key), folded(t)), s.job.Workspace)
		}
		if r.isView {
			s.session.Exec(moveCheckpoint, s.job.Workspace, r.Name(), r.at)
		} else {
			s.session.Exec(noteRepair, s.job.Workspace, r.Name())
		}
	}
	s.exec("COMMIT")
	return s.session.Err()
}

func (s *scratch) foldTo(projections []*rebuilt, headQuery string) error {
	head := s.head(headQuery)
	for _, r := range projections {
		r.target = head
	}
	return s.fold(projections)
}

// head reads the head's position. It fails the session if a newer Onset has taken over the log, because this binary's
// folds would then write the wrong rows.
func (s *scratch) head(query string) event.Position {
	type head struct {
		Position event.Position
		Format   int
	}
	h := table.One(s.session, pgx.RowToStructByPos[head], query)
	if h.Format == 0 {
		s.session.Fail(eventstore.ErrNoWorkspace)
	} else if h.Format != eventstore.Format {
		s.session.Fail(postgres.ErrNewerFormat)
	}
	return h.Position
}
