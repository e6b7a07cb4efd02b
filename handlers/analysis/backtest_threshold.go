package analysis

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/provider"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/lookup"
	"github.com/onset-engine/onset/projections/recordstate"
	"github.com/onset-engine/onset/projections/timeline"
)

// rowsPerRead limits how many metrics rows a simulated check holds in memory at once.
const rowsPerRead = 500

// thresholdBacktest simulates a threshold's daily checks on the metrics as they were stored at the time. The trigger's
// own activities are not enough, because a check stores only the entities that met the conditions it had that day.
type thresholdBacktest struct {
	*backtest
	pools       []*pastPool
	poolsByType map[data.RecordType]*pastPool // the pools, by the record type of each feed's metrics
	actual      map[event.Key]pastFiring      // the real firings, by the record of an entity's totals
	crossed     []simulatedFiring
	fired       map[event.Key]bool // the records of the entities that have fired in the simulation
}

// pastPool is the state of one pool at the position that the simulation has reached.
type pastPool struct {
	trigger.Pool
	rows map[event.Key]pastRow
	due  time.Time // the time of the next daily check; zero until the pool has a row
}

type pastRow struct {
	position event.Position
	feed     int
	day      string
}

func backtestThreshold(c *call.Call, test *backtest) (BacktestReport, error) {
	b := &thresholdBacktest{backtest: test, poolsByType: map[data.RecordType]*pastPool{}, actual: map[event.Key]pastFiring{}, fired: map[event.Key]bool{}}
	read := func(f func(*eventstore.Session) error) error { return c.Node.Store.Read(c.Context, c.Workspace, f) }
	var after, end event.Position
	var now time.Time
	err := read(func(s *eventstore.Session) error {
		end, now = s.Position, s.Now
		return b.loadPools(configuration.Around(s, b.watcher.Name))
	})
	for done := false; err == nil && !done; {
		err = read(func(s *eventstore.Session) error {
			if after < end {
				after = b.page(s, after, end)
			} else {
				done = !b.checkNext(s, end, func(p *pastPool) bool { return !p.due.After(now) })
			}
			return nil
		})
	}
	b.compareEntities()
	return b.BacktestReport, err
}

func (b *thresholdBacktest) loadPools(cat *catalog.Catalog) error {
	threshold, err := b.watcher.Threshold()
	if err != nil {
		return err
	}
	pools, err := threshold.Pools(cat)
	for _, pool := range pools {
		b.pools = append(b.pools, &pastPool{Pool: pool, rows: map[event.Key]pastRow{}})
		for _, feed := range pool.Feeds {
			b.poolsByType[data.RecordType{Connection: feed.Connection, Type: trigger.MetricsType}] = b.pools[len(b.pools)-1]
		}
	}
	return err
}

// page reads the log after a position, and returns the position that it reached. It stops after a check, so that no
// snapshot is held for long.
func (b *thresholdBacktest) page(s *eventstore.Session, after, end event.Position) event.Position {
	page, through := recordstate.History(s, times.Period{}, after, end, s.Position)
	page = slices.DeleteFunc(page, func(a record.Activity) bool { return b.poolsByType[a.Of()] == nil && a.Of() != b.watcher.RecordType })
	latest := timeline.LatestOf(timeline.Decisions(s, after, through, b.watcher.Name))
	filled := recordstate.Fill(s, page, func(record.Activity) bool { return false })
	var checked time.Time
	for _, a := range filled {
		if b.checkNext(s, a.Position-1, func(p *pastPool) bool { return !p.readsUntil().After(a.At) }) {
			return a.Position - 1
		} else if pool := b.poolsByType[a.Of()]; pool != nil {
			b.updateRow(pool, a)
		} else if summary := latest.Of(a.Position, b.watcher.Name); summary.Latest != run.OutcomeNone {
			b.addActual(a, summary)
			if !a.At.Equal(checked) {
				checked = a.At
				b.repeatCheck(s, a)
			}
		}
	}
	if len(filled) < len(page) {
		return page[len(filled)].Position - 1
	}
	return through
}

// readsUntil returns the time up to which stored rows count for the next check. A check syncs a provider's rows itself,
// so those rows may be stored at any time before the following check.
func (p *pastPool) readsUntil() time.Time {
	if slices.ContainsFunc(p.Feeds, func(f trigger.MetricsFeed) bool { return f.Account != 0 }) {
		return p.due.AddDate(0, 0, 1)
	}
	return p.due
}

