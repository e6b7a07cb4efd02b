package lint_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/lint"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/domain/workflow"
)

var types = declare(map[string]string{
	"shop/sale":  `{"fields": {"status": {}, "total": {"type": "number"}, "client": {}, "lines": {}, "address.zip": {}}, "version_field": "revision"}`,
	"crm/client": `{"fields": {"plan": {"type": "text"}, "name": {}}}`,
	"crm/note":   `{"ignore_fields": ["seen"]}`,
	"shop/order": `{"fields": {"client_id": {"references": "crm/client"}, "email": {"indexed": true}}}`,
})

func declare(definitions map[string]string) record.DeclaredTypes {
	all := record.DeclaredTypes{}
	for name, definition := range definitions {
		of, _ := data.ParseRecordType(name)
		all[of] = &record.DeclaredType{RecordType: of, Definition: data.Stored[record.TypeDefinition](data.JSON(definition))}
	}
	return all
}

func watching(recordType, settings string) trigger.Definition {
	return data.Stored[trigger.Definition](fmt.Appendf(nil, `{"workflow": "w", "kind": "activity", "connection": "shop", "type": %q%s}`, recordType, settings))
}

func check(t *testing.T, d trigger.Definition) []lint.Warning {
	rule, err := trigger.Parse(d)
	require.NoError(t, err)
	return lint.Trigger("t", rule, types)
}

func TestAFieldThatADeclaredTypeLacksIsNamedHoweverItIsRead(t *testing.T) {
	const plan, status = `crm/client has no field "plna"; did you mean "plan"?`, `shop/sale has no field "stauts"; did you mean "status"?`
	for expression, detail := range map[string]string{
		`lookup('crm/client', record.client).plna == 'free'`:                 plan,
		`lookup(ref('crm/client', 7))['plna'] == 'free'`:                     plan,
		`cel.bind(c, lookup('crm/client', 7), c.name != '' && c.plna == '')`: plan,
		`size(referrers('crm/client', 'plna', 7)) > 0`:                       plan,
		`record.stauts == prior.stauts`:                                      status,
		`has(record.stauts)`:                                                 status,
		`changed('stauts')`:                                                  status,
		`lookup(activity.ref).stauts.startsWith('p')`:                        status,
		`record.lines.exists(l, [{'a': record.stauts.code}] == l)`:           status,
		`record.Total > 1`:                                                   `shop/sale has no field "Total"; did you mean "total"?`,
		`record.address.zpi == ''`:                                           `shop/sale has no field "address.zpi"; did you mean "address.zip"?`,
		`record.client_number == 1`:                                          `shop/sale has no field "client_number", and the nearest is "client"; check the name, or declare the field`,
		`blank(lookup('crm/clinet', 7))`:                                     `the record type crm/clinet is not declared; did you mean crm/client?`,
	} {
		require.Equal(t, []lint.Warning{{Field: "t.discard_if", Detail: detail}}, check(t, watching("sale", fmt.Sprintf(`, "discard_if": %q`, expression))), expression)
	}
}

func TestWhatMayWellExistIsNotDoubted(t *testing.T) {
	for _, expression := range []string{
		`record.address.zip == '' && blank(record.address) && record.revision > 1`,
		`record.lines[0].sku == record.client.id`,
		`record.lines.exists(record, record.sku == 1)`,
		`record[activity.change] == 1`,
		`lookup('crm/note', 1).text == lookup('hr/person', 1).name`,
		`lookup('shop/order', 1).status == 'paid'`,
		`'record.stauts' == ''`,
	} {
		require.Empty(t, check(t, watching("sale", fmt.Sprintf(`, "title": "record.stauts", "discard_if": %q`, expression))), expression)
	}
	require.Empty(t, check(t, watching("page", `, "discard_if": "record.anything == 1"`)))
}

func TestEverySettingOfATriggerIsChecked(t *testing.T) {
	var fields []string
	for _, w := range check(t, watching("sale", `, "when": {"conditions": [{"field": "total", "op": "is", "value": "5"}, {"field": "x", "op": "exists"}]},
		"requeue_if": "record.x", "unique_key": "record.x", "input": {"mode": "once", "expression": "record.x"}, "debounce": {"key": "record.x", "period": "1m"}`)) {
		fields = append(fields, w.Field)
	}

	require.ElementsMatch(t, []string{"t.when.conditions[0]", "t.when.conditions[1].field", "t.requeue_if", "t.unique_key", "t.input.expression", "t.debounce.key"}, fields)
	require.Equal(t, "t.type", check(t, watching("sales", ""))[0].Field)
}

func TestTheRulesAboutTimeAreChecked(t *testing.T) {
	dated := func(settings string) trigger.Definition {
		d := watching("sale", settings)
		d.Kind = "date"
		return d
	}

	require.Equal(t, []lint.Warning{{Field: "t.field", Detail: `shop/sale has no field "stauts"; did you mean "status"?`}}, check(t, dated(`, "field": "stauts"`)))
	require.Empty(t, check(t, dated(`, "field": "@changed", "offset": "1h"`)))
	require.Equal(t, "t.when.conditions[0]", check(t, dated(`, "field": "status", "when": {"conditions": [{"field": "total", "op": "is", "value": "5"}]}`))[0].Field)
	require.Len(t, check(t, watching("sale", `, "cancel_if": "record.x", "count": {"key": "record.x", "at_least": 2, "within": "1h"}`)), 2)
}

func TestAStepIsDoubtedOnlyIfEveryTriggerLacksTheField(t *testing.T) {
	steps := data.Stored[workflow.Definition](data.JSON(`{"steps": [
		{"id": "a", "kind": "http", "url": "https://example.com/{{ record.totl }}", "body": {"plans": ["{{ lookup('crm/client', 1).plna }}"]}},
		{"id": "b", "kind": "bulk", "workflow": "other", "connection": "crm", "type": "client", "if": "record.total > 0", "where": "record.plan == record.total"}]}`))
	fields := func(triggers ...trigger.Definition) (all []string) {
		for _, w := range lint.Workflow("w", steps, triggers, types) {
			all = append(all, w.Field)
		}
		return all
	}
	always := []string{"w.steps[0].body.plans[0]", "w.steps[1].where"}

	require.ElementsMatch(t, append(always, "w.steps[0].url"), fields(watching("sale", ""), trigger.Definition{Kind: "api"}))
	require.ElementsMatch(t, always, fields(watching("sale", ""), watching("refund", "")))
	require.ElementsMatch(t, always, fields())
}
