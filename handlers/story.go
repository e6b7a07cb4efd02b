package handlers

import (
	"slices"
	"time"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/paging"
	"github.com/onset-engine/onset/projections/runs"
	"github.com/onset-engine/onset/projections/timeline"
	"github.com/onset-engine/onset/projections/waits"
)

// A chapter tells of an activity's latest outcomes, and of the first runs of each.
const (
	toldOutcomes = 60
	toldRuns     = 5
)

// Chapter is an activity with all that has come of it, however much later.
type Chapter struct {
	timeline.Entry
	Outcomes []ToldOutcome // oldest first
	Omitted  int           // the outcomes before those
	Unmoved  []string      // the enabled triggers on its type that stored nothing for it
}

// ToldOutcome is a trigger's entry, with how things stand now.
type ToldOutcome struct {
	timeline.Entry
	Told    []ToldRun
	RetryAt time.Time // while this is the entry of a wait that goes on
	IsLast  bool      // of its trigger's
}

// ToldRun is a run's status.
type ToldRun struct {
	ID       domain.ID
	Workflow string
	Status   domain.RunStatus
}

// Story is a record's timeline arranged by activity, newest first.
func (c *Call) Story(ref data.Reference, q paging.Query) (paging.List[Chapter], error) {
	if err := ref.Check(); err != nil {
		return paging.List[Chapter]{}, err
	}
	return ask(c, func(s *eventstore.Session) (paging.List[Chapter], error) {
		teller := teller{s, runs.In(s), c.watching(s, ref.RecordType)}
		positions := timeline.Activities(s, domain.RecordKey(c.hasher(), ref), q.Before, q.Fetch())
		return paging.Fill(s, q, positions, paging.Itself, func(some []domain.Position) (chapters []Chapter, _ int) {
			entries, size := timeline.EntriesAt(s, some)
			for _, activity := range entries {
				chapters = append(chapters, teller.chapter(activity))
			}
			return chapters, size
		}), nil
	}, timeline.Projection.Name(), runs.Projection.Name())
}

func (c *Call) watching(s *eventstore.Session, of data.RecordType) (names []string) {
	c.service.catalogs.Latest(s, func(catalog *domain.Catalog) {
		if watchers := catalog.Watchers(of); watchers != nil {
			for _, w := range watchers.All {
				names = append(names, w.Name)
			}
		}
	})
	return names
}

type teller struct {
	s        *eventstore.Session
	runs     *runs.Index
	watching []string
}

func (t teller) chapter(activity timeline.Entry) Chapter {
	decisions := timeline.Decisions(t.s, activity.Position-1, activity.Position, "")
	latest := timeline.LatestOf(decisions)[activity.Position]
	chapter := Chapter{Entry: activity, Omitted: max(0, len(decisions)-toldOutcomes)}
	chapter.Unmoved = slices.DeleteFunc(slices.Clone(t.watching), func(name string) bool { return latest[name].At != 0 })
	var positions []domain.Position
	for _, d := range decisions[chapter.Omitted:] {
		positions = append(positions, d.Position)
	}
	entries, _ := timeline.EntriesAt(t.s, positions)
	for _, entry := range entries {
		told := ToldOutcome{Entry: entry, Told: t.statuses(entry.Runs), IsLast: latest[entry.Trigger].At == entry.Position}
		if told.IsLast && entry.Status == domain.OutcomeRequeued {
			wait, _ := waits.Get(t.s, domain.WaitKey(entry.Activity, entry.Trigger))
			told.RetryAt = wait.RetryAt
		}
		chapter.Outcomes = append(chapter.Outcomes, told)
	}
	return chapter
}

func (t teller) statuses(ids []domain.ID) (told []ToldRun) {
	var positions []domain.Position
	for _, id := range ids[:min(len(ids), toldRuns)] {
		positions = append(positions, id.Position())
	}
	for i, ref := range t.runs.Find(t.s.Events(positions)...) {
		told = append(told, ToldRun{ids[i], ref.Workflow, ref.ShownStatus()})
	}
	return told
}

// Lineage gives the runs that led to one, the first one first: each is rerun by the
// next, started it in a bulk step, or wrote the record that fired it.
func (c *Call) Lineage(id domain.ID) ([]runs.Run, error) {
	return ask(c, func(s *eventstore.Session) (earlier []runs.Run, _ error) {
		run, err := c.readRun(s, id)
		if err != nil {
			return nil, err
		}
		for range domain.MaxChain {
			if run, _ = c.readRun(s, parentOf(s, run)); run.ID.IsZero() {
				break // there is none, or it is not the member's to see
			}
			earlier = append(earlier, run)
		}
		slices.Reverse(earlier)
		return earlier, nil
	}, runs.Projection.Name())
}

func parentOf(s *eventstore.Session, run runs.Run) domain.ID {
	if a, ok := domain.ActivityOf(s.Event(run.Cause.Activity.Position())); ok && a.By != nil && run.Cause.Run.IsZero() {
		return a.By.Run
	}
	return run.Cause.Run
}
