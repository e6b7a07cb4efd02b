package table

import (
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
)

// Table is a table of rows with one key each. A session caches the rows that it reads and changes, so a changed row
// is written once for each flush.
type Table[K Keyable, V any] struct {
	layout[entry[K, V]]
	onConflict string
	selection  string
	weigh      func(*V) int // the bytes that a row refers to, or nil if those are few
}

// Keyable is a Go type that a key can have.
type Keyable interface{ int64 | string | [16]byte }

// presence is what is known of a row in the database.
type presence int8

const (
	unknown presence = iota
	absent
	stored
)

type entry[K Keyable, V any] struct {
	key      K
	value    V
	exists   bool
	dirty    bool
	database presence
}

// New declares a table by its name, its key column and its other columns.
func New[K Keyable, V any](name, key string, values ...Column[V]) *Table[K, V] {
	columns := []Column[entry[K, V]]{Col(key, func(e *entry[K, V]) *K { return &e.key })}
	var updates []string
	for _, c := range values {
		columns = append(columns, within(c, func(e *entry[K, V]) *V { return &e.value }))
		updates = append(updates, c.name+" = excluded."+c.name)
	}
	t := &Table[K, V]{layout: newLayout(Shape{Name: name, Key: []string{key}, Keyed: true}, columns)}
	t.onConflict = fmt.Sprintf(" ON CONFLICT (workspace, %s) DO UPDATE SET %s", key, strings.Join(updates, ", "))
	t.selection = "SELECT " + strings.Join(t.Columns, ", ")
	return t
}

// WithBuffer marks the table as belonging to an eventstore.Buffering projection. The column has the position at which each row began.
func (t *Table[K, V]) WithBuffer(column string) *Table[K, V] {
	t.BufferedBy = column
	return t
}

// Summing marks the table as a summary of a buffered table. See Shape.Summary.
func (t *Table[K, V]) Summing(source *Shape, query string) *Table[K, V] {
	t.Source, t.Summary = source, query
	return t
}

// WithWeight bounds the table's cache by the bytes that its rows refer to, as well as by their number.
func (t *Table[K, V]) WithWeight(weigh func(*V) int) *Table[K, V] {
	t.weigh = weigh
	return t
}

// In returns the table as a session sees it.
func (t *Table[K, V]) In(s Scope) *Rows[K, V] {
	return cacheOf(s.Tables(), &t.Shape, func() *Rows[K, V] {
		return &Rows[K, V]{table: t, conn: s.Tables(), recent: map[K]*entry[K, V]{}}
	})
}

// These bound each of a table's two generations of cached rows.
const (
	cachedRows  = 20_000
	cachedBytes = 12 << 20
)

// Rows is a table within one session. A failed read returns no row, and fails the session.
type Rows[K Keyable, V any] struct {
	table         *Table[K, V]
	conn          *Conn
	recent, older map[K]*entry[K, V]
	dirty         []*entry[K, V]
	wanted        []K
	followUps     []func()
	bytes         int // that have entered recent, or a little more
}

// Prefetch asks for a row to be loaded together with the next row that must be read.
func (r *Rows[K, V]) Prefetch(key K) {
	if n := len(r.wanted); (n == 0 || r.wanted[n-1] != key) && r.cached(key) == nil {
		r.wanted = append(r.wanted, key)
	}
}

// Then calls f once the prefetched rows are loaded, so that f can prefetch the rows that they refer to.
func (r *Rows[K, V]) Then(f func()) {
	if len(r.wanted) == 0 {
		f()
	} else {
		r.followUps = append(r.followUps, f)
	}
}

// Get reads a row.
func (r *Rows[K, V]) Get(key K) (V, bool) {
	e := r.cached(key)
	if e == nil {
		r.wanted = append(r.wanted, key)
		r.load()
		e = r.recent[key]
	}
	return e.value, e.exists
}

// Put inserts or replaces a row.
func (r *Rows[K, V]) Put(key K, value V) { r.set(key, value, true, unknown) }

// Insert writes a row whose key the caller knows to be new. It is cheaper than Put.
func (r *Rows[K, V]) Insert(key K, value V) { r.set(key, value, true, absent) }

// Delete removes a row, if there is one.
func (r *Rows[K, V]) Delete(key K) { r.set(key, *new(V), false, unknown) }

