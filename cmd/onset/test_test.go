package main

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/cmd/onset/exit"
)

func TestTestReportsAsJUnitAndUsesNoServerOfTheUser(t *testing.T) {
	t.Parallel()
	s := newSite(t).serve()
	before, report := s.settle(), filepath.Join(t.TempDir(), "report.xml")
	file := s.file("all.yaml", invoicing+`tests:
  - name: "a <sale> & \e[2J"
    steps: [{write: {record: shop/sale/1, data: {}}}, {expect: {trigger: sold, runs: 2}}]
  - name: no sale
    steps: [{expect: {trigger: sold, runs: 0}}]
`)

	p := s.with("ONSET_DATABASE_URL="+s.database, "ONSET_DATA_DIR="+s.dir).start("test", "-f", file, "--junit", report)

	require.Equal(t, exit.Unverified, p.wait(), p.output())
	require.Regexp(t, `(?s)^FAIL  a <sale> & \\u001b\[2J\n.*all.yaml:9: expected 2 runs.*The trigger sold fired.*\nok    no sale\n1 passed, 1 failed`, p.stdout.String())
	var junit struct {
		Failures int `xml:"failures,attr"`
		Cases    []struct {
			Name    string `xml:"name,attr"`
			Failure string `xml:"failure"`
		} `xml:"testsuite>testcase"`
	}
	text, err := os.ReadFile(report)
	require.NoError(t, err)
	require.NoError(t, xml.Unmarshal(text, &junit))
	require.Equal(t, 1, junit.Failures)
	require.Contains(t, junit.Cases[0].Failure, "The trigger sold fired")
	require.Equal(t, "no sale", junit.Cases[1].Name)
	require.Empty(t, junit.Cases[1].Failure)
	require.Equal(t, before, s.settle())

	s.fails(exit.NotFound, "test", "-f", file, "--run", "refund")
	require.Contains(t, s.fails(exit.Refused, "test", "-f", s.file("onset.yaml", invoicing)), "hold no tests")
}

func TestATimelineIsSavedAsAScenarioThatPassesUntilTheRuleChanges(t *testing.T) {
	t.Parallel()
	e := enginetest.New(t, enginetest.At("2027-03-01T09:00:00Z"))
	s := newShell(t).with("ONSET_URL="+e.URL, "ONSET_API_KEY="+e.Key)
	const rules = `workflows:
  invoice:
    steps: [{id: mark, kind: record, connection: shop, type: sale, record_id: "{{ activity.ref.id }}", merge: {invoiced: true}}]
  remind: {steps: [{id: send, kind: worker}]}
triggers:
  paid:
    workflow: invoice
    kind: activity
    connection: shop
    type: sale
    when: {conditions: [{field: status, op: is, value: paid}]}
    discard_if: lookup('crm/plan', record.plan).free || size(referrers('shop/refund', 'sale', activity.ref.id)) > 0
    requeue_if: blank(lookup('crm/client', record.client))
  unpaid: {workflow: remind, kind: activity, connection: shop, type: sale, when: {conditions: [{field: status, op: is, value: paid}], for: 5h}}
  quiet: {workflow: remind, kind: date, connection: shop, type: sale, field: "@changed", offset: 3h}
record_types:
  shop/refund: {fields: {sale: {references: shop/sale}}}
`
	file := s.file("onset.yaml", rules)
	s.ok("apply", "-f", file)
	for _, write := range [][2]string{
		{"PUT crm/plan/a", `{"free":true}`}, {"PUT shop/sale/1", `{"status":"paid","plan":"a","client":7,"zip":"01067"}`}, {"PUT crm/plan/a", `{"free":false}`},
		{"PATCH shop/sale/1", `{"status":"open"}`}, {"PATCH shop/sale/1", `{"status":"paid"}`}, {"PUT crm/client/7", `{"name":"Ann"}`},
		{"DELETE shop/sale/1", ""}, {"PUT shop/refund/r", `{"sale":1}`}, {"PUT shop/sale/1", `{"status":"paid","plan":"a","client":7}`},
	} {
		e.OK(strings.Replace(write[0], " ", " /v1/records/", 1), write[1])
		e.WaitIdle()
		e.After(2 * time.Hour)
	}

	saved, last := s.ok("timeline", "shop/sale/1", "--scenario"), s.ok("timeline", "shop/sale/1", "--scenario", "--limit", "1", "--json")

	require.Regexp(t, `(?s)at: "?2027-03-01T11:00.*outcome: discarded.*outcome: not_selected.*outcome: requeued.*invoiced: true.*delete:.*outcome: discarded`, saved)
	require.Regexp(t, `(?s)trigger: quiet\s+record: shop/sale/1\s+outcome: executed.*trigger: unpaid\s+record: shop/sale/1\s+outcome: skipped`, saved)
	require.NotContains(t, last, "01067")
	require.Contains(t, s.ok("test", "-f", file, s.file("saved.yaml", saved), s.file("last.json", last)), "2 passed")
	changed := s.start("test", "-f", s.file("changed.yaml", strings.Replace(rules, ".free ", ".gratis ", 1)), s.file("saved.yaml", saved))
	require.Equal(t, exit.Unverified, changed.wait())
	require.Contains(t, changed.output(), "expected the outcome discarded of the trigger paid for shop/sale/1, and found requeued")
	without := s.file("without.yaml", regexp.MustCompile(`  quiet: .*\n`).ReplaceAllString(rules, ""))
	require.Contains(t, s.fails(exit.Unverified, "apply", "-f", without, "--prune", "--dry-run", "--backtest", "2027-02-01", "--fail-on", "lost"), "the backtest of quiet has 1 lost")
	s.fails(exit.NotFound, "timeline", "shop/sale/2", "--scenario")
}
