package apps

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/source"
	"github.com/onset-engine/onset/handlers/poller"
)

const dueSources = `
SELECT * FROM (
    SELECT workspace, name, greatest(t.held_until, CASE WHEN t.answered = s.asked THEN t.due END, 'epoch') AS at
    FROM onset.sources s LEFT JOIN onset.turns t USING (workspace, name)
    WHERE s.polled OR s.trigger = ''
) next WHERE at <= $1`

func (h *Hub) findDue(ctx context.Context) ([]poller.Due[sourceKey], error) {
	now, err := h.Store.Now(ctx)
	if err != nil {
		return nil, err
	}
	h.uptime.observe(now, time.Now())
	rows, _ := h.Store.Pool.Query(ctx, dueSources, now.Add(2*poller.Poll))
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (d poller.Due[sourceKey], _ error) {
		err := row.Scan(&d.Key.workspace, &d.Key.name, &d.At)
		return d, err
	})
}

const nextCheck = `
SELECT min(t.due) FROM onset.sources s JOIN onset.turns t USING (workspace, name) WHERE s.event = $1`

// Next returns the time of the next check of a threshold. It leaves out polls, because a later poll finds the same items.
func (h *Hub) Next(ctx context.Context) (time.Time, error) {
	var next pgtype.Timestamptz
	err := h.Store.Pool.QueryRow(ctx, nextCheck, source.ThresholdEvent).Scan(&next)
	return next.Time, err
}

const unanswered = `
SELECT count(*) > 0 FROM onset.sources s LEFT JOIN onset.turns t USING (workspace, name)
WHERE workspace = $1 AND name = ANY($2) AND coalesce(t.answered, 0) < s.asked`

func (h *Hub) anyUnanswered(ctx context.Context, workspace event.WorkspaceID, names []string) (some bool) {
	return h.Store.Pool.QueryRow(ctx, unanswered, workspace, names).Scan(&some) == nil && some
}
