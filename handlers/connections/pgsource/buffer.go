package pgsource

import (
	"sync"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/handlers/connections"
)

// page is what the stream has brought since the last commit.
type page struct {
	transactions   []connection.Transaction
	changes, bytes int
	cursor         cursor // zero if there is nothing to store
	// truncated lists the types whose records must all be deleted after the transactions.
	truncated []string
}

func (p *page) isFull() bool {
	return p.changes >= connections.PageChanges || p.bytes >= connections.PageBytes || p.truncated != nil
}

// buffer passes pages from the goroutine that receives to the one that stores. Whatever arrives during a commit goes into the next, so
// a quiet stream has little delay, and a busy one large commits.
type buffer struct {
	mu     sync.Mutex
	page   page
	filled chan struct{} // closed after the last page
	taken  chan struct{}
}

func newBuffer() *buffer {
	return &buffer{filled: make(chan struct{}, 1), taken: make(chan struct{}, 1)}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// add appends to the page, and reports whether there was room.
func (b *buffer) add(more page) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	p := &b.page
	if p.isFull() {
		return false
	}
	*p = page{append(p.transactions, more.transactions...), p.changes + more.changes, p.bytes + more.bytes, more.cursor, more.truncated}
	signal(b.filled)
	return true
}

func (b *buffer) take() (p page) {
	b.mu.Lock()
	defer b.mu.Unlock()
	p, b.page = b.page, page{}
	signal(b.taken)
	return p
}
