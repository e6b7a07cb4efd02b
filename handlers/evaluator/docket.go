package evaluator

import (
	"cmp"
	"time"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/ledger"
	"github.com/onset-engine/onset/projections/records"
	"github.com/onset-engine/onset/projections/world"
)

// docket is the work of one page: judged in one snapshot, and then recorded
// under the head lock.
type docket struct {
	hasher         domain.Hasher
	after, through domain.Position
	events         []domain.Event                   // the page's writes and requests
	requested      map[domain.Position]domain.Event // the activities that requests name
	epoch          int64
	mayWake        bool
	hearings       []*hearing
	bytes          int
}

// hearing is one activity before one trigger.
type hearing struct {
	basis    domain.Position // of the event that asked for it
	activity domain.Activity
	request  *domain.EvaluationRequested // nil when live
	watcher  domain.Watcher
	barred   domain.Reason // why the rules are not heard at all
	verdict  domain.Verdict
	firing   ledger.Firing
}

// summons is an event that asks for an activity to be judged.
type summons struct {
	basis    domain.Position
	request  *domain.EvaluationRequested
	hearings []*hearing
}

func (d *docket) judge(s *eventstore.Session, c *domain.Catalog) {
	d.epoch, d.mayWake = s.Epoch, c.MayHaveWaits()
	summonses, activities := d.summon(s, c)
	activities = records.Fill(s, activities, func(a domain.Activity) bool {
		return d.requested[a.Position].Fact != nil || c.Watchers(a.Of()).ReadsPrior
	})
	snapshot, deadline, done, runs := world.In(s), time.Now().Add(pageTime), 0, 0
	for done < len(activities) && runs < pageRuns && d.bytes < pageBytes && (done == 0 || time.Now().Before(deadline)) {
		some := summonses[done:min(done+d.stride(done, runs), len(activities))]
		n := snapshot.Settle(len(some), time.Until(deadline), func(i int) {
			some[i].hear(activities[done+i], c, s, domain.Lookups{World: snapshot.AsOf(world.Now), Hasher: d.hasher, Types: c.RecordTypes})
		})
		for _, heard := range some[:n] {
			runs += d.add(heard.hearings)
		}
		done += n
	}
	if done < len(summonses) {
		d.through = summonses[done].basis - 1
	}
}

// stride starts small and grows with what has proved cheap, so that a page of
// giant fan-outs is cut before they fill the memory.
func (d *docket) stride(done, runs int) int {
	return max(1, min(8*done, done*pageRuns/max(runs, 1)/4, done*pageBytes/max(d.bytes, 1)/4))
}

func (d *docket) add(hearings []*hearing) (runs int) {
	d.hearings = append(d.hearings, hearings...)
	for _, h := range hearings {
		runs += max(len(h.verdict.Runs), 1)
		for _, run := range h.verdict.Runs {
			d.bytes += len(run.Input)
		}
	}
	return runs
}

// summon pairs each event that needs judging with its activity, as yet without data.
func (d *docket) summon(s *eventstore.Session, c *domain.Catalog) (summonses []summons, activities []domain.Activity) {
	d.readRequested(s)
	summonses, activities = make([]summons, 0, len(d.events)), make([]domain.Activity, 0, len(d.events))
	for _, e := range d.events {
		if request, ok := e.Fact.(*domain.EvaluationRequested); ok {
			a, _ := domain.ActivityOf(d.requested[request.Activity.Position()])
			summonses, activities = append(summonses, summons{basis: e.Position, request: request}), append(activities, a)
		} else if a, ok := domain.ActivityOf(e); ok && !a.Silent && c.Watchers(a.Of()) != nil {
			summonses, activities = append(summonses, summons{basis: e.Position}), append(activities, a)
		}
	}
	return summonses, activities
}

func (d *docket) readRequested(s *eventstore.Session) {
	var positions []domain.Position
	for _, e := range d.events {
		if request, ok := e.Fact.(*domain.EvaluationRequested); ok {
			positions = append(positions, request.Activity.Position())
		}
	}
	d.requested = map[domain.Position]domain.Event{}
	if positions != nil {
		for _, e := range s.Facts(positions) {
			d.requested[e.Position] = e
		}
	}
}

// hear may be called again, once its lookups have been loaded.
func (m *summons) hear(a domain.Activity, c *domain.Catalog, s *eventstore.Session, lookups domain.Lookups) {
	m.hearings = m.hearings[:0]
	if m.request != nil {
		m.hearings = append(m.hearings, requestedHearing(a, m.request, c))
	} else if a.Payload != nil {
		for w := range c.Watchers(a.Of()).Selecting(a) {
			m.hearings = append(m.hearings, &hearing{activity: a, watcher: w})
		}
	}
	for _, h := range m.hearings {
		h.basis = m.basis
		h.judge(c, s, lookups)
	}
}

// requestedHearing finds out if the trigger, as it is now, still takes the activity.
func requestedHearing(a domain.Activity, request *domain.EvaluationRequested, c *domain.Catalog) *hearing {
	w, err := c.Watcher(request.Trigger)
	h := &hearing{activity: a, request: request, watcher: w}
	switch {
	case err != nil:
		h.barred = domain.TriggerIsDeleted
	case !w.Enabled && !request.Replay:
		h.barred = domain.TriggerIsDisabled
	case a.Payload == nil:
		h.barred = domain.DataErased
	case w.Mismatch(a) != "":
		h.barred = w.Mismatch(a)
	case !w.Fires(a):
		h.barred = domain.NotSelected
	}
	return h
}

func (h *hearing) judge(c *domain.Catalog, s *eventstore.Session, lookups domain.Lookups) {
	cause, record := h.activity.Cause(domain.Live), h.activity.Data()
	if h.request != nil {
		cause.Origin, cause.Replay = h.request.Origin, h.request.Replay
		if h.activity.Change != domain.Deleted {
			record = lookups.Record(h.activity.Record)
		}
	}
	if record == nil {
		h.barred = cmp.Or(h.barred, domain.RecordIsDeleted)
	}
	if h.barred != "" {
		h.verdict = domain.Verdict{Outcome: domain.OutcomeSkipped, Reason: h.barred}
		if h.firing.Plan = (domain.Plan{Trigger: h.request.Trigger, Cause: cause}); h.watcher.Trigger != nil {
			h.firing.Plan = h.watcher.Trigger.Plan(cause)
		}
		return
	}
	h.verdict = c.ForSetups(h.watcher.Trigger, h.activity.Member(), h.watcher.Judge(domain.Hearing{Activity: h.activity, Record: record, Now: s.Now, Lookups: &lookups}))
	h.firing = ledger.Firing{Plan: h.watcher.Plan(h.activity, cause, h.verdict), Runs: h.verdict.Runs, Copies: h.verdict.Read}
	if lookups.Asked != nil || h.request != nil {
		h.firing.Snapshot = s.Position
	}
	h.firing.Plan, h.firing.Skip = c.Start(h.firing.Plan)
}
