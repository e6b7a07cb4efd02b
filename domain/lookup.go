package domain

import (
	"fmt"
	"slices"

	"github.com/onset-engine/onset/domain/data"
)

// MaxLookups bounds the records that one evaluation may read.
const MaxLookups = 25_000

// World is one snapshot of a workspace's records.
type World interface {
	// Record gives a live record's data, or nil.
	Record(Key) data.JSON
	// Linked gives the latest events of the live records that were ever
	// indexed under a LinkKey, in the order of their ids.
	Linked(Key) []Event
}

// Lookups answers one evaluation's questions about other records, and keeps
// note of them for waits, explanations and erasure.
type Lookups struct {
	World
	Hasher
	Types  DeclaredTypes
	Asked  []Lookup
	misses int
}

// Lookup is one question and its answer.
type Lookup struct {
	Key   Key       `json:"-"`
	Of    string    `json:"of"`
	Found data.JSON `json:"found"`
}

// Lookup gives a record's data, or nil.
func (l *Lookups) Lookup(ref data.Reference) (data.JSON, error) {
	key := RecordKey(l, ref)
	record := l.Record(key)
	return record, l.note(Lookup{key, ref.String(), record})
}

// Referrers gives the records whose declared reference field holds id.
func (l *Lookups) Referrers(of data.RecordType, field, id string) ([]data.Reference, error) {
	if l.Types[of].Declared().Fields[field].References == "" {
		return nil, fmt.Errorf("%s does not declare %q as a reference; declare it with PUT /v1/record-types/%s", of, field, of)
	}
	key := LinkKey(l, of, field, id)
	var found []data.Reference
	for _, e := range l.Linked(key) {
		if slices.Contains(ReferredIDs(RecordData(e), field), id) {
			found = append(found, RecordRef(e))
			l.Asked = append(l.Asked, Lookup{Key: e.Fact.(*RecordChanged).Record})
		}
	}
	question := Lookup{Key: key, Of: fmt.Sprintf("%s where %s is %s", of, field, id)}
	if found != nil {
		question.Found = data.Encode(found)
	}
	return found, l.note(question)
}

func (l *Lookups) note(asked Lookup) error {
	if asked.Found == nil {
		l.misses++
	}
	if l.Asked = append(l.Asked, asked); len(l.Asked) > MaxLookups {
		return fmt.Errorf("more than the limit of %d lookups in one evaluation", MaxLookups)
	}
	return nil
}

// Keys gives the distinct keys asked for after the first so many questions.
func (l *Lookups) Keys(after int) (keys []Key) {
	for _, asked := range l.Asked[after:] {
		keys = append(keys, asked.Key)
	}
	return Distinct(keys)
}
