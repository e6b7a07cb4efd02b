package debezium_test

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/handlers/connections/debezium"
)

func FuzzAnEventGivesARowOrAnError(f *testing.F) {
	const source = `"op":"u","source":{"connector":"postgresql","table":"t","lsn":7,"ts_ms":1}`
	f.Add(`{`+source+`,"after":{"id":1,"a":["__debezium_unavailable_value"]}}`, `{"id":1,"b":true}`)
	f.Add(`{"schema":{"type":"struct","fields":[{"field":"after","fields":[{"field":"a","name":"io.debezium.time.MicroTime"},{"field":"b","name":"io.debezium.data.Json"}]}]},
		"payload":{`+source+`,"after":{"a":-1,"b":"{}"}}}`, `{"schema":null,"payload":{"id":"a"}}`)
	f.Add(`{"op":"c","source":{"connector":"mongodb","collection":"t","ts_ms":1,"ord":2},"after":"{\"_id\":{\"$oid\":\"1\"},\"a\":[{\"$date\":{\"$numberLong\":\"5\"}},{\"$numberInt\":\"5\"}]}"}`, `{"id":"{\"$oid\":\"1\"}"}`)
	f.Add(`{"op":"d","source":{"connector":"mysql","file":"b.000003","pos":4},"before":null}`, `"1"`)
	f.Fuzz(func(t *testing.T, value, key string) {
		if clean, err := data.Clean([]byte(value)); err == nil {
			e, err := debezium.Parse(clean)
			require.LessOrEqual(t, len(e.Version), record.MaxVersionSize)
			require.True(t, utf8.ValidString(string(e.Version)) && e.At.Year() <= 9999, "%+v", e)
			if err == nil && e.Row != nil {
				require.True(t, e.Row.IsValid(), "%s", e.Row)
			}
		}
		if clean, err := data.Clean([]byte(key)); err == nil {
			k, err := debezium.ParseKey(data.Parse(clean), debezium.IsDocumentKey(data.Parse(clean)))
			if err == nil && k.Columns != nil {
				require.True(t, k.Columns.IsValid(), "%s", k.Columns)
				require.NoError(t, data.CheckID(k.ID))
			}
		}
	})
}

func FuzzADecimalKeepsItsExactValue(f *testing.F) {
	f.Add(int64(-1999), int8(2))
	f.Add(int64(0), int8(-3))
	f.Add(int64(5), int8(30))
	f.Fuzz(func(t *testing.T, unscaled int64, scale int8) {
		encoded := base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint64(nil, uint64(unscaled)))
		e, err := debezium.Parse(fmt.Appendf(nil, `{"schema":{"type":"struct","fields":[{"field":"after","fields":[{"field":"a","name":"io.debezium.data.VariableScaleDecimal"}]}]},
			"payload":{"op":"c","source":{},"after":{"a":{"value":%q,"scale":%d}}}}`, encoded, scale))
		require.NoError(t, err)
		require.True(t, e.Row.IsValid() && data.Equal(e.Row, fmt.Appendf(nil, `{"a":%de%d}`, unscaled, -int(scale))), "%s", e.Row)
	})
}
