package rules_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/rules"
)

// follow walks a dotted path member by member, so that no name can be taken for syntax.
func follow(v gjson.Result, names []string) gjson.Result {
	if len(names) == 0 {
		return v
	}
	if v.Type == gjson.JSON {
		for key, member := range v.ForEach {
			if index, err := strconv.ParseUint(names[0], 10, 64); v.IsObject() && key.Str == names[0] || v.IsArray() && err == nil && key.Uint() == index {
				return follow(member, names[1:])
			}
		}
	}
	return gjson.Result{}
}

func FuzzConditionsMeanWhatTheDocsSay(f *testing.F) {
	f.Add("a.0.b", `1.0`, `{"a":[{"b":1}]}`)
	f.Add("a.b", `{"x":[1],"y":null}`, `{"a.b":[{"y":null,"x":[10e-1]}]}`)
	f.Add("..0", `1`, `{"":{"":[1]}}`)
	f.Add("#.@this|*", `"2027-01-01"`, `{"#":{"@this|*":"2027-01-01T00:00:00Z"}}`)
	f.Fuzz(func(t *testing.T, field, written, recordText string) {
		value, err := data.Clean([]byte(written))
		record, recordErr := data.CleanObject([]byte(recordText))
		if err != nil || recordErr != nil || field == "" || value.Kind() == 'n' {
			return
		}
		wanted, found := data.Parse(value), follow(data.Parse(record), strings.Split(field, "."))
		if !found.Exists() {
			found = follow(data.Parse(record), []string{field})
		}
		isWanted := func(v gjson.Result) bool { return data.Same(v, wanted) }
		holds := func(op, value string) bool {
			c := compiled(t, "all", condition(field, op, value))
			require.False(t, c.Fires(record, record), "nothing is newly true without a change")
			require.True(t, !c.Hold(record) || len(rules.NewIndex([]*rules.Conditions{c}).Candidates(record)) == 1, "the index misses %s", op)
			return c.Hold(record)
		}

		require.Equal(t, isWanted(found), holds("is", wanted.Raw))
		require.Equal(t, !isWanted(found), holds("is_not", wanted.Raw))
		require.Equal(t, isWanted(found), holds("one_of", "["+wanted.Raw+"]"))
		require.Equal(t, !isWanted(found) && found.Type != gjson.Null, holds("not_one_of", "[null,"+wanted.Raw+"]"))
		require.Equal(t, found.Type != gjson.Null, holds("exists", ""))
		require.NotEqual(t, holds("blank", ""), holds("not_blank", ""))
		if found.IsArray() {
			require.Equal(t, slices.ContainsFunc(found.Array(), isWanted), holds("contains", wanted.Raw))
		}
		if found.Type == wanted.Type && (found.Type == gjson.Number || found.Type == gjson.String) {
			require.NotEqual(t, holds("lt", wanted.Raw), holds("gte", wanted.Raw))
			require.NotEqual(t, holds("gt", wanted.Raw), holds("lte", wanted.Raw))
		}
	})
}

func FuzzATemplateGivesJSONOrSaysWhyNot(f *testing.F) {
	f.Add(`{{ record.lines.map(l, {'sku': l.sku.upperAscii(), 'n': l.price * 2}) }}`)
	f.Add(`a {{ record.huge / 3 }} {{ '}}'.replace('}', 'x').matches('x+') }} {{ lookup(ref('crm/client', 42)).name }}`)
	f.Add(`{{ cel.bind(x, [record.n, 2.5].sort(), x.slice(0, 1) == [2.5] || changed('total')) ? now - duration('1h') : null }}`)
	f.Fuzz(func(t *testing.T, text string) {
		template, err := rules.CompileTemplate(rules.InRequest, text)
		if err != nil {
			require.ErrorIs(t, err, rules.ErrExpression)
		} else if value, failure := template.Value(sale()); failure == nil {
			require.True(t, value.IsValid(), "%s", value)
		} else {
			err = failure
		}
		if err != nil && !strings.Contains(text, "onset") && !strings.Contains(text, "error") {
			require.NotContains(t, err.Error(), "@onset")
			require.NotContains(t, err.Error(), "internal error", "CEL has caught a panic")
		}
	})
}
