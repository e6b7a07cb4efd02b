package form

import (
	"maps"

	"github.com/a-h/templ"
	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/data"
)

// group edits a member that is an object. The member is left out if the object is empty.
type group struct {
	name string
	Part
}

// Within edits a member that is an object. The member is left out if the object is empty.
func Within(name string, members ...Part) Part { return group{name, Parts(members)} }

func (g group) fill(f Form, from gjson.Result) { g.Part.fill(f.In(g.name), data.Member(from, g.name)) }
func (g group) View(f Form) templ.Component    { return g.Part.View(f.In(g.name)) }

func (g group) read(f Form, into Object) error {
	members, err := Read(g.Part, f.In(g.name))
	if string(members) != "{}" {
		into[g.name] = members
	}
	return err
}

// optional is a group with a checkbox. While the box is ticked, the object is saved even if it is empty.
type optional struct {
	name    string
	members Part
	box     Flag
}

// Switched is like Within, with a checkbox that says whether the object is saved.
func Switched(name, label, hint string, members ...Part) Part {
	return optional{name, Parts(members), Flag{Name: name, Label: label, Hint: hint}}
}

// group returns the controls that the box shows. They keep their values while the box is not ticked.
func (o optional) group(f Form) Part {
	ticked := f.Get(o.name)
	return group{o.name, remembering{Only(ticked != "", Boxed("stack indented", o.members)), func(Form) string { return ticked }}}
}

func (o optional) fill(f Form, from gjson.Result) {
	if data.Member(from, o.name).IsObject() {
		f.set(o.name, "true")
	}
	o.group(f).fill(f, from)
}

func (o optional) read(f Form, into Object) error {
	if f.Get(o.name) == "" {
		return nil
	}
	into[o.name] = data.JSON("{}")
	return o.group(f).read(f, into)
}

func (o optional) View(f Form) templ.Component { return templ.Join(o.box.View(f), o.group(f).View(f)) }

// Depending is a part that is chosen from the values of earlier controls.
type Depending func(Form) Part

func (d Depending) fill(f Form, from gjson.Result) { d(f).fill(f, from) }
func (d Depending) read(f Form, into Object) error { return d(f).read(f, into) }

// View draws the controls.
func (d Depending) View(f Form) templ.Component { return d(f).View(f) }

// Cases chooses a part by the value of the named control. A value without a part shows nothing.
func Cases(name string, byValue map[string]Part) Part {
	return Depending(func(f Form) Part { return Only(byValue[f.Get(name)] != nil, byValue[f.Get(name)]) })
}

// Only returns the members if they are wanted, and otherwise an empty part.
func Only(wanted bool, members ...Part) Part {
	if !wanted {
		return Parts{}
	}
	return Parts(members)
}

// framed draws something around a part.
type framed struct {
	Part
	frame func(f Form, inner templ.Component) templ.Component
}

func (fr framed) View(f Form) templ.Component { return fr.frame(f, fr.Part.View(f)) }

// Boxed draws the members in an element with a CSS class.
func Boxed(class string, members ...Part) Part {
	return framed{Parts(members), func(_ Form, inner templ.Component) templ.Component { return box(class, inner) }}
}

// Beside draws the members side by side.
func Beside(members ...Part) Part { return Boxed("beside", members...) }

// Card draws the members in a card with a title.
func Card(title, hint string, members ...Part) Part {
	return framed{Parts(members), func(_ Form, inner templ.Component) templ.Component { return titled(title, hint, inner) }}
}

// Collapsible is a collapsible section. It starts closed unless one of its controls has a value.
func Collapsible(title string, members ...Part) Part {
	return framed{Parts(members), func(f Form, inner templ.Component) templ.Component {
		set, _ := Read(Parts(members), f)
		return fold(title, string(set) != "{}", inner)
	}}
}

// Static is a part that shows a component and edits nothing.
func Static(c templ.Component) Part {
	return framed{Parts{}, func(Form, templ.Component) templ.Component { return c }}
}

// Implied is a part that writes fixed members and has no control.
type Implied Object

func (Implied) fill(Form, gjson.Result) {}

// View draws the controls.
func (Implied) View(Form) templ.Component { return templ.NopComponent }

func (i Implied) read(_ Form, into Object) error {
	maps.Copy(into, i)
	return nil
}

// reshaped edits members in a different shape from the saved shape. The function spread converts to the editor's
// shape, and gather converts back.
type reshaped struct {
	Part
	spread func(from gjson.Result) data.JSON
	gather func(f Form, edited gjson.Result, into Object) error
}

// Reshaped returns a part that edits members in a different shape from the saved shape.
func Reshaped(p Part, spread func(from gjson.Result) data.JSON, gather func(f Form, edited gjson.Result, into Object) error) Part {
	return reshaped{p, spread, gather}
}

func (r reshaped) fill(f Form, from gjson.Result) { r.Part.fill(f, data.Parse(r.spread(from))) }

func (r reshaped) read(f Form, into Object) error {
	edited, err := Read(r.Part, f)
	if err != nil {
		return err
	}
	return r.gather(f, data.Parse(edited), into)
}
