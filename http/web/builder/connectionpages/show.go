package connectionpages

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/a-h/templ"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/handlers/analysis"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/handlers/connections"
	"github.com/onset-engine/onset/http/web/builder/kinds"
	"github.com/onset-engine/onset/http/web/builder/page"
	"github.com/onset-engine/onset/http/web/ui"
)

// refresh is how often a connection's status is drawn again.
const refresh = 2 * time.Second

var statusTones = map[connection.Status]ui.Tone{
	connection.Snapshotting: ui.Info, connection.Streaming: ui.Good, connection.Failing: ui.Bad, connection.Paused: ui.Warn,
}

func showList(r *ui.Request) error {
	q, err := r.Paging()
	if err != nil {
		return err
	}
	list, err := connections.List(r.Call, q)
	if err != nil {
		return err
	}
	return page.Show(r, ui.Page{Title: "Connections", Actions: newButton()}, connectionList(list))
}

// view is a connection at the revision that a page shows.
type view struct {
	connections.Connection
	revision event.Position
}

// withConnection reads the connection that the path names.
func withConnection(handler func(*ui.Request, view) error) ui.Handler {
	return func(r *ui.Request) error {
		c, err := connections.Get(r.Call, r.Param("name"))
		if err != nil {
			return err
		}
		return handler(r, view{c, r.Call.Revision})
	}
}

func (v view) path(segments ...string) string { return ui.Path(ui.ConnectionPath(v.Name), segments...) }

// action returns the path of an action, which is refused if the connection has changed since this view.
func (v view) action(verb string) string { return ui.Seen(v.path(verb), v.revision) }

func tab(title string, body func(*ui.Request, view) (templ.Component, error)) ui.Handler {
	return withConnection(func(r *ui.Request, v view) error {
		content, err := body(r, v)
		if err != nil {
			return err
		}
		tabs := ui.Tabs(title, page.Link("Status", v.path()), page.Link("Set aside", v.path("set-aside")), page.Link("History", v.path("history")))
		return page.Show(r, ui.Page{Title: v.Name, Crumbs: crumbs, Badges: ui.Badge(ui.Neutral, kindTitle(v.Kind)), Actions: v.buttons()}, templ.Join(tabs, content))
	})
}

func historyTab(r *ui.Request, v view) (templ.Component, error) {
	revisions, err := page.OnePageOf(r, connections.History, v.Name)
	return page.History(revisions), err
}

func statusTab(r *ui.Request, v view) (templ.Component, error) {
	types, typesErr := v.recordTypes(r)
	triggers, err := v.triggers(r)
	return v.status(types, triggers), cmp.Or(typesErr, err)
}

// recordType is a type of a connection's records. Only a type that follows a table has one.
type recordType struct {
	data.RecordType
	table *connection.Table
}

// recordTypes lists the types that the connection's tables give, and the types that have been written under its name.
func (v view) recordTypes(r *ui.Request) (types []recordType, _ error) {
	written, err := analysis.WrittenTypes(r.Call)
	tables := map[string]*connection.Table{}
	for _, t := range written {
		if t.Connection == v.Name {
			tables[t.Type] = nil
		}
	}
	for i, t := range v.Tables {
		tables[t.RecordType()] = &v.Tables[i]
	}
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		types = append(types, recordType{data.RecordType{Connection: v.Name, Type: name}, tables[name]})
	}
	return types, err
}

// triggers names the enabled triggers that watch the connection's records.
func (v view) triggers(r *ui.Request) (names []string, _ error) {
	all, err := ui.All(r.Call, config.ListTriggers)
	for _, t := range all {
		if (t.Enabled == nil || *t.Enabled) && data.Parse(t.Settings).Get("connection").Str == v.Name {
			names = append(names, t.Name)
		}
	}
	slices.Sort(names)
	return names, err
}

func kindTitle(kind connection.Kind) string {
	found, _ := kinds.FindConnection(kind)
	return found.Title
}

// lagText words how far a connection is behind. One that is not reading has no lag to report, which is not the same as none.
func lagText(c connections.Connection) string {
	var measures []string
	if c.Lag.Seconds > 0 {
		measures = append(measures, ui.Span(time.Duration(c.Lag.Seconds*float64(time.Second))))
	}
	if c.Lag.Messages > 0 {
		measures = append(measures, ui.Count(c.Lag.Messages, "message"))
	}
	if c.Lag.Bytes > 0 {
		measures = append(measures, byteSize(c.Lag.Bytes)+" of WAL")
	}
	if measures == nil && c.Status == connection.Streaming && c.Kind.IsRead() {
		return "None"
	}
	return cmp.Or(strings.Join(measures, ", "), "–")
}

func byteSize(n int64) string {
	switch {
	case n >= 1<<30:
		return fmt.Sprintf("%.1f GiB", float64(n)/(1<<30))
	case n >= 1<<20:
		return fmt.Sprintf("%.1f MiB", float64(n)/(1<<20))
	case n >= 1<<10:
		return fmt.Sprintf("%d KiB", n>>10)
	}
	return ui.Count(n, "byte")
}
