package configfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/http/client"
)

// maxMistakes limits how many mistakes are reported for one definition.
const maxMistakes = 100

// mistakesIn finds the mistakes in a definition that can be found without a workspace. A check stops at the first
// mistake, so mistakesIn leaves out the faulty part and checks the rest again.
func mistakesIn(section, name string, definition data.JSON) (found []client.Fault) {
	var leftOut []string
	for range maxMistakes {
		r := remainder{leftOut: leftOut, parts: map[string]*part{}}
		root := &part{path: section + "." + name, whole: true}
		r.write(data.Parse(definition), root, root.path)
		mistake := checkAlone(section, name, r.json)
		if mistake == nil {
			break
		}
		at, field := r.find(mistake.Field, root)
		if !slices.ContainsFunc(leftOut, func(path string) bool { return isWithin(path, field) }) {
			found = append(found, client.Fault{Field: field, Detail: mistake.Message})
		}
		if at == root {
			break
		} else if field == at.path && !at.whole && !at.parent.whole && !errors.Is(mistake, data.ErrUnknownField) {
			at = at.parent // Its siblings may depend on it, as input.expression depends on input.mode.
		}
		leftOut = append(leftOut, at.path)
	}
	return found
}

func checkAlone(section, name string, definition data.JSON) *refusal.Error {
	var alone config.Configuration
	err := data.Decode(data.Encode(map[string]map[string]data.JSON{section: {name: definition}}), &alone)
	if err == nil {
		err = alone.Check()
	}
	mistake, _ := errors.AsType[*refusal.Error](err)
	return mistake
}

func isWithin(path, outer string) bool {
	return strings.HasPrefix(asDottedPath.Replace(path)+".", asDottedPath.Replace(outer)+".")
}

// part is a value in a definition.
type part struct {
	path   string // the path in the original definition
	parent *part
	whole  bool // true for the definition and for list elements, whose members can mostly be checked one by one
}

// remainder is a definition without the parts that were left out.
type remainder struct {
	leftOut []string
	json    data.JSON
	parts   map[string]*part // by dotted path in the remainder, whose lists are numbered anew
}

func (r *remainder) write(value gjson.Result, p *part, path string) {
	if r.parts[asDottedPath.Replace(path)] = p; value.Type != gjson.JSON {
		r.json = append(r.json, value.Raw...)
		return
	}
	r.json = append(r.json, value.Raw[0])
	kept := 0
	for key, member := range value.ForEach {
		child, remaining := &part{p.path + "." + key.Str, p, false}, path+"."+key.Str
		if value.IsArray() {
			child, remaining = &part{fmt.Sprintf("%s[%d]", p.path, key.Int()), p, true}, fmt.Sprint(path, ".", kept)
		}
		if !slices.Contains(r.leftOut, child.path) {
			r.json = append(r.json, terminal.If(kept > 0, ",")+terminal.If(value.IsObject(), key.Raw+":")...)
			r.write(member, child, remaining)
			kept++
		}
	}
	r.json = append(r.json, value.Raw[len(value.Raw)-1])
}

// find returns the part that is the field, or the field's nearest parent. It also returns the field's path in the
// original definition.
func (r *remainder) find(field string, root *part) (*part, string) {
	for path := range pathAndParents(field) {
		if p := r.parts[path]; p != nil {
			return p, p.path + strings.TrimPrefix(asDottedPath.Replace(field), path)
		}
	}
	return root, field
}
