package record

import (
	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
)

// MaxVersionSize bounds a version, which stays in the log for good.
const MaxVersionSize = 128

// SourceVersion is the version that a source gives a write or a deletion: a number, a time or other text. It is empty if
// the source gives none.
type SourceVersion string

// VersionOf reads a value as a version. Null is no version.
func VersionOf(v gjson.Result) (SourceVersion, error) {
	switch v.Type {
	case gjson.Null:
		return "", nil
	case gjson.Number:
		return ParseVersion(data.ParseNumber(v.Raw).String())
	case gjson.String:
		return ParseVersion(v.Str)
	}
	return "", refusal.ErrInvalid.Because("a version is a number, a time or text, not %s", data.Describe(v))
}

// ParseVersion reads text as a version.
func ParseVersion(text string) (SourceVersion, error) {
	if len(text) > MaxVersionSize {
		return "", refusal.ErrInvalid.Because("the version is longer than the limit of %d bytes", MaxVersionSize)
	}
	return SourceVersion(text), nil
}

func (v SourceVersion) value() gjson.Result {
	if v == "" {
		return gjson.Result{}
	}
	return gjson.Result{Type: gjson.String, Str: string(v)}
}

// Stamp is the last SourceVersion that a record was given. Its first byte says whether a deletion gave it.
type Stamp string

const (
	writtenAt = "="
	deletedAt = "-"
)

// Version returns the version without its mark.
func (s Stamp) Version() SourceVersion { return SourceVersion(s[min(len(s), 1):]) }

func (s Stamp) isDeletion() bool { return s != "" && s[:1] == deletedAt }

// Stamped notes the version of a write or a deletion that changed no data, so that older writes are stale.
type Stamped struct {
	Record event.Key `json:"record"`
	Stamp  Stamp     `json:"stamp"`
}

func (*Stamped) Type() string { return "record.stamped" }

// VersionIn returns the version of a write or a record: the one that it was given, or else that in its version field.
func (t *DeclaredType) VersionIn(given SourceVersion, record data.JSON) data.Ordinal {
	if field := t.Declared().VersionField; given == "" && field != "" {
		return data.OrdinalOf(data.ParsePath(field).In(record))
	}
	return data.OrdinalOf(given.value())
}

// order compares the write's version with the record's. It returns the record's stamp after the write, or reports that the
// write is stale. On either side, the type's version field stands in for a missing version.
func (w Write) order(stored Stamp, last, next data.JSON, t *DeclaredType) (_ Stamp, stale bool, _ error) {
	if w.Version == "" && stored == "" {
		return "", false, nil
	}
	field, name := t.Declared().VersionField, "version"
	incoming, known := w.Version.value(), stored.Version().value()
	if field != "" && w.Version == "" {
		incoming, name = data.ParsePath(field).In(next), field
	} else if field != "" && stored == "" {
		known = data.ParsePath(field).In(last)
	}
	order, comparable := data.OrdinalOf(incoming).Compare(data.OrdinalOf(known))
	switch {
	case incoming.Type == gjson.Null && next != nil:
		return writtenAt + Stamp(stored.Version()), false, nil
	case incoming.Type == gjson.Null:
		return stored, false, nil
	case !comparable && known.Type != gjson.Null && (stored != "" || next == nil):
		return "", false, errIncomparable(name, incoming, known)
	case comparable && (stored != "" || next == nil) && (order < 0 || order == 0 && next != nil && stored.isDeletion()):
		return stored, true, nil
	case w.Version == "":
		return "", false, nil // the version field takes over
	case next == nil:
		return deletedAt + Stamp(w.Version), false, nil
	}
	return writtenAt + Stamp(w.Version), false, nil
}

func errIncomparable(field string, incoming, stored gjson.Result) error {
	return refusal.Field(field, "is %s, which cannot be compared with the stored version, %s", data.DescribeOrdered(incoming), data.DescribeOrdered(stored))
}
