package history

import (
	"errors"
	"strconv"
	"strings"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/handlers/analysis"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/handlers/records"
	"github.com/onset-engine/onset/handlers/runs"
	"github.com/onset-engine/onset/handlers/search"
	"github.com/onset-engine/onset/http/web/console/parts"
	"github.com/onset-engine/onset/http/web/ui"
	"github.com/onset-engine/onset/projections/paging"
	"github.com/onset-engine/onset/projections/recordstate"
	"github.com/onset-engine/onset/projections/tasks"
	"github.com/onset-engine/onset/projections/timeline"
)

const (
	// These limit a page of the timeline. For each activity, the page shows the first fields and the first
	// triggers that did not fire, and up to foldedAway more in a collapsed section.
	shownActivities = 20
	shownReferred   = 30 // entries of the records that refer to it
	shownFields     = 6
	shownSilent     = 4
	foldedAway      = 200
)

func timelineRoutes(site *ui.Site) {
	site.Get(parts.RecordsPath+"/timeline", access.MayRead, showTimeline)
	site.Get(parts.RecordsPath+"/ask", access.MayRead, askAboutRecord)
	site.Get(parts.RecordsPath+"/explain", access.MayRead, explainRecord)
	site.Get(parts.ActivityPath+"/:id/why", access.MayRead, parts.WithID(record.ErrUnknownActivity, showExplanation))
	site.Get(parts.ActivityPath+"/:id/replay", access.MayBuild, parts.WithID(record.ErrUnknownActivity, askToReplay))
	site.Post(parts.ActivityPath+"/:id/replay", access.MayBuild, parts.WithID(record.ErrUnknownActivity, replay))
}

type timelinePage struct {
	paging.List[analysis.ActivityGroup]
	Ref       data.Reference
	Record    recordstate.Record // has no data if the record is deleted or erased
	Erased    bool               // writes to its id are dropped
	Replay    tasks.Task         // the replay that the viewer has just started, if any
	Referrers search.Timeline
	Upcoming  paging.List[analysis.Upcoming]
}

func showTimeline(r *ui.Request) error {
	p := timelinePage{Ref: parts.ReferenceIn(r)}
	q, err := paging.Parse(r.Query("cursor"), shownActivities)
	if err != nil {
		return err
	} else if p.List, err = analysis.TimelineByActivity(r.Call, p.Ref, q); err != nil {
		return err
	} else if p.Erased, err = records.IsSuppressed(r.Call, p.Ref); err != nil {
		return err
	} else if p.Record, err = records.Get(r.Call, p.Ref, call.Moment{}); err != nil && !errors.Is(err, record.ErrUnknown) {
		return err
	} else if p.Upcoming, err = analysis.ListUpcoming(r.Call, p.upcomingFilter(), paging.Place{}, ui.UpcomingShown); err != nil {
		return err
	}
	if q, err = paging.Parse(r.Query(referrersCursor), shownReferred); err != nil {
		return err
	} else if p.Referrers, err = search.TimelineOfReferrers(r.Call, p.Ref, q); err != nil {
		return err
	}
	if task := new(event.ID); task.UnmarshalText([]byte(r.Query("task"))) == nil {
		if p.Replay, err = runs.GetTask(r.Call, *task); err != nil {
			return err
		}
	}
	crumbs := []ui.Link{parts.Link("Records", parts.RecordsPath), parts.Link(p.Ref.RecordType.String(), ui.TypePath(p.Ref.RecordType))}
	return parts.Show(r, ui.Page{Title: p.Ref.ID, Crumbs: crumbs, Actions: p.actions()}, p.view())
}

func (p timelinePage) upcomingFilter() analysis.UpcomingFilter {
	return analysis.UpcomingFilter{Record: p.Ref.String()}
}

func (p timelinePage) isReplaying(c analysis.ActivityGroup) bool {
	return data.Parse(p.Replay.Order).Get("activity").Str == c.Activity.String()
}

// changeSummary names the fields that an update changed.
func changeSummary(c *timeline.Change) string {
	if c.Change != record.Updated {
		return ""
	}
	return ui.Clip(strings.Join(parts.ChangedFields(c.Changes), ", "), 120)
}

// splitFolded splits items into those that are shown and those that are collapsed.
func splitFolded(items []string, shown int) (_, _ []string) {
	if len(items) <= shown+1 {
		return items, nil
	}
	return items[:shown], items[shown:min(len(items), shown+foldedAway)]
}

func askToReplay(r *ui.Request, activity event.ID) error {
	trigger, err := config.GetTrigger(r.Call, r.Query("trigger"), call.Moment{})
	if err != nil {
		return err
	}
	outlook, err := analysis.ForeseeReplay(r.Call, activity, trigger.Name)
	if err != nil {
		return err
	}
	return r.Render(replayDialog(trigger, outlook.IsCall, outlook.Runs))
}

func replay(r *ui.Request, activity event.ID) error {
	if seen := r.Form.Get("runs"); seen != "" {
		if outlook, err := analysis.ForeseeReplay(r.Call, activity, r.Query("trigger")); err == nil && strconv.Itoa(outlook.Runs) != seen {
			return refusal.ErrConcurrentChange.Because("it has started a run since this dialog was opened, so nothing was replayed; look at that run first")
		}
	}
	r.Once()
	started, err := runs.Replay(r.Call, activity, r.Query("trigger"), task.ReplayOptions{Force: r.Form.Has("force")})
	if err != nil || parts.ReferenceIn(r).ID == "" { // A call has no timeline to go back to.
		return parts.ToTask(r, started, err)
	}
	back := ui.With(ui.TimelinePath(parts.ReferenceIn(r)), "cursor", r.Query("cursor"), "task", started.Task.String())
	return r.Done("", back+"#"+ui.AnchorOf(activity))
}

type explanationPage struct {
	analysis.Explanation
	Activity event.ID
	Trigger  string
	Triggers []ui.Option // the triggers to choose from; nil if the request already named a trigger
}

func showExplanation(r *ui.Request, activity event.ID) (err error) {
	p := explanationPage{Activity: activity, Trigger: r.Query("trigger")}
	if p.Trigger == "" || r.Query("choose") != "" {
		p.Triggers, err = triggerOptions(r)
	}
	if err == nil && p.Trigger != "" {
		entry, _ := strconv.ParseInt(r.Query("entry"), 10, 64)
		p.Explanation, err = analysis.ExplainEntry(r.Call, activity, p.Trigger, entry)
	}
	if err != nil {
		return err
	}
	return r.Render(p.view())
}

// triggerOptions offers the triggers that watch records.
func triggerOptions(r *ui.Request) ([]ui.Option, error) {
	names, err := config.ListNames(r.Call, "")
	return r.TriggerOptions(names.Watchers...), err
}
