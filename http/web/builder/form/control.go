package form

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

// Control edits one member of a JSON object as text. The member is left out if the text is empty.
type Control struct {
	ui.Input
	codec
	tall        bool
	selects     bool
	options     []ui.Option
	usual       bool // the first option is the default
	suggestions []string
}

// Text is a control for one line of text.
func Text(name, label string) Control {
	return Control{Input: ui.Input{Name: name, Label: label}, codec: plainText}
}

// Identifier is a control for text that a machine reads.
func Identifier(name, label string) Control {
	c := Text(name, label)
	c.Mono = true
	return c
}

// Expression is a control for an expression, which may have several lines.
func Expression(name, label string) Control { return Identifier(name, label).Lines() }

// Document is a control for a JSON value.
func Document(name, label string) Control { return Expression(name, label).as(jsonText) }

// Duration is a control for a length of time, such as 90s.
func Duration(name, label string) Control { return Text(name, label).as(durationText) }

// Integer is a control for a whole number.
func Integer(name, label string) Control {
	return Text(name, label).as(wholeNumber).With("inputmode", "numeric")
}

// Instant is a control for a date and a time, to the minute.
func Instant(name, label string) Control { return Text(name, label).as(minute).Typed("datetime-local") }

// TimeOfDay is a control for a time such as 09:00.
func TimeOfDay(name, label string) Control { return Text(name, label).as(clockText).Typed("time") }

// Zone is a control for a time zone. The page must also draw Zones.
func Zone(name, label string) Control { return Text(name, label).With("list", "zones") }

// OneOf is a choice among options.
func OneOf(name, label string, options ...ui.Option) Control {
	c := Text(name, label)
	c.selects, c.options = true, options
	return c
}

// WithDefault is a choice whose first option is the default.
func WithDefault(name, label string, options ...ui.Option) Control {
	c := OneOf(name, label, options...)
	c.usual = true
	return c
}

func (c Control) as(with codec) Control { c.codec = with; return c }

// Typed sets the HTML type of the control's input.
func (c Control) Typed(as string) Control { c.Type = as; return c }

// Lines makes the control a text area.
func (c Control) Lines() Control { c.tall = true; return c }

// Required marks the control as one that must be filled in.
func (c Control) Required() Control { c.Input.Required = true; return c }

// Hint sets the help that is shown with the control.
func (c Control) Hint(hint string) Control { c.Input.Hint = hint; return c }

// Example sets the control's placeholder.
func (c Control) Example(text string) Control { c.Placeholder = text; return c }

// Suggest sets the values that the browser offers while the user types.
func (c Control) Suggest(values ...string) Control { c.suggestions = values; return c }

// TextList makes the control edit a list of texts, with one text on each line.
func (c Control) TextList() Control { return c.as(linesOf(textValue)) }

// WholeNumber makes the control save its text as a whole number.
func (c Control) WholeNumber() Control { return c.as(wholeNumber) }

// With sets an HTML attribute, unless the control already has that attribute.
func (c Control) With(attribute, value string) Control {
	attributes := templ.Attributes{attribute: value}
	maps.Copy(attributes, c.Attrs)
	c.Attrs = attributes
	return c
}

// asBrowsersSend changes text as a browser does when it posts a form, so that text which nobody edited compares as
// unchanged.
var asBrowsersSend = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "\uFFFD")

// NormalizeText changes text as a browser does when it posts a form.
func NormalizeText(text string) string { return asBrowsersSend.Replace(text) }

func (c Control) fill(f Form, from gjson.Result) {
	if value := data.Member(from, c.Name); value.Exists() {
		f.set(c.Name, asBrowsersSend.Replace(c.format(value)))
	}
}

func (c Control) read(f Form, into Object) error {
	if text := asBrowsersSend.Replace(f.Get(c.Name)); text != "" {
		value, err := c.parse(text)
		if err != nil {
			return refusal.Within(f.path(c.Name), err)
		} else if value != nil {
			into[c.Name] = value
		}
	}
	return nil
}

