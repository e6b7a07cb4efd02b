package apps

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/metrics"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/apps/provider"
	"github.com/onset-engine/onset/handlers/ledger"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/queue"
	"github.com/onset-engine/onset/projections/records"
)

// check is a threshold feed's turn. Its cursor is the day of its latest check. The
// first turn only syncs, and after downtime one check stands for all that were missed.
func (t *turn) check() error {
	zone, err := domain.LoadZone(t.query.Settings["timezone"])
	if err != nil {
		return err
	}
	latest, next := domain.Checks(t.query.Now, zone)
	page := provider.Page{Cursor: data.Encode(latest.Format(time.DateOnly))}
	if t.isNews(page.Cursor) {
		fires := latest.After(t.source.Since) && !data.Equal(page.Cursor, t.stateOr(nil))
		if page.Items, err = t.crossings(latest, fires); err == nil {
			err = t.keepPage(page)
		}
	}
	if err == nil {
		t.Due = next
	}
	return err
}

// crossings syncs, and if asked gives the entities that meet the conditions and have not fired for them.
func (t *turn) crossings(at time.Time, fires bool) (items []domain.AppItem, _ error) {
	threshold, err := eventstore.Ask(t.ctx, t.Store, t.key.workspace, func(s *eventstore.Session) (domain.Threshold, error) {
		subject := domain.Subject{Kind: domain.SubjectTrigger, Name: t.source.Trigger}
		if trigger := configuration.Of(s, s.Position, subject).Triggers[subject.Name]; trigger != nil && trigger.Kind == domain.ThresholdEvent {
			return trigger.Threshold()
		}
		return domain.Threshold{}, eventstore.ErrOutdated
	})
	if err != nil || !fires && t.source.Account == 0 {
		return nil, ours(err)
	}
	sheet := threshold.Sheet(t.source.Connection, at)
	if err := t.fill(t.ctx, sheet, t.source.Provider, t.query, t.keepMetrics); err != nil || !fires {
		return nil, err
	}
	items, err = t.unfired(threshold, slices.DeleteFunc(totals(sheet), func(i domain.AppItem) bool { return !threshold.Meets(i.Record) }))
	if sheet.Unreadable > 0 {
		problem := fmt.Sprintf("%d records have no date such as 2027-01-31, or no ad_id, and are in no total", sheet.Unreadable)
		items = append(items, domain.AppItem{ID: sheet.Account + "/" + domain.MetricsType, Problem: problem})
	}
	return items, ours(err)
}

func (t *turn) unfired(threshold domain.Threshold, items []domain.AppItem) ([]domain.AppItem, error) {
	h := t.vault.Hasher(t.key.workspace)
	return eventstore.Ask(t.ctx, t.Store, t.key.workspace, func(s *eventstore.Session) ([]domain.AppItem, error) {
		for _, item := range items {
			queue.WantUnique(s, threshold.FiredKey(h, item.ID))
		}
		return slices.DeleteFunc(items, func(item domain.AppItem) bool { return queue.IsTaken(s, threshold.FiredKey(h, item.ID)) }), nil
	})
}

func totals(sheet *metrics.Sheet) (items []domain.AppItem) {
	for id, record := range sheet.Totals {
		items = append(items, domain.AppItem{ID: sheet.Account + "/" + string(sheet.By) + "/" + id, Record: record})
	}
	return items
}

// fill totals an account's rows as its provider has them now, so that none which
// it has since withdrawn counts, and a connection's as they are stored.
func (h *Hub) fill(ctx context.Context, sheet *metrics.Sheet, from string, q provider.Query, keep func([]domain.AppItem) error) error {
	meter, metered := h.providers[from].(provider.Meter)
	if !metered {
		return ours(h.Store.Read(ctx, q.Workspace, func(s *eventstore.Session) error {
			eachMetric(s, sheet.Account, math.MaxInt, sheet.Add)
			return nil
		}))
	}
	counted := map[string]bool{}
	for rows, err := range meter.Metrics(ctx, q, sheet.From, sheet.To) {
		if err == nil {
			err = keep(rows)
		}
		if err != nil {
			return err
		}
		for _, row := range rows {
			if !counted[row.ID] {
				counted[row.ID] = true
				sheet.Add(row.Record)
			}
		}
	}
	return nil
}

// eachMetric shows about so many of a connection's metrics, the newest first.
func eachMetric(s *eventstore.Session, connection string, most int, each func(data.JSON)) {
	of := data.RecordType{Connection: connection, Type: domain.MetricsType}
	for before := s.Position + 1; most > 0 && s.Flush() == nil; {
		found, events := records.Fitting(s, records.OfType(s, of, before, min(most, 2000)))
		if len(found) == 0 {
			return
		}
		for _, e := range events {
			each(domain.RecordData(e))
		}
		before, most = found[len(found)-1].Row.Created, most-len(found)
	}
}

// keepMetrics stores rows as ordinary records.
func (t *turn) keepMetrics(rows []domain.AppItem) error {
	writer, keys := ledger.Writer{Hasher: t.vault.Hasher(t.key.workspace)}, make([]domain.Key, len(rows))
	writes := make([]domain.Write, len(rows))
	for i, row := range rows {
		ref := data.Reference{RecordType: data.RecordType{Connection: t.source.Connection, Type: domain.MetricsType}, ID: row.ID}
		record, err := data.CleanObject(row.Record)
		if err = cmp.Or(err, ref.Check()); err != nil {
			return err
		}
		keys[i] = domain.RecordKey(writer.Hasher, ref)
		writes[i] = domain.Write{Ref: ref, Key: keys[i], Data: record}
	}
	return t.Store.Append(t.key.workspace, eventstore.Command{Actor: domain.ActorSources, Decide: func(tx *eventstore.Tx) (err error) {
		records.WantData(tx.Session, keys...)
		for i := 0; err == nil && i < len(writes); i++ {
			_, err = writer.Write(tx, writes[i])
		}
		return err
	}})
}

// Unreported warns of the conditions that name what none of a threshold's accounts
// reports. A connection reports the fields of its newest records.
func Unreported(s *eventstore.Session, t domain.Threshold) []string {
	const looked = 200
	var reported []string
	for _, name := range t.Accounts {
		if a := configuration.Of(s, s.Position, domain.AccountSubject(name)).Accounts[name]; a != nil {
			reported = append(reported, domain.Providers[a.Provider].Metrics...)
		}
	}
	for _, connection := range t.Connections {
		eachMetric(s, connection, looked, func(record data.JSON) {
			for name := range data.Parse(record).ForEach {
				reported = append(reported, name.Str)
			}
		})
	}
	return t.Unreported(reported)
}
