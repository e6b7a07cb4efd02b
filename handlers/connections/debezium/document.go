package debezium

import (
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/data"
)

// decodeDocument turns a document in MongoDB's Extended JSON into plain JSON.
func decodeDocument(text string) (data.JSON, error) {
	document, err := data.CleanObject([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("the document: %w", err)
	}
	return appendPlain(nil, "", data.Parse(document))
}

// documentID returns the Extended JSON that a key's id holds as text.
func documentID(id gjson.Result) string {
	if id.Type == gjson.String && gjson.Valid(id.Str) {
		return id.Str
	}
	return id.Raw
}

// appendPlain replaces the wrappers of ids, numbers and dates by their values. Other wrappers stay as they are.
func appendPlain(dst data.JSON, _ string, value gjson.Result) (data.JSON, error) {
	if value.Type != gjson.JSON {
		return append(dst, value.Raw...), nil
	}
	for name, inner := range value.ForEach {
		switch name.Str {
		case "$oid", "$uuid":
			return append(dst, inner.Raw...), nil
		case "$numberInt", "$numberLong", "$numberDouble", "$numberDecimal":
			if gjson.Valid(inner.Str) && gjson.Parse(inner.Str).Type == gjson.Number {
				return append(dst, inner.Str...), nil
			}
			return append(dst, inner.Raw...), nil // NaN or an infinity
		case "$date":
			if inner.Type == gjson.String {
				return append(dst, inner.Raw...), nil
			} else if inner.IsObject() {
				inner = data.Member(inner, "$numberLong")
			}
			return data.AppendText(dst, time.UnixMilli(inner.Int()).UTC().Format(time.RFC3339Nano)), nil
		}
	}
	return appendEach(dst, value, appendPlain)
}