func (b *thresholdBacktest) updateRow(p *pastPool, a record.Activity) {
	if delete(p.rows, a.Record); a.Change == record.Deleted {
		return
	} else if a.Payload == nil {
		b.Erased++
		return
	}
	feed := slices.IndexFunc(p.Feeds, func(f trigger.MetricsFeed) bool { return f.Connection == a.Connection })
	p.rows[a.Record] = pastRow{a.Position, feed, p.Feeds[feed].Rows.DayOf(a.After())}
	if p.due.IsZero() {
		_, p.due = trigger.Checks(a.At, p.Zone())
	}
}

func (b *thresholdBacktest) addActual(a record.Activity, summary trigger.OutcomeSummary) {
	if !b.actual[a.Record].summary.Ran() {
		b.actual[a.Record] = pastFiring{a.At, record.RefOf(a.Event), a.ID(), summary}
	}
}

// repeatCheck simulates the real check that stored an activity, which may have been late or made by hand.
func (b *thresholdBacktest) repeatCheck(s *eventstore.Session, a record.Activity) {
	account := data.Parse(a.After()).Get("account").Str
	p := b.poolsByType[data.RecordType{Connection: account, Type: trigger.MetricsType}]
	if p == nil {
		return
	}
	day := a.At.In(p.Zone())
	if a.Actor == event.ActorSources {
		day, _ = trigger.Checks(a.At, p.Zone())
		_, p.due = trigger.Checks(a.At, p.Zone())
	}
	b.check(s, p, day, a.At, a.Position-1)
}

// checkNext simulates the next daily check of the first pool that is ready, and reports whether any pool was ready.
func (b *thresholdBacktest) checkNext(s *eventstore.Session, asOf event.Position, ready func(*pastPool) bool) bool {
	i := slices.IndexFunc(b.pools, func(p *pastPool) bool { return !p.due.IsZero() && ready(p) })
	if i < 0 {
		return false
	}
	p := b.pools[i]
	b.check(s, p, p.due, p.due, asOf)
	_, p.due = trigger.Checks(p.due, p.Zone())
	return true
}

// check totals the window of one day, and evaluates each entity. It drops the rows that are too old for any later
// window.
func (b *thresholdBacktest) check(s *eventstore.Session, p *pastPool, day, at time.Time, asOf event.Position) {
	if !b.To.IsZero() && at.After(b.To) {
		return
	}
	sheet, earliest := p.Sheet(day), p.Sheet(day.AddDate(0, 0, -1)).From
	maps.DeleteFunc(p.rows, func(_ event.Key, row pastRow) bool { return row.day < earliest })
	rows := slices.DeleteFunc(slices.Collect(maps.Values(p.rows)), func(row pastRow) bool { return !sheet.Covers(row.day) })
	for chunk := range slices.Chunk(rows, rowsPerRead) {
		for _, row := range chunk {
			s.PrefetchEvent(row.position)
		}
		for _, row := range chunk {
			sheet.Add(p.Feeds[row.feed].Rows, record.DataOf(s.Event(row.position)))
		}
		s.Release()
	}
	snapshot := lookup.In(s).AsOf(asOf)
	for _, item := range p.Items(sheet) {
		b.evaluateEntity(p, item, at, snapshot)
	}
}

func (b *thresholdBacktest) evaluateEntity(p *pastPool, item provider.Item, at time.Time, snapshot record.Snapshot) {
	var keys []event.Key
	for _, ref := range p.Records(item) {
		keys = append(keys, record.KeyOf(b.hasher, ref))
	}
	if b.fired[keys[0]] {
		return
	} else if asset, reads := p.AssetKey(b.hasher, item); reads {
		item = p.WithAsset(item, snapshot.Record(asset))
	}
	decision := trigger.Decision{Outcome: run.OutcomeNone}
	if a, err := (trigger.Sample{ID: item.ID, Record: item.Record}).Activity(b.watcher.RecordType, b.hasher, at); err == nil && p.Meets(item.Record) {
		decision = b.evaluate(a, a.After(), at, snapshot)
	}
	sample := BacktestSample{Record: p.Feeds[0].RecordOf(item.ID), At: at, Status: decision.Outcome, Reason: cmp.Or(decision.Message, decision.Clause), Runs: decision.Count, Actual: run.OutcomeNone}
	for i := 0; decision.Count > 0 && i < len(keys); i++ {
		b.fired[keys[i]] = true
	}
	if !b.Covers(at) {
		return
	} else if b.tally(decision); decision.Count > 0 {
		b.crossed = append(b.crossed, simulatedFiring{sample, keys})
	} else if decision.Outcome != run.OutcomeNone {
		b.addSample(sample)
	}
}

// compareEntities compares the simulated and the real firings by entity, and not by day. An entity that would have
// fired on another day is neither gained nor lost.
func (b *thresholdBacktest) compareEntities() { b.compareWithActual(b.crossed, b.actual, b.fired) }
