package operate

import (
	"bufio"
	"cmp"
	"strings"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/registry"
	"github.com/onset-engine/onset/handlers/admin"
	"github.com/onset-engine/onset/handlers/audit"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/http/api"
	"github.com/onset-engine/onset/http/web/console/parts"
	"github.com/onset-engine/onset/http/web/ui"
	"github.com/onset-engine/onset/projections/paging"
)

const (
	auditPath = "/audit"
	// These are the filter's choices besides event types. Without a choice, the page shows changes to
	// configuration and access.
	everything = "all"
	operations = "deeds"
)

var operationTypes = []string{"audit.exported", "record.erased", "record.readmitted", "run.erased", "task.queued"}

func auditRoutes(site *ui.Site) {
	site.Get(auditPath, access.MayAudit, showAudit)
	site.Get(auditPath+"/export", access.MayAudit, parts.Dialog(exportDialog))
	site.Post(auditPath+"/export", access.MayAudit, export)
}

func groupOf(name string) string {
	group, _, _ := strings.Cut(name, ".")
	return group
}

func eventOptions() []ui.Option {
	options := []ui.Option{{Value: operations, Label: "Exports, erasures, tasks"}, {Value: everything, Label: "Everything"}}
	for i, name := range registry.Types() {
		if group := groupOf(name); i == 0 || group != groupOf(options[len(options)-1].Value) {
			options = append(options, ui.Option{Value: group, Label: group + ".*"})
		}
		options = append(options, ui.Option{Value: name, Label: "\u2003" + name})
	}
	return options
}

func eventFilter(r *ui.Request) (admin.EventFilter, error) {
	from, fromErr := call.ParseMoment("from", r.Query("from"))
	to, toErr := call.ParseMoment("to", r.Query("to"))
	f := admin.EventFilter{Actor: strings.TrimSpace(r.Query("actor")), Trigger: r.TriggerKey(strings.TrimSpace(r.Query("trigger"))), Workflow: strings.TrimSpace(r.Query("workflow")), From: from, To: to}
	switch chosen := r.Query("type"); chosen {
	case everything:
	case "":
		f.Types = audit.ConfigurationTypes()
	case operations:
		f.Types = operationTypes
	default:
		f.Types = []string{chosen}
	}
	return f, cmp.Or(fromErr, toErr)
}

type auditPage struct {
	paging.List[audit.Event]
	Head  admin.AuditHead
	Names map[string]string // of members and keys, by their ids
}

func showAudit(r *ui.Request) error {
	filter, filterErr := eventFilter(r)
	q, err := r.Paging()
	var p auditPage
	if err := cmp.Or(filterErr, err); err != nil {
		return err
	} else if p.List, err = admin.ListEvents(r.Call, filter, q); err != nil {
		return err
	} else if p.Head, err = admin.GetAuditHead(r.Call); err != nil {
		return err
	} else if p.Names, err = admin.NamesInEvents(r.Call, p.Items); err != nil {
		return err
	}
	exporting := ui.Action{Label: "Export", Path: auditPath + "/export?" + string(r.HTTP.Request().URI().QueryString())}
	return parts.Show(r, ui.Page{Title: "Audit log", Actions: ui.DialogButton(exporting)}, p.view())
}

// eventSummary returns an event's short facts on one line. It leaves out times, because they would be in UTC, and the
// ids of sessions. It names members and keys.
func eventSummary(e audit.Event, names map[string]string) string {
	var parts []string
	for name, v := range data.Parse(e.Facts).ForEach {
		if known := names[v.Str]; known != "" && (name.Str == "member" || name.Str == "key") {
			parts = append(parts, name.Str+" "+known)
		} else if name.Str == "session" || name.Str == "name" && len(parts) > 0 && strings.HasSuffix(parts[len(parts)-1], " "+v.Str) {
			continue
		} else if !v.IsObject() && !v.IsArray() && (len(v.Raw) < 32 || name.Str == "name") && !ui.Instant.MatchString(v.Str) {
			parts = append(parts, name.Str+" "+cmp.Or(v.Str, v.Raw))
		}
	}
	return ui.Clip(strings.Join(parts, " · "), 90)
}

// export streams the log as a download. If writing fails, the connection is broken, so that the browser does not
// take a partial file for a complete file.
func export(r *ui.Request) error {
	f, err := eventFilter(r)
	if err != nil {
		return err
	}
	order := event.AuditExported{Format: r.Form.Get("format"), Payloads: r.Form.Has("payloads")}
	request := admin.ExportRequest{AuditExported: order}
	if r.Form.Get("scope") != everything {
		request.From, request.To, request.Types, request.Actor, request.Trigger, request.Workflow = f.From, f.To, f.Types, f.Actor, f.Trigger, f.Workflow
	}
	if err := api.ReserveExport(r.HTTP); err != nil {
		return err
	}
	write, err := admin.Export(r.Call, request)
	if err != nil {
		return err
	}
	r.HTTP.Attachment("onset-audit." + order.Format)
	api.Stream(r.HTTP, func(w *bufio.Writer) error { return write(w) })
	return nil
}
