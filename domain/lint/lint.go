// Package lint warns of definitions that are valid, and that probably do not do what their author meant. A missing field reads as
// null, so a misspelt name raises no error, and silently changes what a rule decides.
package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/rules"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/domain/workflow"
)

// Warning is a doubt about one field of a definition.
type Warning struct {
	Field  string `json:"field"`
	Detail string `json:"detail"`
}

// Trigger checks a trigger against the declared record types. The warnings' fields begin with path.
func Trigger(path string, r *trigger.Rule, types record.DeclaredTypes) []Warning {
	c := checker{types: types}
	own, isKnown := shapeOfTrigger(r.Definition, types)
	if isKnown {
		c.own = []shape{own}
	} else if len(types) == 0 {
		return nil
	}
	definition := data.Parse(data.Encode(r.Definition))
	c.checkType(path+".type", typeNamedIn(definition))
	c.walk(path, "", definition, readsInTrigger)
	if watching := r.OnRecords(); watching != nil {
		for _, mismatch := range watching.Mismatches(types[watching.RecordType].Declared(), nil) {
			field, detail, _ := strings.Cut(mismatch, ": ")
			c.warn(path+"."+field, detail)
		}
	}
	return c.warnings
}

// Workflow checks a workflow's steps. A step's record can come from any of the workflow's triggers, so a field is doubted only if
// all of them lack it.
func Workflow(path string, d workflow.Definition, triggers []trigger.Definition, types record.DeclaredTypes) []Warning {
	c, own := checker{types: types}, shapesOfTriggers(triggers, types)
	if len(types)+len(own) == 0 {
		return nil
	}
	for i, step := range d.Steps {
		definition, at := data.Parse(data.Encode(step)), path+"."+workflow.StepField(i)
		c.checkType(at+".type", typeNamedIn(definition))
		for name, setting := range definition.ForEach {
			if c.own = own; name.Str == "where" { // A bulk step tests the records of its own type.
				c.own = c.shapesOf(typeNamedIn(definition))
			}
			c.walk(at+"."+name.Str, name.Str, setting, readsInStep)
		}
	}
	return c.warnings
}

type checker struct {
	types    record.DeclaredTypes
	own      []shape // what the variable record can be; empty if that is not known
	warnings []Warning
}

// walk checks what each text in a value reads. The function readsIn is given the text, and the name of the setting that holds it.
func (c *checker) walk(path, name string, value gjson.Result, readsIn func(name, text string) []rules.Read) {
	switch {
	case value.Type == gjson.String:
		for _, read := range readsIn(name, value.Str) {
			c.checkRead(path, read)
		}
	case value.IsArray():
		for i, element := range value.Array() {
			c.walk(fmt.Sprintf("%s[%d]", path, i), name, element, readsIn)
		}
	case value.IsObject():
		for key, member := range value.ForEach {
			c.walk(path+"."+key.Str, key.Str, member, readsIn)
		}
	}
}

func readsInTrigger(name, text string) []rules.Read {
	if name == "field" && !strings.HasPrefix(text, "@") {
		return []rules.Read{{Path: text}}
	} else if holdsCEL(name) {
		return rules.ReadsOf(text)
	}
	return nil
}

func readsInStep(name, text string) []rules.Read {
	if holdsCEL(name) && !strings.Contains(text, "{{") {
		return rules.ReadsOf(text)
	}
	return rules.ReadsOfTemplate(text)
}

// holdsCEL reports whether a setting holds plain CEL. Every kind of trigger and step names such settings in the same way.
func holdsCEL(name string) bool {
	lastWord := name[strings.LastIndex(name, "_")+1:]
	return slices.Contains([]string{"if", "key", "expression", "where", "until"}, lastWord)
}

func (c *checker) checkRead(path string, read rules.Read) {
	shapes := c.own
	if read.Type != "" {
		c.checkType(path, read.Type)
		shapes = c.shapesOf(read.Type)
	}
	if read.Path != "" && len(shapes) > 0 && !slices.ContainsFunc(shapes, func(s shape) bool { return s.has(read.Path) }) {
		c.warn(path, shapes[0].lacks(read.Path))
	}
}

func (c *checker) shapesOf(recordType string) []shape {
	if s, isKnown := shapeOfType(recordType, c.types); isKnown {
		return []shape{s}
	}
	return nil
}

// checkType warns of a type that is not declared, but only if a declared type has almost its name, because types need no
// declaration.
func (c *checker) checkType(path, name string) {
	of, err := data.ParseRecordType(name)
	if err != nil || c.types[of] != nil {
		return
	}
	var declared []string
	for other := range c.types {
		_, connectionIsNear := Nearest(of.Connection, []string{other.Connection})
		if _, typeIsNear := Nearest(of.Type, []string{other.Type}); connectionIsNear && typeIsNear {
			declared = append(declared, other.String())
		}
	}
	if nearest, _ := Nearest(name, declared); nearest != "" {
		c.warn(path, fmt.Sprintf("the record type %s is not declared; did you mean %s?", name, nearest))
	}
}

func (c *checker) warn(path, detail string) {
	if w := (Warning{path, detail}); !slices.Contains(c.warnings, w) {
		c.warnings = append(c.warnings, w)
	}
}

// typeNamedIn returns the connection/type of a trigger's or a step's settings.
func typeNamedIn(settings gjson.Result) string {
	return settings.Get("connection").Str + "/" + settings.Get("type").Str
}
