package configfile

import (
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/data"
)

func FuzzAVariableIsOneValueWhateverItHolds(f *testing.F) {
	f.Add("x\nenabled: false # ${V}")
	f.Add(`"}, $${V} *a`)
	f.Add("010")
	f.Fuzz(func(t *testing.T, value string) {
		d, err := withValues("variables: {V: {type: text}}\ntriggers:\n  t:\n    whole: ${V}\n    part: a${V}$${V}\n", "V="+value)
		if !utf8.ValidString(value) {
			require.ErrorContains(t, err, "UTF-8")
			return
		}
		require.NoError(t, err)
		require.JSONEq(t, string(data.Encode(map[string]string{"whole": value, "part": "a" + value + "${V}"})), string(d.Triggers["t"]))
	})
}

func FuzzAFileIsValidOrItsMistakesNameIt(f *testing.F) {
	f.Add("variables: {V: {type: list, default: [a]}, W: 1}\nx-a: &a ${W}\nrecord_types:\n  shop/sale: {ignore_fields: '${V}', retention: '${W}d'}\n", "V=[b]")
	f.Add("workflows:\n  w: {steps: [{id: a, kind: sleep, for: 1h}, {id: b, kind: worker, retry: {}}]}\ntriggers:\n  t: {workflow: w, kind: activity, connection: shop, type: sale, discard_if: record.a > 1}\n", "")
	f.Add("connections:\n  c: {kind: webhook, map: {type: item.a}}\ntriggers:\n  t: {workflow: w, kind: schedule, cron: '0 9 * * *'}\n", "")
	f.Fuzz(func(t *testing.T, text, flag string) {
		d, err := withValues(text, []string{flag}[:min(len(flag), 1)]...)
		if err == nil {
			_, err = d.Validate()
		}
		if err != nil {
			require.Regexp(t, `f\.yaml|--var`, err.Error())
		}
	})
}
