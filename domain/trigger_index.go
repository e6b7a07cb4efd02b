package domain

import (
	"cmp"
	"maps"
	"slices"
)

// triggerIndex finds some of a catalog's triggers without a look at the rest, so
// that a great many schedules slow neither publishing nor the evaluation of records.
type triggerIndex struct {
	ofWorkflow map[string]map[string]*Trigger
	watching   map[string]*Trigger // those that watch records, enabled or not
	fed        map[string]*Trigger // those of them whose records feeds bring
}

func newTriggerIndex() triggerIndex {
	return triggerIndex{map[string]map[string]*Trigger{}, map[string]*Trigger{}, map[string]*Trigger{}}
}

// putTrigger makes a state the trigger's present one.
func (c *Catalog) putTrigger(t *Trigger) {
	c.dropTrigger(t.Name)
	if c.index.ofWorkflow[t.Workflow] == nil {
		c.index.ofWorkflow[t.Workflow] = map[string]*Trigger{}
	}
	c.Triggers[t.Name], c.index.ofWorkflow[t.Workflow][t.Name] = t, t
	fed := t.IsFed()
	if fed {
		c.index.fed[t.Name] = t
	}
	if fed || t.watchesRecords() {
		c.index.watching[t.Name], c.watchers = t, nil
	}
}

func (c *Catalog) dropTrigger(name string) {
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
func (c *Catalog) TriggersOf(workflow string) []*Trigger {
	return slices.SortedFunc(maps.Values(c.index.ofWorkflow[workflow]), byName)
}

func byName(a, b *Trigger) int { return cmp.Compare(a.Name, b.Name) }

// Watching names the triggers that watch records, enabled or not, in no order.
func (c *Catalog) Watching() []string { return slices.Collect(maps.Keys(c.index.watching)) }
