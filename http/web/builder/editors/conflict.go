package editors

import (
	"strconv"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/http/web/builder/form"
	"github.com/onset-engine/onset/http/web/ui"
)

// openedAt returns the moment at which a posted editor was opened. An edit applies to the definition of that moment.
func openedAt(r *ui.Request) (call.Moment, error) {
	return call.ParseMoment("revision", r.Form.Get("revision"))
}

// edit is a definition as the editor opened it, as the user has edited it, and as it is stored now.
type edit struct {
	opened, edited data.JSON
	stored         data.JSON // nil if the definition has been deleted
	revision       event.Position
}

// acceptedParam holds the revision whose changes the user has seen in the dialog about a conflict.
const acceptedParam = "accepted"

// needsConsent reports whether someone else has changed the definition in a way that the user has not seen.
func (e edit) needsConsent(r *ui.Request) bool {
	return (e.stored == nil || !data.Equal(e.opened, e.stored)) && r.Query(acceptedParam) != strconv.FormatInt(e.revision, 10)
}

// merged returns the stored definition with the user's changes. Where both have changed a setting, the user's value
// wins. Settings of different kinds of trigger cannot be combined, so the user's definition then wins as a whole.
func (e edit) merged() data.JSON {
	if e.stored == nil || data.Parse(e.stored).Get("kind").Str != data.Parse(e.opened).Get("kind").Str {
		return e.edited
	}
	return form.Merge(e.stored, e.opened, e.edited)
}

// save merges the edit, and passes the result to store. If someone else has changed the definition, it shows their
// changes and asks first.
func save[D any](r *ui.Request, e edit, store func(D) error) error {
	switch {
	case r.Form.Get("revision") == "":
		return refusal.Field("revision", "is required")
	case e.needsConsent(r):
		return r.ShowDialog(e.conflict(r.Here(acceptedParam, strconv.FormatInt(e.revision, 10))))
	case e.stored != nil:
		r.Call.IfMatch = &e.revision
	}
	var d D
	if err := data.Decode(e.merged(), &d); err != nil {
		return refusal.OnLine(0, err)
	}
	return store(d)
}
