package trigger_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/decide"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/provider"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/schema"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/domain/workflow"
)

// kindExample is the settings of a valid trigger. One that reads with an account uses "main".
type kindExample struct{ kind, settings string }

var kindExamples = []kindExample{
	{"activity", `"connection":"shop","type":"sale"`},
	{"api", `"fields":[{"name":"sku","type":"text"}]`},
	{"date", `"connection":"shop","type":"sale","field":"due_on"`},
	{"event", `"provider":"conformance","event":"item","account":"main"`},
	{"form", `"fields":[{"name":"sku","type":"text"}]`},
	{"public_form", `"fields":[{"name":"sku","type":"text"}]`},
	{"schedule", `"cron":"0 9 * * *","payload":{"sku":"a"}`},
	{"threshold", `"accounts":["main"],"when":{"conditions":[{"field":"spend","op":"gt","value":5}]}`},
}

func init() {
	provider.All["conformance"] = &provider.Provider{
		Name: "conformance", Methods: []provider.Method{provider.ByToken}, Metrics: []string{"spend"},
		Events: []provider.Event{{Name: "item", Polled: true, Fields: []schema.Output{{Name: "sku"}}}},
	}
}

var kindTime = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

// kindFixture is a workspace with the account "main", the workflow "flow", and the trigger "t" of one kind.
type kindFixture struct {
	*catalog.Catalog
	t    *testing.T
	last event.Data
}

func (f *kindFixture) store(pending []event.Pending, err error) {
	f.t.Helper()
	require.NoError(f.t, err)
	for _, p := range pending {
		f.Apply(event.Event{Position: f.Position + 1, At: kindTime, Data: p.Data, Payload: p.Payload})
		f.last = p.Data
	}
}

func (e kindExample) parse(t *testing.T, more string) (*trigger.Rule, error) {
	var d trigger.Definition
	require.NoError(t, data.Decode([]byte(`{"workflow":"flow","kind":"`+e.kind+`",`+e.settings+more+`}`), &d))
	return trigger.Parse(d)
}

func (e kindExample) saved(t *testing.T, more string) (*kindFixture, *trigger.Trigger) {
	f := &kindFixture{Catalog: catalog.New(), t: t}
	f.store(decide.ConnectAccount(f.Catalog, "main", "", provider.AccountDetails{AccountChoice: provider.AccountChoice{Provider: "conformance"}}, nil))
	version, err := workflow.Parse("flow", workflow.Definition{Steps: []workflow.StepDefinition{{ID: "s", Kind: "worker"}}})
	require.NoError(t, err)
	f.store(decide.SaveWorkflow(f.Catalog, version), nil)
	f.store(decide.Publish(f.Catalog, f.Workflows["flow"], kindTime))
	rule, err := e.parse(t, more)
	require.NoError(t, err)
	f.store(decide.SaveTrigger(f.Catalog, "t", rule, kindTime))
	return f, f.Triggers["t"]
}

// Every kind of trigger must pass this test, and so needs a line in kindExamples.
func TestEveryTriggerKindConforms(t *testing.T) {
	require.IsIncreasing(t, trigger.Kinds.Names())
	require.Len(t, kindExamples, len(trigger.Kinds))
	for i, kind := range trigger.Kinds {
		example := kindExamples[i]
		require.Equal(t, kind.Name, example.kind)
		t.Run(kind.Name+"/reads back as it was saved", example.readsBack)
		t.Run(kind.Name+"/does what its traits say", example.hasItsTraits)
		t.Run(kind.Name+"/tells the truth about its input", example.describesItsInput)
		t.Run(kind.Name+"/lets go of a disconnected account", example.releasesItsAccount)
		t.Run(kind.Name+"/takes flow control", example.takesFlowControl)
	}
}

func (e kindExample) readsBack(t *testing.T) {
	f, saved := e.saved(t, "")
	rule, err := trigger.Parse(saved.Definition())
	require.NoError(t, err)

	pending, err := decide.SaveTrigger(f.Catalog, "t", rule, kindTime.Add(time.Hour))

	require.NoError(t, err)
	require.Empty(t, pending)
	_, err = e.parse(t, `,"no_such_setting":1`)
	require.ErrorIs(t, err, data.ErrUnknownField)
}

func succeeds[T any](_ T, err error) bool { return err == nil }

func (e kindExample) hasItsTraits(t *testing.T) {
	f, saved := e.saved(t, "")
	traits := saved.Traits()

	watcher, err := saved.Watcher()
	require.Equal(t, traits.Watches, err == nil && f.Watchers(watcher.RecordType) != nil)
	require.Equal(t, traits.Fed, len(f.DesiredFeeds()) > 0)
	require.Equal(t, traits.Totals, succeeds(saved.Threshold()))
	require.Equal(t, traits.Scheduled, len(f.last.(*trigger.Saved).Restart) > 0)
	require.Equal(t, traits.Address == trigger.HookAddress, saved.NeedsToken())
	form, err := saved.Form()
	require.Equal(t, traits.Address == trigger.MemberAddress, err == nil && !form.Public)
	require.Equal(t, traits.Address == trigger.LinkAddress, form.Public && saved.Token != 0)
}

func (e kindExample) describesItsInput(t *testing.T) {
	f, saved := e.saved(t, "")
	plan := saved.Plan(run.Cause{})

	require.NotEmpty(t, saved.Outputs())
	for _, output := range saved.Outputs() {
		require.True(t, saved.Provides("input", output.Name, f), output.Name)
		require.Equal(t, output.External, slices.Contains(plan.External, output.Name), "a run names the fields that come from outside")
	}
}

func (e kindExample) releasesItsAccount(t *testing.T) {
	f, saved := e.saved(t, "")
	uses := strings.Contains(e.settings, `"main"`)
	require.Equal(t, uses, saved.UsesAccount("main"))

	f.store(decide.DisconnectAccount(f.Catalog, f.Accounts["main"], true))

	after := f.Triggers["t"]
	require.False(t, after.UsesAccount("main"))
	require.Equal(t, !uses, after.Enabled)
	require.Equal(t, !uses, after.CheckEnabled() == nil, "a trigger that has lost its account cannot be enabled")
}

func (e kindExample) takesFlowControl(t *testing.T) {
	f, saved := e.saved(t, `,"concurrency":{"limit":2}`)
	plan := saved.Plan(run.Cause{Kind: e.kind})

	flow := f.Limits(&plan).On(&run.Flow{ConcurrencyKey: event.PlainKey("key")})

	require.True(t, saved.HasFlowControl())
	require.EqualValues(t, 2, flow.Concurrency.Limit)
}
