package table

import (
	"fmt"
	"strings"
	"time"
)

// Scalar is a Go type that a column can have.
type Scalar interface {
	bool | int16 | int32 | int64 | string | []byte | [16]byte | time.Time
}

// Column ties a column to a field of V.
type Column[V any] struct {
	name, sqlType string
	target        func(*V) any            // returns the pointer to scan into
	binary        func([]byte, *V) []byte // appends the value as a field of COPY
	values        func([]*V) any          // returns the values as an array parameter
}

// Col declares a column.
func Col[V any, T Scalar](name string, field func(*V) *T) Column[V] {
	return Column[V]{
		name: name, sqlType: sqlTypes[fmt.Sprintf("%T", *new(T))],
		target: func(v *V) any { return field(v) },
		binary: binaryField(field),
		values: func(rows []*V) any {
			column := make([]T, len(rows))
			for i, row := range rows {
				column[i] = *field(row)
			}
			return column
		},
	}
}

var sqlTypes = map[string]string{
	"bool": "boolean", "int16": "smallint", "int32": "integer", "int64": "bigint",
	"string": "text", "[]uint8": "bytea", "[16]uint8": "uuid", "time.Time": "timestamptz",
}

// within turns a column of V into a column of W, where V is a part of W.
func within[W, V any](c Column[V], part func(*W) *V) Column[W] {
	return Column[W]{
		name: c.name, sqlType: c.sqlType,
		target: func(w *W) any { return c.target(part(w)) },
		binary: func(dst []byte, w *W) []byte { return c.binary(dst, part(w)) },
		values: func(rows []*W) any {
			parts := make([]*V, len(rows))
			for i, row := range rows {
				parts[i] = part(row)
			}
			return c.values(parts)
		},
	}
}

// Shape is what a rebuild must know of a table. Every table also has the column
// workspace, with which its key starts.
type Shape struct {
	Name    string
	Key     []string
	Columns []string
	Keyed   bool // the table's fold reads rows back by key
	// BufferedBy, if set, names a column of positions. The table holds only the rows in which that is at or before the head's
	// Flushed position.
	BufferedBy string
	// Summary is set for a table that sums up the flushed rows of the table Source. It is a query that gives the
	// table's rows, with %s in place of those flushed rows.
	Summary string
	Source  *Shape
}

// layout writes rows of V to one table.
type layout[V any] struct {
	Shape
	columns []Column[V]
	insert  string // the part of an INSERT from arrays that follows the table's name
}

func newLayout[V any](shape Shape, columns []Column[V]) layout[V] {
	arrays := make([]string, len(columns))
	for i, c := range columns {
		shape.Columns = append(shape.Columns, c.name)
		arrays[i] = fmt.Sprintf("unnest($%d::%s[])", i+2, c.sqlType)
	}
	insert := fmt.Sprintf(" (workspace, %s) SELECT $1, %s", strings.Join(shape.Columns, ", "), strings.Join(arrays, ", "))
	return layout[V]{shape, columns, insert}
}

// copyThreshold is the number of rows from which COPY is worth its extra round trip.
const copyThreshold = 48

// add inserts rows that are known to be new.
func (l *layout[V]) add(s *Conn, rows []*V) {
	if len(rows) < copyThreshold {
		l.queue(s, rows, "")
	} else if s.err == nil {
		s.Fail(l.copyIn(s, rows))
	}
}

func (l *layout[V]) queue(s *Conn, rows []*V, onConflict string) {
	if len(rows) == 0 {
		return
	}
	args := append(make([]any, 0, 1+len(l.columns)), s.workspace)
	for _, c := range l.columns {
		args = append(args, c.values(rows))
	}
	s.Exec("INSERT INTO "+s.schema+"."+l.Name+l.insert+onConflict, args...)
}

// Series is a table whose rows are only ever added.
type Series[V any] struct{ layout[V] }

// NewSeries declares a Series by its name, its key and its columns.
func NewSeries[V any](name string, key []string, columns ...Column[V]) *Series[V] {
	return &Series[V]{newLayout(Shape{Name: name, Key: key}, columns)}
}

// Add adds a row, which the session writes with its other changed rows.
func (t *Series[V]) Add(s Scope, row V) {
	added := cacheOf(s.Tables(), &t.Shape, func() *addedRows[V] { return &addedRows[V]{table: t, conn: s.Tables()} })
	added.rows = append(added.rows, &row)
}

type addedRows[V any] struct {
	table *Series[V]
	conn  *Conn
	rows  []*V
}

func (a *addedRows[V]) flush() {
	a.table.add(a.conn, a.rows)
	clear(a.rows)
	a.rows = a.rows[:0]
}

func (a *addedRows[V]) trim() {
	if cap(a.rows) > cachedRows {
		a.rows = nil
	}
}
