package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/http/client"
)

const dunning = `variables:
  BILLING_URL:
record_types:
  crm/client: {fields: {plan: {type: text}}}
workflows:
  dun:
    steps:
      - id: send
        kind: http
        url: ${BILLING_URL}/dun
        headers: {Authorization: "{{ secret('billing') }}"}
triggers:
  overdue:
    workflow: dun
    kind: activity
    connection: shop
    type: sale
    discard_if: lookup('crm/client', record.client).plna == 'free'
  paid: {workflow: dun, kind: api, signature: {scheme: stripe, secret: stripe}}
  mailed: {workflow: dun, kind: event, provider: imap, event: new_message, account: support, responsibility: Invoices, discard_if: "record.subjcet == ''"}
  costly: {workflow: dun, kind: threshold, accounts: [ads], when: {conditions: [{field: spend, op: gt, value: 5}]}}
`

func TestValidateNeedsNoServerAndWarnsOfAMisspeltField(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	args := func(text string, flags ...string) []string {
		return append([]string{"validate", "-f", s.file("onset.yaml", text), "--var-file", s.file("staging.yaml", "BILLING_URL: http://127.0.0.1\n")}, flags...)
	}

	p := s.start(args(dunning)...)

	require.Equal(t, "Checked 1 record type, 1 workflow and 4 triggers: no mistakes, 2 warnings.\n"+
		"Secrets that the workspace must have: billing, stripe.\nAccounts that the workspace must have: ads, support.\n", p.succeeds())
	require.Contains(t, p.output(), `onset.yaml:18: warning: triggers.overdue.discard_if: crm/client has no field "plna"; did you mean "plan"?`)
	require.Contains(t, p.output(), `onset.yaml:20: warning: triggers.mailed.discard_if: the event new_message of imap has no field "subjcet"; did you mean "subject"?`)
	require.EqualValues(t, 18, data.Parse(data.JSON(s.ok(args(dunning, "--json")...))).Get("warnings.0.line").Int())
	s.fails(exit.Refused, args(dunning, "--strict")...)
	s.ok(args(strings.NewReplacer("plna", "plan", "subjcet", "subject").Replace(dunning), "--strict")...)

	require.Contains(t, s.fails(exit.Refused, args(dunning, "--var", "BILLING_URL=ftp://127.0.0.1")...), "onset.yaml:10: workflows.dun.steps[0].url")
	require.Contains(t, s.fails(exit.Refused, args(strings.Replace(dunning, "    workflow: dun", "    workflow: dunn", 1))...), `onset.yaml:14: triggers.overdue.workflow: there is no workflow "dunn"`)
	require.Contains(t, s.fails(exit.Refused, args(strings.Replace(dunning, "secret('billing')", "secret('billing') + steps.x.output", 1))...), "no earlier step has that id")
}

