package configfile

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/lint"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/rules"
	"github.com/onset-engine/onset/domain/yamljson"
)

const variablesSection = "variables"

// Values are the flags that set variables. A later value replaces an earlier one, and --var replaces the files' values.
type Values struct {
	Var     []string `sep:"none" placeholder:"NAME=VALUE" help:"Set a variable that the files declare. Repeatable."`
	VarFile []string `sep:"none" placeholder:"FILE" help:"Set variables from a YAML file of NAME: VALUE lines. Repeatable."`
}

type variable struct {
	declared Place
	kind     data.FieldType // empty if neither a type nor a default says
	value    data.JSON
	isRaw    bool // the value is text from the command line, and has no type
}

// variables are the declared variables by name.
type variables map[string]*variable

var (
	variableName = regexp.MustCompile(`^[A-Za-z_][\w-]*$`)
	// variableUse matches ${NAME}, and $${NAME}, which stands for those characters themselves.
	variableUse = regexp.MustCompile(`\$?\$\{[A-Za-z_][\w-]*\}`)

	variableKinds = []data.FieldType{data.TypeText, data.TypeNumber, data.TypeBoolean, data.TypeList, data.TypeObject}
)

// resolveVariables reads the declarations, and gives every variable its value.
func resolveVariables(sections []section, given Values) (variables, error) {
	vars := variables{}
	var mistakes []error
	for _, s := range sections {
		if s.Name() == variablesSection {
			mistakes = append(mistakes, vars.declareAll(s))
		}
	}
	if err := errors.Join(mistakes...); err != nil {
		return nil, err
	}
	for _, file := range given.VarFile {
		mistakes = append(mistakes, vars.setFromFile(file))
	}
	for _, flag := range given.Var {
		mistakes = append(mistakes, vars.setFromFlag(flag))
	}
	if err := errors.Join(mistakes...); err != nil {
		return nil, err
	}
	for _, name := range vars.names() {
		if v := vars[name]; v.value == nil {
			mistakes = append(mistakes, exit.Refusedf("%s: the variable %s has no value; set it with --var %[2]s=VALUE or --var-file, or give it a default", v.declared, name))
		}
	}
	return vars, errors.Join(mistakes...)
}

func (vars variables) names() []string { return slices.Sorted(maps.Keys(vars)) }

// declareAll reads a section of names with their declarations, or a list of names.
func (vars variables) declareAll(s section) error {
	named, err := yamljson.Members(s.Value)
	if list := yamljson.Resolved(s.Value); list.Kind == yaml.SequenceNode {
		err = nil
		for _, name := range list.Content {
			named = append(named, yamljson.Member{Key: name, Value: &yaml.Node{Kind: yaml.ScalarNode}})
		}
	}
	mistakes := []error{exit.InFile(s.file, refusal.Within(variablesSection, err))}
	for _, m := range named {
		mistakes = append(mistakes, exit.InFile(s.file, refusal.Within(strings.TrimSuffix(variablesSection+"."+m.Name(), "."), vars.declare(s.file, m))))
	}
	return errors.Join(mistakes...)
}

func (vars variables) declare(file string, m yamljson.Member) error {
	if !variableName.MatchString(m.Name()) {
		return yamljson.MistakeAt(m.Key, "a variable's name has only letters, digits, _ and -, and does not begin with a digit")
	} else if other := vars[m.Name()]; other != nil {
		return yamljson.MistakeAt(m.Key, "is declared at %s too; keep one", other.declared)
	}
	v, fallback := &variable{declared: Place{file, m.Key.Line}}, m.Value
	if vars[m.Name()] = v; yamljson.Resolved(m.Value).Kind == yaml.MappingNode {
		var err error
		if fallback, err = v.readSettings(m.Value); err != nil {
			return err
		}
	}
	if fallback == nil || yamljson.IsNull(fallback) {
		return nil
	} else if err := v.set(fallback); err != nil {
		return err
	} else if variableUse.Match(v.value) {
		return yamljson.MistakeAt(fallback, "a default cannot use a variable; join the two where they are used")
	}
	v.kind = kindOf(v.value)
	return nil
}

// readSettings reads the long form of a declaration, and returns its default, if it has one.
func (v *variable) readSettings(node *yaml.Node) (fallback *yaml.Node, _ error) {
	settings, err := yamljson.Members(node)
	for _, setting := range settings {
		switch setting.Name() {
		case "default":
			fallback = setting.Value
		case "type":
			if v.kind = data.FieldType(yamljson.Resolved(setting.Value).Value); !slices.Contains(variableKinds, v.kind) {
				return nil, yamljson.MistakeAt(setting.Key, "the type is text, number, boolean, list or object")
			}
		case "description":
		default:
			return nil, yamljson.MistakeAt(setting.Key, "%.60q is not a setting of a variable; use default, type or description", setting.Name())
		}
	}
	return fallback, err
}

