package stream

import (
	"errors"
	"strings"
	"time"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/data"
)

// maxKept bounds what is read of one message.
const maxKept = 8 * data.MaxSize

// origin is the variable message of a map.
type origin struct {
	Topic     string    `json:"topic"`
	Partition int       `json:"partition"`
	Offset    int64     `json:"offset"`
	Key       data.JSON `json:"key,omitzero"` // an object if it is one in JSON, and otherwise text
	Time      time.Time `json:"time,omitzero"`
	Tombstone bool      `json:"tombstone"`
	// AfterRemoved says that the message before this one was not delivered, as after a compaction.
	AfterRemoved bool `json:"after_removed,omitzero"`
}

func validText(text string) string { return strings.ToValidUTF8(text, "\ufffd") }

// keep returns a message in the form in which it is decoded, and set aside if need be. That form does not depend on the
// connection's settings, so the message can be tried again under others.
func keep(m *Message, at origin) connection.Message {
	at.Topic, at.Key, at.Tombstone = validText(m.Topic), keyOf(m.Key), m.Tombstone
	if m.At.Unix() > 0 && m.At.Year() < 10000 {
		at.Time = m.At.UTC()
	}
	headers := make(map[string]string, len(m.Headers))
	for name, value := range m.Headers {
		headers[strings.ToLower(validText(name))] = validText(value)
	}
	kept := connection.Message{Headers: data.Encode(headers), Origin: data.Encode(at)}
	if body, err := data.Clean(m.Value); err == nil {
		kept.Body = body
	} else {
		kept.Text = validText(string(m.Value[:min(len(m.Value), maxKept)]))
	}
	return kept
}

func keyOf(raw []byte) data.JSON {
	if raw == nil {
		return nil
	} else if key, err := data.Clean(raw); err == nil && (key.Kind() == '{' || key.Kind() == '"') {
		return key
	}
	return data.AppendText(nil, string(raw))
}

// bodyOf returns a message's JSON. A message may be larger than a record, because it can hold several, or a schema too.
func bodyOf(m connection.Message) (data.JSON, error) {
	switch {
	case m.Body != nil:
		return m.Body, nil
	case m.Text == "":
		return nil, errors.New("the message is empty")
	case m.Text[0] == 0:
		return nil, errors.New("the message is not JSON; it looks like Avro or Protobuf from a schema registry, which Onset cannot read")
	case len(m.Text) >= maxKept:
		return nil, errors.New("the message is over the limit of 8 MiB")
	}
	body, err := data.Clean([]byte(m.Text))
	if len(m.Text) > data.MaxSize && body != nil {
		return body, nil
	} else if err == nil {
		err = errors.New("it is not UTF-8")
	}
	return nil, errors.New("the message is not valid JSON: " + err.Error())
}
