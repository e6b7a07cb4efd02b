package catalog

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/source"
	"github.com/onset-engine/onset/domain/trigger"
)

// triggerIndex finds subsets of a catalog's triggers without scanning them all. With it, a large
// number of schedules slows neither publishing nor the evaluation of records.
type triggerIndex struct {
	ofWorkflow map[string]map[string]*trigger.Trigger
	watching   map[string]*trigger.Trigger // the triggers that watch records, enabled or not
	fed        map[string]*trigger.Trigger // the watching triggers whose records come from feeds
}

func newTriggerIndex() triggerIndex {
	return triggerIndex{map[string]map[string]*trigger.Trigger{}, map[string]*trigger.Trigger{}, map[string]*trigger.Trigger{}}
}

// putTrigger makes t the current state of its trigger.
func putTrigger(c *Catalog, t *trigger.Trigger) {
	dropTrigger(c, t.Name)
	if c.index.ofWorkflow[t.Workflow] == nil {
		c.index.ofWorkflow[t.Workflow] = map[string]*trigger.Trigger{}
	}
	c.Triggers[t.Name], c.index.ofWorkflow[t.Workflow][t.Name] = t, t
	if t.Traits().Fed {
		c.index.fed[t.Name] = t
	}
	if t.Traits().Watches {
		c.index.watching[t.Name], c.watchers = t, nil
	}
}

func dropTrigger(c *Catalog, name string) {
	t := c.Triggers[name]
	if t == nil {
		return
	}
	if c.index.watching[name] != nil {
		c.watchers = nil
	}
	delete(c.Triggers, name)
	delete(c.index.ofWorkflow[t.Workflow], name)
	delete(c.index.watching, name)
	delete(c.index.fed, name)
}

// TriggersOf lists a workflow's triggers by name.
func (c *Catalog) TriggersOf(workflow string) []*trigger.Trigger {
	return slices.SortedFunc(maps.Values(c.index.ofWorkflow[workflow]), trigger.ByName)
}

// Watching names the triggers that watch records, enabled or not, in no order.
func (c *Catalog) Watching() []string { return slices.Collect(maps.Keys(c.index.watching)) }

// FedTriggers lists the triggers whose records come from feeds, enabled or not, sorted by name.
func (c *Catalog) FedTriggers() []*trigger.Trigger {
	return slices.SortedFunc(maps.Values(c.index.fed), trigger.ByName)
}

// DesiredFeeds returns the feeds of the enabled triggers. A trigger keeps its feeds while its workflow
// is paused.
func (c *Catalog) DesiredFeeds() (feeds []source.DesiredFeed) {
	for _, t := range c.index.fed {
		if t.Enabled && c.Workflows[t.Workflow] != nil {
			feeds = append(feeds, t.Feeds(c)...)
		}
	}
	return feeds
}

// MayHaveWaits reports whether any trigger has ever had a requeue_if, or any workflow a wait step.
func (c *Catalog) MayHaveWaits() bool { return c.waits }

// Decider returns the version of a trigger that made the decision stored at a position. It also finds
// a trigger that has since been deleted.
func (c *Catalog) Decider(name string, version int, stored event.Position) *trigger.Trigger {
	for t := c.LastState(name); t != nil; t = t.Former {
		if then := t.At(stored).AtVersion(version); then != nil {
			return then
		}
	}
	return nil
}

// FiredBy returns the trigger whose conditions a run rechecks.
func (c *Catalog) FiredBy(p *run.Plan) *trigger.Trigger { return c.states[p.Recheck] }

// Trigger returns the trigger with the given name, or a refusal.
func (c *Catalog) Trigger(name string) (*trigger.Trigger, error) {
	if t := c.Triggers[name]; t != nil {
		return t, nil
	}
	return nil, trigger.ErrUnknown.Because("there is no trigger %.140q; GET /v1/triggers lists them", name)
}

// WorkflowOf returns the workflow that a trigger starts, or started when it was deleted. It returns "" for an unknown name.
func (c *Catalog) WorkflowOf(name string) string {
	if t := c.LastState(name); t != nil {
		return t.Workflow
	}
	return ""
}

// Candidate returns the trigger as it would be if the rule were saved now.
func (c *Catalog) Candidate(name string, r *trigger.Rule, now time.Time) (*trigger.Trigger, error) {
	return r.Candidate(name, c.Triggers[name], c, now)
}

// Watcher returns the named trigger if it watches records, or else a refusal.
func (c *Catalog) Watcher(name string) (trigger.Watcher, error) {
	t, err := c.Trigger(name)
	if err != nil {
		return trigger.Watcher{}, err
	}
	return t.Watcher()
}

// Watchers returns the triggers that watch a type, or nil.
func (c *Catalog) Watchers(of data.RecordType) *trigger.Watchers {
	if c.watchers == nil {
		c.watchers = trigger.IndexWatchers(maps.Values(c.index.watching))
	}
	return c.watchers[of]
}

// switchDraft copies the enabled flag to the trigger's draft. Otherwise, publishing an earlier draft
// would undo the switch.
func switchDraft(c *Catalog, name string, enabled bool) {
	if draft := c.TriggerDrafts[name]; draft != nil {
		d := draft.Definition()
		d.Enabled = &enabled
		c.TriggerDrafts[name] = &trigger.Draft{Workflow: draft.Workflow, UpdatedAt: draft.UpdatedAt, Source: data.Encode(d)}
	}
}

// Edited returns the definition that an edit starts from: the trigger's draft if there is one, or else
// the trigger.
func (c *Catalog) Edited(name string) (trigger.Definition, bool) {
	if draft := c.TriggerDrafts[name]; draft != nil {
		return draft.Definition(), true
	}
	if t := c.Triggers[name]; t != nil {
		return t.Definition(), true
	}
	return trigger.Definition{}, false
}

// LinkedForm finds the public form whose current link was made at a position.
func (c *Catalog) LinkedForm(link event.Position) (trigger.Form, bool) {
	made := c.states[link]
	if made == nil || c.Triggers[made.Name] == nil || c.Triggers[made.Name].Token != link {
		return trigger.Form{}, false
	}
	f, err := c.Triggers[made.Name].Form()
	return f, err == nil && f.Public
}

// Schedule returns the schedule that a cursor name refers to, or a refusal.
func (c *Catalog) Schedule(cursor string) (trigger.Schedule, error) {
	name, member, _ := strings.Cut(cursor, "/")
	t, err := c.Trigger(name)
	if err != nil {
		return trigger.Schedule{}, err
	}
	s, err := t.Schedule()
	switch {
	case err != nil || !t.PerMember && member == "":
		return s, err
	case !t.PerMember || member == "":
		return s, refusal.Field("member", "is required for a per_member trigger, and for no other")
	}
	setup, err := c.Setup(t.Workflow, member)
	if err != nil {
		return s, err
	}
	return s.For(setup), nil
}

// Ticking returns the schedule that a cursor name refers to, and reports whether it is still enabled.
func (c *Catalog) Ticking(cursor string) (trigger.Schedule, bool) {
	s, err := c.Schedule(cursor)
	return s, err == nil && s.Enabled && (s.Member == "" || c.Setups[s.Workflow][s.Member].IsOn())
}
