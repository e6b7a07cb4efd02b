package stream

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/data"
)

// read decodes a message under some settings, and describes its changes.
func read(t *testing.T, settings string, m Message, at origin) string {
	t.Helper()
	c, err := connection.Compile("shop", data.Stored[connection.Definition](data.JSON(`{"kind":"kafka","broker":"kafka://host","topics":["a"],`+settings+`}`)))
	require.NoError(t, err)
	m.Topic, m.Tombstone = "db.public.order", m.Value == nil
	restored := data.Stored[connection.Message](data.Encode(keep(&m, at))) // as after being set aside
	var lines []string
	for _, change := range decode(&c.Definition, restored, time.Now()).Changes {
		line := fmt.Sprint(change.Type, "/", change.ID, " ", string(change.Data), " ", change.Version, " ", strings.Join(change.Keep, ","), " ", change.KeepFrom)
		if change.Problem != nil {
			line = fmt.Sprint(change.Type, "/", change.ID, " problem: ", change.Problem)
		}
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return strings.Join(lines, "\n")
}

func keyed(key, value string) Message {
	m := Message{}
	if key != "" {
		m.Key = []byte(key)
	}
	if value != "" {
		m.Value = []byte(value)
	}
	return m
}

func orders(members string) string { return `"map":{"type":"'order'"` + members + `}` }

func TestPlainJSONAndItsTombstones(t *testing.T) {
	for _, c := range []struct{ members, key, value, want string }{
		{``, ``, `{"id": 1}`, `order/1 {"id":1}`},
		{`,"id":"message.key","version":"message.offset"`, `007`, `{}`, `order/007 {} 5`},
		{`,"version":"item.v"`, `7`, ``, `order/7`},
		{`,"id":"item.number"`, `7`, ``, `order/7`},
		{`,"id":"item.number"`, `{"number":8}`, ``, `order/8`},
		{`,"id":"'eu-' + message.key"`, `7`, ``, `order/eu-7`},
		{`,"if":"!message.tombstone"`, `7`, ``, ``},
	} {
		require.Equal(t, c.want, read(t, orders(c.members), keyed(c.key, c.value), origin{Offset: 5}), c)
	}
	require.Contains(t, read(t, orders(``), keyed(``, ``), origin{}), "only if it has a key")
	require.Contains(t, read(t, orders(``), keyed(``, "\x00\x00\x01"), origin{}), "Avro")
	require.Contains(t, read(t, orders(``), keyed(``, "{\"id\":\"\xff\"}"), origin{}), "not valid JSON")
}

func TestAMessageMayBeLargerThanARecord(t *testing.T) {
	large := `{"rows":[{"id":1}],"pad":"` + strings.Repeat("x", data.MaxSize) + `"}`
	require.Equal(t, `order/1 {"id":1}`, read(t, orders(`,"each":"body.rows"`), keyed(``, large), origin{}))
}

func TestCloudEventsInBothModes(t *testing.T) {
	settings := `"format":"cloudevents",` + orders(`,"id":"headers['ce-subject']","deleted":"headers['ce-type'] == 'gone'"`)
	const attributes = `"specversion":"1.0","id":"e","source":"s","subject":"5%20","time":"2024-01-01T01:00:00+01:00"`
	const want = `order/5%20 {"a":1} 2024-01-01T00:00:00Z`
	binary := Message{Value: []byte(`{"a":1}`), Headers: map[string]string{
		"ce_specversion": "1.0", "ce_id": "e", "ce_source": "s", "ce_type": "t", "ce_subject": "5%20", "ce_time": "2024-01-01T00:00:00Z", "content-type": "application/json",
	}}

	require.Equal(t, want, read(t, settings, binary, origin{}))
	require.Equal(t, want, read(t, settings, keyed(``, `{`+attributes+`,"type":"t","data":{"a":1}}`), origin{}))
	require.Equal(t, `order/5%20 2024-01-01T00:00:00Z`, read(t, settings, keyed(``, `{`+attributes+`,"type":"gone"}`), origin{}))
	require.Equal(t, `order/5%20 {"a":1}`, read(t, settings+`,"unversioned":true`, binary, origin{}))
	require.Contains(t, read(t, settings, keyed(``, `{"id":1}`), origin{}), "not a valid CloudEvent")
}

func TestDebeziumWithAndWithoutAMap(t *testing.T) {
	const missing, version = `"__debezium_unavailable_value"`, "lsn:0000000000000010"
	event := func(op, rows string) string {
		return `{"op":"` + op + `","source":{"connector":"postgresql","table":"order","lsn":16},` + rows + `}`
	}
	for _, c := range []struct{ mapping, key, value, want string }{
		{``, `{"n":1}`, event("c", `"after":{"n":1}`), `order/1 {"n":1} ` + version},
		{``, ``, event("c", `"after":{"id":2}`), `order/2 {"id":2} ` + version},
		{``, ``, event("d", `"before":{"id":2}`), `order/2 ` + version},
		{`"id":"item.n * 2"`, `{"n":1}`, event("d", `"before":null`), `order/2 ` + version},
		{`"type":"'sale'","data":"{'text': item.note}"`, `{"n":1}`, event("u", `"after":{"note":`+missing+`}`), `sale/1 {} ` + version + ` text`},
		{`"deleted":"item.archived"`, `{"n":1}`, event("u", `"after":{"archived":true}`), `order/1 ` + version},
		{`"if":"body.source.table == 'other'"`, `{"n":1}`, event("d", `"before":null`), ``},
		{``, ``, event("m", `"message":{}`), ``},
		{``, `{"n":1}`, ``, ``},
		{``, `{"n":1}`, `{"schema":null,"payload":null}`, ``},
		{``, `{"n":1}`, event("u", `"after":3`), `order/1 problem: after is a number, not a row`},
		{``, ``, event("d", `"before":null`), `order/ problem: the message has no key and its row has no column id; set map.id, such as item.order_id`},
	} {
		require.Equal(t, c.want, read(t, `"format":"debezium","map":{`+c.mapping+`}`, keyed(c.key, c.value), origin{}), c)
	}

	const plain = `"format":"debezium"`
	moved := keyed(`{"n":2}`, event("c", `"after":{"note":`+missing+`}`))
	moved.Headers = map[string]string{oldKeyHeader: `{"n":1}`}
	require.Equal(t, `order/2 {} `+version+` note 1`, read(t, plain, moved, origin{}))
	require.Contains(t, read(t, plain+`,"map":{"data":"{'row': item}"}`, moved, origin{}), "REPLICA IDENTITY")
	require.Equal(t, `order/1`, read(t, plain, keyed(`{"n":1}`, ``), origin{AfterRemoved: true}), "compaction has removed the deletion")
	require.Equal(t, `order/67f4`, read(t, plain, keyed(`{"id":"{\"$oid\":\"67f4\"}"}`, ``), origin{AfterRemoved: true}))
}
