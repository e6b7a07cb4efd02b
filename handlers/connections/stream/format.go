package stream

import (
	"cmp"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/handlers/inbound"
)

// decoded is what one message gives.
type decoded struct {
	connection.Transaction
	gap string // set if the message reports changes without naming their records
}

func changed(changes ...connection.Change) decoded {
	return decoded{Transaction: connection.Transaction{Changes: changes}}
}

func problem(err error) decoded { return changed(connection.Change{Problem: err}) }

// decoding is a message with all that its format needs.
type decoding struct {
	connection.Message
	origin      origin
	mapping     *connection.Map
	unversioned bool
	now         time.Time
}

var formats = map[connection.MessageFormat]func(decoding) decoded{
	connection.PlainJSON:   decoding.plainJSON,
	connection.CloudEvents: decoding.cloudEvent,
	connection.Debezium:    decoding.changeEvent,
}

// decode returns the changes of a message under a definition.
func decode(d *connection.Definition, m connection.Message, now time.Time) decoded {
	in := decoding{m, data.Stored[origin](m.Origin), cmp.Or(d.Map, &connection.Map{}), d.Unversioned, now}
	out := formats[cmp.Or(d.Format, connection.PlainJSON)](in)
	if out.Message = m; out.At.IsZero() {
		out.At = in.origin.Time
	}
	return out
}

func (d decoding) plainJSON() decoded {
	if d.origin.Tombstone {
		return d.tombstone()
	}
	var err error
	if d.Body, err = bodyOf(d.Message); err != nil {
		return problem(err)
	}
	return changed(d.mapping.Apply(d.Message, d.now)...)
}

// tombstone deletes the record that the message's key names. The map sees a key that is an object as the item. Any other key is
// the item's id, and is also the record's id if the map finds none.
func (d decoding) tombstone() decoded {
	key := data.Parse(d.origin.Key)
	if !key.Exists() || d.mapping.Each != "" {
		return problem(errors.New("the message is a tombstone, which names a record only if it has a key and the map has no each"))
	} else if key.IsObject() {
		return d.deletion(d.mapping, d.origin.Key, connection.Change{})
	}
	item := data.JSON(`{"id":` + key.Raw + `}`)
	out := d.deletion(d.mapping, item, connection.Change{})
	if len(out.Changes) == 1 && out.Changes[0].ID == "" {
		return d.deletion(d.mapping.WithoutID(), item, connection.Change{})
	}
	return out
}

// deletion maps a tombstone whose key gives an item.
func (d decoding) deletion(m *connection.Map, item data.JSON, c connection.Change) decoded {
	d.Body = item
	if c, selected := m.WithoutVersion().Item(d.Scope(d.now), c); selected {
		return changed(c)
	}
	return decoded{}
}

// cloudEvent reads a CloudEvent in the binary or the structured mode, as a webhook would. The event's time is the default version.
func (d decoding) cloudEvent() decoded {
	request := d.asRequest()
	if d.origin.Tombstone && request.Header.Get("ce-specversion") == "" {
		return d.tombstone()
	}
	parsed, err := request.Parse(&trigger.APIKind{})
	if err != nil {
		return problem(errors.New("the message is not a valid CloudEvent: " + err.Error()))
	}
	if d.Body, d.Headers = parsed.Body, parsed.Headers; d.Body == nil {
		d.Body = data.JSON("null")
	}
	out := changed(d.mapping.Apply(d.Message, d.now)...)
	out.At, err = time.Parse(time.RFC3339Nano, data.Member(data.Parse(d.Headers), "ce-time").Str)
	if err == nil && d.mapping.Version == "" && !d.unversioned {
		for i := range out.Changes {
			c := &out.Changes[i]
			if c.Version = record.SourceVersion(out.At.UTC().Format(time.RFC3339Nano)); c.Item != nil {
				c.Item.Version = c.Version
			}
		}
	}
	return out
}

// asRequest writes a CloudEvent as HTTP would carry it. Kafka's headers begin with ce_, and are not percent-encoded.
func (d decoding) asRequest() inbound.Request {
	r := inbound.Request{Header: http.Header{}, Body: d.Body}
	if d.Body == nil {
		r.Body = []byte(d.Text)
	}
	data.Parse(d.Headers).ForEach(func(name, value gjson.Result) bool {
		if attribute, found := strings.CutPrefix(name.Str, "ce_"); found {
			name.Str, value.Str = "ce-"+attribute, strings.ReplaceAll(value.Str, "%", "%25")
		}
		r.Header.Set(name.Str, value.Str)
		return true
	})
	if r.Header.Get("ce-specversion") == "" {
		r.Header.Set("content-type", "application/cloudevents+json")
	}
	return r
}
