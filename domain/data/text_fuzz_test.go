package data_test

import (
	"encoding/json"
	"math/big"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/data"
)

func FuzzATimeIsRefusedOrIsStoredAsTheSameMoment(f *testing.F) {
	for _, text := range []string{"2027-01-31T09:00:00.5+01:00", "31.1.2027 9:05", "Sun, 31 Jan 2027 09:00:00 GMT", "Jan 31, 2027 at 9 pm", "01/02/2027", "20270131T2400Z", "31/Jan/2027:09:00:00 -0700", "2027-01-31 09:00 CET", "9999-12-31 23:59:59 -01"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		moment, ok := data.ParseTime(text)
		if !ok {
			require.Contains(t, data.WhyNoTime(text), "write it like")
			return
		}
		stored, err := data.TypeDate.FromText(text)
		require.NoError(t, err)
		again, ok := data.ParseTime(data.Parse(stored).Str)
		require.True(t, ok && again.Equal(moment), "%s is stored as %s", moment, stored)
		require.Equal(t, data.HasZone(text), data.HasZone(data.Parse(stored).Str), "%s", stored)
	})
}

func FuzzNumbersInTextKeepTheirExactValue(f *testing.F) {
	f.Add("1.50", "+15e-1")
	f.Add(" -0.0 ", ".5")
	f.Add("9007199254740993", "0009007199254740992.")
	f.Add("1e70", "1.234,5")
	f.Fuzz(func(t *testing.T, first, second string) {
		a, okA := data.NumberIn(first)
		b, okB := data.NumberIn(second)
		if !okA || !okB {
			return
		}
		require.True(t, json.Valid([]byte(a.String())), a.String())
		if vastExponent.MatchString(first + " " + second) {
			return
		}
		exact := func(text string) *big.Rat {
			value, ok := new(big.Rat).SetString(strings.TrimSpace(text))
			require.True(t, ok, text)
			return value
		}
		require.Zero(t, exact(first).Cmp(exact(a.String())), a.String())
		require.Equal(t, exact(first).Cmp(exact(second)), a.Compare(b))
	})
}

func FuzzACellIsRefusedOrHasItsDeclaredType(f *testing.F) {
	for _, cell := range []string{"1.234,50", "1,500", "1'234", "−3,5E+2", "ja", `\N`, `{"a":[1]}`, "[1", "31.1.2027", "12 "} {
		f.Add(cell)
	}
	f.Fuzz(func(t *testing.T, cell string) {
		for _, kind := range []data.FieldType{data.TypeText, data.TypeNumber, data.TypeBoolean, data.TypeDate, data.TypeObject, data.TypeList} {
			value, err := kind.FromText(cell)
			if err != nil {
				requireRefusal(t, err)
				continue
			}
			require.True(t, value.IsValid() && kind.Accepts(data.Parse(value)), "%s is no %s", value, kind)
		}
	})
}

func FuzzRepairedJSONIsCleanAndMeansWhatItDid(f *testing.F) {
	f.Add(`{"a":1,"\u0061":{"b":"\ud83d","b":[2]}}`)
	f.Add("[\"\xff\", {\"\xfe\":1,\"\xfd\":2}]")
	f.Fuzz(func(t *testing.T, text string) {
		repaired, err := data.Repair([]byte(text))
		if err != nil {
			requireRefusal(t, err)
			return
		}
		require.True(t, repaired.IsValid(), "%s", repaired)
		if !vastExponent.MatchString(text) {
			require.Equal(t, exactMeaning(t, []byte(text)), exactMeaning(t, repaired))
		}
	})
}

func FuzzAReferenceIsRefusedOrReadsBackTheSame(f *testing.F) {
	f.Add("crm/client/a/b")
	f.Add("crm//1")
	f.Fuzz(func(t *testing.T, text string) {
		ref, err := data.ParseReference(text)
		if err != nil {
			requireRefusal(t, err)
			return
		}
		require.Equal(t, text, ref.String())
		of, err := data.ParseRecordType(ref.RecordType.String())
		require.NoError(t, err)
		require.Equal(t, ref.RecordType, of)
	})
}

func FuzzAWebURLIsRefusedOrFitsARequestLine(f *testing.F) {
	f.Add("https://shop.example/a b/%zz?q=ä|%41#x y")
	f.Add(" http://[::1]:80 ")
	f.Fuzz(func(t *testing.T, text string) {
		address, err := data.ParseWebURL(text)
		if err != nil {
			return
		}
		require.Regexp(t, `^/[!-~]*$`, address.RequestURI())
		again, err := data.ParseWebURL(address.String())
		require.NoError(t, err)
		require.Equal(t, address.String(), again.String())
	})
}
