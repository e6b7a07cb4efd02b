package rules

import (
	"strings"
	"time"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"

	"github.com/onset-engine/onset/domain/data"
)

// Scope is all that one evaluation can see. One goroutine uses it at a time.
type Scope struct {
	Record, Prior  data.JSON
	Input, Steps   data.JSON
	Headers, Query data.JSON
	Message        data.JSON // where a connection's message came from
	Trusted        data.JSON // the trusted ids of an app event
	RawBody        *string   // the body of the call that caused the run, or nil
	Activity       Activity  // zero when no activity is behind the evaluation
	Now            time.Time
	Source         Source
	Secrets        map[string]string
	Revealed       []string // the values that templates made from secrets, for redaction
	// ApprovalLink returns the two parts of the link to an approval step. It is nil outside a run.
	ApprovalLink func(step string) (base, token string)

	Unnamed int // counts the lookups that had no id to look for

	opened   [8]ref.Val
	found    map[*byte]ref.Val // the large records that were looked up, each decoded once
	meter    meter             // the cost of the latest evaluation
	rendered meter             // the cost of all templates together
}

// Activity is the value of the CEL variable `activity`.
type Activity struct {
	ID     interface{ String() string }
	Change string
	At     time.Time
	Ref    data.Reference
}

// Source reads other records for an expression.
type Source interface {
	// Lookup returns a record's data, or nil when there is no such record.
	Lookup(data.Reference) (data.JSON, error)
	// Referrers returns the records whose declared reference field holds id.
	Referrers(of data.RecordType, field, id string) ([]data.Reference, error)
}

// ResolveName returns the value of a variable to CEL.
func (s *Scope) ResolveName(name string) (any, bool) {
	switch name {
	case "record", "body":
		return s.open(0, s.Record), true
	case "prior":
		return s.open(1, s.Prior), true
	case "input", "item":
		return s.open(2, s.Input), true
	case "steps":
		return s.open(3, s.Steps), true
	case "headers":
		return s.open(4, s.Headers), true
	case "trusted":
		return s.open(5, s.Trusted), true
	case "query":
		return s.open(6, s.Query), true
	case "message":
		return s.open(7, s.Message), true
	case "raw_body":
		if s.RawBody == nil {
			return types.NullValue, true
		}
		return types.String(*s.RawBody), true
	case "activity":
		return s.Activity.value(), true
	case "now":
		return types.Timestamp{Time: s.Now}, true
	case scopeVariable:
		return scopeValue{scope: s}, true
	}
	return nil, false
}

// Parent tells CEL that there is no outer scope.
func (s *Scope) Parent() interpreter.Activation { return nil }

func (s *Scope) open(slot int, v data.JSON) ref.Val {
	if s.opened[slot] == nil {
		s.opened[slot] = valueOf(data.Parse(v))
	}
	return s.opened[slot]
}

// openFound converts a looked-up record to a CEL value. It caches large records, so that a loop
// decodes each of them only once.
func (s *Scope) openFound(record data.JSON) ref.Val {
	if len(record) < 4<<10 {
		return valueOf(data.Parse(record))
	} else if s.found == nil {
		s.found = map[*byte]ref.Val{}
	}
	if s.found[&record[0]] == nil {
		s.found[&record[0]] = valueOf(data.Parse(record))
	}
	return s.found[&record[0]]
}

func (a Activity) value() ref.Val {
	if a.ID == nil {
		return types.NullValue
	}
	return types.NewRefValMap(types.DefaultTypeAdapter, map[ref.Val]ref.Val{
		types.String("id"):     types.String(a.ID.String()),
		types.String("change"): types.String(a.Change),
		types.String("at"):     types.Timestamp{Time: a.At},
		types.String("ref"):    referenceValue(a.Ref),
	})
}

// scopeValue carries the scope to the functions that need it, as a hidden
// first argument.
type scopeValue struct {
	types.Null
	scope *Scope
}

func referenceValue(r data.Reference) ref.Val { return valueOf(data.Parse(data.Encode(r))) }

// WithInput returns a copy of the scope that has another input.
func (s Scope) WithInput(input data.JSON) *Scope {
	s.Input, s.opened[2] = input, nil
	return &s
}

// WithRecord returns a copy of the scope that has another record.
func (s Scope) WithRecord(record data.JSON) *Scope {
	s.Record, s.opened[0] = record, nil
	return &s
}

// Used returns the values that must be redacted after expressions with the given uses have run.
func (s *Scope) Used(uses Uses) []string {
	used := s.Revealed
	for _, name := range uses.Secrets {
		used = append(used, s.Secrets[name])
	}
	return used
}

// TrimSecrets removes the spaces and line breaks around each secret, until restore is called. A secret is often pasted
// with a line break, which a URL or a header cannot hold.
func (s *Scope) TrimSecrets() (restore func()) {
	whole := s.Secrets
	if len(whole) > 0 {
		s.Secrets = make(map[string]string, len(whole))
	}
	for name, value := range whole {
		s.Secrets[name] = strings.TrimSpace(value)
	}
	return func() { s.Secrets = whole }
}
