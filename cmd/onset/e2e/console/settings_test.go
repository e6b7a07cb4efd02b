package console_test

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	web "github.com/onset-engine/onset/cmd/onset/browsertest"
	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

const usualSettings = "&enabled=true&run_quota.per=day&min_schedule_interval=5m&sweep.enabled=true&sweep.at=09:00&sweep.min_age=6h&sweep.max_age=3d"

func TestSavingTheSettingsChangesOnlyWhatWasEdited(t *testing.T) {
	s := newShop(t)
	model := enginetest.NewReceiver(t, func(w http.ResponseWriter, _ enginetest.Call, _ int) { fmt.Fprint(w, `{"data":[{"id":"small"}]}`) })
	s.OK("PATCH /v1/workspace", `{"alerts":{"url":"`+model.URL+`/hush"}}`)
	v := s.signedIn("admin")
	opened := v.Page("/settings")
	require.NotContains(t, opened.Body, "hush")
	s.OK("PATCH /v1/workspace", `{"sweep":{"at":"03:00"}}`)
	save := func(page enginetest.Reply, form string) enginetest.Reply {
		return v.Act("/settings", web.HiddenIn(page)+"&"+form+usualSettings)
	}

	require.Contains(t, save(opened, "timezone=Mars").Body, `"field":"timezone"`)
	require.Equal(t, 204, save(opened, "timezone=Europe/Berlin&run_quota.limit=50&model.url="+model.URL).Status)

	require.JSONEq(t, `["Europe/Berlin",{"limit":50,"per":"day"},["small"],"03:00","`+model.URL+`/hush"]`,
		s.Get("/v1/workspace").Text("[timezone,run_quota,model.models,sweep.at,alerts.url]"))

	opened = v.Page("/settings")
	const risky = "timezone=UTC&retention=30d&model.models=small"
	asked := save(opened, risky)
	require.Contains(t, web.TextOf(asked), "Data that is older than 30d is erased for good")
	require.Contains(t, web.TextOf(asked), "can no longer evaluate it")
	require.Empty(t, s.Get("/v1/workspace").Text("retention"))
	v.Act(web.ActionIn(t, asked, "Save anyway"), web.HiddenIn(opened)+"&"+risky+usualSettings)
	require.Equal(t, `["30d"]`, s.Get("/v1/workspace").Text("[retention,run_quota,model]"))
}

func TestTheSigningSecretIsRotatedOnceForEachDialog(t *testing.T) {
	s := newShop(t)
	v, secret := s.signedIn("admin"), func() string { return s.Get("/v1/signing-secret").Text("secret") }
	first, form := secret(), web.HiddenIn(v.Page("/settings/signing/rotate"))+"&overlap=1h"

	shown := web.TextOf(v.Act("/settings/signing/rotate", form))
	v.Act("/settings/signing/rotate", form)

	require.NotEqual(t, first, secret())
	require.Contains(t, shown, secret())
	require.Contains(t, v.Reads("/settings/signing/show"), secret())
}

func TestAConfigurationIsAppliedOnlyWithTheChangesThatWereShown(t *testing.T) {
	s := newShop(t)
	s.OK("PUT /v1/triggers/daily", `{"workflow":"invoice","kind":"schedule","cron":"@daily"}`)
	v := s.signedIn("admin")
	require.Contains(t, v.Reads("/settings/configuration"), "daily: workflow: invoice")
	form := "prune=true&configuration=" + url.QueryEscape("x-step: &s {id: a, kind: worker}\nworkflows:\n  invoice: {steps: [*s]}")

	planned := v.Act("/settings/configuration", form)
	require.Regexp(t, "It would make 2 changes .* Changes Workflow invoice .* Deletes Trigger daily Its schedule stops.", web.TextOf(planned))
	s.OnSales("sales", "invoice")
	again := v.Act(web.ActionIn(t, planned, "Apply"), form)

	require.Regexp(t, "Nothing was applied.* Deletes Trigger sales", web.TextOf(again))
	require.Len(t, s.Get("/v1/triggers").Texts("items"), 2)
	require.Equal(t, 204, v.Act(web.ActionIn(t, again, "Apply"), form).Status)
	require.Empty(t, s.Get("/v1/triggers").Texts("items"))
}

