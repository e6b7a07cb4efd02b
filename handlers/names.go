package handlers

import (
	"maps"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain"
)

// offeredNames bounds each list of Names.
const offeredNames = 1000

// Names are what a filter offers, sorted.
type Names struct {
	Workflows, Triggers []string
	Watchers            []string // the triggers that watch records, enabled or not
}

// Names lists the workflows, and the triggers of one of them or of all. It reads no run, as their own lists do.
func (c *Call) Names(workflow string) (Names, error) {
	return latest(c, func(catalog *domain.Catalog, _ time.Time) (Names, error) {
		triggers := slices.DeleteFunc(slices.Collect(maps.Keys(catalog.Triggers)), func(name string) bool {
			return workflow != "" && catalog.Triggers[name].Workflow != workflow
		})
		return Names{offered(slices.Collect(maps.Keys(catalog.Workflows))), offered(triggers), offered(catalog.Watching())}, nil
	})
}

func offered(names []string) []string {
	slices.Sort(names)
	return names[:min(len(names), offeredNames)]
}
