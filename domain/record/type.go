package record

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/times"
)

// ErrUnknownType refuses a record type that has no declaration.
var ErrUnknownType = refusal.New(refusal.NotFound, "unknown_record_type")

// TypeDefinition is what users may declare about a type of record.
type TypeDefinition struct {
	Fields       map[string]FieldDefinition `json:"fields,omitempty"`
	VersionField string                     `json:"version_field,omitzero" doc:"The field that holds a record's version. A write with a lower version than the stored one is stale."`
	IgnoreFields []string                   `json:"ignore_fields,omitempty" doc:"A write that changes only these fields is stored, but creates no activity"`
	Retention    times.Duration             `json:"retention,omitzero" doc:"Overrides the workspace's retention"`
}

// FieldDefinition declares one field, named by its dotted path.
type FieldDefinition struct {
	Type       data.FieldType `json:"type,omitzero" enum:"text,number,boolean,date,object,list"`
	References string         `json:"references,omitzero" doc:"The connection/type whose id, or list of ids, the field holds"`
	Indexed    bool           `json:"indexed,omitzero" doc:"Makes a search for the field's value a lookup"`
}

// Check refuses a definition that is invalid for a type.
func (d TypeDefinition) Check(of data.RecordType) error {
	for _, name := range slices.Sorted(maps.Keys(d.Fields)) {
		field := d.Fields[name]
		err := refusal.Within("type", field.Type.Check())
		if field.References != "" && err == nil {
			_, err = data.ParseRecordType(field.References)
			err = refusal.Within("references", err)
		}
		if err != nil {
			return refusal.Within("fields."+name, err)
		}
	}
	return cmp.Or(data.CheckLimits(data.Encode(d)), CheckRetention(d.Retention), d.checkIndexed(of))
}

// Columns returns the type, if any, of every field that the definition names.
func (d TypeDefinition) Columns() map[string]data.FieldType {
	columns := map[string]data.FieldType{}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(d.Fields)), d.IgnoreFields, []string{d.VersionField}) {
		columns[name] = d.Fields[name].Type
	}
	return columns
}

// References lists the fields that refer to other records, sorted.
func (d TypeDefinition) References() []string {
	return d.fieldsWhere(func(field FieldDefinition) bool { return field.References != "" })
}

func (d TypeDefinition) fieldsWhere(holds func(FieldDefinition) bool) (names []string) {
	for name, field := range d.Fields {
		if holds(field) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// DeclaredType is an immutable definition, ready to check writes. Nil means an undeclared type.
type DeclaredType struct {
	data.RecordType
	Definition TypeDefinition
	UpdatedAt  time.Time
	Linked     []string // the fields that writes index: the references, and fields about to become references
	typed      []typedField
	indexed    []string
}

// DeclaredTypes has the declarations by type. The map is never modified, so goroutines can share it.
type DeclaredTypes map[data.RecordType]*DeclaredType

// ReferenceField is a field that is declared as a reference.
type ReferenceField struct {
	Of   data.RecordType
	Name string
}

// ReferringTo lists the fields that refer to a type. The fields of one type are sorted.
func (all DeclaredTypes) ReferringTo(target data.RecordType) (fields []ReferenceField) {
	for of, t := range all {
		for _, name := range t.Definition.References() {
			if t.Definition.Fields[name].References == target.String() {
				fields = append(fields, ReferenceField{of, name})
			}
		}
	}
	return fields
}

type typedField struct {
	name string
	path data.Path
	kind data.FieldType
}

// Declared returns the definition, which is empty for nil.
func (t *DeclaredType) Declared() TypeDefinition {
	if t == nil {
		return TypeDefinition{}
	}
	return t.Definition
}

// Indexed lists the indexed fields, sorted. The result must not be modified.
func (t *DeclaredType) Indexed() []string {
	if t == nil {
		return nil
	}
	return t.indexed
}

// admit checks next against the declared field types, and reports whether last has a newer version.
func (t *DeclaredType) admit(last, next data.JSON) (stale bool, _ error) {
	if t == nil {
		return false, nil
	}
	for _, field := range t.typed {
		if value := field.path.In(next); !field.kind.Accepts(value) {
			return false, field.kind.Refuse(field.name, value, t.RecordType)
		}
	}
	if t.Definition.VersionField == "" {
		return false, nil
	}
	path := data.ParsePath(t.Definition.VersionField)
	stored, incoming := path.In(last), path.In(next)
	order, ok := data.OrdinalOf(incoming).Compare(data.OrdinalOf(stored))
	if !ok && stored.Type != gjson.Null && incoming.Type != gjson.Null {
		return false, errIncomparable(t.Definition.VersionField, incoming, stored)
	}
	return order < 0, nil
}

// ignores reports whether two records differ only in ignored fields.
func (t *DeclaredType) ignores(before, after data.JSON) bool {
	fields := t.Declared().IgnoreFields
	return len(fields) > 0 && data.Equal(data.WithoutPaths(before, fields), data.WithoutPaths(after, fields))
}

// LinkKey returns the index key of the records of a type whose field holds an id.
func LinkKey(h event.Hasher, of data.RecordType, field, id string) event.Key {
	return h.Key("link", of.Connection, of.Type, field, id)
}

// Links returns the keys under which referrers() finds a record.
func (t *DeclaredType) Links(h event.Hasher, record data.JSON) (links []event.Key) {
	for i := 0; t != nil && i < len(t.Linked); i++ {
		for _, id := range ReferredIDs(record, t.Linked[i]) {
			links = append(links, LinkKey(h, t.RecordType, t.Linked[i], id))
		}
	}
	return links
}

// ReferredIDs reads a reference field, which holds an id or a list of them.
func ReferredIDs(record data.JSON, field string) (ids []string) {
	for _, value := range data.ParsePath(field).In(record).Array() {
		if id, err := data.IDOf(value); err == nil {
			ids = append(ids, id)
		}
	}
	return ids
}

// Delete removes the declaration. The records stay.
func (t *DeclaredType) Delete() []event.Pending {
	return event.If(true, &TypeDeleted{AboutType(t.RecordType)})
}
