package domain

import "github.com/onset-engine/onset/domain/data"

// Gathered is one firing in a debounce window that keeps all its inputs.
type Gathered struct {
	Run   ID
	Plan  *Plan
	Input data.JSON
}

// Gather makes a window's firings the input of its last run, and is false if
// there are none. A unique key is in it for one activity, and from then on is
// the last run's to use up, though the run that had it was skipped.
func Gather(w Work, last *Plan, window []Gathered) (Draft, bool) {
	f, firedFor := &RunGathered{RunRef: w.Ref(), Frees: last.Unique}, map[Key]ID{}
	var inputs []data.JSON
	for _, m := range window {
		key, activity := m.Plan.Unique, m.Plan.Cause.Activity
		if first, used := firedFor[key]; used && first != activity {
			continue
		} else if !used && !key.IsZero() {
			firedFor[key], f.Unique = activity, append(f.Unique, key)
		}
		inputs, f.Copies = append(inputs, m.Input), append(f.Copies, Key(m.Run))
	}
	return Draft{Fact: f, Payload: data.Encode(inputs)}, inputs != nil
}

// RunGathered has the inputs of a debounce window as its payload, which is the
// run's input from then on.
type RunGathered struct {
	RunRef
	Unique []Key `json:"unique,omitempty"` // the keys of those inputs
	Frees  Key   `json:"frees,omitzero"`   // the one that the run had before
	Copied
}

func (*RunGathered) Type() string             { return "run.gathered" }
func (*RunGathered) advance(w *Work, e Event) { w.Input, w.Size = e.Position, e.Size }
