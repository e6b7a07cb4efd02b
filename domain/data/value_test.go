package data_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/onset-engine/onset/domain/data"
)

// Few digits, so that different spellings of one value come up often.
var spelledNumber = rapid.OneOf(
	rapid.StringMatching(`-?(0|1[01]{0,2})(\.[01]{1,2})?([eE][-+]?0?[0-2])?`),
	rapid.StringMatching(`-?(0|[1-9][0-9]{0,30})(\.[0-9]{1,30})?([eE][-+]?[0-9]{1,2})?`),
)

func spelledValue(depth int) *rapid.Generator[string] {
	scalar := rapid.SampledFrom([]string{`null`, `true`, `false`, `1`, `1.0`, `10e-1`, `0`, `-0`, `"1"`, `"a"`, `"\u0061"`, `""`})
	if depth == 0 {
		return scalar
	}
	list := rapid.Map(rapid.SliceOfN(spelledValue(depth-1), 0, 2), func(e []string) string { return "[" + strings.Join(e, ",") + "]" })
	return rapid.OneOf(scalar, list, spelledObject(depth), spelledObject(depth))
}

func spelledObject(depth int) *rapid.Generator[string] {
	value := spelledValue(depth - 1)
	return rapid.Custom(func(t *rapid.T) string {
		var members []string
		for _, name := range rapid.SliceOfDistinct(rapid.SampledFrom([]string{"a", "a.b", ""}), rapid.ID).Draw(t, "names") {
			if name == "a" && rapid.Bool().Draw(t, "escaped") {
				name = `\u0061`
			}
			members = append(members, `"`+name+`":`+value.Draw(t, "value"))
		}
		return "{" + strings.Join(members, ",") + "}"
	})
}

func exactly(t *rapid.T, number string) *big.Rat {
	r, ok := new(big.Rat).SetString(number)
	require.True(t, ok, number)
	return r
}

// meaning decodes with the standard library, which is exact for the small numbers here.
func meaning(t *rapid.T, text string) (value any) {
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}

func TestNumbersCompareAndPrintAsExactFractions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		numbers := rapid.SliceOfN(spelledNumber, 12, 12).Draw(t, "numbers")
		for _, a := range numbers {
			printed := data.ParseNumber(a).String()
			require.True(t, json.Valid([]byte(printed)), printed)
			require.Zero(t, exactly(t, a).Cmp(exactly(t, printed)))
			for _, b := range numbers {
				order := exactly(t, a).Cmp(exactly(t, b))
				require.Equal(t, order, data.ParseNumber(a).Compare(data.ParseNumber(b)), "%s and %s", a, b)
				require.Equal(t, order == 0, data.Equal(data.JSON(a), data.JSON(b)))
				require.Equal(t, order == 0, printed == data.ParseNumber(b).String())
			}
		}
	})
}

func TestValuesAreEqualAndShareASpellingJustWhenTheyMeanTheSame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(spelledValue(2), 15, 15).Draw(t, "values")
		for _, a := range values {
			for _, b := range values {
				same := reflect.DeepEqual(meaning(t, a), meaning(t, b))
				require.Equal(t, same, data.Equal(data.JSON(a), data.JSON(b)), "%s and %s", a, b)
				require.Equal(t, same, data.Canonical(data.Parse(data.JSON(a))) == data.Canonical(data.Parse(data.JSON(b))), "%s and %s", a, b)
			}
		}
	})
}

// mergePatch is the pseudocode of RFC 7386, section 2.
func mergePatch(target, patch any) any {
	changes, isObject := patch.(map[string]any)
	if !isObject {
		return patch
	}
	merged := map[string]any{}
	if members, ok := target.(map[string]any); ok {
		maps.Copy(merged, members)
	}
	for name, value := range changes {
		if value == nil {
			delete(merged, name)
		} else {
			merged[name] = mergePatch(merged[name], value)
		}
	}
	return merged
}

func TestMergeFollowsRFC7386(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		target := spelledValue(3).Draw(t, "target")
		for _, patch := range rapid.SliceOfN(spelledValue(3), 10, 10).Draw(t, "patches") {
			merged := data.Merge(data.JSON(target), data.JSON(patch))
			require.True(t, merged.IsValid(), "%s", merged)
			require.Equal(t, mergePatch(meaning(t, target), meaning(t, patch)), meaning(t, string(merged)))
		}
	})
}

func TestMergeKeepsTheBytesAndPlacesThatItLeavesAlone(t *testing.T) {
	merged := data.Merge(data.JSON(`{"z":1.50,"b":1,"a":9007199254740993}`), data.JSON(`{"new":1,"b":2}`))

	require.Equal(t, `{"z":1.50,"b":2,"a":9007199254740993,"new":1}`, string(merged))
}

func TestANumberAndItsTextAreOneID(t *testing.T) {
	for value, want := range map[string]string{
		`42`: "42", `"42"`: "42", `42.0`: "42", `4.2e1`: "42", `"042"`: "042", `9007199254740993`: "9007199254740993",
		`null`: "", `""`: "", `true`: "", `[1]`: "",
	} {
		id, err := data.IDOf(data.Parse(data.JSON(value)))
		require.Equal(t, fmt.Sprint(want, want == ""), fmt.Sprint(id, err != nil), value)
	}
}
