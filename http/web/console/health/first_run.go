package health

import (
	"cmp"
	_ "embed"
	"slices"

	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/yamljson"
	"github.com/onset-engine/onset/handlers/analysis"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/handlers/runs"
	"github.com/onset-engine/onset/http/web/console/parts"
	"github.com/onset-engine/onset/http/web/ui"
)

const examplePath = "/example"

// firstRun says how far a workspace that has had no run is on the way to one.
type firstRun struct{ HasWorkflow, HasTrigger bool }

func firstRunOf(r *ui.Request, o analysis.Overview) (*firstRun, error) {
	if o.Total.Succeeded+o.Total.Failed > 0 {
		return nil, nil
	}
	latest, err := runs.List(r.Call, runs.Selection{}, true, parts.First(1))
	if err != nil || len(latest.Items) > 0 || latest.Next != nil {
		return nil, err
	}
	workflows, err := config.ListWorkflows(r.Call, parts.First(ui.PageSize))
	names, namesErr := config.ListNames(r.Call, "")
	isPublished := func(w config.Workflow) bool { return w.Published }
	return &firstRun{slices.ContainsFunc(workflows.Items, isPublished), len(names.Triggers) > 0}, cmp.Or(err, namesErr)
}

// example needs no worker and calls no other machine, so its first run finishes at once.
//
//go:embed example.yaml
var example string

// setUpExample adds the example's workflow and trigger, and leads to a record that fires the trigger.
func setUpExample(r *ui.Request) error {
	definitions, err := yamljson.Decode[config.Configuration](example)
	if err != nil {
		return err
	}
	planned, err := config.Apply(r.Call, config.Application{Configuration: definitions, DryRun: true})
	if err != nil {
		return err
	}
	for _, change := range planned.Changes {
		if change.Change != record.Created {
			return refusal.ErrInvalid.Because("the example would replace your %s %s, so nothing was changed", change.Kind, change.Name)
		}
	}
	if _, err := config.Apply(r.Call, config.Application{Configuration: definitions, Expected: planned.Digest()}); err != nil {
		return err
	}
	order := ui.With(parts.WritePath, "of", "example/order", "id", "1", "data", `{"total": 120}`)
	return r.Done("The example is set up. Write this order to start its first run.", order)
}
