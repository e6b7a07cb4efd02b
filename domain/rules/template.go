package rules

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
)

// Template is text that is literal except for {{ CEL }}.
type Template struct {
	Uses
	literals    []string // one more than there are expressions
	expressions []*Expression
}

// CompileTemplate compiles every expression in text.
func CompileTemplate(place Place, text string) (*Template, error) {
	t := &Template{}
	for {
		literal, rest, found := strings.Cut(text, "{{")
		t.literals = append(t.literals, literal)
		if !found {
			return t, nil
		}
		expression, after, err := compileEnclosed(place, rest)
		if err != nil {
			return nil, err
		}
		t.expressions, text = append(t.expressions, expression), after
		if err := t.AddWithin(expression.Uses); err != nil {
			return nil, err
		}
	}
}

// compileEnclosed compiles the expression before the closing }}, and returns the rest of the text. The
// first }} may belong to a nested map or a string, so later ones are tried too.
func compileEnclosed(place Place, text string) (*Expression, string, error) {
	const mostTries = 32
	var first error
	for end, tries := 0, 0; tries < mostTries; end, tries = end+1, tries+1 {
		next := strings.Index(text[end:], "}}")
		if next < 0 {
			break
		}
		end += next
		expression, err := Compile(place, strings.TrimSpace(text[:end]))
		if err == nil {
			return expression, text[end+len("}}"):], nil
		}
		if first == nil {
			first = err
		}
	}
	if first == nil {
		first = ErrExpression.Because("{{ is never closed; add }}, or write {{ '{{' }} for the characters themselves")
	}
	return nil, "", first
}

// Prefix is the literal text before the first expression.
func (t *Template) Prefix() string { return t.literals[0] }

// Sample is the text with one value in place of every expression.
func (t *Template) Sample(value string) string { return strings.Join(t.literals, value) }

// IsLiteral reports whether there is no expression.
func (t *Template) IsLiteral() bool { return len(t.expressions) == 0 }

// IsExpression reports whether the text is one expression and nothing else.
func (t *Template) IsExpression() bool {
	return len(t.expressions) == 1 && t.literals[0] == "" && t.literals[1] == ""
}

// Literals returns the text around the expressions. There is one more of them than there are expressions.
func (t *Template) Literals() []string { return t.literals }

// Source returns the text of an expression.
func (t *Template) Source(i int) string { return t.expressions[i].Source }

// ReadsSteps reports whether an expression reads the results of earlier steps.
func (t *Template) ReadsSteps(i int) bool { return t.expressions[i].Steps }

// Text renders the template, passing each value through escape.
func (t *Template) Text(scope *Scope, escape func(string) (string, error)) (string, error) {
	return t.Render(scope, func(_ int, value data.JSON) (string, error) { return escape(AsText(value)) })
}

// Render renders the template. The function write is given each expression's number and value, and returns its text.
func (t *Template) Render(scope *Scope, write func(i int, value data.JSON) (string, error)) (string, error) {
	var text strings.Builder
	for i, expression := range t.expressions {
		value, err := expression.reveal(scope)
		if err != nil {
			return "", err
		}
		written, err := write(i, value)
		if err != nil {
			return "", fmt.Errorf("{{ %s }}: %w", expression.Source, err)
		}
		text.WriteString(t.literals[i])
		if text.WriteString(written); text.Len() > maxResult {
			return "", errResultTooLarge
		}
	}
	return text.String() + t.literals[len(t.expressions)], nil
}

// Verbatim is the escape that changes nothing.
func Verbatim(text string) (string, error) { return text, nil }

// Value renders the template as JSON. A template that is a single expression keeps the type of its
// value.
func (t *Template) Value(scope *Scope) (data.JSON, error) {
	if t.IsExpression() {
		return t.expressions[0].reveal(scope)
	}
	text, err := t.Text(scope, Verbatim)
	return data.AppendText(nil, text), err
}

// reveal evaluates one expression of a template, and notes the value if it was made from a secret. All
// the template expressions of one scope share the limits of a single evaluation.
func (e *Expression) reveal(scope *Scope) (data.JSON, error) {
	value, err := e.Value(scope)
	scope.rendered.cost += scope.meter.cost
	if affordable := scope.rendered.pay(scope.meter.work + len(value)); err == nil && (!affordable || scope.rendered.cost > maxCost) {
		err = errors.New("the step's expressions together are over the limits of one evaluation")
	}
	if err != nil {
		return nil, fmt.Errorf("{{ %s }}: %w", e.Source, err)
	}
	if len(e.Secrets) > 0 {
		scope.Revealed = append(scope.Revealed, AsText(value))
	}
	return value, nil
}

// AsText returns a string unchanged, null as "", and any other value as JSON.
func AsText(value data.JSON) string {
	switch v := data.Parse(value); v.Type {
	case gjson.String, gjson.Null:
		return v.Str
	default:
		return v.Raw
	}
}

// Document is JSON whose strings are templates. Member names are always literal.
type Document struct {
	Uses
	literals  [][]byte // JSON text around the templates
	templates []*Template
}

// CompileDocument compiles every string in a compact JSON value.
func CompileDocument(place Place, value data.JSON) (*Document, error) {
	d := &Document{literals: [][]byte{nil}}
	return d, d.compile(place, data.Parse(value))
}

func (d *Document) compile(place Place, v gjson.Result) error {
	switch {
	case !strings.Contains(v.Raw, "{{") && !strings.Contains(v.Raw, `\u`):
		d.write(v.Raw)
	case v.Type == gjson.String:
		t, err := CompileTemplate(place, v.Str)
		if err != nil {
			return err
		}
		d.templates, d.literals = append(d.templates, t), append(d.literals, nil)
		return d.AddWithin(t.Uses)
	default:
		return d.compileMembers(place, v)
	}
	return nil
}

func (d *Document) compileMembers(place Place, v gjson.Result) error {
	d.write(v.Raw[:1])
	separator := ""
	for key, member := range v.ForEach {
		d.write(separator)
		field := fmt.Sprintf("[%d]", key.Int())
		if separator = ","; v.IsObject() {
			field = key.Str
			d.write(key.Raw + ":")
		}
		if err := d.compile(place, member); err != nil {
			return refusal.Within(field, err)
		}
	}
	d.write(v.Raw[len(v.Raw)-1:])
	return nil
}

func (d *Document) write(text string) {
	last := &d.literals[len(d.literals)-1]
	*last = append(*last, text...)
}

// Value renders the document.
func (d *Document) Value(scope *Scope) (data.JSON, error) {
	var rendered []byte
	for i, t := range d.templates {
		value, err := t.Value(scope)
		if err != nil {
			return nil, err
		}
		if rendered = append(append(rendered, d.literals[i]...), value...); len(rendered) > maxResult {
			return nil, errResultTooLarge
		}
	}
	return append(rendered, d.literals[len(d.templates)]...), nil
}
