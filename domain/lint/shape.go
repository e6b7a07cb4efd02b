package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/provider"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/trigger"
)

// shape is the fields that a kind of record is known to have.
type shape struct {
	name   string
	remedy string
	fields []string // dotted paths
}

func shapeOfType(name string, types record.DeclaredTypes) (_ shape, isKnown bool) {
	of, _ := data.ParseRecordType(name)
	declared, s := types[of].Declared(), shape{name: name, remedy: "check the name, or declare the field"}
	for field := range declared.Columns() {
		if field != "" {
			s.fields = append(s.fields, field)
		}
	}
	// A field may be declared only to make it a reference or to index it, which says nothing of the other fields.
	for _, field := range declared.Fields {
		isKnown = isKnown || field.Type != "" || field == record.FieldDefinition{}
	}
	return s, isKnown
}

// shapeOfTrigger returns the shape of the records that a trigger watches: its record type, or its app event.
func shapeOfTrigger(d trigger.Definition, types record.DeclaredTypes) (_ shape, isKnown bool) {
	settings := data.Parse(d.Settings)
	app := provider.All[settings.Get("provider").Str]
	if app == nil {
		return shapeOfType(typeNamedIn(settings), types)
	}
	event, _ := app.Event(settings.Get("event").Str)
	s := shape{name: fmt.Sprintf("the event %s of %s", event.Name, app.Name), remedy: "GET /v1/providers lists its fields"}
	for _, field := range event.Fields {
		s.fields = append(s.fields, field.Name)
	}
	return s, len(s.fields) > 0
}

// shapesOfTriggers returns the shapes of the records that triggers give their runs, or nil if any of them is not known.
func shapesOfTriggers(triggers []trigger.Definition, types record.DeclaredTypes) (shapes []shape) {
	for _, d := range triggers {
		if s, isKnown := shapeOfTrigger(d, types); isKnown {
			shapes = append(shapes, s)
		} else if trigger.Kinds.Traits(d.Kind).Watches {
			return nil
		}
	}
	return shapes
}

// has reports whether a path is a field, holds a field, or lies within a field whose own members are not declared.
func (s shape) has(path string) bool { return s.firstUnknown(path) == "" }

// firstUnknown returns the shortest beginning of a path that the shape lacks, or "".
func (s shape) firstUnknown(path string) string {
	parent := ""
	for name := range strings.SplitSeq(path, ".") {
		members := s.membersOf(parent)
		if len(members) == 0 || parent != "" && data.IsNumber(name) {
			break
		} else if !slices.Contains(members, parent+name) {
			return parent + name
		}
		parent += name + "."
	}
	return ""
}

// membersOf returns the paths of the members of a field. The parent is "" for the record itself, and otherwise ends in a dot.
func (s shape) membersOf(parent string) (paths []string) {
	for _, field := range s.fields {
		if rest, isWithin := strings.CutPrefix(field, parent); isWithin {
			name, _, _ := strings.Cut(rest, ".")
			paths = append(paths, parent+name)
		}
	}
	return paths
}

func (s shape) lacks(path string) string {
	unknown := s.firstUnknown(path)
	nearest, isNear := Nearest(unknown, s.membersOf(unknown[:strings.LastIndex(unknown, ".")+1]))
	if isNear {
		return fmt.Sprintf("%s has no field %.80q; did you mean %q?", s.name, unknown, nearest)
	}
	return fmt.Sprintf("%s has no field %.80q, and the nearest is %q; %s", s.name, unknown, nearest, s.remedy)
}
