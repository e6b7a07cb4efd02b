// Package yamljson converts the YAML in which users write definitions to JSON, and back. It keeps every digit of a
// number, and refuses the spellings that YAML would misread.
package yamljson

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
)

// Documents parses a YAML or JSON file, and returns the root of each document that is not empty.
func Documents(raw []byte) (roots []*yaml.Node, _ error) {
	text := data.Text(raw)
	if !utf8.Valid(text) {
		line := 1 + bytes.Count(text[:bytes.IndexRune(text, utf8.RuneError)], []byte("\n"))
		return nil, refusal.OnLine(line, refusal.ErrMalformed.Because("the text is not UTF-8; save the file as UTF-8"))
	}
	isJSON := json.Valid(text)
	if isJSON {
		text = jsonAsYAML(text)
	}
	lines := lineEnd.Split(string(text), -1)
	documents, err := parseYAML(text)
	switch {
	case err != nil && isJSON:
		return nil, explainYAML(err, lines)
	case err != nil:
		return nil, cmp.Or(explainJSON(text), explainYAML(err, lines))
	case !isJSON:
		if err := checkMisreadings(documents, lines); err != nil {
			return nil, err
		}
	}
	for _, document := range documents {
		if root := document.Content[0]; !IsNull(root) {
			roots = append(roots, root)
		}
	}
	return roots, nil
}

func errTag(node *yaml.Node, tag string) error {
	return MistakeAt(node, "YAML reads %.60q as a tag; put text that begins with ! in quotes", tag)
}

// MistakeAt returns a refusal that names the line of a node.
func MistakeAt(node *yaml.Node, format string, args ...any) error {
	return refusal.OnLine(node.Line, refusal.ErrInvalid.Because(format, args...))
}

// Resolved returns the node that an alias refers to, or else the node itself.
func Resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// IsNull reports whether a node has no value.
func IsNull(node *yaml.Node) bool { return Resolved(node).ShortTag() == "!!null" }

// Member is a key of a mapping, with its value. A key is always read as text, so `on` stays "on".
type Member struct{ Key, Value *yaml.Node }

// Name returns the key as text.
func (m Member) Name() string { return Resolved(m.Key).Value }

// IsSpare reports whether a top-level member only holds anchors. The name of such a member begins with x-.
func (m Member) IsSpare() bool { return strings.HasPrefix(m.Name(), "x-") }

// Members lists a mapping's own members, and then the members that << merges in.
func Members(node *yaml.Node) ([]Member, error) { return members(node, 0, nodeSet{}) }

type nodeSet map[*yaml.Node]bool

// members passes over the mappings that are in listed, and adds to that set. A mapping that is merged in a second time has no new
// names, and following every path to it could take exponential time.
func members(node *yaml.Node, depth int, listed nodeSet) (all []Member, _ error) {
	if node = Resolved(node); node.Kind != yaml.MappingNode && !IsNull(node) {
		return nil, MistakeAt(node, "expected names with a colon after each, and not a list or a single value")
	} else if depth > data.MaxDepth {
		return nil, errTooDeep(node)
	} else if listed[node] {
		return nil, nil
	}
	var merged []Member
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		m := Member{pair[0], pair[1]}
		switch {
		case Resolved(m.Key).Kind != yaml.ScalarNode:
			return nil, MistakeAt(m.Key, `a key must be text; put a value that begins with {{ in quotes`)
		case lines[m.Name()] != 0:
			return nil, MistakeAt(m.Key, "%q appears on line %d too; keep one", m.Name(), lines[m.Name()])
		case m.Key.ShortTag() == "!!merge":
			more, err := mergedMembers(m.Value, depth+1, listed)
			if merged = more; err != nil {
				return nil, err
			}
		default:
			all = append(all, m)
		}
		lines[m.Name()] = m.Key.Line
	}
	for _, m := range merged {
		if lines[m.Name()] == 0 {
			all, lines[m.Name()] = append(all, m), m.Key.Line
		}
	}
	listed[node] = true
	return all, nil
}

