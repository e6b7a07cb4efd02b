// Package form describes, draws and decodes the forms that edit JSON definitions. It calls no handler.
//
// A form is a tree of parts. A part fills its controls from a definition, draws them, and reads them back, so each
// setting is declared once. A control is named by its path in the definition, and refusals use the same paths.
package form

import (
	"bytes"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/a-h/templ"
	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
)

// Form holds the values of an editor's controls, seen from one object of the definition. Unlike a definition, it
// can hold invalid values, such as a half-typed number.
type Form struct {
	Values url.Values
	Fault  *refusal.Error // shown beside the control that it names
	prefix string
}

func (f Form) path(name string) string { return f.prefix + name }

// All returns every value of the named control.
func (f Form) All(name string) []string { return f.Values[f.path(name)] }

// Get returns the value of the named control.
func (f Form) Get(name string) string       { return f.Values.Get(f.path(name)) }
func (f Form) set(name string, v ...string) { f.Values[f.path(name)] = v }

// In returns the form as seen from a nested object.
func (f Form) In(name string) Form {
	f.prefix += name + "."
	return f
}

// Carry gives a control that has just appeared the value of another control.
func (f Form) Carry(from, to string) {
	if !f.Values.Has(f.path(to)) {
		f.set(to, f.Get(from))
	}
}

// faultAt returns the form's fault if it is about the named control, or about a field inside that control.
func (f Form) faultAt(name string) *refusal.Error {
	if f.Fault != nil && IsWithin(f.Fault.Field, f.path(name)) {
		return f.Fault
	}
	return nil
}

// IsWithin reports whether path is outer, or names a field or an element inside outer.
func IsWithin(path, outer string) bool {
	rest, found := strings.CutPrefix(path, outer)
	return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// Object is a JSON object of the definition, while it is being read from the form.
type Object map[string]data.JSON

// Part is a group of an editor's controls, which edit members of one JSON object. The method fill sets the
// controls from a definition, read writes them back, and View draws them.
type Part interface {
	fill(f Form, from gjson.Result)
	read(f Form, into Object) error
	View(f Form) templ.Component
}

// Parts is a sequence of parts.
type Parts []Part

func (ps Parts) fill(f Form, from gjson.Result) {
	for _, p := range ps {
		p.fill(f, from)
	}
}

func (ps Parts) read(f Form, into Object) error {
	for _, p := range ps {
		if err := p.read(f, into); err != nil {
			return err
		}
	}
	return nil
}

// View draws the controls.
func (ps Parts) View(f Form) templ.Component {
	views := make([]templ.Component, len(ps))
	for i, p := range ps {
		views[i] = p.View(f)
	}
	return templ.Join(views...)
}

// Filled returns a form whose controls show a definition.
func Filled(p Part, definition data.JSON) Form {
	f := Form{Values: url.Values{}}
	p.fill(f, data.Parse(definition))
	return f
}

// Read returns the JSON object that a part's controls describe.
func Read(p Part, f Form) (data.JSON, error) {
	members := Object{}
	err := p.read(f, members)
	return data.Encode(members), err
}

// Decode reads a posted form that does not edit an existing definition.
func Decode[T any](p Part, posted url.Values) (into T, _ error) {
	read, err := Read(p, Form{Values: posted})
	if err != nil {
		return into, err
	}
	return into, refusal.OnLine(0, data.Decode(read, &into))
}

// Edit returns a definition with the changes that the user made in its editor.
func Edit(p Part, definition data.JSON, posted url.Values) (data.JSON, error) {
	edited, err := Read(p, Form{Values: posted})
	if err != nil {
		return nil, err
	}
	shown, err := Read(p, Filled(p, definition))
	if err != nil { // A draft may be too incomplete to read.
		shown = data.JSON("{}")
	}
	return changed(definition, shown, edited), nil
}

// changed applies to saved the difference between what the editor showed and what it sent back. So whatever the
// user did not touch stays as it was saved, even if no control can represent it.
func changed(saved, shown, edited data.JSON) data.JSON {
	switch {
	case bytes.Equal(shown, edited):
		return saved
	case bytes.Equal(shown, saved), saved.Kind() != '{', shown.Kind() != '{', edited.Kind() != '{':
		return edited
	}
	members, before, after := membersOf(saved), membersOf(shown), membersOf(edited)
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if members[name] = changed(members[name], before[name], after[name]); members[name] == nil {
			delete(members, name)
		}
	}
	return data.Encode(members)
}

func membersOf(value data.JSON) Object {
	members := Object{}
	for name, member := range data.Parse(value).ForEach {
		members[name.Str] = data.Raw(member)
	}
	return members
}

// Patch returns the merge patch that turns one JSON object into another.
func Patch(before, after data.JSON) data.JSON {
	old, patch := membersOf(before), Object{}
	for name := range old {
		patch[name] = data.JSON("null")
	}
	for name, value := range membersOf(after) {
		switch {
		case old[name] != nil && data.Equal(old[name], value):
			delete(patch, name)
		case old[name].Kind() == '{' && value.Kind() == '{':
			patch[name] = Patch(old[name], value)
		default:
			patch[name] = value
		}
	}
	return data.Encode(patch)
}

// Merge applies the difference between two definitions, before and after, to a third definition.
func Merge(onto, before, after data.JSON) data.JSON { return changed(onto, before, after) }
