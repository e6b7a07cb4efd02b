package ui

import (
	"strconv"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
)

const (
	// onceField holds a random value that identifies one load of a Form.
	onceField = "onset:once"
	// seenParam holds the revision that the page showed when it offered an action.
	seenParam = "seen"
)

// Seen adds a revision to the path of an action. The action is then refused if its subject has changed since.
func Seen(path string, revision event.Position) string {
	return With(path, seenParam, strconv.FormatInt(revision, 10))
}

// expectSeen passes on the revision that Seen has put in the path.
func (r *Request) expectSeen() error {
	if r.Query(seenParam) == "" {
		return nil
	}
	revision, err := strconv.ParseInt(r.Query(seenParam), 10, 64)
	if err != nil {
		return refusal.Field(seenParam, "is not a revision")
	} else if revision > 0 { // The revision of something that does not exist yet is zero.
		r.Call.IfMatch = &revision
	}
	return nil
}

// Once makes the action of a Form take effect once, however often that load of the form is sent with the same values.
// A repeat gets the first result.
func (r *Request) Once() {
	if r.Form.Get(onceField) != "" {
		r.Call.Once(r.HTTP.OriginalURL()+" "+r.Form.Encode(), true)
	}
}

// MarkSaved tells the page that the work in its KeptForm is stored, so that the browser can drop its copy.
func (r *Request) MarkSaved() { r.HTTP.Set("Onset-Saved", "true") }
