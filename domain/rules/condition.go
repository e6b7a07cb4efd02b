package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/times"
)

// MaxConditions limits the conditions of one `when`, because they are checked under the head lock.
const MaxConditions = 100

// When is a set of conditions as users write it.
type When struct {
	Match      string          `json:"match,omitzero" enum:"all,any"`
	Conditions []Condition     `json:"conditions"`
	For        *times.Duration `json:"for,omitzero" doc:"The trigger fires once the conditions have held for this long"`
}

// Condition tests one field.
type Condition struct {
	Field string    `json:"field" doc:"A dotted path into the record"`
	Op    string    `json:"op" enum:"is,is_not,one_of,not_one_of,exists,not_exists,blank,not_blank,gt,gte,lt,lte,contains"`
	Value data.JSON `json:"value,omitzero"`
}

// Conditions is a compiled When. Nil selects every change.
type Conditions struct {
	any   bool
	tests []fieldTest
}

type fieldTest struct {
	Condition
	path  data.Path
	holds func(gjson.Result) bool
	among []string // for an equality test, the scalarKey of each value that passes
}

// CompileConditions refuses an empty set and any condition that is incomplete.
func CompileConditions(w *When) (*Conditions, error) {
	switch {
	case w == nil:
		return nil, nil
	case !slices.Contains([]string{"", "all", "any"}, w.Match):
		return nil, refusal.Field("match", `is "all" or "any"`)
	case len(w.Conditions) == 0:
		return nil, refusal.Field("conditions", "is empty; add a condition, or remove `when` to fire on every change")
	case len(w.Conditions) > MaxConditions:
		return nil, refusal.Field("conditions", "has more than the limit of %d; one_of takes a list of values", MaxConditions)
	}
	compiled := &Conditions{any: w.Match == "any"}
	for i, condition := range w.Conditions {
		test, err := condition.compile()
		if err != nil {
			return nil, refusal.Within(fmt.Sprintf("conditions[%d]", i), err)
		}
		compiled.tests = append(compiled.tests, test)
	}
	return compiled, nil
}

// Fires reports whether a change makes the conditions newly true. Before is nil for a new record, for
// which every true condition is newly true.
func (c *Conditions) Fires(before, after data.JSON) bool {
	if c == nil {
		return true
	}
	newly := false
	for _, test := range c.tests {
		if test.on(after) {
			newly = newly || before == nil || !test.on(before)
		} else if !c.any {
			return false
		}
	}
	return newly
}

// Hold reports whether the conditions are true of a record as it stands.
func (c *Conditions) Hold(record data.JSON) bool { return c.Fires(nil, record) }

// Reading is one condition, with its field's value and its result before and after a change.
type Reading struct {
	Condition
	Before     data.JSON `json:"before"`
	After      data.JSON `json:"after"`
	HeldBefore bool      `json:"held_before"`
	Holds      bool      `json:"holds"`
	Mismatch   string    `json:"mismatch,omitzero" doc:"Why the condition cannot compare the field's value with its own"`
}

// Read evaluates each condition before and after a change.
func (c *Conditions) Read(before, after data.JSON) []Reading {
	readings := make([]Reading, len(c.tests))
	for i, test := range c.tests {
		readings[i] = Reading{
			test.Condition, data.Raw(test.path.In(before)), data.Raw(test.path.In(after)),
			before != nil && test.on(before), test.on(after), test.mismatch(test.path.In(after)),
		}
	}
	return readings
}

func (t fieldTest) on(record data.JSON) bool { return t.holds(t.path.In(record)) }

// operand says what an operator's value must be.
type operand int

const (
	noValue operand = iota
	anyValue
	listOfValues
	orderedValue
)

type conditionOperator struct {
	takes   operand
	build   func(value gjson.Result) func(gjson.Result) bool
	negated bool
}

var conditionOperators = map[string]conditionOperator{
	"is":         {anyValue, is, false},
	"is_not":     {anyValue, is, true},
	"one_of":     {listOfValues, oneOf, false},
	"not_one_of": {listOfValues, oneOf, true},
	"exists":     {noValue, is, true},
	"not_exists": {noValue, is, false},
	"blank":      {noValue, isBlank, false},
	"not_blank":  {noValue, isBlank, true},
	"gt":         {orderedValue, inOrder(1, 1), false},
	"gte":        {orderedValue, inOrder(0, 1), false},
	"lt":         {orderedValue, inOrder(-1, -1), false},
	"lte":        {orderedValue, inOrder(-1, 0), false},
	"contains":   {anyValue, including, false},
}

