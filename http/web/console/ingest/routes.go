// Package ingest has the pages that change records: writing one, importing a file, deleting and erasing.
package ingest

import (
	"strings"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/handlers/analysis"
	"github.com/onset-engine/onset/handlers/records"
	"github.com/onset-engine/onset/http/web/console/parts"
	"github.com/onset-engine/onset/http/web/ui"
)

// Routes adds the pages to a site.
func Routes(site *ui.Site) {
	writeRoutes(site)
	importRoutes(site)
}

var crumbs = []ui.Link{parts.Link("Records", parts.RecordsPath)}

// knownTypes returns the types that a form suggests.
func knownTypes(r *ui.Request) (names []string, _ error) {
	types, err := analysis.WrittenTypes(r.Call)
	for _, t := range types {
		if record.Writable(t.Connection) == nil {
			names = append(names, t.String())
		}
	}
	return names, err
}

// postedType reads the control that typeField draws.
func postedType(r *ui.Request) (data.RecordType, error) {
	of, err := data.ParseRecordType(strings.TrimSpace(r.Form.Get("of")))
	if err == nil {
		err = record.Writable(of.Connection)
	}
	return of, refusal.Within("of", err)
}

// postedOptions reads the controls that optionFields draws.
func postedOptions(r *ui.Request) (records.WriteContext, error) {
	at, err := r.Time("at")
	return records.WriteContext{Silent: r.Form.Has("silent"), Date: at}, err
}
