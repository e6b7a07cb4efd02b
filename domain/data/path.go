package data

import (
	"strings"

	"github.com/tidwall/gjson"
)

// Path is a dotted way into an object, such as client.address.zip. A number
// picks an element of a list.
type Path struct {
	whole, query string
	unnamed      int // the empty names before the query, whose dots gjson would take for syntax
}

// ParsePath reads a dotted path. Every other character is part of a name.
func ParsePath(text string) Path {
	names := strings.Split(text, ".")
	for i, name := range names {
		names[i] = gjson.Escape(name)
	}
	unnamed := len(text) - len(strings.TrimLeft(text, "."))
	p := Path{query: strings.Join(names[unnamed:], "."), unnamed: unnamed}
	if len(names) > 1 {
		p.whole = gjson.Escape(text)
	}
	return p
}

// In follows the path. Where that finds nothing, a top-level field whose own
// name holds the dots counts, as flattened exports have them.
func (p Path) In(v JSON) gjson.Result {
	root := Parse(v)
	found := root
	for range p.unnamed {
		found = Member(found, "")
	}
	if found = found.Get(p.query); !found.Exists() && p.whole != "" {
		return root.Get(p.whole)
	}
	return found
}
