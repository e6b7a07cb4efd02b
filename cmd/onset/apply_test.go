package main

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/http/client"
)

const shop = `
record_types:
  shop/sale:
    fields: {n: {type: number}}
---
---
workflows:
  all-invoices:
    steps: [{id: each, kind: bulk, workflow: invoice, connection: shop, type: sale}]
  invoice:
    steps: [{id: send, kind: worker}]
  later:
    published: false
    steps: []
triggers:
  sold:
    workflow: invoice
    kind: activity
    connection: shop
    type: sale
    on: [created]
    when: {conditions: [{field: n, op: is_not, value: 123456789012345678901234567890.10}]}
`

func TestApplyingTwiceAppendsNothingAndAnExportAppliesBack(t *testing.T) {
	t.Parallel()
	s := newSite(t).serve()
	empty := s.settle()
	require.Contains(t, s.apply(shop, "--dry-run"), "+workflow: invoice")
	require.Equal(t, empty, s.settle())

	require.Contains(t, s.apply(shop), "5 changes, 0 unchanged")
	applied, exported := s.settle(), s.ok("export")
	require.Contains(t, exported, "value: 123456789012345678901234567890.10\n")
	require.Contains(t, exported, "    on:\n      - created\n")
	require.Contains(t, s.apply(shop), "0 changes, 5 unchanged")
	require.Contains(t, s.apply(exported, "--prune"), "0 changes, 5 unchanged")
	require.Contains(t, s.apply(s.ok("export", "--json"), "--prune"), "0 changes, 5 unchanged")
	require.Equal(t, applied, s.settle())

	require.Contains(t, s.apply(invoicing), "1 change, 1 unchanged")
	require.Contains(t, s.apply(invoicing, "--prune"), "workflow all-invoices: deleted")
	s.fails(exit.Refused, "apply", "--prune", "-f", s.file("empty.yaml", "# nothing\n"))
	orphan := s.file("orphan.yaml", "triggers:\n  sold: {workflow: invoice, kind: activity, connection: shop, type: sale}\n")
	require.Contains(t, s.fails(exit.Refused, "apply", "--prune", "-f", orphan), `orphan.yaml:2: triggers.sold.workflow: "invoice" would be pruned`)
	s.ok("projections", "verify")

	schema, err := http.Get(s.url + "/configuration.schema.json")
	require.NoError(t, err)
	defer schema.Body.Close()
	text, _ := io.ReadAll(schema.Body)
	require.True(t, data.Parse(text).Get("components.schemas.ConfigurationFile.properties.triggers").Exists())
}

func TestPruningSaysWhatEachDeletionEnds(t *testing.T) {
	t.Parallel()
	s := newSite(t).serve()
	const waiting = `workflows:
  invoice: {steps: [{id: send, kind: worker}]}
triggers:
  sold: {workflow: invoice, kind: activity, connection: shop, type: sale, unique_key: activity.ref.id, requeue_if: "blank(lookup('crm/client', 'none'))"}
`
	s.apply(waiting + `  called: {workflow: invoice, kind: api}
  daily: {workflow: invoice, kind: schedule, cron: "@yearly"}
  trouble: {workflow: invoice, kind: event, provider: health, event: run_failed}
`)
	api := enginetest.Client{T: t, URL: s.url, Key: ownerKey}
	api.Numbered("shop/sale", 3)
	api.OK("PATCH /v1/triggers/called?draft=true", `{"title":"Later"}`)
	api.Publish("old")
	api.OK("POST /v1/workflows/old/pause", `{"hold":true}`)
	for range 2 {
		api.OK("POST /v1/workflows/old/run", "")
	}
	s.settle()
	renamed := strings.Replace(waiting, "sold:", "sales:", 1)

	require.Contains(t, s.apply(renamed, "--prune", "--dry-run"), "trigger sold: would be deleted\n  would end 3 waits of requeued activities\n")
	require.Subset(t, strings.Split(s.apply(renamed, "--prune"), "\n  ended "), []string{
		"2 runs held by its pause\ntrigger called: deleted", "its URL, with any token or links", "an edit that has not been published\ntrigger daily: deleted",
		"its schedule\ntrigger sales: created\ntrigger sold: deleted", "3 waits of requeued activities", "its memory of what has fired once\ntrigger trouble: deleted",
		"1 source, with what has happened since the last poll\n6 changes, 1 unchanged.\n",
	})
	require.Len(t, api.Runs("status=cancelled").Texts("items"), 2)
}

func TestApplyIsAllOrNothingAndPlacesItsMistakes(t *testing.T) {
	t.Parallel()
	s := newSite(t).serve()
	before := s.settle()
	late := s.file("late.yaml", strings.Replace(shop, "    workflow: invoice\n", "    workflow: invoices\n", 1))
	require.Contains(t, s.fails(exit.Refused, "apply", "-f", late), `late.yaml:17: triggers.sold.workflow: there is no workflow "invoices"`)

	two := s.file("two.yaml", strings.NewReplacer("kind: worker", "kind: worker, queu: x", "on: [created]", "discard_if: record.n ==").Replace(shop))
	report := s.fails(exit.Refused, "apply", "-f", two)
	require.Contains(t, report, "two.yaml:11: workflows.invoice.steps[0].queu: unknown field")
	require.Contains(t, report, "two.yaml:21: triggers.sold.discard_if:")

	require.Regexp(t, `b.yaml:3: workflows.invoice is defined at .*a.yaml:10 too`, s.fails(exit.Refused, "apply", "-f", s.file("a.yaml", shop), "-f", s.file("b.yaml", invoicing)))
	require.Equal(t, before, s.settle())
}

