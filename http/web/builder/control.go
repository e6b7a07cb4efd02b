package builder

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/a-h/templ"
	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/http/web/ui"
)

// control is one member, as text. It is left out while that is empty.
type control struct {
	ui.Input
	codec
	tall        bool
	selects     bool
	options     []ui.Option
	usual       bool // the first option is what holds if none is named
	suggestions []string
}

func text(name, label string) control {
	return control{Input: ui.Input{Name: name, Label: label}, codec: plainText}
}

// identifier is text that a machine reads.
func identifier(name, label string) control {
	c := text(name, label)
	c.Mono = true
	return c
}

func expression(name, label string) control { return identifier(name, label).lines() }

func document(name, label string) control { return expression(name, label).as(jsonText) }

func duration(name, label string) control { return text(name, label).as(durationText) }

func whole(name, label string) control {
	return text(name, label).as(wholeNumber).with("inputmode", "numeric")
}

func instant(name, label string) control { return text(name, label).as(minute).typed("datetime-local") }

func timeOfDay(name, label string) control { return text(name, label).as(clockText).typed("time") }

func zone(name, label string) control { return text(name, label).with("list", "zones") }

func oneOf(name, label string, options ...ui.Option) control {
	c := text(name, label)
	c.selects, c.options = true, options
	return c
}

// usually is a choice whose first option is the default.
func usually(name, label string, options ...ui.Option) control {
	c := oneOf(name, label, options...)
	c.usual = true
	return c
}

func (c control) as(with codec) control            { c.codec = with; return c }
func (c control) typed(as string) control          { c.Type = as; return c }
func (c control) lines() control                   { c.tall = true; return c }
func (c control) required() control                { c.Required = true; return c }
func (c control) hint(hint string) control         { c.Hint = hint; return c }
func (c control) example(text string) control      { c.Placeholder = text; return c }
func (c control) suggest(values ...string) control { c.suggestions = values; return c }

func (c control) with(attribute, value string) control {
	attributes := templ.Attributes{attribute: value}
	maps.Copy(attributes, c.Attrs)
	c.Attrs = attributes
	return c
}

// asBrowsersSend makes of a text what a page would, so that one which nobody touched reads as unchanged.
var asBrowsersSend = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "\uFFFD")

func (c control) fill(f form, from gjson.Result) {
	if value := data.Member(from, c.Name); value.Exists() {
		f.set(c.Name, asBrowsersSend.Replace(c.spell(value)))
	}
}

func (c control) read(f form, into object) error {
	if text := asBrowsersSend.Replace(f.get(c.Name)); text != "" {
		value, err := c.parse(text)
		if err != nil {
			return refusal.Within(f.path(c.Name), err)
		} else if value != nil {
			into[c.Name] = value
		}
	}
	return nil
}

func (c control) view(f form) templ.Component {
	var fault *refusal.Error
	if c.Value = f.get(c.Name); c.Value != "" {
		fault = f.faultAt(c.Name)
	}
	c.Name, c.tall = f.path(c.Name), c.tall || strings.Contains(c.Value, "\n")
	if c = c.with("id", "control-"+c.Name); fault != nil {
		c = c.with("aria-invalid", "true")
	}
	if len(c.suggestions) > 0 {
		c = c.with("list", "suggestions-"+c.Name)
	}
	return c.draw(fault)
}

// offered has the value among the options, whatever it is. A default is sent only if it was named before.
func (c control) offered() []ui.Option {
	options := including(c.options, c.Value)
	if c.usual && options[0].Value != c.Value {
		options[0].Value = ""
	}
	return options
}

func including(options []ui.Option, values ...string) []ui.Option {
	options = slices.Clone(options)
	for _, value := range values {
		if value != "" && !slices.ContainsFunc(options, func(o ui.Option) bool { return o.Value == value }) {
			options = append(options, option(value, value))
		}
	}
	return options
}

// steering is a control that is no member itself, but decides which others there are.
type steering struct {
	control
	of func(gjson.Result) string
}

func (s steering) fill(f form, from gjson.Result) { f.set(s.Name, s.of(from)) }
func (steering) read(form, object) error          { return nil }

// naming asks for the name of a new thing, which is not part of its definition.
func naming(example string) part {
	return steering{identifier("name", "Name").example(example).required().hint("Without spaces. It cannot be changed later."), func(gjson.Result) string { return "" }}
}

// flag is a member that is true or false, and left out while it is as usual.
type flag struct {
	name, label, hint string
	usual             bool
}

func (g flag) fill(f form, from gjson.Result) {
	if value := data.Member(from, g.name); value.Bool() || !value.Exists() && g.usual {
		f.set(g.name, "true")
	}
}

func (g flag) read(f form, into object) error {
	if ticked := f.get(g.name) != ""; ticked != g.usual {
		into[g.name] = data.JSON(strconv.FormatBool(ticked))
	}
	return nil
}

func (g flag) view(f form) templ.Component {
	name := f.path(g.name)
	return ui.Checkbox(ui.Input{Name: name, Label: g.label, Hint: g.hint, Attrs: templ.Attributes{"id": "control-" + name}}, f.get(g.name) != "")
}

// ticks is a list of those options that are ticked.
type ticks struct {
	name, label string
	options     []ui.Option
	usual       []string
	spell       func(string) string // nil if an option has one spelling
}

func (t ticks) fill(f form, from gjson.Result) {
	var ticked []string
	for _, value := range data.Member(from, t.name).Array() {
		if ticked = append(ticked, value.Str); t.spell != nil {
			ticked[len(ticked)-1] = t.spell(value.Str)
		}
	}
	if ticked == nil {
		ticked = t.usual
	}
	f.set(t.name, ticked...)
}

func (t ticks) read(f form, into object) error {
	place := func(value string) int {
		return slices.IndexFunc(t.options, func(o ui.Option) bool { return o.Value == value })
	}
	into[t.name] = data.Encode(slices.Compact(slices.SortedFunc(slices.Values(f.all(t.name)), func(a, b string) int {
		return cmp.Or(place(a)-place(b), cmp.Compare(a, b))
	})))
	return nil
}
