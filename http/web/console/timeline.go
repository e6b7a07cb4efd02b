package console

import (
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/handlers"
	"github.com/onset-engine/onset/http/web/ui"
	"github.com/onset-engine/onset/projections/paging"
	"github.com/onset-engine/onset/projections/records"
	"github.com/onset-engine/onset/projections/tasks"
)

const (
	activityPath = recordsPath + "/activities"
	// A page has so many activities. Of each it shows the first fields and
	// silent triggers, and folds more of them away.
	shownActivities = 20
	shownFields     = 6
	shownSilent     = 4
	foldedAway      = 200
)

func timelineRoutes(site *ui.Site) {
	site.Get(recordsPath+"/timeline", domain.MayRead, showTimeline)
	site.Get(activityPath+"/:id/why", domain.MayRead, withID(domain.ErrUnknownActivity, showExplanation))
	site.Get(activityPath+"/:id/replay", domain.MayBuild, withID(domain.ErrUnknownActivity, askToReplay))
	site.Post(activityPath+"/:id/replay", domain.MayBuild, withID(domain.ErrUnknownActivity, replay))
}

type timelinePage struct {
	paging.List[handlers.Chapter]
	Ref    data.Reference
	Record records.Record // without data if it is deleted or erased
	Replay tasks.Task     // that the viewer has just begun
}

func referenceIn(r *ui.Request) data.Reference {
	return data.Reference{RecordType: data.RecordType{Connection: r.Query("connection"), Type: r.Query("type")}, ID: r.Query("id")}
}

func showTimeline(r *ui.Request) error {
	p := timelinePage{Ref: referenceIn(r)}
	q, err := paging.Parse(r.Query("cursor"), shownActivities)
	if err != nil {
		return err
	} else if p.List, err = r.Call.Story(p.Ref, q); err != nil {
		return err
	} else if p.Record, err = r.Call.Record(p.Ref, handlers.Moment{}); err != nil && !errors.Is(err, domain.ErrUnknownRecord) {
		return err
	}
	if task := new(domain.ID); task.UnmarshalText([]byte(r.Query("task"))) == nil {
		if p.Replay, err = r.Call.Task(*task); err != nil {
			return err
		}
	}
	crumbs := []ui.Link{link("Records", recordsPath), link(p.Ref.RecordType.String(), typePath(p.Ref.RecordType))}
	return show(r, ui.Page{Title: p.Ref.ID, Crumbs: crumbs, Actions: liveMark()}, p.view())
}

func (p timelinePage) isReplaying(c handlers.Chapter) bool {
	return data.Parse(p.Replay.Order).Get("activity").Str == c.Activity.String()
}

func anchorOf(activity domain.ID) string { return "at-" + strconv.FormatInt(activity.Position(), 10) }

func changedFields(changes map[string]data.FieldChange) []string {
	return slices.Sorted(maps.Keys(changes))
}

// parted gives the items that show, and those that are folded away.
func parted(items []string, shown int) (_, _ []string) {
	if len(items) <= shown+1 {
		return items, nil
	}
	return items[:shown], items[shown:min(len(items), shown+foldedAway)]
}

func whyPath(activity domain.ID, trigger string) string {
	return ui.With(ui.Path(activityPath, activity.String(), "why"), "trigger", trigger)
}

// replayPath carries the page's query along, so that the replay can lead back to it.
func replayPath(r *ui.Request, activity domain.ID, trigger string) string {
	ref := referenceIn(r)
	return ui.With(ui.Path(activityPath, activity.String(), "replay"),
		"trigger", trigger, "connection", ref.Connection, "type", ref.Type, "id", ref.ID, "cursor", r.Query("cursor"))
}

func askToReplay(r *ui.Request, activity domain.ID) error {
	trigger, err := r.Call.Trigger(r.Query("trigger"), handlers.Moment{})
	if err != nil {
		return err
	}
	explanation, err := r.Call.Explain(activity, trigger.Name)
	if err != nil {
		return err
	}
	started := 0
	for _, entry := range explanation.Entries {
		if entry.Status == domain.OutcomeExecuted {
			started += len(entry.Runs)
		}
	}
	return r.Render(replayDialog(trigger, started))
}

func replay(r *ui.Request, activity domain.ID) error {
	started, err := r.Call.Replay(activity, r.Query("trigger"), r.Form.Has("force"))
	if err != nil {
		return err
	}
	back := ui.With(ui.TimelinePath(referenceIn(r)), "cursor", r.Query("cursor"), "task", started.Task.String())
	return r.Done("", back+"#"+anchorOf(activity))
}

type explanationPage struct {
	handlers.Explanation
	Activity domain.ID
	Trigger  string
	Triggers []ui.Option // to choose from, unless the question came with one
}

func showExplanation(r *ui.Request, activity domain.ID) (err error) {
	p := explanationPage{Activity: activity, Trigger: r.Query("trigger")}
	if p.Trigger == "" || r.Query("choose") != "" {
		p.Triggers, err = triggerOptions(r)
	}
	if err == nil && p.Trigger != "" {
		p.Explanation, err = r.Call.Explain(activity, p.Trigger)
	}
	if err != nil {
		return err
	}
	return r.Render(p.view())
}

// triggerOptions offers the triggers that watch records.
func triggerOptions(r *ui.Request) ([]ui.Option, error) {
	names, err := r.Call.Names("")
	return ui.Options(names.Watchers...), err
}
