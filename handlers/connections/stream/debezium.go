package stream

import (
	"cmp"
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/handlers/connections/debezium"
)

// oldKeyHeader is on the creation that Debezium sends for a row whose key has changed.
const oldKeyHeader = "__debezium.oldkey"

// changeEvent reads Debezium's envelope. The map sees the envelope as the body, and the row as the item.
func (d decoding) changeEvent() decoded {
	if d.Body == nil && d.Text == "" || d.Body != nil && debezium.IsTombstone(d.Body) {
		return d.tombstoneOfRow()
	}
	body, err := bodyOf(d.Message)
	if err != nil {
		return problem(err)
	}
	event, err := debezium.Parse(body)
	if event.Operation == debezium.Note && err == nil {
		return decoded{}
	} else if event.Operation == debezium.Truncate && err == nil {
		return decoded{gap: "A table was truncated. That names no rows, so its records were kept."}
	}
	key, keyErr := debezium.ParseKey(data.Parse(d.origin.Key), event.Document)
	c := connection.Change{Type: event.Table, ID: cmp.Or(key.ID, event.KeyInRow())}
	out := d.row(event, key, c, cmp.Or(err, keyErr))
	out.At, out.Silent = event.At, event.Operation == debezium.Read
	return out
}

// row maps an event's row. Even an event that cannot be read is mapped, so that its record is known and an erasure finds the message.
func (d decoding) row(event debezium.Event, key debezium.Key, c connection.Change, unreadable error) decoded {
	item := event.Row
	if item == nil {
		item = key.Columns
	}
	if event.Operation != debezium.Delete {
		c.Data = event.Row
	}
	if !d.unversioned {
		c.Version = event.Version
	}
	d.Body = event.Envelope
	c, selected := d.mapping.Item(d.Scope(d.now).WithInput(item), c)
	if !selected && unreadable == nil {
		return decoded{}
	} else if c.ID == "" && d.mapping.ID == "" && selected {
		c.Problem = errors.New("the message has no key and its row has no column id; set map.id, such as item.order_id")
	}
	if c.Problem = cmp.Or(unreadable, c.Problem, checkType(c.Type)); c.Problem == nil && c.Data != nil {
		c.Data, c.Keep, c.Problem = debezium.WithoutUnavailable(c.Data)
	}
	if c.Keep != nil && d.mapping.ID == "" {
		old, _ := debezium.ParseKey(gjson.Parse(data.Member(data.Parse(d.Headers), oldKeyHeader).Str), false)
		c.KeepFrom = old.ID
	}
	return changed(c)
}

func checkType(table string) error {
	if err := data.CheckName("the table's name", table); err != nil {
		return errors.New(err.Error() + "; give the records a type with map.type")
	}
	return nil
}

// tombstoneOfRow passes over a tombstone, because the deletion just before it has a version and the tombstone has none. Only if the
// broker has removed that deletion does the tombstone stand in for it. The topic's name ends with the table's.
func (d decoding) tombstoneOfRow() decoded {
	raw := data.Parse(d.origin.Key)
	if !d.origin.AfterRemoved || !raw.Exists() {
		return decoded{}
	}
	key, err := debezium.ParseKey(raw, debezium.IsDocumentKey(raw))
	if err != nil {
		return problem(err)
	}
	table := d.origin.Topic[strings.LastIndexByte(d.origin.Topic, '.')+1:]
	return d.deletion(d.mapping, key.Columns, connection.Change{Type: table, ID: key.ID})
}