func TestAnOwnerMakesAndDeletesAWorkspaceAndSignInRemembersIt(t *testing.T) {
	s := newShop(t)
	owner, ann := s.signedIn("owner"), s.visitor()

	require.Contains(t, owner.Act("/settings/workspaces", "name=acme&admin=").Body, `"field":"admin"`)
	made := web.TextOf(owner.Act("/settings/workspaces", "name=acme&admin=ann"))
	ann.UseLink(regexp.MustCompile(regexp.QuoteMeta(s.URL) + `(\S+)`).FindStringSubmatch(made)[1], "")
	require.Contains(t, ann.Reads("/settings"), "Onset acme")
	require.Contains(t, ann.Page("/sign-in").Body, `value="acme"`)

	require.Contains(t, owner.Act("/settings/workspaces/acme/delete", "confirmation=acne").Body, "is not the workspace's name")
	require.Contains(t, owner.Reads("/settings/workspaces"), "acme In use")
	owner.Act("/settings/workspaces/acme/delete", "confirmation=acme")
	require.Contains(t, owner.Reads("/settings/workspaces"), "acme Deleted")
	require.Equal(t, 303, ann.Page("/settings").Status)
	owner.Act("/settings/workspaces/acme/delete", "confirmation=acme&erase=true")
	s.Eventually("it is erased", func() bool { return strings.Contains(owner.Reads("/settings/workspaces"), "acme Erased") })
}

func TestAModuleIsPublishedAndItsUpgradeListsWhatStops(t *testing.T) {
	s := newShop(t)
	v := s.signedIn("owner")
	const first = "workflows:\n  bill: {steps: [{id: work, kind: worker}]}\n"
	publish := func(text string) string {
		form := "name=billing&definition=" + url.QueryEscape(text)
		asked := v.Act("/modules/~publish", form)
		require.Equal(t, 204, v.Act(web.ActionIn(t, asked, "Publish"), form).Status)
		return web.TextOf(asked)
	}

	require.Contains(t, v.Act("/modules/~publish", "name=billing&definition=workflows: [").Body, `"field":"definition"`)
	require.Contains(t, publish(first+"triggers:\n  monthly: {workflow: bill, kind: schedule, cron: '@monthly'}"), "Publish version 1 of billing?")
	s.OK("PUT /v1/connected-modules/billing", `{}`)
	require.Contains(t, v.Reads("/modules/~publish?name=billing"), "cron: '@monthly'")
	require.Contains(t, publish(first), "Deletes Trigger monthly")
	require.Contains(t, v.Act("/modules/~publish", "name=billing&definition="+url.QueryEscape(first)).Body, "is the same as version 2")

	upgrade := v.Page("/modules/billing/connect?version=2")
	require.Contains(t, web.TextOf(upgrade), "Deletes Trigger billing.monthly Its schedule stops.")
	require.NotContains(t, web.TextOf(upgrade), "Workflow billing.bill")
	disconnection := v.Page("/modules/billing/disconnect")
	require.Contains(t, web.TextOf(disconnection), "Deletes Workflow billing.bill")
	require.Equal(t, 204, v.Act(web.ActionIn(t, upgrade, "Connect"), "").Status)
	require.Equal(t, 412, v.Act(web.ActionIn(t, disconnection, "Disconnect"), "").Status, "it listed the parts of version 1")
}

func TestExtra_InChromiumTheSettingsAreEditedAndEachAdminPageFits(t *testing.T) {
	s := newShop(t)
	s.OK("PUT /v1/modules/billing", billing)
	s.OnSales("sales", "invoice")
	b := s.browser(t, "owner")

	b.Open("/settings")
	b.Do(web.Fill("retention", "soon"), web.Press("Save the settings"), web.Click(".field .error"))
	b.Do(web.Fill("retention", "90d"), web.Press("Save the settings"))
	b.Sees("Data that is older than 90d is erased for good")
	b.Load(web.Press("Save anyway"))
	b.Sees("The settings are saved.")
	require.NotContains(t, b.Words(), "Your unsaved changes are back")
	require.Equal(t, "90d", s.Get("/v1/workspace").Text("retention"))

	for _, path := range []string{"/settings", "/settings/configuration", "/settings/workspaces", "/modules/~publish", "/records/of/shop/sale/declaration", "/members"} {
		require.Equal(t, 200, b.Open(path))
		b.InspectEach(strings.ReplaceAll(path[1:], "/", "-"))
	}
}
