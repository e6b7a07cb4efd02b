package data

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/refusal"
)

// MaxIDSize bounds a record's id, so that it fits a URL once escaped.
const MaxIDSize = 4096

// RecordType names a type of record within a connection.
type RecordType struct {
	Connection string `json:"connection"`
	Type       string `json:"type"`
}

// Reference names one record.
type Reference struct {
	RecordType
	ID string `json:"id"`
}

func (t RecordType) String() string { return t.Connection + "/" + t.Type }

func (r Reference) String() string { return r.RecordType.String() + "/" + r.ID }

// ParseRecordType reads "connection/type".
func ParseRecordType(text string) (RecordType, error) {
	connection, name, _ := strings.Cut(text, "/")
	t := RecordType{connection, name}
	if t.Check() != nil {
		return t, refusal.ErrInvalid.Because("%.80q is not a record type; write connection/type, such as crm/client", text)
	}
	return t, nil
}

// ParseReference reads "connection/type/id". The id may hold slashes.
func ParseReference(text string) (Reference, error) {
	parts := strings.SplitN(text, "/", 3)
	if len(parts) < 3 {
		return Reference{}, refusal.ErrInvalid.Because("%.80q is not a record; write connection/type/id, such as crm/client/42", text)
	}
	ref := Reference{RecordType{parts[0], parts[1]}, parts[2]}
	return ref, ref.Check()
}

// Check refuses names that CheckName refuses.
func (t RecordType) Check() error {
	if err := CheckName("connection", t.Connection); err != nil {
		return err
	}
	return CheckName("type", t.Type)
}

// Check refuses bad names and ids.
func (r Reference) Check() error {
	if err := r.RecordType.Check(); err != nil {
		return err
	}
	return refusal.Within("id", CheckID(r.ID))
}

var validName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.-]{0,127}$`)

// CheckName refuses a name that would not be safe in a path or a file name.
func CheckName(field, name string) error {
	if name == "" {
		return refusal.Field(field, "is required")
	}
	if !validName.MatchString(name) {
		return refusal.Field(field, "%.80q is not a valid name; use up to 128 letters, digits, '_', '-' and '.'", name)
	}
	return nil
}

// CheckID refuses an id that is empty, too long or not text.
func CheckID(id string) error {
	switch {
	case id == "":
		return refusal.ErrInvalid.Because("the id is empty; every record needs one")
	case len(id) > MaxIDSize:
		return refusal.ErrInvalid.Because("the id is longer than the limit of %d bytes", MaxIDSize)
	case !utf8.ValidString(id):
		return refusal.ErrInvalid.Because("the id is not UTF-8 text")
	}
	return nil
}

// IDOf reads a value as a record's id: 42 and "42" are the same id.
func IDOf(v gjson.Result) (string, error) {
	id := v.Str
	switch {
	case v.Type == gjson.Number:
		id = ParseNumber(v.Raw).String()
	case v.Type == gjson.Null:
		return "", refusal.ErrInvalid.Because("the id is missing; every record needs one")
	case v.Type != gjson.String:
		return "", refusal.ErrInvalid.Because("an id is text or a number, not %s", Describe(v))
	}
	return id, CheckID(id)
}
