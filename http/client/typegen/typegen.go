// Package typegen writes the types of the TypeScript and Python clients from the OpenAPI document.
//
// It covers only the operations that those clients call, so a change to any other route leaves its output as it is.
package typegen

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// operations are the ids of the operations that the clients call.
var operations = []string{"putRecord", "patchRecord", "deleteRecord", "getRecord", "writeRecords", "claim", "complete", "extend"}

// renamed holds the schemas whose names would hide a type of the language.
var renamed = map[string]string{"Record": "StoredRecord"}

const notice = "Generated from the OpenAPI document by `make client-types`. Do not edit."

// An object is a named schema, or the query parameters of an operation.
type object struct {
	name   string
	fields []field
}

type field struct {
	name, doc string
	required  bool
	schema    gjson.Result
	inline    string // the name for an object that the schema spells out in place, as it does for one that can be null
}

// A Language says how one programming language spells types.
type Language struct {
	// File is where the types go, relative to http/client.
	File string

	preamble string
	anyJSON  string
	scalars  map[string]string // by JSON Schema type
	list     string            // a format that takes the type of the items
	literal  func(values []string) string
	declare  func(out *strings.Builder, name string, fields []typedField)
}

type typedField struct {
	field
	typeName string
}

// Generate returns the text of the language's file.
func (l Language) Generate(document gjson.Result) (string, error) {
	objects, err := usedObjects(document)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	out.WriteString(l.preamble)
	for _, o := range objects {
		fields := make([]typedField, len(o.fields))
		for i, f := range o.fields {
			if fields[i].typeName, err = l.typeOf(f.schema, f.inline); err != nil {
				return "", fmt.Errorf("%s.%s: %w", o.name, f.name, err)
			}
			fields[i].field = f
		}
		l.declare(&out, o.name, fields)
	}
	return out.String(), nil
}

func (l Language) typeOf(schema gjson.Result, inline string) (string, error) {
	if ref := schema.Get("$ref"); ref.Exists() {
		return publicName(path.Base(ref.Str)), nil
	} else if schema.Get("oneOf").Exists() || schema.Get("anyOf").Exists() || schema.Get("allOf").Exists() {
		return "", unsupported(schema)
	} else if !schema.Get("type").Exists() {
		return l.anyJSON, nil
	}
	var choices []string
	if values := schema.Get("enum"); values.Exists() {
		for _, value := range values.Array() {
			if value.Type == gjson.Null {
				value.Raw = l.scalars["null"]
			}
			choices = append(choices, value.Raw)
		}
		return l.literal(choices), nil
	}
	for _, kind := range schema.Get("type").Array() {
		name, known := l.scalars[kind.Str]
		switch {
		case kind.Str == "array":
			item, err := l.typeOf(schema.Get("items"), "")
			if err != nil {
				return "", err
			}
			name = fmt.Sprintf(l.list, item)
		case kind.Str == "object" && inline != "":
			name = inline
		case !known:
			return "", unsupported(schema)
		}
		choices = append(choices, name)
	}
	return strings.Join(choices, " | "), nil
}

func unsupported(schema gjson.Result) error {
	return fmt.Errorf("the package typegen cannot write the schema %s yet", schema.Raw)
}

func publicName(schema string) string {
	if name, ok := renamed[schema]; ok {
		return name
	}
	return schema
}

// usedObjects returns the query parameters of the clients' operations, and the schemas that those operations refer
// to. Each schema comes after the schemas that it refers to.
func usedObjects(document gjson.Result) ([]object, error) {
	all := map[string]gjson.Result{}
	for _, methods := range document.Get("paths").ForEach {
		for _, operation := range methods.ForEach {
			all[operation.Get("operationId").Str] = operation
		}
	}
	c := collector{schemas: document.Get("components.schemas").Map(), seen: map[string]bool{}}
	for _, id := range operations {
		operation, ok := all[id]
		if !ok {
			return nil, fmt.Errorf("the document has no operation %s", id)
		}
		c.addQuery(id, operation)
		c.addReferences(operation)
	}
	return c.objects, nil
}

type collector struct {
	schemas map[string]gjson.Result
	seen    map[string]bool
	objects []object
}

func (c *collector) addQuery(id string, operation gjson.Result) {
	query := object{name: strings.ToUpper(id[:1]) + id[1:] + "Query"}
	for _, p := range operation.Get(`parameters.#(in=="query")#`).Array() {
		query.fields = append(query.fields, field{p.Get("name").Str, p.Get("description").Str, p.Get("required").Bool(), p.Get("schema"), ""})
	}
	if query.fields != nil {
		c.objects = append(c.objects, query)
	}
}

// addReferences adds each schema that is named anywhere within a part of the document.
func (c *collector) addReferences(part gjson.Result) {
	for key, value := range part.ForEach {
		if key.Str == "$ref" {
			c.addSchema(path.Base(value.Str))
		} else if value.Type == gjson.JSON {
			c.addReferences(value)
		}
	}
}

func (c *collector) addSchema(name string) {
	if c.seen[name] {
		return
	}
	c.seen[name] = true
	c.addReferences(c.schemas[name])
	c.addObject(publicName(name), c.schemas[name])
}

func (c *collector) addObject(name string, schema gjson.Result) {
	o, properties := object{name: name}, schema.Get("properties").Map()
	for _, property := range slices.Sorted(maps.Keys(properties)) {
		required := slices.ContainsFunc(schema.Get("required").Array(), func(r gjson.Result) bool { return r.Str == property })
		f := field{property, properties[property].Get("description").Str, required, properties[property], ""}
		if f.schema.Get("properties").Exists() {
			f.inline = name + strings.ToUpper(property[:1]) + property[1:]
			c.addObject(f.inline, f.schema)
		}
		o.fields = append(o.fields, f)
	}
	c.objects = append(c.objects, o)
}
