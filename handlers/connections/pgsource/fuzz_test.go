package pgsource

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/data"
)

const arrayOID = 1 << 20

// The source can be any server that a user names, so even text that PostgreSQL itself never writes must not reach the log as broken JSON.
func FuzzAColumnGivesJSONOrAnError(f *testing.F) {
	for _, text := range []string{"-1.50e+10", "NaN", "t", `{"a": [1]}`, "2027-01-31 09:00:00.5+00", "0044-03-15 12:00:00 BC", `{{1,NULL},{"a\"b",4}}`, "[0:1]={1,2}", "{}"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, oid := range []uint32{pgtype.BoolOID, pgtype.NumericOID, pgtype.JSONOID, pgtype.TimestamptzOID, pgtype.TextOID} {
			all := types{arrayOID: {OID: arrayOID, Of: oid, IsArray: true}}
			for _, encode := range []encoder{all.encoder(oid), all.encoder(arrayOID)} {
				if value, err := encode(nil, []byte(text)); err == nil {
					require.True(t, data.JSON(value).IsValid(), "type %d gives %s", oid, value)
				}
			}
		}
	})
}

func FuzzAnArrayOfTextKeepsItsElements(f *testing.F) {
	f.Add(`a"b\`, "NULL")
	f.Add("", "{ä, }")
	f.Fuzz(func(t *testing.T, first, second string) {
		if !utf8.ValidString(first) || !utf8.ValidString(second) {
			return
		}
		escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace
		value, err := arrayOf(appendText)(nil, fmt.Appendf(nil, `{{"%s",NULL},{NULL,"%s"}}`, escape(first), escape(second)))
		require.NoError(t, err)
		require.True(t, data.Equal(value, data.Encode([][]*string{{&first, nil}, {nil, &second}})), "%s", value)
	})
}

// The library pglogrepl reads the bytes of pgoutput. This target covers what Onset makes of its messages.
func FuzzARowChangeGivesValidChangesOrProblems(f *testing.F) {
	f.Add("ttt", "tut", "1", "2", `{"a":1}`)
	f.Add("", "tnt", "1", "1", "[")
	f.Add("tnn", "", "a", "", "")
	f.Fuzz(func(t *testing.T, oldKinds, newKinds, oldKey, newKey, text string) {
		l := &layout{table: "public.order", recordType: "order", key: []int{0}, stored: 3, fields: []field{
			{name: "id", prefix: []byte(`"id":`), encode: appendText}, {name: "a", prefix: []byte(`"a":`), encode: appendText}, {name: "b", prefix: []byte(`"b":`), encode: appendJSON},
		}}
		d := &decoder{layouts: map[uint32]*layout{1: l}}
		if _, err := d.change(1, tupleOf(oldKinds, oldKey, text), tupleOf(newKinds, newKey, text), oldKinds == ""); err != nil || oldKinds+newKinds == "" {
			return
		}
		require.NotEmpty(t, d.transaction.Changes)
		for _, c := range d.transaction.Changes {
			if c.Problem != nil {
				require.True(t, c.Message().Origin.IsValid())
				continue
			}
			require.NoError(t, data.CheckID(c.ID))
			if c.Data != nil {
				whole, err := c.Whole(data.JSON(`{"a":1,"b":2}`))
				require.NoError(t, err)
				require.True(t, whole.IsValid() && len(data.Parse(whole).Map()) == len(l.fields), "%s", whole)
			}
		}
	})
}

// tupleOf makes a row with a column for each kind. The first column is the key.
func tupleOf(kinds, key, text string) *pglogrepl.TupleData {
	if kinds == "" {
		return nil
	}
	tuple := &pglogrepl.TupleData{}
	for _, kind := range []byte(kinds) {
		tuple.Columns, key = append(tuple.Columns, &pglogrepl.TupleDataColumn{DataType: kind, Data: []byte(key)}), text
	}
	return tuple
}
