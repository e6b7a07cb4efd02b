package scenario

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/http/client"
)

// history is what happened to a record, and to the records that its triggers looked up.
type history struct {
	api      *client.Client
	ref      data.Reference
	triggers map[string]data.JSON

	before      []happening // the states of the records at the start
	happenings  []happening
	related     []data.Reference
	first, last int64 // the positions of the record's own entries
}

// happening is an entry of a record's timeline.
type happening struct {
	client.Entry
	ref   data.Reference
	data  data.JSON // after an activity; nil after a deletion
	order int64     // the position that the entry is sorted by
}

func isActivity(e client.Entry) bool { return e.Kind == "activity" }

// readHistory reads a record's latest activities, or all for a limit of zero. It goes back no further than the record's data does.
func readHistory(ctx context.Context, api *client.Client, ref data.Reference, limit int) (*history, error) {
	configuration, err := api.Configuration(ctx)
	if err != nil {
		return nil, err
	}
	h := &history{api: api, ref: ref, triggers: configuration.Triggers}
	entries, err := h.readOwn(ctx, limit)
	for i := 0; err == nil && i < len(entries); i++ {
		if isActivity(entries[i]) {
			err = cmp.Or(h.addActivity(ctx, ref, entries[i]), h.addDecisions(ctx, entries[i], entries[i+1:]))
		}
	}
	if err != nil || len(h.happenings) == 0 {
		return h, err
	}
	err = h.addStart(ctx, ref)
	for i := 0; err == nil && i < len(h.related); i++ {
		err = cmp.Or(h.addStart(ctx, h.related[i]), h.addChangesOf(ctx, h.related[i]))
	}
	slices.SortStableFunc(h.happenings, func(a, b happening) int { return cmp.Compare(a.order, b.order) })
	return h, err
}

// readOwn returns the record's entries, oldest first.
func (h *history) readOwn(ctx context.Context, limit int) (entries []client.Entry, _ error) {
	activities := 0
	for entry, err := range h.api.Timeline(ctx, h.ref) {
		if err != nil {
			return nil, err
		} else if isActivity(entry) && entry.Erased || activities == limit && limit > 0 {
			break
		}
		if entries, h.last = append(entries, entry), max(h.last, entry.Position); isActivity(entry) {
			activities, h.first = activities+1, entry.Position
		}
	}
	slices.Reverse(entries)
	return entries, nil
}

// dataAt returns a record's data at a position, or nil if it had none or the data is gone.
func (h *history) dataAt(ctx context.Context, ref data.Reference, position int64) (data.JSON, error) {
	stored, err := h.api.RecordAsOf(ctx, ref, strconv.FormatInt(position, 10))
	if client.HasCode(err, "unknown_record") || client.HasCode(err, "erased") || stored.Data.Kind() == 'n' {
		return nil, nil
	}
	return stored.Data, err
}

func (h *history) addStart(ctx context.Context, ref data.Reference) error {
	stored, err := h.dataAt(ctx, ref, h.first-1)
	if stored != nil {
		h.before = append(h.before, happening{Entry: client.Entry{Kind: "activity", Silent: true}, ref: ref, data: stored})
	}
	return err
}

func (h *history) addActivity(ctx context.Context, ref data.Reference, activity client.Entry) error {
	stored, err := h.dataAt(ctx, ref, activity.Position)
	h.happenings = append(h.happenings, happening{activity, ref, stored, activity.Position})
	return err
}

// addChangesOf adds a related record's activities. They are silent, because only the first record's triggers are under test.
func (h *history) addChangesOf(ctx context.Context, ref data.Reference) error {
	for entry, err := range h.api.Timeline(ctx, ref) {
		if entry.Silent = true; err == nil && isActivity(entry) && !entry.Erased && entry.Position > h.first && entry.Position < h.last {
			err = h.addActivity(ctx, ref, entry)
		}
		if err != nil || entry.Position < h.first {
			return err
		}
	}
	return nil
}

// addDecisions adds what each trigger of the record's type decided about an activity, and notes the records that it looked up.
func (h *history) addDecisions(ctx context.Context, activity client.Entry, later []client.Entry) error {
	for _, trigger := range slices.Sorted(maps.Keys(h.triggers)) {
		if watchedBy(trigger, h.triggers[trigger]) != h.ref.RecordType {
			continue
		}
		why, err := h.api.Explain(ctx, activity.Activity, trigger)
		if err != nil {
			return err
		} else if h.noteLookups(why); why.Reason == string(reason.NotSelected) {
			h.happenings = append(h.happenings, happening{Entry: client.Entry{Trigger: trigger, Status: notSelected}, order: activity.Position})
		}
		for _, entry := range later {
			if entry.Trigger == trigger && entry.Activity == activity.Activity && isRepeatable(entry) {
				h.addDecision(activity, entry)
			}
		}
	}
	return nil
}

// addDecision places a first evaluation right after its activity, however late the evaluator was.
func (h *history) addDecision(activity, entry client.Entry) {
	order, last := entry.Position, h.happenings[len(h.happenings)-1]
	if isFirst := last.Trigger != entry.Trigger || last.Status == notSelected; isFirst && entry.Origin == string(run.Live) {
		order, entry.At = activity.Position, activity.At
	}
	h.happenings = append(h.happenings, happening{Entry: entry, order: order})
}

// isRepeatable leaves out what someone asked for, and what depended on how soon a worker came.
func isRepeatable(e client.Entry) bool {
	callsOffTimer := data.Parse(e.JSON()).Get("was").Exists()
	return e.Label == "" && e.Status != string(run.OutcomeCancelled) && (e.Reason != string(reason.ConditionsOutdated) || callsOffTimer)
}

func (h *history) noteLookups(why client.Explanation) {
	for _, check := range why.Checks {
		for _, lookup := range check.Lookups {
			var found []data.Reference
			if ref, err := data.ParseReference(lookup.Of); err == nil {
				found = append(found, ref)
			} else if lookup.Found.Kind() == '[' {
				found = data.Stored[[]data.Reference](lookup.Found)
			}
			for _, ref := range found {
				if ref != h.ref && !slices.Contains(h.related, ref) {
					h.related = append(h.related, ref)
				}
			}
		}
	}
}
