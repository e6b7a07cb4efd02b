// Package paging cuts lists into pages, newest first. A cursor is a position,
// so entries that share a time are neither lost nor repeated.
package paging

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/eventstore"
)

// MaxLimit is the maximum number of items in a page.
const MaxLimit = 1000

// PageBytes is how much of users' data a page's items may hold before the page ends early.
const PageBytes = 4 << 20

// Items are built a few at a time, and fewer if they are large, so that a page never holds much more than PageBytes.
const (
	firstChunk = 4
	maxChunk   = 20
)

// Query asks for the Limit items before a position.
type Query struct {
	Before event.Position
	Limit  int
	// Quick makes a filter without an index give up early. The page is then short, and has a next page.
	Quick bool
}

// Parse reads a cursor, which is empty for the first page.
func Parse(cursor string, limit int) (Query, error) {
	if cursor == "" {
		return Query{Before: math.MaxInt64, Limit: limit}, nil
	}
	before, err := strconv.ParseInt(cursor, 10, 64)
	if err != nil || before < 1 {
		return Query{}, errCursor()
	}
	return Query{Before: before, Limit: limit}, nil
}

func errCursor() error { return refusal.Field("cursor", "is not one that a list gave as next") }

// Fetch returns how many rows to read. It is one more than the limit, which shows whether there is a next page.
func (q Query) Fetch() int { return q.Limit + 1 }

// List is one page.
type List[T any] struct {
	Items []T     `json:"items"`
	Next  *string `json:"next" doc:"The cursor of the next page, or null on the last"`
}

// Fill makes a page from up to q.Fetch() rows. The function build turns some rows into items, and returns how many
// bytes of data the items hold.
func Fill[R, T any](s *eventstore.Session, q Query, rows []R, position func(R) event.Position, build func([]R) ([]T, int)) List[T] {
	list, done := List[T]{Items: []T{}}, 0
	for size, chunk := 0, firstChunk; done < min(len(rows), q.Limit) && size < PageBytes; s.Release() {
		some := rows[done:min(done+chunk, len(rows), q.Limit)]
		items, bytes := build(some)
		if size+bytes > 2*PageBytes && len(some) > 1 {
			chunk = max(1, (PageBytes-size)*len(some)/bytes) // these items were far larger than the earlier items
			continue
		}
		list.Items, size, done = append(list.Items, items...), size+bytes, done+len(some)
		chunk = min(1+(PageBytes-size)/(1+bytes/len(some)), maxChunk)
	}
	if done < len(rows) {
		list.Next = new(strconv.FormatInt(position(rows[done-1]), 10))
	}
	return list
}

// Of makes a page from rows that are all in memory, in any order.
func Of[R, T any](q Query, rows []R, position func(R) event.Position, item func(R) T) List[T] {
	rows = slices.DeleteFunc(rows, func(row R) bool { return position(row) >= q.Before })
	slices.SortFunc(rows, func(a, b R) int { return cmp.Compare(position(b), position(a)) })
	list := List[T]{}
	if list.Items, _ = Each(item)(rows[:min(len(rows), q.Limit)]); len(rows) > q.Limit {
		list.Next = new(strconv.FormatInt(position(rows[q.Limit-1]), 10))
	}
	return list
}

// Each makes a build function for Fill, for items that are small and are made one by one.
func Each[R, T any](item func(R) T) func([]R) ([]T, int) {
	return func(rows []R) (items []T, _ int) {
		for _, row := range rows {
			items = append(items, item(row))
		}
		return items, 0
	}
}

// Itself is the position function for rows that are positions.
func Itself(position event.Position) event.Position { return position }

// Optional returns a pointer to v, or nil for the zero value. JSON shows nil as null.
func Optional[T comparable](v T) *T {
	if v == *new(T) {
		return nil
	}
	return &v
}
