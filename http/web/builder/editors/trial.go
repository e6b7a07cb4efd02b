package editors

import (
	"cmp"
	"slices"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/provider"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/handlers/accounts"
	"github.com/onset-engine/onset/handlers/analysis"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/records"
	"github.com/onset-engine/onset/http/web/builder/form"
	"github.com/onset-engine/onset/http/web/builder/kinds"
	"github.com/onset-engine/onset/http/web/builder/page"
	"github.com/onset-engine/onset/http/web/ui"
)

func trialRoutes(site *ui.Site) {
	for verb, handler := range map[string]func(*ui.Request, *triggerEditor) error{
		"test": testTrigger, "latest": showLatest, "backtest": backtest, "choices": showChoices,
	} {
		site.Post(page.TriggerEditorPath+"/"+verb, access.MayBuild, editingTrigger(func(r *ui.Request, e *triggerEditor) error {
			return withoutTriggerPrefix(handler(r, e))
		}))
	}
}

// givenInTests are the checks that a test's report hides when they pass. A test uses the trigger's own records, so
// they normally pass.
var givenInTests = []string{"connection", "type", "on", "apply_from"}

// testRequest is what the test panel posts.
type testRequest struct {
	analysis.Trial
	Record string `json:"record,omitzero"` // the id of the record whose latest activity is evaluated
}

func (e *triggerEditor) testParts() form.Part { return form.Within("test", e.Kind.Sample) }

func testTrigger(r *ui.Request, e *triggerEditor) error {
	name, unsaved, err := e.candidate(r)
	asked, askedErr := form.Decode[struct {
		Test testRequest `json:"test"`
	}](e.testParts(), r.Form)
	if err := cmp.Or(err, askedErr); err != nil {
		return err
	}
	trial := asked.Test.Trial
	trial.Trigger, trial.Mode, trial.Item, trial.Account = unsaved, r.Query("mode"), r.Query("item"), r.Form.Get("account")
	if trial.Item != "" {
		trial.Sample = nil
	}
	var subject data.Reference
	if traits := e.traits(); traits.Watches && !traits.Fed && trial.Sample == nil {
		subject = data.Reference{RecordType: data.RecordType{Connection: r.Form.Get("connection"), Type: r.Form.Get("type")}, ID: asked.Test.Record}
		if trial.Activity, err = latestActivity(r.Call, &subject); err != nil {
			return err
		}
	}
	report, err := analysis.RunTrial(r.Call, name, trial)
	if err != nil {
		return err
	}
	report.Checks = slices.DeleteFunc(report.Checks, func(c trigger.Check) bool { return c.Passed && slices.Contains(givenInTests, c.Name) })
	return r.Render(testReport(report, subject))
}

// latestActivity returns a record's latest activity. If the reference has no id, it uses the newest record of the
// type, and fills in that record's id.
func latestActivity(call *call.Call, of *data.Reference) (none event.ID, _ error) {
	if err := of.RecordType.Check(); err != nil {
		return none, err
	} else if of.ID == "" {
		newest, err := records.List(call, of.RecordType, page.First(1))
		if err != nil || len(newest.Items) == 0 {
			return none, cmp.Or(err, refusal.Field("test.record", "there is no record of this type yet; make one up below"))
		}
		of.ID = newest.Items[0].ID
	}
	timeline, err := analysis.TimelineByActivity(call, *of, page.First(1))
	if err != nil || len(timeline.Items) == 0 {
		return none, cmp.Or(err, refusal.Field("test.record", "nothing has happened to a record with this id"))
	}
	return timeline.Items[0].Activity, nil
}

func showLatest(r *ui.Request, e *triggerEditor) error {
	name, unsaved, err := e.candidate(r)
	if err != nil {
		return err
	}
	items, err := analysis.Latest(r.Call, name, analysis.Loading{Account: r.Form.Get("account"), Trigger: unsaved})
	if err != nil {
		return err
	}
	return r.Render(latestItems(items, e.action("test")))
}

// canBacktest reports whether the trigger has a past of activities or of calls.
func (e *triggerEditor) canBacktest() bool {
	return e.traits().Watches || e.traits().Address != trigger.NoAddress
}

func (e *triggerEditor) backtestParts() form.Part {
	return form.Within("backtest",
		form.Beside(form.Instant("from", "From").Hint("By default, all of the past."), form.Instant("to", "Until")),
		form.Only(e.traits().Watches, form.Flag{Name: "include_silent", Label: "Include writes that were made with triggers off"}),
	)
}

func backtest(r *ui.Request, e *triggerEditor) error {
	name, unsaved, err := e.candidate(r)
	asked, askedErr := form.Decode[struct {
		Backtest analysis.Backtest `json:"backtest"`
	}](e.backtestParts(), r.Form)
	if err := cmp.Or(err, askedErr, refusal.Within("backtest", asked.Backtest.Check())); err != nil {
		return err
	}
	asked.Backtest.Trigger, asked.Backtest.Cursor = unsaved, r.Query("cursor")
	report, err := analysis.RunBacktest(r.Call, name, asked.Backtest)
	if err != nil {
		return err
	}
	return r.Render(e.backtestReport(report, kinds.HasTimers(unsaved)))
}

func showChoices(r *ui.Request, e *triggerEditor) error {
	request := accounts.ChoiceRequest{Event: e.Event.Name, Setting: r.Query("setting"), Settings: provider.Values{}}
	for _, s := range e.Event.Settings {
		request.Settings[s.Name] = r.Form.Get("settings." + s.Name)
	}
	account, err := browsingAccount(r, kinds.ChoiceOf(e.start).Provider)
	if err != nil {
		return err
	}
	choices, err := accounts.Choices(r.Call, account, request)
	if err != nil {
		return err
	}
	return r.Render(choiceDialog(request.Setting, choices))
}

// browsingAccount returns the account to list choices from: the trigger's account, or else one of the viewer's
// own.
func browsingAccount(r *ui.Request, provider string) (string, error) {
	if chosen := r.Form.Get("account"); chosen != "" {
		return chosen, nil
	}
	list, err := ui.All(r.Call, accounts.List)
	if i := slices.IndexFunc(list, func(a accounts.Account) bool { return a.Provider == provider && a.Member == r.Call.Person }); i >= 0 {
		return list[i].Name, nil
	}
	return "", cmp.Or(err, refusal.Field("account", "choose the account to browse first"))
}
