package yamljson

import (
	"bytes"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/onset-engine/onset/domain/data"
)

// ToYAML converts JSON to YAML. It keeps the order of members, and every digit of a number.
func ToYAML(value data.JSON) ([]byte, error) {
	if value == nil {
		return nil, nil
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(NodeOf(data.Parse(value))); err != nil {
		return nil, err
	}
	err := encoder.Close()
	return text.Bytes(), err
}

// NodeOf turns a JSON value into a node.
func NodeOf(value gjson.Result) *yaml.Node {
	if value.Type == gjson.String {
		return yamlText(value.Str)
	} else if value.Type != gjson.JSON {
		return &yaml.Node{Kind: yaml.ScalarNode, Value: value.Raw}
	}
	node := &yaml.Node{Kind: yaml.SequenceNode}
	if value.IsObject() {
		node.Kind = yaml.MappingNode
	}
	value.ForEach(func(key, member gjson.Result) bool {
		if node.Kind == yaml.MappingNode {
			node.Content = append(node.Content, yamlText(key.Str))
		}
		node.Content = append(node.Content, NodeOf(member))
		return true
	})
	return node
}

// yamlText returns a node for text. It quotes text that would otherwise read back as something else.
func yamlText(text string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	oneLine := strings.ReplaceAll(text, "\n", "")
	if data.IsNumber(text) || text == "<<" || oddSpace.MatchString(text) || strings.TrimLeftFunc(text, unicode.IsSpace) != text || strings.ContainsFunc(oneLine, isUnprintable) {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}

func isUnprintable(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}