func mergedMembers(node *yaml.Node, depth int, listed nodeSet) (all []Member, _ error) {
	if Resolved(node).Kind != yaml.SequenceNode {
		return members(node, depth, listed)
	}
	for _, source := range Resolved(node).Content {
		more, err := members(source, depth, listed)
		if all = append(all, more...); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func errTooDeep(node *yaml.Node) error {
	return MistakeAt(node, "nested deeper than the limit of %d levels, or an alias refers to itself", data.MaxDepth)
}

// maxValueErrors limits how many errors in single values one conversion reports.
const maxValueErrors = 100

// Convert turns a mapping into JSON, and returns each mistake that it finds. It calls mark with the line of each dotted
// path below path.
func Convert(node *yaml.Node, path string, mark func(path string, line int)) (data.JSON, []error) {
	c := converter{mark: mark}
	if err := c.object(node, path, 0); err != nil {
		return c.json, append(c.valueErrors, err)
	}
	return c.json, c.valueErrors
}

// Value turns any node into JSON.
func Value(node *yaml.Node) (data.JSON, error) {
	c := converter{mark: func(string, int) {}}
	err := c.value(node, "", 0)
	return c.json, cmp.Or(append(c.valueErrors, err)...)
}

// Decode reads a text that has one YAML or JSON object into a definition. A refusal names the line of its field.
func Decode[T any](text string) (into T, _ error) {
	roots, err := Documents([]byte(text))
	switch {
	case err != nil:
		return into, err
	case len(roots) == 0:
		return into, refusal.ErrInvalid.Because("the text defines nothing")
	case len(roots) > 1:
		return into, MistakeAt(roots[1], "a second document begins here; join the documents into one")
	}
	all, err := Members(roots[0])
	if err != nil {
		return into, err
	}
	root, lines := &yaml.Node{Kind: yaml.MappingNode}, map[string]int{}
	for _, m := range slices.DeleteFunc(all, Member.IsSpare) {
		root.Content = append(root.Content, m.Key, m.Value)
	}
	object, mistakes := Convert(root, "", func(path string, line int) { lines[path] = line })
	if err = cmp.Or(mistakes...); err != nil {
		return into, err
	}
	err = data.Decode(object, &into)
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		err = refusal.OnLine(lines["."+withoutBrackets.Replace(refused.Field)], err)
	}
	return into, err
}

var withoutBrackets = strings.NewReplacer("[", ".", "]", "")

// converter turns YAML into JSON, and reports the line of each dotted path to mark.
type converter struct {
	json        data.JSON
	mark        func(path string, line int)
	valueErrors []error // errors in single values, which do not stop the conversion
}

func (c *converter) value(node *yaml.Node, path string, depth int) error {
	switch node = Resolved(node); {
	case depth > data.MaxDepth:
		return errTooDeep(node)
	case len(c.json) > data.MaxSize:
		return MistakeAt(node, "the definition is over the limit of 1 MiB")
	case node.Kind == yaml.MappingNode:
		return c.object(node, path, depth)
	case node.Kind == yaml.SequenceNode:
		return c.list(node, path, depth)
	}
	value, err := scalarJSON(node)
	if c.json = append(c.json, value...); err != nil && len(c.valueErrors) == maxValueErrors {
		return err
	} else if err != nil {
		c.valueErrors = append(c.valueErrors, err)
	}
	return nil
}

// withComma adds the comma that precedes each element but the first.
func withComma(text data.JSON, index int) data.JSON {
	if index > 0 {
		return append(text, ',')
	}
	return text
}

func (c *converter) object(node *yaml.Node, path string, depth int) error {
	all, err := members(node, depth, nodeSet{})
	c.json = append(c.json, '{')
	for i := 0; err == nil && i < len(all); i++ {
		m := all[i]
		c.json = append(data.AppendText(withComma(c.json, i), m.Name()), ':')
		c.mark(path+"."+m.Name(), m.Key.Line)
		err = c.value(m.Value, path+"."+m.Name(), depth+1)
	}
	c.json = append(c.json, '}')
	return err
}

func (c *converter) list(node *yaml.Node, path string, depth int) (err error) {
	c.json = append(c.json, '[')
	for i := 0; err == nil && i < len(node.Content); i++ {
		item := fmt.Sprint(path, ".", i)
		c.json = withComma(c.json, i)
		c.mark(item, node.Content[i].Line)
		err = c.value(node.Content[i], item, depth+1)
	}
	c.json = append(c.json, ']')
	return err
}

// scalarJSON converts a single value. It keeps a number's digits as written, and refuses spellings that YAML's
// versions read differently, such as 010.
func scalarJSON(node *yaml.Node) (data.JSON, error) {
	tag, text := node.ShortTag(), node.Value
	numeric := tag == "!!int" || tag == "!!float" || node.Style == 0 && data.IsNumber(text)
	switch {
	case numeric && data.IsNumber(text) && data.JSON(text).IsValid():
		return data.JSON(text), nil
	case numeric:
		return nil, MistakeAt(node, "%s could be a number or text; write a number plainly, like 7 or 0.5, and put text in quotes", text)
	case tag == "!!null":
		return data.JSON("null"), nil
	case tag == "!!bool":
		return data.Encode(strings.EqualFold(text, "true")), nil
	case tag == "!!str" || tag == "!!timestamp" || tag == "!!merge":
		return data.AppendText(nil, text), nil
	}
	return nil, errTag(node, tag)
}
