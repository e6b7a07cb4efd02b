package configfile

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func withValues(text string, flags ...string) (*Definitions, error) {
	d := New()
	sections, err := sectionsOf("f.yaml", []byte(text))
	return d, d.add(sections, err, Values{Var: flags})
}

func TestAVariableKeepsItsTypeAndCannotChangeTheStructure(t *testing.T) {
	for _, c := range []struct{ declaration, flag, use, want string }{
		{"V: 5", "", "${V}", `5`},
		{"V: 5", "V=9007199254740993", `"${V}"`, `9007199254740993`},
		{"V: 5", "", "record.n > ${V}${V}", `"record.n > 55"`},
		{"V: abc", "V=007", "${V}", `"007"`},
		{"V: abc", "V=12", "${V}", `"12"`},
		{"V: {type: text, default: 12}", "", "${V}", `"12"`},
		{"V: {type: boolean, description: Whether}", "V=false", `["${V}"]`, `[false]`},
		{"V: [a]", "V=[eu, us]", "${V}", `["eu","us"]`},
		{"V: [a, 1]", "", "record.n in ${V}", `"record.n in [\"a\",1]"`},
		{"V: {default: {a: 1}}", "", "${V}", `{"a":1}`},
		{"V:", "V=12", "${V}", `12`},
		{"V:", "V=12", `"${V}"`, `"12"`},
		{"V:", "V=012", "${V}", `"012"`},
		{"V:", "V=null", "${V}", `"null"`},
		{"V:", "V=", "${V}", `""`},
		{"- V", "V=a=b,c", "${V}/x", `"a=b,c/x"`},
		{"V:", "V=x\nenabled: false # ${V}", "a ${V}", `"a x\nenabled: false # ${V}"`},
		{"V: 5", "", `{"k${V}": "$${V} ${{ record.total }}"}`, `{"k5":"${V} ${{ record.total }}"}`},
		{"V: 5", "", "*shared", `"at 5"`},
	} {
		flags := []string{c.flag}[:min(len(c.flag), 1)]
		d, err := withValues("x-a: &shared at ${V}\ntriggers:\n  t:\n    v: "+c.use+"\n---\nvariables:\n  "+c.declaration, flags...)

		require.NoError(t, err, c)
		require.Equal(t, `{"v":`+c.want+`}`, string(d.Triggers["t"]), c)
		require.Empty(t, d.Warnings(nil), c)
	}
}

func TestAnUndeclaredNameStaysAsItIs(t *testing.T) {
	const uses = "triggers:\n  t:\n    v: ${HOTS} $${A}\n"

	without, err := withValues(uses)
	require.NoError(t, err)
	with, err := withValues(uses + "variables: {HOST: a}")
	require.NoError(t, err)

	require.Equal(t, `{"v":"${HOTS} $${A}"}`, string(without.Triggers["t"]))
	require.Empty(t, without.Warnings(nil))
	require.Equal(t, `{"v":"${HOTS} ${A}"}`, string(with.Triggers["t"]))
	require.Equal(t, `f.yaml:3: warning: ${HOTS} stays as it is, because the files declare no variable "HOTS"; did you mean "HOST"?`, with.Warnings(nil)[0].String())
}

func TestAMistakeInVariablesNamesItsCause(t *testing.T) {
	for _, c := range []struct{ text, flag, want string }{
		{"variables:\n  URL:", "", "f.yaml:2: the variable URL has no value; set it with --var URL=VALUE"},
		{"variables: {HOST: a}", "host=b", `no variable "host"; did you mean "HOST"?`},
		{"variables: {HOST: a}", "HOST", "write it like --var NAME=VALUE"},
		{"variables: {N: 1}", "N=many", `N has the type number, and "many" is not`},
		{"variables: {N: 1}", "N=", `N has the type number`},
		{"variables: {N: {type: number, default: a}}", "", "f.yaml:1: variables.N: has the type number, and the value is text"},
		{"variables: {N: {type: int}}", "", "the type is text, number"},
		{"variables: {N: {value: 1}}", "", `"value" is not a setting`},
		{"variables: {ZIP: 01067}", "", "could be a number or text"},
		{"variables: {a b: 1}", "", "a variable's name has only"},
		{`variables: {A: 1, B: "${A}"}`, "", "a default cannot use a variable"},
		{"variables: {A: 1}\n---\nvariables: {A: 2}", "", "f.yaml:3: variables.A: is declared at f.yaml:1 too"},
		{"triggers:\n  t: {url: ${URL}/x}", "", `f.yaml:2: not valid YAML: within brackets or braces, a value that has a variable must be in quotes`},
	} {
		_, err := withValues(c.text, []string{c.flag}[:min(len(c.flag), 1)]...)

		require.ErrorContains(t, err, c.want)
	}
}
