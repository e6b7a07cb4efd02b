// Package audit writes a workspace's log out for auditors, and checks such a
// file offline against its hash chain.
package audit

import (
	"bytes"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/registry"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/block"
	"github.com/onset-engine/onset/projections/configuration"
)

// An export holds one page in memory, and holds no database connection while it waits for a slow reader.
const (
	pageEvents = 2048
	pageBytes  = 1 << 20
)

// ExportMemory is roughly the memory that one export uses: a page as text, and the line that is held back.
const ExportMemory = 4 * pageBytes

// Export is a range of a log, narrowed by filters.
type Export struct {
	Workspace event.WorkspaceID
	event.AuditExported
	Only []event.Position // the sorted positions of a record's events, if a record is named

	Withhold run.SecretUsers // nil for a reader who may see every result
	ToItself bool            // the last event is the event of this export
	Epoch    int64           // the log's epoch at the event of this export
}

// line is an event that is about to be written.
type line struct {
	*block.Row
	before, after data.JSON
	configures    bool
	previous      []byte // on the first line: the hash of the event before it
	export        *Export
	count         int // on the last line: the number of lines

	withheld, behind bool
}

// format writes one file format.
type format interface {
	header(dst *bytes.Buffer)
	write(dst *bytes.Buffer, l *line)
}

var formats = map[string]format{"ndjson": ndjson{}, "csv": csvFormat{}}

// Check refuses an unknown format, and a type that no event has.
func Check(e event.AuditExported) error {
	if formats[e.Format] == nil {
		return refusal.Field("format", `is "ndjson" or "csv"`)
	}
	return CheckTypes(e.Types)
}

// CheckTypes refuses a type, or a group of types, that no event has.
func CheckTypes(patterns []string) error {
	for _, pattern := range patterns {
		if !slices.ContainsFunc(registry.Types(), func(name string) bool { return isOfType(name, pattern) }) {
			return refusal.Field("type", "no event has the type %.60q; the types are %s", pattern, strings.Join(registry.Types(), ", "))
		}
	}
	return nil
}

// isOfType reports whether a type matches a pattern. The patterns "run" and "run.*" match every type that begins with
// "run.".
func isOfType(name, pattern string) bool {
	group, _, _ := strings.Cut(name, ".")
	return name == pattern || group == strings.TrimSuffix(pattern, ".*")
}

func (e *Export) isFiltered() bool {
	return e.Types != nil || e.Actor != "" || e.Trigger != "" || e.Workflow != "" || !e.Record.IsZero() || !e.Run.IsZero()
}

// holdsConfiguration reports whether a change of configuration can pass the filters. Describing one takes the whole catalog.
func (e *Export) holdsConfiguration() bool {
	return e.Record.IsZero() && e.Run.IsZero() && slices.ContainsFunc(registry.Types(), func(name string) bool {
		return e.matchesType(name) && registry.IsConfiguration(name)
	})
}

// writer holds each line back until the next line comes, so that it can mark the last line. A file that was cut off
// lacks that mark.
type writer struct {
	*Export
	format   format
	catalog  *catalog.Catalog // nil if the export holds no configuration
	previous []byte
	out      bytes.Buffer
	held     line
	heldRow  block.Row
	count    int
	epoch    int64 // the log's epoch when the latest page was read
}

// Write streams the export.
func (e Export) Write(ctx context.Context, store *eventstore.Store, to io.Writer) error {
	w := &writer{Export: &e, format: formats[e.Format]}
	if e.holdsConfiguration() {
		w.catalog = catalog.New()
	}
	w.format.header(&w.out)
	for after := e.First - 1; after < e.Last; {
		err := store.Read(ctx, e.Workspace, func(s *eventstore.Session) error {
			if after == e.First-1 {
				if w.previous = s.HashAt(after); w.catalog != nil {
					configuration.Advance(s, w.catalog, after)
				}
			}
			after, w.epoch = w.page(s, after), s.Epoch
			return nil
		})
		if err == nil {
			err = w.flush(to)
		}
		if err != nil {
			return err
		}
	}
	if w.count > 0 {
		w.held.behind = w.isBehind(w.held.Row, w.epoch)
		w.held.count = w.count
		w.format.write(&w.out, &w.held)
	}
	return w.flush(to)
}

