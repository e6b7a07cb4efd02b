package decide

import (
	"maps"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
)

// SaveConnection saves the definition of a connection, unless it is unchanged.
func SaveConnection(c *catalog.Catalog, name string, d *connection.Compiled) ([]event.Pending, error) {
	for _, secret := range d.Secrets {
		if err := c.RequireSecret(secret); err != nil {
			return nil, err
		}
	}
	return connection.Save(c.Connections[name], name, d)
}

// WithReferences returns a type's definition with more references. A field that already refers to a type stays as it is.
func WithReferences(d record.TypeDefinition, references map[string]string) record.TypeDefinition {
	for name, target := range references {
		if field := d.Fields[name]; field.References == "" {
			fields := map[string]record.FieldDefinition{}
			maps.Copy(fields, d.Fields)
			field.References = target
			d.Fields, fields[name] = fields, field
		}
	}
	return d
}

// ForeignKeys returns the references of a type whose connection declares them itself, by field. A configuration file need not
// repeat them.
func ForeignKeys(c *catalog.Catalog, of data.RecordType) map[string]string {
	if declared := c.Connections[of.Connection]; declared == nil || declared.Kind != connection.Postgres {
		return nil
	}
	references := map[string]string{}
	for name, field := range c.RecordTypes[of].Declared().Fields {
		if target, err := data.ParseRecordType(field.References); err == nil && target.Connection == of.Connection {
			references[name] = field.References
		}
	}
	return references
}
