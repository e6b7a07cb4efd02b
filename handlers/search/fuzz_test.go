package search

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/record"
)

func FuzzACursorIsRefusedOrReadsBackTheSame(f *testing.F) {
	f.Add("1.7.9")
	f.Add("2.+7.-9")
	f.Fuzz(func(t *testing.T, text string) {
		const stages = 2
		c, err := parseCursor(text, stages)
		if err != nil {
			require.ErrorContains(t, err, "cursor")
		} else if text != "" {
			require.Equal(t, text, c.String())
			require.True(t, c.stage >= 0 && c.stage < stages && c.before > 0, text)
		}
	})
}

// A search finds a value by a scan or by the index, so neither the scan's hint nor the index's forms may hide an equal value.
func FuzzASearchDoesNotPassOverAnEqualValue(f *testing.F) {
	f.Add(" Ann/K ", `"ann\/k"`)
	f.Add("1.50", `15e-1`)
	f.Add("10e-1", `"10E-1"`)
	f.Add("straße", `" STRAßE"`)
	f.Add("TRUE", `true`)
	f.Fuzz(func(t *testing.T, typed, stored string) {
		value, invalid := data.Clean([]byte(stored))
		for _, q := range []string{typed, data.Parse(value).String(), strings.ToUpper(data.Parse(value).String())} {
			text, err := parseText(q)
			if err != nil {
				require.ErrorContains(t, err, "q")
			} else if invalid == nil && text.equals(data.Parse(value)) {
				form, _ := record.SearchForm(data.Parse(value))
				require.Contains(t, text.forms(), form)
				hint, seen := text.hint(), strings.ToLower(string(value))
				if hint.Digits {
					seen = strings.ReplaceAll(seen, ".", "")
				}
				require.True(t, strings.Contains(seen, hint.Text) || escapedASCII.Match(value), "%s lacks %+v", value, hint)
			}
		}
	})
}

// escapedASCII matches the records that a scan reads whatever its hint.
var escapedASCII = regexp.MustCompile(`\\u00[2-7]`)
