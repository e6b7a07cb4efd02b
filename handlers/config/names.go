package config

import (
	"maps"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/handlers/call"
)

// maxNames limits the length of each list in Names.
const maxNames = 1000

// Names holds the sorted names that a filter in the UI offers.
type Names struct {
	Workflows, Triggers []string
	Watchers            []string // the triggers that watch records, enabled or not
	Called              []string // the API triggers and the forms
}

// ListNames lists the names of the workflows, and of the triggers of one workflow or of all. Unlike the full lists, it
// reads no runs.
func ListNames(c *call.Call, workflow string) (Names, error) {
	return call.QueryCatalog(c, func(cat *catalog.Catalog, _ time.Time) (Names, error) {
		triggers := slices.DeleteFunc(slices.Collect(maps.Keys(cat.Triggers)), func(name string) bool {
			return workflow != "" && cat.Triggers[name].Workflow != workflow
		})
		called := slices.DeleteFunc(slices.Clone(triggers), func(name string) bool { return cat.Triggers[name].Traits().Address == trigger.NoAddress })
		return Names{sortedAndCapped(slices.Collect(maps.Keys(cat.Workflows))), sortedAndCapped(triggers), sortedAndCapped(cat.Watching()), sortedAndCapped(called)}, nil
	})
}

func sortedAndCapped(names []string) []string {
	slices.Sort(names)
	return names[:min(len(names), maxNames)]
}

// EnabledWatchers lists the names of the enabled triggers that watch a record type.
func EnabledWatchers(c *call.Call, of data.RecordType) ([]string, error) {
	return call.QueryCatalog(c, func(cat *catalog.Catalog, _ time.Time) (names []string, _ error) {
		if watchers := cat.Watchers(of); watchers != nil {
			for _, w := range watchers.All {
				names = append(names, w.Name)
			}
		}
		return sortedAndCapped(names), nil
	})
}
