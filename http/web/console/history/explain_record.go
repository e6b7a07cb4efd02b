package history

import (
	"github.com/onset-engine/onset/handlers/analysis"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/http/web/console/parts"
	"github.com/onset-engine/onset/http/web/ui"
)

// askAboutRecord opens the dialog that asks where a trigger stood with a record at a time.
func askAboutRecord(r *ui.Request) error {
	names, err := config.ListNames(r.Call, "")
	if err != nil {
		return err
	}
	return r.Render(recordQuestion(parts.ReferenceIn(r), ui.Options(names.Watchers...)))
}

func explainRecord(r *ui.Request) error {
	at, err := call.ParseMoment("as_of", r.Query("as_of"))
	if err != nil {
		return err
	}
	p := explanationPage{Trigger: r.Query("trigger")}
	if p.Explanation, err = analysis.ExplainRecord(r.Call, parts.ReferenceIn(r), p.Trigger, at); err != nil {
		return err
	}
	return r.ShowPreview(p.recordAnswer(parts.ReferenceIn(r)))
}
