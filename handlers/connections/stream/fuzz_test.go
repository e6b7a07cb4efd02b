package stream

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/data"
)

func FuzzAMessageGivesValidChangesOrProblems(f *testing.F) {
	f.Add(`7`, `{"id":7}`, ``)
	f.Add(`{"id":7}`, ``, ``)
	f.Add(``, `{"specversion":"1.0","id":"1","source":"s","type":"t","time":"2027-01-31T09:00:00+01:00","data":{"id":7}}`, ``)
	f.Add(`{"id":7}`, `{"op":"c","source":{"table":"order","ts_ms":1},"after":{"a":"__debezium_unavailable_value"}}`, `{"id":6}`)
	var definitions []*connection.Definition
	for _, settings := range []string{orders(""), `"format":"cloudevents",` + orders(""), `"format":"debezium"`} {
		c, err := connection.Compile("shop", data.Stored[connection.Definition](data.JSON(`{"kind":"kafka","broker":"kafka://host","topics":["a"],`+settings+`}`)))
		require.NoError(f, err)
		definitions = append(definitions, &c.Definition)
	}
	f.Fuzz(func(t *testing.T, key, value, oldKey string) {
		m := keyed(key, value)
		m.Topic, m.Tombstone, m.Headers = "db.public.order", m.Value == nil, map[string]string{oldKeyHeader: oldKey}
		restored := data.Stored[connection.Message](data.Encode(keep(&m, origin{AfterRemoved: true})))
		for _, d := range definitions {
			for _, c := range decode(d, restored, time.Unix(1e9, 0)).Changes {
				if c.Problem == nil {
					require.NoError(t, data.Reference{RecordType: data.RecordType{Connection: "shop", Type: c.Type}, ID: c.ID}.Check(), d.Format)
					require.True(t, c.Data == nil || c.Data.IsValid() && c.Data.Kind() == '{', "%s", c.Data)
				}
			}
		}
	})
}
