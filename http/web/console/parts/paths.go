package parts

import (
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/http/web/ui"
)

// These are the pages that other groups of pages link to.
const (
	AccountsPath    = "/accounts"
	IncidentsPath   = "/incidents"
	ProjectionsPath = "/projections"
	RecordsPath     = "/records"
	ActivityPath    = RecordsPath + "/activities"
	WritePath       = RecordsPath + "/write"
	ImportPath      = RecordsPath + "/import"
	RunsPath        = "/runs"
	TasksPath       = "/tasks"
)

// WhyPath returns the path of the dialog that explains a trigger's decision.
func WhyPath(activity event.ID, trigger string) string {
	return ui.With(ui.Path(ActivityPath, activity.String(), "why"), "trigger", trigger)
}

// ReplayPath includes the page's query, so that the replay can redirect back to the same page.
func ReplayPath(r *ui.Request, activity event.ID, trigger string) string {
	ref := ReferenceIn(r)
	return ui.With(ui.Path(ActivityPath, activity.String(), "replay"),
		"trigger", trigger, "connection", ref.Connection, "type", ref.Type, "id", ref.ID, "cursor", r.Query("cursor"))
}

// ReferenceIn reads the record that a request's query names.
func ReferenceIn(r *ui.Request) data.Reference {
	return data.Reference{RecordType: data.RecordType{Connection: r.Query("connection"), Type: r.Query("type")}, ID: r.Query("id")}
}

// ToTask ends an action by opening the task that it started.
func ToTask(r *ui.Request, started call.Started, err error) error {
	if err != nil {
		return err
	}
	return r.Done("", ui.TaskPath(started.Task))
}

// DeclarationPath returns the path of the page that edits a type's declaration.
func DeclarationPath(of data.RecordType) string { return ui.TypePath(of) + "/declaration" }

// RecordAction returns the path of an action on one record, as ReferenceIn reads it.
func RecordAction(verb string, ref data.Reference) string {
	return ui.With(ui.Path(RecordsPath, verb), "connection", ref.Connection, "type", ref.Type, "id", ref.ID)
}
