package configfile

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/yamljson"
)

func readTrigger(text string) (data.JSON, error) {
	d := New()
	err := d.Add("f.yaml", []byte(text))
	return d.Triggers["t"], err
}

func TestYAMLIsReadAsWritten(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"triggers: {t: {on: [no, y], n: 9007199254740993, e: 1e400, d: 2027-01-01, s: '1', z: ~}}": `{"on":["no","y"],"n":9007199254740993,"e":1e400,"d":"2027-01-01","s":"1","z":null}`,
		"x-base: &b {a: 1, b: 2}\ntriggers:\n  t:\n    <<: *b\n    b: 3":                           `{"b":3,"a":1}`,
		"\ufefftriggers:\r\n  t:\r\n    a: |\r\n      x\r\n      y\r\n":                            `{"a":"x\ny\n"}`,
		"workflows:\n---\n# nothing\n---\ntriggers:\n  t:\n":                                       `{}`,
	} {
		got, err := readTrigger(text)
		require.NoError(t, err)
		require.Equal(t, want, string(got))
	}
}

func TestYAMLMistakesNameTheirLine(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"triggers:\n  t:\n    zip: 01067":         "f.yaml:3: triggers.t: 01067 could be a number or text",
		"triggers:\n  t:\n    url: {{ input.u }}": "f.yaml:3: triggers.t: a key must be text",
		"triggers:\n  t:\n    if: !blank(x)":      "f.yaml:3: triggers.t: YAML reads",
		"triggers:\n  t:\n    if: ! blank(x)":     "f.yaml:3: YAML reads",
		"triggers:\n  t:\n    a: 1\n    a: 2":     `f.yaml:4: triggers.t: "a" appears on line 3 too`,
		"triggers:\n  t: &t\n    a: *t":           "an alias refers to itself",
		"triggers:\n  t:\n    a: 01\n    b: 02":   "f.yaml:4: triggers.t: 02 could be",
		"triggers:\n\tt: 1":                       "f.yaml:2: not valid YAML",
		"triggers:\n  - t":                        "f.yaml:2: triggers: expected names",
		"trigger:\n  t:":                          `f.yaml:1: "trigger" is not a section`,
	} {
		_, err := readTrigger(text)
		require.ErrorContains(t, err, want)
	}
}

func TestAValueThatNeedsQuotesIsNamedWithItsLine(t *testing.T) {
	t.Parallel()
	for value, want := range map[string]string{
		"*/5 * * * *":         `begins with * must be in quotes, like this: "*/5 * * * *"`,
		"* * * * * # always":  `like this: "* * * * *"`,
		"*urgent":             "put text that begins with * in quotes",
		"*.example.com":       "begins with *",
		"**bold**":            "begins with *",
		"&more":               "put text that begins with & in quotes",
		"&more text":          "put text that begins with & in quotes",
		"&a=1&b=2":            "begins with &",
		"&& x":                "begins with & must be in quotes",
		"@daily":              `like this: "@daily"`,
		"{{ input.a }}":       "begins with {{ in quotes",
		"{{ input.a }}/x":     `like this: "{{ input.a }}/x"`,
		"{{ a }} and {{ b }}": "begins with {{ must be in quotes",
		"%d":                  "begins with % must be in quotes",
		"`x`":                 "begins with ` must be in quotes",
		">= 5":                "begins with > must be in quotes",
		"{cron: */5 * * * *}": "begins with * must be in quotes",
		"[a, @b]":             "begins with @ must be in quotes",
		"[urgent] Call":       "put the whole value in quotes",
		"'paid' == status":    "put the whole value in quotes",
		`"\d+"`:               "for a backslash",
		"a ? b : c":           `holds ": " in quotes`,
	} {
		for _, end := range []string{"\n", "\r\n"} {
			_, err := readTrigger(strings.Join([]string{"triggers:", "  t:", "    a: |", "      b: */5", "    c: " + value, "    d: 1", ""}, end))
			assert.ErrorContains(t, err, "f.yaml:5: ", value)
			assert.ErrorContains(t, err, want, value)
		}
	}
}

func TestTextThatWasPastedNamesItsFault(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"```yaml\ntriggers:\n```":                      "f.yaml:1: not valid YAML: the line is a Markdown code fence",
		"triggers:\n  t:\n    a:\u00a0b\n    c: d":     "f.yaml:3: not valid YAML: the line has a no-break",
		"triggers:\n  t:\n    a:\u00a0b":               "f.yaml:3: the line has a no-break",
		"triggers:\n  t:\n  \u00a0\u00a0a: b":          "f.yaml:3: the line has a no-break",
		"triggers:\n  t:\n    a: 1\n\tb: 2":            "f.yaml:4: not valid YAML: the line is indented with a tab",
		"triggers:\n  t:\n    a: 1\n   b: 2":           "f.yaml:4: not valid YAML: did not find expected key; check the indentation",
		"triggers:\n<<<<<<< HEAD\n  t:\n":              "merge conflict",
		"// mine\n{\n\"triggers\": {}}":                "f.yaml:1: not valid YAML: // does not begin a comment",
		"triggers:\n  t:\n    a: 1\n   b: |\n     x":   "check the indentation",
		"triggers:\n  t:\n    a: &a 1\n   b: *a":       "check the indentation",
		"{\n// mine\n\"triggers\": {}}":                "f.yaml:2: not valid JSON",
		"{\"triggers\": {\n\"a\": {}\n\"b\": {}}}":     "f.yaml:3: not valid JSON",
		"{\"triggers\": {\"t\": {\"a\":1,\n\"a\":2}}}": `f.yaml:2: triggers.t: "a" appears on line 1 too`,
		`{"triggers": {"t": {"a": "\ud83d"}}}`:         "invalid Unicode character",
	} {
		_, err := readTrigger(text)
		assert.ErrorContains(t, err, want)
	}
}

func TestAnyValidJSONIsRead(t *testing.T) {
	t.Parallel()
	got, err := readTrigger("\t{\"triggers\"\n:\t{\"t\":{\"a\":\"\\ud83d\\ude42 \\/ \\\\ud83d \\\"\",\"b\":\"x \u0085 y\u007f\",\"n\":1.50}}}")
	require.NoError(t, err)
	require.JSONEq(t, `{"a":"🙂 / \\ud83d \"","b":"x \u0085 y\u007f","n":1.50}`, string(got))
}

func TestAnAnchorMayBeUnusedUnderAnXKey(t *testing.T) {
	t.Parallel()
	got, err := readTrigger("x-spare: &s 1\ntriggers:\n  t: &t\n    a: &a 2\n    b: *a")
	require.NoError(t, err)
	require.JSONEq(t, `{"a":2,"b":2}`, string(got))
}

func TestYAMLThatIsWrittenReadsBack(t *testing.T) {
	t.Parallel()
	const trigger = `{"<<":{},"on":[],"n":[1e400,-0.10,123456789012345678901234567890],"1":null,"s":["","1e400","007","0x1f","true","null","~",` +
		`"2027-01-01"," a\nb","a\n b\n\n","\n","a \nb","{{ x }}","!x","a: #b","\u0000\u001b\t\r","` + "\u0085\u2028🙂\",\"Note:\u00a0x" + `"]}`
	text, err := yamljson.ToYAML(data.JSON(`{"triggers":{"t":` + trigger + `}}`))
	require.NoError(t, err)
	got, err := readTrigger(string(text))
	require.NoError(t, err)
	require.Equal(t, trigger, string(got))
}