func (c Condition) compile() (fieldTest, error) {
	op, known := conditionOperators[c.Op]
	if c.Field == "" {
		return fieldTest{}, refusal.Field("field", "is required")
	}
	if !known {
		return fieldTest{}, refusal.Field("op", "%.40q is not an operator; use one of %s", c.Op, strings.Join(slices.Sorted(maps.Keys(conditionOperators)), ", "))
	}
	value := data.Parse(c.Value)
	if problem := op.takes.problem(value); problem != "" {
		return fieldTest{}, refusal.Field("value", "%s %s", c.Op, problem)
	}
	holds := op.build(value)
	test := fieldTest{Condition: c, path: data.ParsePath(c.Field), holds: func(v gjson.Result) bool { return holds(v) != op.negated }}
	switch c.Op {
	case "is":
		test.among = scalarKeys([]gjson.Result{value})
	case "one_of":
		test.among = scalarKeys(value.Array())
	}
	return test, nil
}

func (o operand) problem(value gjson.Result) string {
	switch {
	case o == noValue && value.Type != gjson.Null:
		return "takes no value; remove it"
	case o != noValue && value.Type == gjson.Null:
		return "needs a value; to test for null, use not_exists"
	case o == listOfValues && (!value.IsArray() || len(value.Array()) == 0):
		return "needs a list with at least one value"
	case o == orderedValue && value.Type != gjson.Number && value.Type != gjson.String:
		return "needs a number, a time or text"
	}
	return ""
}

// is returns a test for equality. It treats a missing value as null, and converts nothing else.
func is(value gjson.Result) func(gjson.Result) bool {
	return func(v gjson.Result) bool {
		return v.Type == value.Type && (v.Type == gjson.Null || data.Same(v, value))
	}
}

// oneOf returns a test for membership in a list. It uses a set of keys, because comparing every pair
// would take time proportional to the product of the sizes.
func oneOf(list gjson.Result) func(gjson.Result) bool {
	among, anyWithParts := map[string]bool{}, false
	for _, value := range list.ForEach {
		among[valueKey(value)], anyWithParts = true, anyWithParts || value.Type == gjson.JSON
	}
	return func(v gjson.Result) bool { return (anyWithParts || v.Type != gjson.JSON) && among[valueKey(v)] }
}

// valueKey returns the same key for equal values of any type. A missing value has the key of null.
func valueKey(v gjson.Result) string {
	if key, scalar := scalarKey(v); scalar {
		return key
	} else if v.Type == gjson.Null {
		return "null"
	}
	return data.Canonical(v)
}

func isBlank(gjson.Result) func(gjson.Result) bool { return data.Blank }

func inOrder(lowest, highest int) func(gjson.Result) func(gjson.Result) bool {
	return func(value gjson.Result) func(gjson.Result) bool {
		compare := comparedWith(value)
		return func(v gjson.Result) bool {
			order, ok := compare(v)
			return ok && cmp.Compare(order, 0) >= lowest && cmp.Compare(order, 0) <= highest
		}
	}
}

// comparedWith returns a function that orders a field against a condition's value. Two texts of different scales
// are compared byte by byte, as "2027-01" needs to be. A time is compared only with a time.
func comparedWith(value gjson.Result) func(gjson.Result) (order int, ok bool) {
	bound := data.OrdinalOf(value)
	return func(v gjson.Result) (int, bool) {
		if bound.Scale == data.Texts {
			return strings.Compare(v.Str, value.Str), v.Type == gjson.String
		} else if order, ok := data.OrdinalOf(v).Compare(bound); ok {
			return order, true
		}
		return strings.Compare(v.Str, value.Str), v.Type == gjson.String && value.Type == gjson.String && bound.Scale != data.Times
	}
}

func including(value gjson.Result) func(gjson.Result) bool {
	key := valueKey(value)
	return func(v gjson.Result) bool {
		if !v.IsArray() {
			return v.Type == gjson.String && value.Type == gjson.String && strings.Contains(v.Str, value.Str)
		}
		for _, element := range v.ForEach {
			if element.Type == value.Type && valueKey(element) == key {
				return true
			}
		}
		return false
	}
}