// flush writes the buffer in small pieces, because the layers between here and a slow reader keep copies of several
// writes.
func (w *writer) flush(to io.Writer) (err error) {
	const piece = 64 << 10
	for w.out.Len() > 0 && err == nil {
		_, err = to.Write(w.out.Next(piece))
	}
	return err
}

func (w *writer) page(s *eventstore.Session, after event.Position) (through event.Position) {
	end := w.Last
	if opened := w.Run.Position(); after < opened-1 { // a run has no event before the one that opened it
		return min(opened-1, end)
	}
	if !w.Record.IsZero() {
		next, _ := slices.BinarySearch(w.Only, after+1)
		if next == len(w.Only) || w.Only[next] > end {
			return end
		}
		after, end = w.Only[next]-1, min(end, w.Only[min(next+pageEvents, len(w.Only))-1])
	}
	if through = min(after+pageEvents, end); w.Payloads {
		through = s.Fitting(after, through, pageBytes)
	}
	var changes map[event.Position]event.Event
	if w.catalog != nil {
		changes = configuration.Changes(s, after, through)
	}
	s.Scan(after, through, func(r *block.Row) error { return w.take(r, changes[r.Position]) })
	return through
}

// take adds a row to the export if it passes the filters. It includes a definition even if payloads were not asked for,
// because a definition is configuration, and a verifier checks before and after against it.
func (w *writer) take(r *block.Row, change event.Event) error {
	l := line{Row: &w.heldRow, configures: change.Data != nil}
	if l.configures {
		l.before, l.after = catalog.ApplyAndDescribe(w.catalog, change)
	}
	if matches, err := w.matches(r); !matches {
		return err
	}
	if w.count++; w.count == 1 {
		l.export, l.previous = w.Export, w.previous
	} else {
		w.format.write(&w.out, &w.held)
	}
	if !w.Payloads && !l.configures {
		r.Payload, r.Salt = nil, nil
	}
	r.CopyTo(&w.heldRow)
	w.held = l
	return w.withhold(&w.held)
}

func (w *writer) matches(r *block.Row) (bool, error) {
	if _, listed := slices.BinarySearch(w.Only, r.Position); !listed && !w.Record.IsZero() ||
		!w.matchesType(r.Type) || !w.matchesActor(event.Actor(r.Actor)) {
		return false, nil
	}
	if w.Trigger == "" && w.Workflow == "" && w.Run.IsZero() {
		return true, nil
	} else if !w.mayMatch(r) {
		return false, nil
	}
	e, err := r.Event(registry.Decode)
	return w.matchesSubject(e.Data) && (w.Run.IsZero() || w.Run == run.Of(e)), err
}

// mayMatch looks for the text of the filters in a row's facts, which saves decoding most events.
func (e *Export) mayMatch(r *block.Row) bool {
	return bytes.Contains(r.Facts, []byte(e.Trigger)) && bytes.Contains(r.Facts, []byte(e.Workflow)) &&
		(e.Run.IsZero() || r.Position == e.Run.Position() || bytes.Contains(r.Facts, []byte(e.Run.String())))
}

func (e *Export) matchesType(name string) bool {
	return e.Types == nil || slices.ContainsFunc(e.Types, func(pattern string) bool { return isOfType(name, pattern) })
}

func (e *Export) matchesActor(actor event.Actor) bool { return e.Actor == "" || actor.Is(e.Actor) }

func (e *Export) matchesSubject(eventData event.Data) bool {
	workflow, trigger := event.About(eventData)
	return (e.Workflow == "" || e.Workflow == workflow) && (e.Trigger == "" || e.Trigger == trigger)
}