func TestAPlanShowsWhatEachChangedTriggerWouldGainAndLose(t *testing.T) {
	t.Parallel()
	s := newSite(t).serve()
	const kept = `variables: {LEAST: 3}
record_types: {shop/sale: {fields: {n: {}}}}
workflows: {invoice: {steps: [{id: send, kind: worker}]}}
triggers:
  sold: {workflow: invoice, kind: activity, connection: shop, type: sale, discard_if: "record.n < ${LEAST} || record.n > ${LEAST} + 1"}
`
	s.apply(kept + "  old: {workflow: invoice, kind: activity, connection: shop, type: sale}\n  ask: {workflow: invoice, kind: form}\n")
	s.sell(1, 2, 3, 4)
	_, err := s.api.Put(t.Context(), client.Ref("shop", "sale", "`@all|<b>"), client.JSON(`{"n":2}`))
	require.NoError(t, err)
	owner := enginetest.Client{T: t, URL: s.url, Key: ownerKey}
	owner.OK("POST /v1/forms/ask", `{"input":{}}`)
	s.shell = s.with("ONSET_API_KEY=" + owner.OK("POST /v1/keys", `{"name":"pull requests","role":"planner"}`).Text("key"))
	before := s.settle()
	file := s.file("next.yaml", kept+"  new: {workflow: invoice, kind: activity, connection: shop, type: sale, discard_if: record.m > 0, note: '```'}\n"+
		"  daily: {workflow: invoice, kind: schedule, cron: '@daily'}\n")
	args := func(flags ...string) []string {
		return append([]string{"apply", "-f", file, "--var", "LEAST=2", "--prune", "--dry-run", "--backtest", "7d"}, flags...)
	}

	text, markdown, report := s.start(args()...), s.ok(args("--format", "markdown")...), data.Parse(data.JSON(s.ok(args("--json")...)))

	require.Regexp(t, `(?s)trigger sold: would be updated.*: 2 gained, 1 lost, 0 errored, of 5 activities.*shop/sale/4 .* executed +discarded +lost`, text.succeeds())
	require.Contains(t, text.stderr.String(), `next.yaml:6: warning: triggers.new.discard_if: shop/sale has no field "m"`)
	require.Contains(t, markdown, "| trigger `ask` | deleted | 0 | 1 | 0 |\n| trigger `daily` | created |  |  |  |\n| trigger `new` | created | 0 | 0 | 5 |\n"+
		"| trigger `old` | deleted | 0 | 5 | 0 |\n| trigger `sold` | updated | 2 | 1 | 0 |\n")
	require.Contains(t, markdown, "| gained | `` shop/sale/`@all\\|<b> `` |")
	require.Contains(t, markdown, "- This would end its URL, with any token or links.\n")
	require.Contains(t, markdown, "\n``````diff\n")
	require.Contains(t, markdown, "- **Warning** at ")
	require.EqualValues(t, 2, report.Get(`backtests.#(trigger=="sold").report.gained`).Int())
	require.NotEmpty(t, report.Get(`backtests.#(trigger=="daily").untested`).Str)
	require.Equal(t, before, s.settle())

	require.Contains(t, s.fails(exit.Unverified, args("--fail-on", "gained")...), "the backtest of sold has 2 gained")
	require.Contains(t, s.fails(exit.Unverified, "backtest", "sold", "-f", file, "--var", "LEAST=2", "--fail-on", "gained,lost"), "2 gained, 1 lost")
	s.ok("backtest", "sold", "-f", file, "--fail-on", "gained,lost,errored")
	s.fails(exit.Usage, "backtest", "sold", "--fail-on", "won")
	s.fails(exit.Usage, "apply", "-f", file, "--backtest", "7d")
}

func TestAPlanNamesTheTriggersThatCannotFire(t *testing.T) {
	t.Parallel()
	s := newSite(t).serve()
	api, files := enginetest.Client{T: t, URL: s.url, Key: ownerKey}, invoicing+"  called: {workflow: invoice, kind: api}\n"

	require.Contains(t, s.apply(files, "--dry-run"), `The API trigger "called" would have no token`)
	s.apply(files)
	require.Contains(t, s.apply(files), `Make one with "onset token called".`)
	s.ok("token", "called")
	require.Equal(t, "0 changes, 3 unchanged.\n", s.apply(files))

	api.OK("POST /v1/triggers/sold/disable", "")
	require.Equal(t, "The trigger \"sold\" stays switched off. To switch it on, write \"enabled: true\".\n0 changes, 3 unchanged.\n", s.apply(files))
	require.Contains(t, s.apply(strings.Replace(files, "recheck: false", "title: Edited", 1)), "trigger sold: updated")
	s.sell(1)
	require.Empty(t, s.runs(""))
	require.Contains(t, s.apply(strings.Replace(files, "recheck: false", "enabled: true", 1)), "1 change")
	s.sell(2)
	require.Len(t, s.runs(""), 1)
}