func TestApplyIndexesANewReferenceOfStoredRecords(t *testing.T) {
	t.Parallel()
	s := newSite(t).serve()
	s.sell(7)
	const referring = `
record_types:
  shop/sale: {fields: {n: {references: crm/client}}}
workflows:
  invoice: {steps: [{id: send, kind: worker}]}
triggers:
  known: {workflow: invoice, kind: activity, connection: crm, type: client, discard_if: "size(referrers('shop/sale', 'n', activity.ref.id)) == 0"}
`
	before := s.settle()
	s.apply(referring, "--dry-run")
	require.Equal(t, before, s.settle())
	require.Contains(t, s.apply(referring), "3 changes")
	for _, id := range []string{"7", "8"} {
		_, err := s.api.Put(t.Context(), client.Ref("crm", "client", id), client.JSON(`{}`))
		require.NoError(t, err)
	}
	require.Len(t, s.runs(""), 1)
	s.ok("projections", "verify")
}

// placesOf gives the line and the field of each mistake in a report.
func placesOf(report string) (places []string) {
	for _, match := range regexp.MustCompile(`\.yaml:(\d+: [^:]+):`).FindAllStringSubmatch(report, -1) {
		places = append(places, match[1])
	}
	return places
}

func TestApplyReportsEveryMistakeOfADefinitionAndNoneThatFollowsFromOne(t *testing.T) {
	t.Parallel()
	report := newSite(t).serve().fails(exit.Refused, "apply", "-f", newShell(t).file("f.yaml", `workflows:
  v1.invoice:
    titel: Invoice
    steps:
      - {id: a, kind: wroker}
      - {id: b, kind: http, url: "ftp://x", timout: 1s}
      - {id: c, kind: worker}
      - {id: d, kind: filter, if: "1 +"}
triggers:
  sold:
    workflow: v1.invoice
    kind: activity
    connection: shop
    type: sale
    on: created
    when:
      conditions:
        - {field: n, op: equals, value: 1}
        - {field: n, op: is}
    discard_if: record.n ==
    input: {mode: each, expression: record.lines}
`))

	require.Equal(t, []string{
		"3: workflows.v1.invoice.titel", "5: workflows.v1.invoice.steps[0].kind", "6: workflows.v1.invoice.steps[1].timout",
		"6: workflows.v1.invoice.steps[1].url", "8: workflows.v1.invoice.steps[3].if", "15: triggers.sold.on",
		"18: triggers.sold.when.conditions[0].op", "19: triggers.sold.when.conditions[1].value", "20: triggers.sold.discard_if", "21: triggers.sold.input.mode",
	}, placesOf(report), report)
}

func TestApplyReportsEachDefinitionThatDoesNotFitTheWorkspace(t *testing.T) {
	t.Parallel()
	report := newSite(t).serve().fails(exit.Refused, "apply", "-f", newShell(t).file("f.yaml", `workflows:
  call: {steps: [{id: a, kind: http, url: "{{ secret('url') }}"}]}
  empty: {steps: []}
triggers:
  fine: {workflow: call, kind: api}
  lost: {workflow: none, kind: api}
`))

	require.Equal(t, []string{"2: workflows.call.steps[0]", "3: workflows.empty.steps", "6: triggers.lost.workflow"}, placesOf(report), report)
}

func TestAnExportOfEveryKindOfTriggerAppliesBackAndHoldsNoSecret(t *testing.T) {
	t.Parallel()
	s := newSite(t).serve()
	enginetest.Client{T: t, URL: s.url, Key: ownerKey}.OK("PUT /v1/secrets/hook", `{"value":"`+private+`"}`)
	const every = invoicing + `  daily: {workflow: invoice, kind: schedule, repeat: {every: day, at: "09:00"}}
  called: {workflow: invoice, kind: api, signature: {scheme: github, secret: hook}}
  asked: {workflow: invoice, kind: form, fields: [{name: note, type: text}]}
  public: {workflow: invoice, kind: public_form, enabled: false}
  trouble: {workflow: invoice, kind: event, provider: health, event: run_failed}
  costly: {workflow: invoice, kind: threshold, connections: [ads], when: {conditions: [{field: spend, op: gt, value: 500}]}}
`
	require.Contains(t, s.apply(every), "8 changes")

	exported := s.ok("export")

	require.NotContains(t, exported, private)
	require.Contains(t, s.apply(every), "0 changes, 8 unchanged")
	require.Contains(t, s.apply(exported, "--prune"), "0 changes, 8 unchanged")
}
