package rules_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/rules"
)

func large() *rules.Scope {
	return &rules.Scope{Record: data.JSON(`{"text":"` + strings.Repeat("a", 500_000) + `","list":[` + strings.Repeat(`"a",`, 100_000) + `"a"]}`)}
}

// shared binds x9 to a list of ten billion parts, which takes no memory.
func shared(use string) string {
	for level := 9; level > 0; level-- {
		use = fmt.Sprintf("cel.bind(x%d, [%s], %s)", level, strings.Repeat(fmt.Sprintf("dyn(x%d),", level-1), 10), use)
	}
	return "cel.bind(x0, record.list.slice(0, 10), " + use + ")"
}

func TestWhatWouldTakeAllMemoryOrAllDayIsRefusedBeforeItBegins(t *testing.T) {
	for _, source := range []string{
		"record.text.replace('', record.text)",
		"record.list.join(record.text)",
		"record.text.indexOf(record.text.substring(250000) + 'b')",
		"record.text.matches('(a?){1000}b')",
		"record.text.matches('(a?){1000}' + 'b')",
		"record.list.distinct()",
		"record.list.map(x, record.text + x).size()",
		"record.list.map(x, bytes(record.text)).size()",
		"record.list.map(x, lists.range(1000000)).size()",
		"[" + strings.Repeat("record.text+record.text,", 600) + "].size()",
		shared("x9.flatten(9).size()"),
		shared("x9 == x9"),
		shared("'%s'.format([x9])"),
	} {
		expression, err := rules.Compile(rules.InTrigger, source)
		require.NoError(t, err)
		_, err = expression.Value(large())
		require.ErrorContains(t, err, "more than the limit", "%.200s", source)
	}
}

func TestNoExpressionTakesAgesToCompile(t *testing.T) {
	for _, source := range []string{
		"[1]" + strings.Repeat(".map(x, {x: x})", 60) + " == []",
		"(" + strings.Repeat("now == now || ", 1100) + "true)",
	} {
		_, err := rules.CompilePredicate(rules.InTrigger, source)
		require.NoError(t, err)
	}
}

func TestMeteredFunctionsStillWorkOnLargeValues(t *testing.T) {
	scope := large()
	for source, want := range map[string]string{
		"record.text.replace('a', 'bb').size()":                                          "1000000",
		"record.list.join(',').split(',').size()":                                        "100001",
		"record.text.matches('^a+$') && !matches('b', 'a' + '+')":                        "true",
		"lists.range(3000).filter(n, n + 1 in lists.range(3)).size()":                    "2",
		"lists.range(3000).all(n, !blank(record.list) && record != null)":                "true",
		"[3, 1, 3].distinct().sort() + [2, 1].sortBy(n, n).reverse()":                    "[1,3,2,1]",
		"string(base64.decode(base64.encode(bytes('%d'.format([7])))))":                  `"7"`,
		"[2].exists_one(n, n == 2) && timestamp('2027-01-01T09:00:00Z').getHours() == 9": "true",
	} {
		expression, err := rules.Compile(rules.InTrigger, source)
		require.NoError(t, err)
		got, err := expression.Value(scope)
		require.NoError(t, err, source)
		require.Equal(t, want, string(got), source)
	}
}

func TestAStepsExpressionsShareTheLimits(t *testing.T) {
	for text, want := range map[string]string{
		strings.Repeat("{{ record.text }}", 100):              "32 MiB",
		strings.Repeat("{{ size(record.text + 'a') }}", 1000): "together",
		strings.Repeat("{{ record.list.all(x, true) }}", 100): "limit",
	} {
		template, err := rules.CompileTemplate(rules.InStep, text)
		require.NoError(t, err)
		_, err = template.Value(large())
		require.ErrorContains(t, err, want)
	}
}
