package manual_test

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/data"
)

// example is a runnable fence, with the reply that the page shows for it, if any.
type example struct {
	line          int
	script        string
	reply, format string
}

var fence = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

var fileHeader = regexp.MustCompile(`^# file: ([\w./-]+)\n`)

func examplesOf(page string) (examples []example) {
	fences := fence.FindAllStringSubmatchIndex(page, -1)
	parts := func(i int) (language, text string) {
		return page[fences[i][2]:fences[i][3]], page[fences[i][4]:fences[i][5]]
	}
	saving := "" // the commands that save the files since the last example
	for i, at := range fences {
		language, script := parts(i)
		if file := fileHeader.FindStringSubmatch(script); file != nil {
			saving += fmt.Sprintf("mkdir -p %s\ncat > %s <<'END OF FILE'\n%sEND OF FILE\n", path.Dir(file[1]), file[1], script)
		}
		if language != "sh" || !strings.HasPrefix(script, "# example\n") {
			continue
		}
		x := example{line: 1 + strings.Count(page[:at[0]], "\n"), script: saving + script}
		saving = ""
		if i+1 < len(fences) && strings.TrimSpace(page[at[1]:fences[i+1][0]]) == "" {
			if format, reply := parts(i + 1); format != "sh" {
				x.format, x.reply = format, reply
			}
		}
		examples = append(examples, x)
	}
	return examples
}

// missing gives the first fragment of the shown reply that the output lacks.
func (x example) missing(output string) string {
	if x.format != "json" {
		for line := range strings.Lines(x.reply) {
			if !elided(strings.TrimSpace(line)).MatchString(output) {
				return line
			}
		}
		return ""
	}
	printed := values(output)
	for _, want := range values(x.reply) {
		at := slices.IndexFunc(printed, func(got gjson.Result) bool { return shows(want, got) })
		if at < 0 {
			return want.Raw
		}
		printed = printed[at+1:]
	}
	return ""
}

func values(text string) (all []gjson.Result) {
	gjson.ForEachLine(text, func(value gjson.Result) bool {
		all = append(all, value)
		return true
	})
	return all
}

// shows reports whether want is got, less some members of its objects.
func shows(want, got gjson.Result) bool {
	switch {
	case want.IsObject():
		for name, member := range want.ForEach {
			if !shows(member, data.Member(got, name.Str)) {
				return false
			}
		}
		return got.IsObject()
	case want.IsArray():
		return got.IsArray() && slices.EqualFunc(want.Array(), got.Array(), shows)
	case strings.Contains(want.Str, "…"):
		return got.Type == gjson.String && elided(want.Str).MatchString(got.Str)
	}
	return data.Same(want, got)
}

func elided(text string) *regexp.Regexp {
	return regexp.MustCompile(strings.ReplaceAll(regexp.QuoteMeta(text), "…", ".*"))
}

func TestAReplyThatDiffersIsNoticed(t *testing.T) {
	examples := examplesOf("```sh\nls\n```\n\n```sh\n# example\nls\n```\n\n```json\n{\"id\": \"0…\",\n \"items\": [{\"n\": 1}]}\n```\n")

	require.Len(t, examples, 1)
	require.Empty(t, examples[0].missing(`{}{"id":"07","items":[{"n":1,"more":2}]}`))
	for _, output := range []string{``, `{"id":"07"}`, `{"id":"7","items":[{"n":1}]}`, `{"id":"07","items":[{"n":2}]}`, `{"id":"07","items":[{"n":1},{"n":1}]}`} {
		require.NotEmpty(t, examples[0].missing(output), output)
	}
}
