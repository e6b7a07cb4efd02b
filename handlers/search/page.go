// Package search finds records by text, by an expression, or by the record that they refer to. It also builds the
// indexes of fields.
//
// A search keeps nothing between requests. Each page does a bounded amount of work and ends with a cursor, so a caller
// cancels a search by not asking for the next page.
package search

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/fairness"
	"github.com/onset-engine/onset/eventstore/wakeup"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/projections/paging"
	"github.com/onset-engine/onset/projections/recordstate"
)

// How long a page goes on looking for more items, once it has done minWork.
const (
	patienceAfterLookup = 0                      // if it has an item that a lookup found
	quickPatience       = 30 * time.Millisecond  // if the caller asks for a quick page
	patienceAfterScan   = 250 * time.Millisecond // if it has an item that a scan found
	maxPageTime         = 1500 * time.Millisecond
)

const (
	// minWork is the work that a page may do however little patience it has, so that a small workspace is searched in
	// one page. A scan counts each row and each KiB that it checks, and a lookup counts each record that does not match.
	minWork = 1000
	// stepBytes bounds the data that one step checks.
	stepBytes = 1 << 20
	// restFactor is how many times longer a scan rests than it works, while records are being written.
	restFactor = 4
)

// Service runs the searches of one node.
type Service struct {
	scans fairness.Shares[event.WorkspaceID] // a workspace's long scans take turns, so many cost no more than one
}

// New makes a Service.
func New() *Service { return &Service{scans: fairness.Shares[event.WorkspaceID]{Each: 1}} }

// Page asks for up to Limit items. Cursor is empty, or the `next` of the page before.
type Page struct {
	Cursor string
	Limit  int
	Quick  bool // as in paging.Query
}

// cursor is where a search goes on.
type cursor struct {
	stage  int
	before event.Position // the stage has dealt with the records that were created at or after this position
	began  event.Position // the end of the log when the search began
}

const cursorFormat = "%d.%d.%d"

func (c cursor) String() string { return fmt.Sprintf(cursorFormat, c.stage, c.before, c.began) }

func parseCursor(text string, stages int) (c cursor, _ error) {
	if text == "" {
		return c, nil
	}
	_, err := fmt.Sscanf(text, cursorFormat, &c.stage, &c.before, &c.began)
	if err != nil || c.String() != text || c.stage < 0 || c.stage >= stages || c.before < 1 || c.began < c.before-1 {
		return c, refusal.Field("cursor", "is not one that this search gave as next")
	}
	return c, nil
}

// query is what a search looks for. It has stages, each of which goes through the records from newest to oldest.
type query[T any] interface {
	Stages() int
	// Candidates returns the next records that may match.
	Candidates(*eventstore.Session, cursor) candidates
	// Check looks at some of the events, which hold records, in order. It calls found for each match, and stops at
	// the first for which found returns false. It returns how many events it has dealt with, which is at least one.
	Check(s *eventstore.Session, at cursor, records []event.Event, found func(i int, item T, size int) bool) int
}

// pager fills one page. Each step has its own snapshot, so a search holds no connection while it rests.
type pager[T any] struct {
	query query[T]
	limit int
	at    cursor

	pending  candidates // those that have not been checked yet
	items    []T
	bytes    int
	full     bool
	work     int
	patience time.Duration
	head     event.Position // as the latest step saw it
	logMoved bool           // between the latest two steps
}

func fill[T any](service *Service, c *call.Call, q query[T], page Page) (paging.List[T], error) {
	at, err := parseCursor(page.Cursor, q.Stages())
	p, began := &pager[T]{query: q, limit: page.Limit, at: at, items: []T{}, patience: maxPageTime}, time.Now()
	if page.Quick {
		p.patience = quickPatience
	}
	for first := true; err == nil && !p.full && !p.isDone() && (first || time.Since(began) < maxPageTime); first = false {
		switch {
		case p.work >= minWork:
			err = p.pacedStep(service, c, began.Add(p.patience))
		case time.Since(began) > patienceAfterScan: // the records are few, but slow to check
			err = p.pacedStep(service, c, began.Add(maxPageTime))
		default:
			err = p.step(c)
		}
	}
	if errors.Is(err, errOutOfTime) {
		err = nil
	}
	list := paging.List[T]{Items: p.items}
	if !p.isDone() {
		list.Next = new(p.at.String())
	}
	return list, err
}

func (p *pager[T]) isDone() bool { return p.at.stage == p.query.Stages() }

var errOutOfTime = errors.New("the page has taken its time")

// pacedStep waits for the workspace's turn, takes a step, and then rests if anything is being written.
func (p *pager[T]) pacedStep(service *Service, c *call.Call, deadline time.Time) error {
	ctx, cancel := context.WithDeadline(c.Stopping, deadline)
	defer cancel()
	result := errOutOfTime
	_ = service.scans.With(ctx, c.Workspace, func() error {
		if began := time.Now(); ctx.Err() == nil {
			if result = p.step(c); p.logMoved || c.Node.Store.IsWriting() {
				wakeup.Sleep(ctx, restFactor*time.Since(began))
			}
		}
		return nil
	})
	return result
}

func (p *pager[T]) step(c *call.Call) error {
	_, err := call.Query(c, func(s *eventstore.Session) (struct{}, error) {
		if p.at.before == 0 {
			p.at = cursor{before: s.Position + 1, began: s.Position}
		}
		p.at.before, p.at.began = min(p.at.before, s.Position+1), min(p.at.began, s.Position) // a restore can shorten the log
		if p.logMoved, p.head = p.head != 0 && s.Position != p.head, s.Position; len(p.pending.records) == 0 {
			p.pending = p.query.Candidates(s, p.at)
		}
		if len(p.pending.records) > 0 {
			p.checkSome(s)
		}
		if len(p.pending.records) == 0 {
			p.advance()
		}
		return struct{}{}, nil
	})
	return err
}

func (p *pager[T]) checkSome(s *eventstore.Session) {
	listed := len(p.items)
	some, events := recordstate.FittingIn(s, p.pending.records, stepBytes)
	checked := p.query.Check(s, p.at, events, func(i int, item T, size int) bool {
		if p.full = len(p.items) == p.limit || p.bytes >= paging.PageBytes; p.full {
			p.at.before = some[i].Row.Created + 1
			return false
		}
		p.items, p.bytes, p.patience = append(p.items, item), p.bytes+size, min(p.patience, patienceAfterScan)
		if p.pending.lookedUp {
			p.patience = patienceAfterLookup
		}
		return true
	})
	if p.full {
		return
	}
	p.at.before, p.pending.records = some[checked-1].Row.Created, p.pending.records[checked:]
	if p.pending.lookedUp {
		p.work += checked - (len(p.items) - listed)
		return
	}
	for _, f := range some[:checked] {
		p.work += int(f.Row.Size >> 10)
	}
}

// advance moves the cursor past candidates that have all been checked.
func (p *pager[T]) advance() {
	if p.at.before, p.work = p.pending.reached, p.work+p.pending.scanned; p.at.before <= 1 {
		p.at.stage, p.at.before = p.at.stage+1, p.at.began+1
	}
}
