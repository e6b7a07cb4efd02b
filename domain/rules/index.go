package rules

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/data"
)

// Index finds, among many sets of conditions, the few that a record might
// meet. Each set is filed under something that must be true for it to hold: a
// field's value if possible, else a field's presence.
type Index struct {
	unfiled []int
	fields  map[string]*filedField   // by path
	members map[string][]*filedField // by the top-level member that a path can start at
}

type filedField struct {
	path    data.Path
	present []int
	values  map[string][]int
}

// NewIndex files each set under its place in the list.
func NewIndex(sets []*Conditions) *Index {
	x := &Index{fields: map[string]*filedField{}, members: map[string][]*filedField{}}
	popularity := countValues(sets)
	for place, set := range sets {
		anchors := set.anchors(popularity)
		if anchors == nil {
			x.unfiled = append(x.unfiled, place)
		}
		for _, test := range anchors {
			x.file(place, test)
		}
	}
	return x
}

// Candidates gives, in order, the places of all sets that may hold for record.
func (x *Index) Candidates(record data.JSON) []int {
	if len(x.fields) == 0 {
		return x.unfiled
	}
	found := slices.Clone(x.unfiled)
	for name := range data.Parse(record).ForEach {
		for _, field := range x.members[name.Str] {
			found = append(found, field.present...)
			if key, scalar := scalarKey(field.path.In(record)); scalar {
				found = append(found, field.values[key]...)
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func (x *Index) file(place int, test fieldTest) {
	field := x.fields[test.Field]
	if field == nil {
		field = &filedField{path: test.path, values: map[string][]int{}}
		x.fields[test.Field] = field
		x.members[test.Field] = append(x.members[test.Field], field)
		if top, _, nested := strings.Cut(test.Field, "."); nested {
			x.members[top] = append(x.members[top], field)
		}
	}
	if test.among == nil {
		field.present = append(field.present, place)
	}
	for _, key := range test.among {
		field.values[key] = append(field.values[key], place)
	}
}

type fieldValue struct{ field, value string }

func countValues(sets []*Conditions) map[fieldValue]int {
	counts := map[fieldValue]int{}
	for _, set := range sets {
		for i := 0; set != nil && i < len(set.tests); i++ {
			for _, key := range set.tests[i].among {
				counts[fieldValue{set.tests[i].Field, key}]++
			}
		}
	}
	return counts
}

// anchors picks tests of which one must pass for the set to hold: every test
// of an `any`, and of an `all` the one that the fewest other sets share. A test
// that passes on a missing field anchors nothing.
func (c *Conditions) anchors(popularity map[fieldValue]int) []fieldTest {
	if c == nil {
		return nil
	}
	usable := slices.DeleteFunc(slices.Clone(c.tests), func(t fieldTest) bool { return t.holds(gjson.Result{}) })
	switch {
	case len(usable) == 0, c.any && len(usable) < len(c.tests):
		return nil
	case c.any:
		return usable
	}
	shared := func(t fieldTest) int {
		if t.among == nil {
			return 1 << 30
		}
		return popularity[fieldValue{t.Field, t.among[0]}]
	}
	return []fieldTest{slices.MinFunc(usable, func(a, b fieldTest) int { return shared(a) - shared(b) })}
}

// scalarKey spells text, a number or a boolean so that equal values match.
func scalarKey(v gjson.Result) (string, bool) {
	switch v.Type {
	case gjson.String:
		return `"` + v.Str, true
	case gjson.Number:
		return data.ParseNumber(v.Raw).String(), true
	default:
		return v.Raw, v.IsBool()
	}
}

// scalarKeys gives nil unless every value is a scalar.
func scalarKeys(values []gjson.Result) (keys []string) {
	for _, value := range values {
		key, scalar := scalarKey(value)
		if !scalar {
			return nil
		}
		keys = append(keys, key)
	}
	return keys
}