// View draws the controls.
func (c Control) View(f Form) templ.Component {
	var fault *refusal.Error
	if c.Value = f.Get(c.Name); c.Value != "" {
		fault = f.faultAt(c.Name)
	}
	c.Name, c.tall = f.path(c.Name), c.tall || strings.Contains(c.Value, "\n")
	if c = c.With("id", "control-"+c.Name); fault != nil {
		c = c.With("aria-invalid", "true")
	}
	if len(c.suggestions) > 0 {
		c = c.With("list", "suggestions-"+c.Name)
	}
	return c.draw(fault)
}

// offered returns the options, and adds the current value if it is not among them. The default option posts an
// empty value, unless the definition already names the default.
func (c Control) offered() []ui.Option {
	options := Including(c.options, c.Value)
	if c.usual && options[0].Value != c.Value {
		options[0].Value = ""
	}
	return options
}

// Including returns the options, with one more option for each value that is not among them.
func Including(options []ui.Option, values ...string) []ui.Option {
	options = slices.Clone(options)
	for _, value := range values {
		if value != "" && !slices.ContainsFunc(options, func(o ui.Option) bool { return o.Value == value }) {
			options = append(options, Option(value, value))
		}
	}
	return options
}

// selector is a control that is not saved as a member. It decides which other controls are shown.
type selector struct {
	Control
	of func(gjson.Result) string
}

// Selector returns a control that is not saved as a member. The function of finds its value in a definition.
func Selector(c Control, of func(gjson.Result) string) Part { return selector{c, of} }

func (s selector) fill(f Form, from gjson.Result) { f.set(s.Name, s.of(from)) }
func (selector) read(Form, Object) error          { return nil }

// Name asks for the name of a new trigger, workflow, account or secret. The name is not part of the
// definition.
func Name(example string) Part {
	return selector{Identifier("name", "Name").Example(example).Required().Hint("Without spaces. It cannot be changed later."), func(gjson.Result) string { return "" }}
}

// Flag is a checkbox for a boolean member. The member is left out while it has its default value.
type Flag struct {
	Name, Label, Hint string
	Default           bool
}

func (g Flag) fill(f Form, from gjson.Result) {
	if value := data.Member(from, g.Name); value.Bool() || !value.Exists() && g.Default {
		f.set(g.Name, "true")
	}
}

func (g Flag) read(f Form, into Object) error {
	if ticked := f.Get(g.Name) != ""; ticked != g.Default {
		into[g.Name] = data.JSON(strconv.FormatBool(ticked))
	}
	return nil
}

// View draws the controls.
func (g Flag) View(f Form) templ.Component {
	name := f.path(g.Name)
	return ui.Checkbox(ui.Input{Name: name, Label: g.Label, Hint: g.Hint, Attrs: templ.Attributes{"id": "control-" + name}}, f.Get(g.Name) != "")
}

// Checkboxes edits a list of texts, with one box for each option.
type Checkboxes struct {
	Name, Label string
	Options     []ui.Option
	Default     []string
	Optional    bool                // the member is left out if no box is ticked
	Format      func(string) string // maps other spellings to an option's value; nil if there are none
}

func (t Checkboxes) fill(f Form, from gjson.Result) {
	var ticked []string
	for _, value := range data.Member(from, t.Name).Array() {
		if ticked = append(ticked, value.Str); t.Format != nil {
			ticked[len(ticked)-1] = t.Format(value.Str)
		}
	}
	if ticked == nil {
		ticked = t.Default
	}
	f.set(t.Name, ticked...)
}

func (t Checkboxes) read(f Form, into Object) error {
	if t.Optional && len(f.All(t.Name)) == 0 {
		return nil
	}
	place := func(value string) int {
		return slices.IndexFunc(t.Options, func(o ui.Option) bool { return o.Value == value })
	}
	into[t.Name] = data.Encode(slices.Compact(slices.SortedFunc(slices.Values(f.All(t.Name)), func(a, b string) int {
		return cmp.Or(place(a)-place(b), cmp.Compare(a, b))
	})))
	return nil
}

// Option returns an option of a choice.
func Option(value, label string) ui.Option { return ui.Option{Value: value, Label: label} }
