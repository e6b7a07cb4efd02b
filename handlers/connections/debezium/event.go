// Package debezium reads the change events that Debezium writes in JSON, with or without their schemas. It does no I/O.
package debezium

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/record"
)

// Operation is what a change event reports.
type Operation string

// The operations.
const (
	Create   Operation = "c"
	Update   Operation = "u"
	Delete   Operation = "d"
	Read     Operation = "r" // of a row, by a snapshot
	Truncate Operation = "t"
	Note     Operation = "m" // a message that an application has written to PostgreSQL's log
)

// Event is a change event.
type Event struct {
	Operation Operation
	Envelope  data.JSON // without its schema
	Table     string    // or collection
	// Row is the row after the change, with its values decoded. For a deletion it is the row before, or nil if that is not sent.
	Row     data.JSON
	Version record.SourceVersion
	At      time.Time
	// Document says that the source is MongoDB.
	Document bool
}

// Parse reads the value of a message. With an error, it returns as much of the event as it has read.
func Parse(value data.JSON) (e Event, err error) {
	payload, schema := unwrap(data.Parse(value))
	source := payload.Get("source")
	e = Event{Operation: Operation(payload.Get("op").Str), Envelope: data.Raw(payload), Document: source.Get("connector").Str == "mongodb"}
	if !source.IsObject() || e.Operation == "" {
		return e, errors.New("the message is not a change event of Debezium, which has op and source; if a transform has unwrapped it, use the format json")
	}
	e.Table, e.Version = cmp.Or(source.Get("table").Str, source.Get("collection").Str), versionOf(source, e.Operation)
	if milliseconds := source.Get("ts_ms").Int(); milliseconds > 0 {
		e.At = time.UnixMilli(milliseconds).UTC()
	}
	side := "after"
	switch e.Operation {
	case Truncate, Note:
		return e, nil
	case Delete:
		side = "before"
	case Create, Update, Read:
	default:
		return e, fmt.Errorf("op is %.20q, which is none of c, u, d, r, t and m", e.Operation)
	}
	switch row := payload.Get(side); {
	case row.Type == gjson.Null && e.Operation == Delete:
	case row.Type == gjson.Null && e.Document:
		err = errors.New("the event does not have the whole document; set the connector's capture.mode to change_streams_update_full")
	case e.Document && (row.IsObject() || row.Type == gjson.String):
		e.Row, err = decodeDocument(row.String())
	case row.IsObject():
		e.Row, err = appendValue(nil, row, fieldsOf(schema)[side])
	default:
		err = fmt.Errorf("%s is %s, not a row", side, data.Describe(row))
	}
	return e, err
}

// unwrap separates a key or a value from the schema that Kafka Connect may have put around it.
func unwrap(v gjson.Result) (payload, schema gjson.Result) {
	if payload, schema = v.Get("payload"), v.Get("schema"); payload.Exists() && schema.Exists() && (schema.Type == gjson.Null || schema.Get("type").Exists()) {
		return payload, schema
	}
	return v, gjson.Result{}
}

// IsTombstone reports whether a value is one of the ways in which a converter writes no value.
func IsTombstone(value data.JSON) bool {
	payload, _ := unwrap(data.Parse(value))
	return payload.Raw == "null"
}

// Key is the key of a row.
type Key struct {
	Columns data.JSON
	// ID is the value of the only column, or else a JSON array of the values.
	ID string
}

// ParseKey reads the key of a message. It returns the zero Key if the message has none, or one that is not made of columns.
func ParseKey(key gjson.Result, document bool) (k Key, err error) {
	payload, schema := unwrap(key)
	if !payload.IsObject() {
		return k, nil
	}
	if document {
		k.Columns, err = decodeDocument(`{"_id":` + documentID(payload.Get("id")) + `}`)
	} else {
		k.Columns, err = appendValue(nil, payload, schema)
	}
	if err == nil {
		k.ID, err = idOf(data.Parse(k.Columns).Get("@values"))
	}
	if err != nil {
		return Key{}, fmt.Errorf("the key: %w", err)
	}
	return k, nil
}

// IsDocumentKey reports whether a key is plainly MongoDB's. A tombstone has nothing else to tell that by.
func IsDocumentKey(key gjson.Result) bool {
	payload, _ := unwrap(key)
	id := payload.Get("id").Str
	return gjson.Valid(id) && (id[0] == '{' || id[0] == '"')
}

func idOf(values gjson.Result) (string, error) {
	if all := values.Array(); len(all) == 0 {
		return data.IDOf(gjson.Result{})
	} else if len(all) == 1 && (all[0].IsObject() || all[0].IsBool()) {
		return all[0].Raw, data.CheckID(all[0].Raw)
	} else if len(all) == 1 {
		return data.IDOf(all[0])
	}
	return values.Raw, data.CheckID(values.Raw)
}

// KeyInRow returns the id that a document holds. It is empty for a row, whose key only the message's key names.
func (e Event) KeyInRow() string {
	if !e.Document {
		return ""
	}
	id, _ := idOf(data.Parse(e.Row).Get("[_id]"))
	return id
}
