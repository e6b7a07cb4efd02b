package yamljson_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/yamljson"
)

func FuzzYAMLGivesJSONOrNamesTheLineOfItsFault(f *testing.F) {
	for _, text := range []string{
		"x-a: &a {b: [1, 2.50]}\nc:\n  <<: [*a]\n  d: |\n    text\n---\non: yes\n", "a: 010\nb: !tag c\n", "a: [b\n\tc: *d", `{"a": "\ud83d\ude00",}`, "a: &a [*a]", "a: b # c\r\nd: e #f",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		values, err := valuesOf([]byte(text))
		if err != nil {
			var refused *refusal.Error
			require.ErrorAs(t, err, &refused)
			require.Positive(t, refused.Line, err)
		}
		for _, value := range values {
			require.True(t, value.IsValid(), "%s", value)
		}
	})
}

func FuzzJSONMeansTheSameAsItIsAndWrittenAsYAML(f *testing.F) {
	f.Add(`{"<<":"010","on":[null,1e400,"a\n b\n"," #","\u2028\u00a0"],"":{},"x":"2027-01-31"}`)
	f.Add(`["a: b","- c","\t",[],"~","0x1f"]`)
	f.Fuzz(func(t *testing.T, text string) {
		value, err := data.Clean([]byte(`{"a":` + text + `}`))
		if err != nil {
			return
		}
		written, err := yamljson.ToYAML(value)
		require.NoError(t, err)
		for _, form := range [][]byte{value, written} {
			values, err := valuesOf(form)
			require.NoError(t, err, "%s", form)
			require.True(t, len(values) == 1 && data.Equal(value, values[0]), "%s reads as %s", form, values)
		}
	})
}

func valuesOf(text []byte) (values []data.JSON, _ error) {
	roots, err := yamljson.Documents(text)
	for _, root := range roots {
		value, err := yamljson.Value(root)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, err
}

func TestAMappingThatIsMergedByManyPathsIsReadOnce(t *testing.T) {
	text := "x-0: &m0 {a: 1}\n"
	for i := 1; i < 50; i++ {
		text += fmt.Sprintf("x-%d: &m%[1]d {<<: [*m%d, *m%[2]d]}\n", i, i-1)
	}

	read, err := yamljson.Decode[map[string]int](text + "<<: *m49\nb: 2")

	require.NoError(t, err)
	require.Equal(t, map[string]int{"a": 1, "b": 2}, read)
}
