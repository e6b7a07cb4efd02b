package configfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
)

// yamlDocuments parses a YAML or JSON file, and returns the root of each document that is not empty.
func yamlDocuments(raw []byte) (roots []*yaml.Node, _ error) {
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
		if root := document.Content[0]; !isNull(root) {
			roots = append(roots, root)
		}
	}
	return roots, nil
}

func errTag(node *yaml.Node, tag string) error {
	return mistakeAt(node, "YAML reads %.60q as a tag; put text that begins with ! in quotes", tag)
}

func mistakeAt(node *yaml.Node, format string, args ...any) error {
	return refusal.OnLine(node.Line, refusal.ErrInvalid.Because(format, args...))
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return resolved(node).ShortTag() == "!!null" }

// member is a key of a mapping, with its value. A key is always read as text, so `on` stays "on".
type member struct{ key, value *yaml.Node }

func (m member) name() string { return resolved(m.key).Value }

// members lists a mapping's own members, and then the members that << merges in.
func members(node *yaml.Node, depth int) (all []member, _ error) {
	if node = resolved(node); node.Kind != yaml.MappingNode && !isNull(node) {
		return nil, mistakeAt(node, "expected names with a colon after each, and not a list or a single value")
	} else if depth > data.MaxDepth {
		return nil, errTooDeep(node)
	}
	var merged []member
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		m := member{pair[0], pair[1]}
		switch {
		case resolved(m.key).Kind != yaml.ScalarNode:
			return nil, mistakeAt(m.key, `a key must be text; put a value that begins with {{ in quotes`)
		case lines[m.name()] != 0:
			return nil, mistakeAt(m.key, "%q appears on line %d too; keep one", m.name(), lines[m.name()])
		case m.key.ShortTag() == "!!merge":
			more, err := mergedMembers(m.value, depth+1)
			if merged = more; err != nil {
				return nil, err
			}
		default:
			all = append(all, m)
		}
		lines[m.name()] = m.key.Line
	}
	for _, m := range merged {
		if lines[m.name()] == 0 {
			all, lines[m.name()] = append(all, m), m.key.Line
		}
	}
	return all, nil
}

func mergedMembers(node *yaml.Node, depth int) (all []member, _ error) {
	if resolved(node).Kind != yaml.SequenceNode {
		return members(node, depth)
	}
	for _, source := range resolved(node).Content {
		more, err := members(source, depth)
		if all = append(all, more...); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func errTooDeep(node *yaml.Node) error {
	return mistakeAt(node, "nested deeper than the limit of %d levels, or an alias refers to itself", data.MaxDepth)
}

// converter turns YAML into JSON, and reports the line of each dotted path to mark.
type converter struct {
	json        data.JSON
	mark        func(path string, line int)
	valueErrors []error // errors in single values, which do not stop the conversion
}

func (c *converter) value(node *yaml.Node, path string, depth int) error {
	switch node = resolved(node); {
	case depth > data.MaxDepth:
		return errTooDeep(node)
	case len(c.json) > data.MaxSize:
		return mistakeAt(node, "the definition is over the limit of 1 MiB")
	case node.Kind == yaml.MappingNode:
		return c.object(node, path, depth)
	case node.Kind == yaml.SequenceNode:
		return c.list(node, path, depth)
	}
	value, err := scalarJSON(node)
	if c.json = append(c.json, value...); err != nil && len(c.valueErrors) == maxMistakes {
		return err
	} else if err != nil {
		c.valueErrors = append(c.valueErrors, err)
	}
	return nil
}

func (c *converter) object(node *yaml.Node, path string, depth int) error {
	all, err := members(node, depth)
	c.json = append(c.json, '{')
	for i := 0; err == nil && i < len(all); i++ {
		m := all[i]
		c.json = append(data.AppendText(append(c.json, terminal.If(i > 0, ",")...), m.name()), ':')
		c.mark(path+"."+m.name(), m.key.Line)
		err = c.value(m.value, path+"."+m.name(), depth+1)
	}
	c.json = append(c.json, '}')
	return err
}

func (c *converter) list(node *yaml.Node, path string, depth int) (err error) {
	c.json = append(c.json, '[')
	for i := 0; err == nil && i < len(node.Content); i++ {
		item := fmt.Sprint(path, ".", i)
		c.json = append(c.json, terminal.If(i > 0, ",")...)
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
		return nil, mistakeAt(node, "%s could be a number or text; write a number plainly, like 7 or 0.5, and put text in quotes", text)
	case tag == "!!null":
		return data.JSON("null"), nil
	case tag == "!!bool":
		return data.Encode(strings.EqualFold(text, "true")), nil
	case tag == "!!str" || tag == "!!timestamp" || tag == "!!merge":
		return data.AppendText(nil, text), nil
	}
	return nil, errTag(node, tag)
}
