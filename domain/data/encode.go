package data

import (
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/mailru/easyjson"
	"github.com/mailru/easyjson/jwriter"
)

// Encoding has the options with which Onset writes all JSON. Users' strings keep their original bytes.
var Encoding = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true))

// Generated is a type with a generated encoder, which `make generate` builds from the struct tags.
// Such types are encoded for every change, where reflection would cost a fifth of the engine's time.
type Generated = easyjson.Marshaler

// Encode encodes one of Onset's own types. These types hold only valid JSON, so a failure is a bug,
// and Encode panics.
func Encode[T any](v T) JSON { return new(Encoder).Encode(v) }

// Encoder encodes values and reuses its buffer. Each result is valid only until the next call.
type Encoder struct {
	writer jwriter.Writer
	last   []byte
}

// Encode is like the function Encode, but may overwrite the previous result.
func (e *Encoder) Encode(v any) JSON {
	var err error
	if generated, ok := v.(Generated); ok {
		e.writer = newWriter(e.last)
		generated.MarshalEasyJSON(&e.writer)
		e.last, err = e.writer.BuildBytes()
	} else {
		e.last, err = json.Marshal(v, Encoding)
	}
	if err != nil {
		e.last, err = json.Marshal(v, nearestTimes)
	}
	if err != nil {
		panic(fmt.Errorf("encode %T: %w", v, err))
	}
	return e.last
}

// Write encodes a value to a stream. It writes nothing if the encoding fails.
func Write(to io.Writer, v any) error {
	if generated, ok := v.(Generated); ok {
		w := newWriter(nil)
		if generated.MarshalEasyJSON(&w); w.Error == nil {
			_, err := w.DumpTo(to)
			return err
		}
	}
	encoded, err := json.Marshal(v, Encoding)
	if err != nil {
		encoded, err = json.Marshal(v, nearestTimes)
	}
	if err == nil {
		_, err = to.Write(encoded)
	}
	return err
}

// Restore decodes what Encode wrote. The result does not refer to the encoded bytes.
func Restore(encoded []byte, into any) error {
	if generated, ok := into.(easyjson.Unmarshaler); ok {
		return easyjson.Unmarshal(encoded, generated)
	}
	return json.Unmarshal(encoded, into)
}

func newWriter(space []byte) jwriter.Writer {
	w := jwriter.Writer{NoEscapeHTML: true, Flags: jwriter.NilMapAsEmpty | jwriter.NilSliceAsEmpty}
	w.Buffer.Buf = space[:0]
	return w
}

// WritePlain writes text that needs no escapes.
func WritePlain(w *jwriter.Writer, text string) {
	w.RawByte('"')
	w.RawString(text)
	w.RawByte('"')
}
