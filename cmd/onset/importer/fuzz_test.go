package importer

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/data"
)

// The importer reads a file, and writes its rows again in batches, which the server then reads.
func FuzzABatchOfCSVHoldsTheRowsOfItsFile(f *testing.F) {
	f.Add("Title\n\nID;total;note\n1;19,90;\"a\r\nb\"\n2;;x\n")
	f.Add("id,tags,total\n1,\"[1,2]\",1.500\n")
	f.Add("id\t\"a;b\"\n1\t\\.\n")
	columns := data.Columns{ID: "id", Types: map[string]data.FieldType{"total": data.TypeNumber, "tags": data.TypeList}}
	f.Fuzz(func(t *testing.T, file string) {
		b, rows := batch{asCSV: true}, []data.Row(nil)
		for row, err := range data.Read(data.CSV, []byte(file), data.Charset{}, columns) {
			if err != nil {
				return
			}
			b.add(row)
			rows = append(rows, row)
		}
		if rows == nil {
			return
		}
		for row, err := range data.Read(data.CSV, b.Body, data.Charset{}, columns) {
			require.NoError(t, err, "%q", b.Body)
			require.NotEmpty(t, rows)
			require.True(t, data.Equal(rows[0].Data, row.Data), "%s became %s", rows[0].Data, row.Data)
			require.Equal(t, rows[0].Line, b.lines[row.Line])
			rows = rows[1:]
		}
		require.Empty(t, rows, "%q", b.Body)
	})
}
