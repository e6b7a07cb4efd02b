package queue

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/postgres"
	"github.com/onset-engine/onset/eventstore/table"
)

// depth counts the flushed runs of one queue. The runs that are held, frozen or waiting for a time share one row, in which they count as fresh.
type depth struct{ fresh, leased, retrying int32 }

const depthsOfRuns = `
SELECT workspace, count(*) FILTER (WHERE held OR lease = 0 AND first_lease = 0)::integer AS fresh,
    count(*) FILTER (WHERE NOT held AND lease <> 0)::integer AS leased,
    count(*) FILTER (WHERE NOT held AND lease = 0 AND first_lease <> 0)::integer AS retrying,
    CASE WHEN held THEN '' ELSE lane END AS lane
FROM (SELECT *, hold <> '' OR starts_with(lane, 'suspended:') OR starts_with(lane, 'waiting:') AS held FROM %s flushed) runs GROUP BY workspace, 5`

var depths = table.New[string]("queue_depths", "lane",
	table.Col("fresh", func(d *depth) *int32 { return &d.fresh }),
	table.Col("leased", func(d *depth) *int32 { return &d.leased }),
	table.Col("retrying", func(d *depth) *int32 { return &d.retrying }),
).Summing(&runRows.Shape, depthsOfRuns)

func depthName(state *run.State) string {
	if state.Hold != "" || state.Queue.IsFrozen() || state.Queue.IsTimed() {
		return ""
	}
	return string(state.Queue)
}

func addDepth(s *eventstore.Session, state *run.State, more int32) {
	rows, name := depths.In(s), depthName(state)
	d, _ := rows.Get(name)
	switch {
	case name != "" && state.Lease != 0:
		d.leased += more
	case name != "" && state.FirstLease != 0:
		d.retrying += more
	default:
		d.fresh += more
	}
	if d == (depth{}) {
		rows.Delete(name)
	} else {
		rows.Put(name, d)
	}
}

// Depth counts the unfinished runs of one queue. The runs that are held, frozen or waiting have one Depth in each workspace,
// whose Queue is empty.
type Depth struct {
	Workspace event.WorkspaceID
	Queue     workflow.Queue

	Ready, Leased, Retrying, Held int64

	// Oldest is when the first ready run fell due, and First is that run. If no run is ready, they are the current time and zero.
	Oldest time.Time
	First  event.Position
}

// allDepths looks at no more than the first 1,000 due runs of each queue, to find the leases and the pauses that have
// run out. Beyond those, such runs count as leased or retrying until they are taken.
const allDepths = `
SELECT d.workspace, d.lane, d.fresh + due.expired + due.rested, d.leased - due.expired, d.retrying - due.rested, 0::bigint,
    coalesce(due.oldest, $1), coalesce(due.first, 0)
FROM onset.queue_depths d, LATERAL (
    SELECT count(*) FILTER (WHERE lease <> 0) AS expired, count(*) FILTER (WHERE lease = 0 AND first_lease <> 0) AS rested,
        min(due) AS oldest, (array_agg(position ORDER BY due, position))[1] AS first
    FROM (SELECT * FROM onset.queue q
          WHERE q.workspace = d.workspace AND q.lane = d.lane AND q.lane <> '' AND q.due <= $1 ORDER BY q.due, q.position LIMIT 1000) head
    WHERE hold = '') due
WHERE starts_with(d.lane, $2)`

// Depths measures the queues whose names begin with a prefix, in every workspace. It counts only flushed runs. Runs that
// wait for a host that is down count as retrying.
func Depths(ctx context.Context, db postgres.Querier, now time.Time, prefix workflow.Queue) ([]Depth, error) {
	rows, _ := db.Query(ctx, allDepths, now, prefix)
	all, err := pgx.CollectRows(rows, pgx.RowToStructByPos[Depth])
	for i := range all {
		if d := &all[i]; d.Queue == "" {
			d.Ready, d.Held = 0, d.Ready
		} else if d.Queue.IsDeferred() {
			d.Ready, d.Retrying = 0, d.Ready+d.Retrying
		}
	}
	return all, err
}

const anyAtHost = `SELECT true FROM onset.queue_depths WHERE workspace = $1 AND lane >= $2 AND lane < $2 || '0' LIMIT 1`

// AnyAtHost reports whether any flushed run is at a delivery to a host, or waits for that host.
func AnyAtHost(s *eventstore.Session, host workflow.Queue) bool {
	return table.One(s, pgx.RowTo[bool], anyAtHost, host)
}
