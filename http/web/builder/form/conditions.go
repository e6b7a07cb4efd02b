package form

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/a-h/templ"
	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/http/web/ui"
)

// FieldTypes holds the types of the fields that conditions can name, by dotted path. An empty type means unknown.
type FieldTypes map[string]data.FieldType

// valueKind holds the operators and the codec that a condition offers for one type of field.
type valueKind struct {
	label     string
	operators []string
	codec
}

var (
	equality = []string{"is", "is_not"}
	among    = []string{"one_of", "not_one_of"}
	ordering = []string{"gt", "gte", "lt", "lte"}
	presence = []string{"exists", "not_exists", "blank", "not_blank"}
	contains = []string{"contains"}

	valueTypes = []data.FieldType{"", data.TypeText, data.TypeNumber, data.TypeDate, data.TypeBoolean, data.TypeList, data.TypeObject}
	valueKinds = map[data.FieldType]valueKind{
		"":               {"Any", slices.Concat(equality, among, ordering, contains, presence), anyValue},
		data.TypeText:    {"Text", slices.Concat(equality, among, contains, presence), textValue},
		data.TypeNumber:  {"Number", slices.Concat(equality, among, ordering, presence), numberValue},
		data.TypeDate:    {"Date", slices.Concat(equality, ordering, presence), dateValue},
		data.TypeBoolean: {"Boolean", slices.Concat(equality, presence), anyValue},
		data.TypeList:    {"List", slices.Concat(contains, presence), anyValue},
		data.TypeObject:  {"Object", presence, anyValue},
	}

	operatorWords = map[string]string{
		"is": "is", "is_not": "is not", "one_of": "is one of", "not_one_of": "is none of", "contains": "contains",
		"gt": "is above", "gte": "is at least", "lt": "is below", "lte": "is at most",
		"exists": "is set", "not_exists": "is not set", "blank": "is blank", "not_blank": "is not blank",
	}
	dateWords = map[string]string{"gt": "is after", "gte": "is not before", "lt": "is before", "lte": "is not after"}
)

// Conditions edits the trigger's `when`. The parts in more edit its other members.
func Conditions(fields FieldTypes, more ...Part) Part {
	match := WithDefault("match", "They are met when", Option("all", "all of them hold"), Option("any", "any of them holds"))
	return Within("when",
		Rows{Name: "conditions", Noun: "condition", Row: condition(fields), Seed: `{"op":"is"}`},
		Depending(func(f Form) Part { return Only(len(f.All("conditions")) > 0, Boxed("narrow", match)) }),
		Parts(more),
	)
}

func condition(fields FieldTypes) Part {
	var types []ui.Option
	for _, t := range valueTypes {
		types = append(types, Option(string(t), valueKinds[t].label))
	}
	return Boxed("condition",
		Identifier("field", "Field").Required().Suggest(slices.Sorted(maps.Keys(fields))...),
		typeChoice{OneOf("type", "Holds", types...), fields},
		Depending(operator), Depending(operand),
	)
}

// typeChoice is the control for the type of a condition's value. It is set to the field's type whenever the user
// names another field, and the user can then change it.
type typeChoice struct {
	Control
	fields FieldTypes
}

func (t typeChoice) fill(f Form, from gjson.Result) {
	values := []gjson.Result{from.Get("value")}
	if slices.Contains(among, from.Get("op").Str) {
		values = from.Get("value").Array()
	}
	if len(values) == 0 || !values[0].Exists() {
		return
	}
	f.set("typed", from.Get("field").Str)
	common := typeOf(values[0])
	alike := !slices.ContainsFunc(values, func(v gjson.Result) bool { return typeOf(v) != common })
	if alike && slices.Contains(valueKinds[common].operators, from.Get("op").Str) {
		f.set("type", string(common))
	}
}

func (t typeChoice) read(f Form, _ Object) error {
	t.follow(f)
	return nil
}

func (t typeChoice) View(f Form) templ.Component {
	t.follow(f)
	return templ.Join(t.Control.View(f), ui.Hidden(f.path("typed"), f.Get("typed")))
}

func (t typeChoice) follow(f Form) {
	if known := t.fields[f.Get("field")]; known != "" && f.Get("typed") != f.Get("field") {
		f.set("typed", f.Get("field"))
		f.set("type", string(known))
		if operators := valueKinds[known].operators; !slices.Contains(operators, f.Get("op")) {
			f.set("op", operators[0])
		}
	}
}

func typeOf(v gjson.Result) data.FieldType {
	for _, t := range []data.FieldType{data.TypeDate, data.TypeText, data.TypeNumber, data.TypeBoolean, data.TypeList, data.TypeObject} {
		if v.Type != gjson.Null && t.Accepts(v) {
			return t
		}
	}
	return ""
}

func kindOf(f Form) (data.FieldType, valueKind) {
	t := data.FieldType(f.Get("type"))
	if kind, known := valueKinds[t]; known {
		return t, kind
	}
	return "", valueKinds[""]
}

func operator(f Form) Part {
	t, kind := kindOf(f)
	options := Including(ui.Options(kind.operators...), f.Get("op"))
	for i, o := range options {
		if options[i].Label = cmp.Or(operatorWords[o.Value], o.Value); t == data.TypeDate {
			options[i].Label = cmp.Or(dateWords[o.Value], options[i].Label)
		}
	}
	return OneOf("op", "Test", options...)
}

func operand(f Form) Part {
	switch t, kind := kindOf(f); {
	case slices.Contains(presence, f.Get("op")):
		return Parts{}
	case slices.Contains(among, f.Get("op")):
		return Text("value", "One on each line").Lines().as(linesOf(kind.codec)).Required()
	case t == data.TypeBoolean:
		return OneOf("value", "Value", ui.Options("true", "false")...).as(kind.codec).Example("Choose…").Required()
	case t == data.TypeDate:
		return Text("value", "Value").as(kind.codec).Example("2027-01-31").Required()
	default:
		return Text("value", "Value").as(kind.codec).Required()
	}
}

// AddFieldsOf adds the fields of a record. It limits their number and depth, to keep the list of suggestions
// usable.
func (fields FieldTypes) AddFieldsOf(prefix string, record gjson.Result) {
	const mostFields, deepest = 200, 2
	for name, value := range record.ForEach {
		if path := prefix + name.Str; len(fields) < mostFields && !strings.Contains(name.Str, ".") {
			if fields[path] = cmp.Or(fields[path], typeOf(value)); value.IsObject() && strings.Count(path, ".") < deepest {
				fields.AddFieldsOf(path+".", value)
			}
		}
	}
}
