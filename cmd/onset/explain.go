package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/cmd/onset/explanation"
	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/http/client"
)

type explainCommand struct {
	Subject string   `arg:"" name:"activity" help:"An activity's id, CONNECTION/TYPE/ID for a record's timer or latest activity, or a run's id for the call that the run belongs to."`
	Trigger string   `placeholder:"NAME" help:"Default: each that watches the record's type, or the one that was called."`
	AsOf    logPoint `placeholder:"WHEN" help:"For a record: explain it as of a time, a date, how long ago, or a log position."`
}

func (explainCommand) Help() string {
	return examples("onset explain shop/sale/1042", "onset explain shop/sale/1042 --as-of 3d", "onset explain 01a2b3c4-0000-7000-8000-10000000002a --trigger invoice")
}

func (c *explainCommand) Run(ctx context.Context, o *options) error {
	ref, notRecord := data.ParseReference(c.Subject)
	if c.AsOf != "" && notRecord != nil {
		return exit.Usagef("--as-of needs a record, written as CONNECTION/TYPE/ID")
	}
	api, err := o.connect()
	if err != nil {
		return err
	}
	activity, err := findActivity(ctx, api, c.Subject)
	if err != nil {
		return err
	}
	triggers, err := c.triggers(ctx, api)
	for i := 0; err == nil && i < len(triggers); i++ {
		var e client.Explanation
		if notRecord == nil {
			e, err = api.ExplainRecord(ctx, ref, triggers[i], string(c.AsOf))
		} else {
			e, err = api.Explain(ctx, activity, triggers[i])
		}
		if err == nil {
			err = printExplanation(o, cmp.Or(e.Activity, activity), triggers[i], e)
		}
	}
	return err
}

func (c *explainCommand) triggers(ctx context.Context, api *client.Client) (names []string, _ error) {
	if c.Trigger != "" {
		return []string{c.Trigger}, nil
	}
	ref, err := data.ParseReference(c.Subject)
	if err != nil {
		return c.calledTrigger(ctx, api)
	}
	configuration, err := api.Configuration(ctx)
	for _, name := range slices.Sorted(maps.Keys(configuration.Triggers)) {
		if t := data.Parse(configuration.Triggers[name]); t.Get("connection").Str == ref.Connection && t.Get("type").Str == ref.Type {
			names = append(names, name)
		}
	}
	if err == nil && names == nil {
		err = exit.WithCode(exit.NotFound, errors.New("no trigger watches "+ref.RecordType.String()))
	}
	return names, err
}

// calledTrigger returns the trigger of the run that the subject names.
func (c *explainCommand) calledTrigger(ctx context.Context, api *client.Client) ([]string, error) {
	r, err := api.Run(ctx, c.Subject)
	switch {
	case client.HasCode(err, "unknown_run"):
		return nil, exit.Usagef("name the trigger to explain with --trigger")
	case err != nil:
		return nil, err
	case r.Cause.Activity != "":
		return nil, exit.Usagef("an activity started this run, and no call; use onset explain %s --trigger %s", r.Cause.Activity, r.Trigger)
	case r.Trigger == "":
		return nil, exit.Refusedf("no trigger started this run, so there is nothing to explain")
	}
	return []string{r.Trigger}, nil
}

func printExplanation(o *options, activity, trigger string, e client.Explanation) error {
	if o.JSON {
		return terminal.PrintJSON(struct {
			Activity string    `json:"activity"`
			Trigger  string    `json:"trigger"`
			Rest     data.JSON `json:",embed"`
		}{activity, trigger, data.Without(e.JSON(), func(name string) bool { return name == "activity" })})
	}
	_, err := io.WriteString(os.Stdout, explanation.Text("activity "+activity, trigger, e))
	return err
}