func (r *Rows[K, V]) set(key K, value V, exists bool, assumed presence) {
	e := r.cached(key)
	if e == nil {
		e = &entry[K, V]{key: key, database: assumed}
		r.recent[key] = e
	}
	if e.value, e.exists = value, exists; !e.dirty {
		e.dirty, r.dirty = true, append(r.dirty, e)
	}
	r.count(e)
}

func (r *Rows[K, V]) count(e *entry[K, V]) {
	if r.table.weigh != nil {
		r.bytes += r.table.weigh(&e.value)
	}
}

// Found is a row with its key.
type Found[K Keyable, V any] struct {
	Key K
	Row V
}

// Where reads the workspace's rows that match a condition. The argument rest is the SQL after WHERE, and its
// parameters start at $2. The query sees the rows that the session has changed.
func (r *Rows[K, V]) Where(rest string, args ...any) []Found[K, V] {
	return r.find(r.table.matching(r.conn, rest), args)
}

// WhereEach is Where, once for each value in the array $2. ForEach describes how rest refers to the value.
func (r *Rows[K, V]) WhereEach(sqlType, rest string, args ...any) []Found[K, V] {
	return r.find(ForEach(sqlType, r.table.matching(r.conn, rest)), args)
}

func (r *Rows[K, V]) find(sql string, args []any) (found []Found[K, V]) {
	r.flush()
	r.query(sql, args, func(e *entry[K, V]) {
		r.recent[e.key] = e
		found = append(found, Found[K, V]{e.key, e.value})
	})
	return found
}

func (r *Rows[K, V]) cached(key K) *entry[K, V] {
	e := r.recent[key]
	if e == nil {
		if e = r.older[key]; e != nil {
			r.recent[key] = e
			r.count(e)
		}
	}
	return e
}

func (r *Rows[K, V]) load() {
	if len(r.wanted) == 0 {
		return
	}
	wanted, followUps := r.wanted, r.followUps
	r.wanted, r.followUps = nil, nil
	r.query(r.table.byKeys(r.conn), []any{wanted}, func(e *entry[K, V]) {
		if r.recent[e.key] == nil {
			r.recent[e.key] = e
		}
	})
	for _, key := range wanted {
		if r.recent[key] == nil {
			r.recent[key] = &entry[K, V]{key: key, database: absent}
		}
	}
	for _, f := range followUps {
		f()
	}
}

func (t *Table[K, V]) matching(s *Conn, rest string) string {
	return t.selection + " FROM " + s.schema + "." + t.Name + " WHERE workspace = $1 AND " + rest
}

func (t *Table[K, V]) byKeys(s *Conn) string {
	return ForEach(t.columns[0].sqlType, t.matching(s, t.Key[0]+" = wanted"))
}

func (r *Rows[K, V]) query(sql string, args []any, each func(*entry[K, V])) {
	t, s := r.table, r.conn
	row, targets := entry[K, V]{exists: true, database: stored}, make([]any, len(t.columns))
	for i, c := range t.columns {
		targets[i] = c.target(&row)
	}
	s.Send(sql, args, func(rows pgx.Rows) error {
		_, err := pgx.ForEachRow(rows, targets, func() error {
			each(new(row))
			r.count(&row)
			return nil
		})
		return err
	})
}

func (r *Rows[K, V]) flush() {
	s := r.conn
	var added, changed []*entry[K, V]
	var removed []K
	for _, e := range r.dirty {
		switch {
		case e.exists && e.database == absent:
			added = append(added, e)
		case e.exists:
			changed = append(changed, e)
		case e.database != absent:
			removed = append(removed, e.key)
		}
		if e.dirty, e.database = false, stored; !e.exists {
			delete(r.recent, e.key)
			delete(r.older, e.key)
		}
	}
	r.dirty = nil
	r.table.add(s, added)
	r.table.queue(s, changed, r.table.onConflict)
	if removed != nil {
		ExecAt(s, "DELETE FROM "+s.schema+"."+r.table.Name+" WHERE ", r.table.Key[0], removed)
	}
}

// trim bounds the cache. No row may be dirty.
func (r *Rows[K, V]) trim() {
	r.wanted, r.followUps = nil, nil
	if len(r.recent) > 4*cachedRows || r.bytes > 4*cachedBytes {
		r.recent, r.older, r.bytes = map[K]*entry[K, V]{}, nil, 0
	} else if len(r.recent) > cachedRows || r.bytes > cachedBytes {
		r.recent, r.older, r.bytes = map[K]*entry[K, V]{}, r.recent, 0
	}
}
