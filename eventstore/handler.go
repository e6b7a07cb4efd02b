package eventstore

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore/table"
)

// Page is a range of one workspace's log. The events may lack their payloads, and the Events slice is valid only
// until the page's handler returns.
type Page struct {
	Head   Head
	After  event.Position
	Part   string // the Part of the reactor's mark, if the reactor has handled part of the first event
	Events []event.Event
}

// pageEvents is the maximum number of events in a page.
const pageEvents = 8192

// ReadPage fills a page with the events after page.After, and passes the page to handle.
func (s *Store) ReadPage(ctx context.Context, page Page, handle func(Page) error) (err error) {
	page.Events, err = s.readRange(ctx, s.Pool, page.Head, page.After, min(page.Head.Position, page.After+pageEvents), nil, borrowEvents())
	defer returnEvents(page.Events)
	if err != nil {
		return err
	}
	return handle(page)
}

// Reactor is a handler that reacts to events by appending more events.
type Reactor interface {
	Name() string
	// Urgent reports whether an event should wake the reactor at once.
	Urgent(event.Data) bool
	// React handles the page, or the first part of the page, and returns the position that it reached. Each command
	// that React appends must call Advance, so that each event is handled once.
	React(context.Context, Page) (event.Position, error)
}

const ReactorVersion = 1

// Mark is how far a reactor has handled the log.
type Mark struct {
	Through event.Position
	// Part is set while the event after Through is partly handled. Each reactor defines the meaning of the value.
	Part string
}

var marks = table.New[string]("marks", "reactor",
	table.Col("through", func(m *Mark) *int64 { return &m.Through }),
	table.Col("part", func(m *Mark) *string { return &m.Part }),
)

type markProjection struct{ ProjectionInfo }

var marksProjection = markProjection{Describe("marks", 1, &marks.Shape)}

func (markProjection) Fold(s *Session, e event.Event) {
	if f, ok := e.Data.(*event.ReactorAdvanced); ok {
		marks.In(s).Put(f.Reactor, Mark{f.Through, f.Part})
	}
}

// Advance calls react as a reactor's reaction to the events between two marks. It fails with ErrOutdated if another
// node has already handled any of those events. If react emits nothing, no mark is stored, because reading that page
// again also emits nothing. A mark within an event is always stored.
func (tx *Tx) Advance(reactor string, from, to Mark, react func()) error {
	if mark, _ := marks.In(tx.Session).Get(reactor); mark.Through >= from.Through && mark != from {
		return ErrOutdated
	}
	before := tx.Position
	if react(); tx.Position > before || to.Part != "" {
		tx.Emit(event.Pending{Data: &event.ReactorAdvanced{Reactor: reactor, Through: to.Through, Part: to.Part}})
	}
	return nil
}

const moveCheckpoint = `
UPDATE onset.checkpoints SET position = $5
WHERE workspace = $1 AND name = $2 AND version = $3 AND position = $4
RETURNING true`

// FoldPage folds a page into a view. A compare-and-set on the checkpoint commits with the rows, so only one node
// folds the page. The commit need not be durable, because a lost page is folded again.
func (s *Store) FoldPage(ctx context.Context, view Projection, page Page) (event.Position, error) {
	session, through := s.newSession(page.Head.Workspace), page.After+int64(len(page.Events))
	return through, s.borrow(ctx, session, func() error {
		session.Exec("BEGIN")
		session.Exec("SET LOCAL synchronous_commit = off")
		if !table.One(session, pgx.RowTo[bool], moveCheckpoint, view.Name(), view.Version(), page.After, through) {
			return ErrOutdated
		}
		session.Fold(view, page.Events)
		session.Stage()
		session.Exec("COMMIT")
		session.RoundTrip()
		return nil
	})
}
