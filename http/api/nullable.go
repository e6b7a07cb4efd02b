package api

import (
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
)

// A list is written [] when it is empty, and never null.
func init() { huma.DefaultArrayNullable = false }

// admitAllNulls mends every schema of the document. Call it once they are all there.
func admitAllNulls(r huma.Registry) {
	for name, schema := range r.Map() {
		admitNulls(r, schema, r.TypeFromRef(schemaPrefix+name))
	}
}

// admitNulls lets each member be null that is a pointer and is always written.
// huma does that only for plain values.
func admitNulls(r huma.Registry, schema *huma.Schema, of reflect.Type) {
	if of == nil || of.Kind() != reflect.Struct {
		return
	}
	for _, field := range reflect.VisibleFields(of) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		member := schema.Properties[name]
		if member == nil || field.Type.Kind() != reflect.Pointer || strings.Contains(options, "omit") {
			continue
		}
		if member.Ref != "" {
			member = new(*r.SchemaFromRef(member.Ref))
		}
		if member.Nullable, schema.Properties[name] = true, member; member.Enum != nil {
			member.Enum = append(member.Enum, nil)
		}
	}
}