func (v *variable) set(node *yaml.Node) error {
	if node = yamljson.Resolved(node); yamljson.IsNull(node) {
		return yamljson.MistakeAt(node, "has no value%s", terminal.If(v.kind == "" || v.kind == data.TypeText, `; for empty text, write ""`))
	} else if v.isRaw = false; v.kind == data.TypeText && node.Kind == yaml.ScalarNode && !strings.HasPrefix(strings.TrimPrefix(node.Tag, "!!"), "!") {
		v.value = data.AppendText(nil, node.Value)
		return nil
	}
	value, err := yamljson.Value(node)
	if err != nil {
		return err
	} else if v.kind != "" && kindOf(value) != v.kind {
		return yamljson.MistakeAt(node, "has the type %s, and the value is %s", v.kind, data.Describe(data.Parse(value)))
	}
	v.value = value
	return nil
}

func kindOf(value data.JSON) data.FieldType {
	switch value.Kind() {
	case '"':
		return data.TypeText
	case '0':
		return data.TypeNumber
	case '[':
		return data.TypeList
	case '{':
		return data.TypeObject
	}
	return data.TypeBoolean
}

func (vars variables) undeclared(name string) string {
	return fmt.Sprintf("the files declare no variable %.60q%s", name, cmp.Or(lint.Suggestion(name, vars.names()), "; declare it under variables"))
}

func (vars variables) setFromFile(file string) error {
	values, err := readFile(file)
	mistakes := []error{err}
	for _, s := range values {
		if v := vars[s.Name()]; v == nil {
			mistakes = append(mistakes, exit.InFile(file, yamljson.MistakeAt(s.Key, "%s", vars.undeclared(s.Name()))))
		} else {
			mistakes = append(mistakes, exit.InFile(file, refusal.Within(s.Name(), v.set(s.Value))))
		}
	}
	return errors.Join(mistakes...)
}

func (vars variables) setFromFlag(flag string) error {
	name, text, isPair := strings.Cut(flag, "=")
	switch v := vars[name]; {
	case !isPair || !utf8.ValidString(flag):
		return exit.Usagef("--var %.60s: write it like --var NAME=VALUE, in UTF-8", name)
	case v == nil:
		return exit.Refusedf("--var: %s", vars.undeclared(name))
	case v.kind == "" || v.kind == data.TypeText:
		v.value, v.isRaw = data.AppendText(nil, text), v.kind == ""
	default:
		if roots, err := yamljson.Documents([]byte(text)); err != nil || len(roots) != 1 || v.set(roots[0]) != nil {
			return exit.Refusedf("--var: %s has the type %s, and %.60q is not of that type", name, v.kind, text)
		}
	}
	return nil
}

// substitution replaces the uses of variables in parsed YAML. So a value can never change the structure around it.
type substitution struct {
	variables
	warnings []Warning
}

// in changes a section in place. Files that declare no variable are left as they are.
func (s *substitution) in(of section) error {
	if len(s.variables) == 0 {
		return nil
	}
	return exit.InFile(of.file, s.replace(of.file, of.Value, false))
}

func (s *substitution) replace(file string, node *yaml.Node, isKey bool) (err error) {
	for i, child := range node.Content {
		err = cmp.Or(err, s.replace(file, child, node.Kind == yaml.MappingNode && i%2 == 0))
	}
	if node.Kind != yaml.ScalarNode || node.ShortTag() != "!!str" || !variableUse.MatchString(node.Value) {
		return err
	} else if v := s.variables[nameIn(node.Value)]; v != nil && !isKey && node.Value == "${"+nameIn(node.Value)+"}" {
		v.standIn(node)
		return nil
	}
	node.Style, node.Value = yaml.DoubleQuotedStyle, variableUse.ReplaceAllStringFunc(node.Value, func(use string) string {
		switch v := s.variables[nameIn(use)]; {
		case strings.HasPrefix(use, "$$"):
			return use[1:]
		case v == nil:
			s.warnings = append(s.warnings, Warning{Place: Place{file, node.Line}, Detail: use + " stays as it is, because " + s.undeclared(nameIn(use))})
			return use
		default:
			return rules.AsText(v.value)
		}
	})
	if len(node.Value) > data.MaxSize {
		return yamljson.MistakeAt(node, "with its variables, the text is over the limit of 1 MiB")
	}
	return nil
}

func nameIn(use string) string { return strings.Trim(use, "${}") }

// standIn puts the value in the place of a node that is one use and nothing else. Text without a type is read as a number or a
// boolean if it looks like one, and the use is not in quotes.
func (v *variable) standIn(node *yaml.Node) {
	value := data.Parse(v.value)
	if plain := data.JSON(value.Str); v.isRaw && node.Style == 0 && plain.IsValid() && slices.Contains([]gjson.Type{gjson.Number, gjson.True, gjson.False}, data.Parse(plain).Type) {
		value = data.Parse(plain)
	}
	line := node.Line
	*node = *yamljson.NodeOf(value)
	setLines(node, line)
}

func setLines(node *yaml.Node, line int) {
	node.Line = line
	for _, child := range node.Content {
		setLines(child, line)
	}
}
