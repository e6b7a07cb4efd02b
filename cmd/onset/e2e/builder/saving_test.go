package builder_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	web "github.com/onset-engine/onset/cmd/onset/browsertest"
)

func revisionIn(v *web.Visitor, editor string) string {
	return "revision=" + regexp.MustCompile(`name="revision" value="(\d+)"`).FindStringSubmatch(v.Page(editor).Body)[1]
}

func TestAnEditorSavesNothingOverALaterChangeOrOverAnotherOfTheName(t *testing.T) {
	e := newShop(t)
	e.OK("PUT /v1/triggers/new", `{"workflow":"invoice","kind":"form"}`)
	e.OK("PUT /v1/secrets/key", `{"value":"first"}`)
	v := web.SignedIn(e, "admin")
	trigger, workflow := revisionIn(v, "/triggers/~editor?trigger=new"), revisionIn(v, "/workflows/~editor?workflow=invoice")
	e.OK("PATCH /v1/triggers/new", `{"note":"theirs"}`)
	e.OK("PUT /v1/workflows/invoice", `{"title":"Theirs","steps":[{"id":"a","kind":"worker"}]}`)
	e.WaitIdle()
	const step = "&steps=&steps[0].id=b&steps[0].kind=worker"
	before := e.Get("/v1/audit/head").Body

	require.Contains(t, v.Act("/triggers/~editor/save?trigger=new", trigger+"&title=mine").Body, "changed since you opened it")
	require.Contains(t, v.Act("/workflows/~editor/save?workflow=invoice", workflow+step).Body, "changed since you opened it")
	require.Contains(t, v.Act("/workflows/~editor/save", "name=invoice"+step).Body, "is taken")
	require.Contains(t, v.Act("/workflows/~secrets/set", "name=key&value=second").Body, "is taken")
	require.Contains(t, v.Act("/accounts/~apps/github", "client_id=other").Body, "is required each time")

	require.Equal(t, before, e.Get("/v1/audit/head").Body)
	require.Contains(t, v.Reads("/triggers/new"), "theirs")
}

func TestAnEditDropsWhatNoLongerApplies(t *testing.T) {
	e := newShop(t)
	e.OnSales("sales", "invoice", `"title":"Sales","apply_from":"2020-01-01T00:00:00Z","discard_if":"true"`)
	v := web.SignedIn(e, "admin")
	save := func(query, form string) string {
		reply := v.Act("/triggers/~editor/save?trigger=sales"+query, revisionIn(v, "/triggers/~editor?trigger=sales")+"&enabled=true&title=Sales&"+form)
		require.Equal(t, 204, reply.Status, reply.Body)
		return saved(e, "triggers.sales")
	}

	refunds := save("", "connection=shop&type=refund&on=created&apply_from=2020-01-01T00:00:00.000Z&recheck=true")
	require.NotContains(t, refunds, "2020", "it has no claim on another type's past")
	require.NotContains(t, refunds, "discard_if")

	require.JSONEq(t, `{"workflow":"invoice","kind":"schedule","title":"Sales","cron":"@daily","timezone":"UTC"}`, save("&kind=schedule", "cron=@daily"))
}

func TestEditingOneQuestionKeepsTheOrderAndWhatIsRequired(t *testing.T) {
	e := newShop(t)
	e.OK("PUT /v1/triggers/ask", `{"workflow":"invoice",`+odd["odd-form"]+`}`)
	v := web.SignedIn(e, "admin")

	v.Act("/triggers/~editor/save?trigger=ask", revisionIn(v, "/triggers/~editor?trigger=ask")+"&enabled=true&fields=&fields="+
		"&fields[0].name=b&fields[0].type=text&fields[0].label=Bee&fields[1].name=a&fields[1].type=text&fields[1].required=true")

	require.Contains(t, v.Reads("/forms/ask"), "Bee a required")
}

func TestAnIncompleteDraftOpensInItsEditorOrInThePicker(t *testing.T) {
	e := newShop(t)
	v := web.SignedIn(e, "admin")

	for name := range rich {
		kind := kindOf(name)
		e.OK("PUT /v1/triggers/"+kind+"?draft=true", `{"workflow":"invoice","kind":"`+kind+`"}`)
		require.Contains(t, v.Reads("/triggers/"+kind), "This trigger is only a draft.")
		if kind != "event" {
			require.Contains(t, v.Reads("/triggers/~editor?trigger="+kind), "This is the edit that waits")
		}
	}

	require.Equal(t, "/triggers/~new?trigger=event", v.Page("/triggers/~editor?trigger=event").Header.Get("Location"))
	require.Equal(t, 2, strings.Count(v.Reads("/triggers?text=FORM"), "Draft"))
	require.Equal(t, 1, strings.Count(v.Reads("/triggers?kind=form"), "Draft"))
}

func TestTheButtonsOfTriggersAndWorkflowsDoWhatTheySay(t *testing.T) {
	e := newShop(t)
	e.OK("PUT /v1/triggers/intake", `{"workflow":"invoice","kind":"public_form"}`)
	e.OnSales("sales", "invoice")
	e.Publish("invoice", `{"id":"second","kind":"worker"}`)
	v := web.SignedIn(e, "admin")
	act := func(path, form string) { require.Equal(t, 204, v.Act(path, form).Status, path) }

	act("/triggers/sales/run", `input={"n":1.50}`)
	act("/workflows/invoice/run", "")
	require.Equal(t, `[{},{"n":1.50}]`, e.Runs().Get("items.#.input").Raw)
	require.Contains(t, v.Page("/triggers/sales").Body, "/tasks/replay?trigger=sales")
	require.Contains(t, v.Page("/tasks/replay?trigger=sales").Body, `value="sales" selected`)
	act("/tasks/replay", "trigger=sales&force=true&rate=2.5")
	require.Contains(t, e.Get("/v1/tasks?kind=bulk_replay").Body, `"force":true,"rate":2.5`)
	act("/triggers/sales/switch", "on=false")
	require.Equal(t, "false", e.Get("/v1/triggers/sales").Text("enabled"))
	act("/triggers/intake/revoke", "")
	require.Contains(t, v.Reads("/triggers/intake"), "Its link has been revoked.")
	act("/triggers/intake/renew", "")
	require.Contains(t, v.Reads("/triggers/intake"), e.URL+"/")
	act("/triggers/sales/delete", "")
	require.Equal(t, []string{"intake"}, e.Get("/v1/triggers").Texts("items.#.name"))

	act("/workflows/invoice/restore?version=1", "")
	require.Contains(t, v.Reads("/workflows/invoice"), "second Wait for a worker Removed")
	act("/workflows/invoice/unpublish", "")
	require.Contains(t, v.Reads("/workflows/invoice"), "Not eligible For a caller to get the run's output in the reply: Publish the workflow.")
	act("/workflows/invoice/delete", "")
	require.Contains(t, v.Reads("/triggers/intake"), `Its workflow "invoice" has been deleted`)

	act("/accounts/~apps/airtable", "client_id=public&secretless=true")
	require.Equal(t, "public", e.Get("/v1/providers/airtable").Text("app.client_id"))

	act("/workflows/~secrets/set", "name=key&value=hidden")
	require.Equal(t, []string{"key"}, e.Get("/v1/secrets").Texts("items.#.name"))
	act("/workflows/~secrets/key/delete", "")
	require.Contains(t, v.Reads("/workflows/~secrets"), "No secrets yet")
}
