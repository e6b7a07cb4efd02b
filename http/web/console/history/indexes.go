package history

import (
	"errors"
	"maps"
	"strings"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/http/web/console/parts"
	"github.com/onset-engine/onset/http/web/ui"
)

func indexesPath(of data.RecordType) string { return ui.TypePath(of) + "/indexes" }

// declarationOf reads a type's declaration, which is empty for an undeclared type.
func declarationOf(r *ui.Request) (record.TypeDefinition, error) {
	declared, err := config.GetRecordType(r.Call, typeIn(r))
	if errors.Is(err, record.ErrUnknownType) {
		err = nil
	}
	return declared.TypeDefinition, err
}

func askForIndexes(r *ui.Request) error {
	d, err := declarationOf(r)
	if err != nil {
		return err
	}
	return r.Render(indexesDialog(typeIn(r), d.Indexed()))
}

// saveIndexes changes which fields are indexed, and keeps the rest of the declaration.
func saveIndexes(r *ui.Request) error {
	d, err := declarationOf(r)
	if err != nil {
		return err
	} else if r.Call.Revision != 0 {
		r.Call.IfMatch = new(r.Call.Revision)
	}
	fields := map[string]record.FieldDefinition{}
	maps.Copy(fields, d.Fields)
	for _, name := range d.Indexed() {
		field := fields[name]
		if field.Indexed = false; field == (record.FieldDefinition{}) {
			delete(fields, name)
		} else {
			fields[name] = field
		}
	}
	for line := range strings.Lines(r.Form.Get("fields")) {
		if name := strings.TrimSpace(line); name != "" {
			field := fields[name]
			field.Indexed = true
			fields[name] = field
		}
	}
	d.Fields = fields
	_, err = config.SaveRecordType(r.Call, typeIn(r), d)
	return parts.Done(r, err, "The indexed fields are saved.")
}
