package builder_test

import (
	"fmt"
	"html"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	web "github.com/onset-engine/onset/cmd/onset/browsertest"
	"github.com/onset-engine/onset/domain/provider"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/domain/workflow"
)

func TestEveryKindAndEveryEntryOfTheCatalogueHasItsControls(t *testing.T) {
	v := web.SignedIn(newShop(t), "admin")
	picker := v.Page("/triggers/~new").Body
	hasControls := func(path string, settings provider.SettingList) {
		page := v.Page(path)
		require.Equal(t, 200, page.Status, path)
		for _, s := range settings {
			assert.Contains(t, page.Body, `name="settings.`+s.Name+`"`, path)
		}
	}

	for _, kind := range trigger.Kinds.Names() {
		assert.Contains(t, picker, "kind="+kind)
	}
	for _, kind := range workflow.StepKinds.Names() {
		assert.Contains(t, v.Page("/workflows/~editor").Body, `<option value="`+kind+`"`)
	}
	for name, p := range provider.All {
		for _, event := range p.Events {
			editor := "/triggers/~editor?event=" + event.Name + "&kind=event&provider=" + name
			assert.Contains(t, picker, html.EscapeString(editor))
			hasControls(editor, event.Settings)
		}
		for _, method := range p.Methods {
			if method != provider.ByOAuth {
				hasControls("/accounts/~connect?provider="+name+"&method="+string(method), p.Settings)
			}
		}
		assert.Equal(t, p.OneURL, strings.Contains(v.Page("/accounts/~apps/"+name).Body, "push events to"), name)
	}
}

func TestEachKindIsTestedBeforeItHasANameOrIsSaved(t *testing.T) {
	e := newShop(t)
	crm := "http://" + stub
	e.OK("PUT /v1/accounts/crm", `{"provider":"json_api","token":"t","settings":{"base_url":"`+crm+`"}}`)
	e.Put("ads/ad_metrics/1", fmt.Sprintf(`{"ad_id":"a","date":%q,"spend":900}`, e.Clock.Now().AddDate(0, 0, -2).Format(time.DateOnly)))
	v := web.SignedIn(e, "admin")
	const (
		email = "fields=&fields[0].name=email&fields[0].type=text&fields[0].required=true"
		spend = "connections=ads&when.conditions=&when.conditions[0].field=spend&when.conditions[0].op=gt&when.conditions[0].value="
		event = "event&provider=json_api&event=new_item"
	)

	for _, c := range []struct{ kind, form, want string }{
		{"activity", `connection=shop&type=sale&on=created&test.sample.record={"n":1}`, "would start 1 run"},
		{"activity", "connection=shop&type=sale&on=created", `"field":"test.record"`},
		{"activity", `connection=shop&type=sale&on=created&discard_if=(&test.sample.record={}`, `"field":"discard_if"`},
		{"schedule", "repeat.every=hour", "would start 1 run"},
		{"api", email + `&test.input={"email":"a"}&test.headers={"x-a":"b"}&discard_if=headers['x-a']=='b'`, "Discarded"},
		{"form", email + `&test.input={"email":"a"}`, "would start 1 run"},
		{"public_form", email, "Invalid input"},
		{"threshold", spend + "899.5", "would start 1 run"},
		{"threshold", spend + "900", "would not fire"},
		{event, `account=crm&settings.url=` + crm + `&test.sample.record={"id":1}`, "would start 1 run"},
	} {
		assert.Contains(t, v.Act("/triggers/~editor/test?kind="+c.kind, "enabled=true&"+c.form).Body, c.want, c.form)
	}
	require.Contains(t, v.Act("/triggers/~editor/test?kind=schedule", "repeat.every=hour").Body, "The trigger is disabled.")
	require.Empty(t, e.Runs().Texts("items.#.id"))

	require.Contains(t, v.Act("/triggers/~editor/test?kind=schedule&mode=run", "workflow=invoice&cron=@daily").Body, "Open the test run")
	require.Empty(t, e.Get("/v1/triggers").Texts("items.#.name"))
}

func TestAMembersSetupTakesTheirOwnAccountAlone(t *testing.T) {
	e := newShop(t)
	furnish(e)
	e.OK("PATCH /v1/triggers/event", `{"per_member":true}`)
	member, admin := web.SignedIn(e, "member"), web.SignedIn(e, "admin")
	require.Equal(t, 204, member.Act("/accounts/~connect?provider=json_api&method=password", "name=mine&password=p&settings.base_url=http://"+stub).Status)

	require.Contains(t, member.Reads("/workflows/invoice/setup"), "Your JSON API account None mine Connect")
	require.Contains(t, member.Act("/workflows/invoice/setup", "enabled=true&accounts.json_api=crm").Body, `"field":"accounts.json_api"`)
	require.Equal(t, 204, member.Act("/workflows/invoice/setup", "enabled=true&accounts.json_api=mine").Status)

	require.Contains(t, admin.Reads("/workflows/invoice/setups"), "the member mine")
	require.Equal(t, 204, member.Act("/accounts/~connect?account=mine", "password=new&settings.base_url=http://"+stub).Status)
	require.Equal(t, "password", e.Get("/v1/accounts/mine").Text("method"))
	require.Contains(t, admin.Reads("/accounts"), "A setup of invoice Disconnect", "an admin can end it, and not use it")
}
