package pgsource

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/data"
)

// value is one column of a row.
type value struct {
	text []byte
	null bool
	// unchanged marks a large value that the stream leaves out.
	unchanged bool
}

// field is one column of a layout.
type field struct {
	name     string
	prefix   []byte // the name as JSON, with a colon
	encode   encoder
	skipped  bool
	formerly []string // its names, newest first
	// initial is its value in the rows from before it was added. It is nil if that is not known.
	initial data.JSON
}

// layout turns the rows of a table, with their columns in one order, into changes.
type layout struct {
	table, recordType string
	fields            []field
	key               []int // the indexes of the key's fields; an index is negative if the rows lack that column
	stored            int   // how many fields are not skipped
	loading           bool  // the table has yet to be read whole for the first time
}

// layoutOf describes rows with the given columns, of which only the names and types are needed.
func layoutOf(t *table, known tableNotes, all types, columns []column) *layout {
	l := &layout{table: t.Declared.String(), recordType: t.Declared.RecordType(), loading: known.Load == silently}
	for _, c := range columns {
		number, _ := known.number(c.Name)
		now, exists := t.column(number)
		f := field{name: c.Name, prefix: append(data.AppendText(nil, c.Name), ':'), encode: all.encoder(c.Type), formerly: known.names(c.Name)}
		switch {
		case l.loading: // a column that is no longer excluded has had values all along
		case now.Missing != nil && now.Type == c.Type:
			f.initial, _ = f.encode(nil, []byte(*now.Missing))
		case exists && !now.HasDefault:
			f.initial = data.JSON("null")
		}
		if f.skipped = now.Generated || known.excludes(t, c.Name); !f.skipped {
			l.stored++
		}
		l.fields = append(l.fields, f)
	}
	for _, number := range t.Key {
		l.key = append(l.key, slices.IndexFunc(columns, func(c column) bool {
			own, _ := known.number(c.Name)
			return own == number
		}))
	}
	return l
}

var errNoKey = errors.New("the change does not have the table's present key")

// id returns a row's id, and its key as text.
func (l *layout) id(row []value) (id string, key []string, err error) {
	var encoded []byte
	for _, i := range l.key {
		if i < 0 || i >= len(row) || row[i].null || row[i].unchanged {
			return "", nil, errNoKey
		}
		if encoded, err = l.fields[i].encode(append(encoded, ','), row[i].text); err != nil {
			return "", nil, err
		}
		key = append(key, string(row[i].text))
	}
	if len(key) > 1 {
		id = "[" + string(encoded[1:]) + "]"
	} else if id, err = data.IDOf(data.Parse(encoded[1:])); err != nil {
		id = strings.Trim(string(encoded[1:]), `"`) // such as a boolean
	}
	return id, key, data.CheckID(id)
}

// origin names a row in a message that is set aside. The row is read again when the message is retried.
type origin struct {
	Table string   `json:"table"`
	Key   []string `json:"key"`
}

// deletion returns the change that deletes a row's record.
func (l *layout) deletion(row []value) connection.Change {
	id, key, err := l.id(row)
	if err != nil {
		id = ""
	}
	return connection.Change{Type: l.recordType, ID: id, Problem: err, Message: func() connection.Message {
		return connection.Message{Origin: data.Encode(origin{l.table, key})}
	}}
}

// write returns the change that makes a record equal to a row.
func (l *layout) write(row []value) connection.Change {
	c, size := l.deletion(row), 2
	for i, v := range row {
		if !l.fields[i].skipped {
			size += len(l.fields[i].prefix) + len(v.text) + 4
		}
	}
	if size > 4*data.MaxSize {
		c.Problem = cmp.Or(c.Problem, errLargeRow(size))
		return c
	}
	record, err := append(make([]byte, 0, size), '{'), error(nil)
	for i := 0; i < len(row) && err == nil; i++ {
		if f := &l.fields[i]; !f.skipped && row[i].unchanged {
			c.Keep = append(c.Keep, f.name)
		} else if !f.skipped {
			record, err = f.appendTo(record, row[i])
		}
	}
	if record = append(record, '}'); len(record) > data.MaxSize {
		err = errLargeRow(len(record))
	}
	if c.Problem = cmp.Or(c.Problem, err, data.CheckLimits(record)); c.Problem == nil {
		c.Data, c.Reshape = record, func(stored data.JSON) data.JSON { return l.reshape(stored, record) }
	}
	return c
}

func errLargeRow(size int) error {
	return fmt.Errorf("the row has about %d bytes, which is over the limit of 1 MiB for a record; exclude its large columns", size)
}

func (f *field) begin(record []byte) []byte {
	if len(record) > 1 {
		record = append(record, ',')
	}
	return append(record, f.prefix...)
}

func (f *field) appendTo(record []byte, v value) ([]byte, error) {
	if record = f.begin(record); v.null {
		return append(record, "null"...), nil
	}
	record, err := f.encode(record, v.text)
	if err != nil {
		return record, fmt.Errorf("the column %s: %w", f.name, err)
	}
	return record, nil
}

// reshape returns a stored record with the layout's columns, or nil if it already has them. A column that was added gets the value
// that it had before the change. If that is not known, it gets the value after, so that it does not seem to have changed.
func (l *layout) reshape(stored, next data.JSON) data.JSON {
	if l.fits(stored) {
		return nil
	}
	old, record := data.Parse(stored).Map(), []byte{'{'}
	for i := range l.fields {
		f := &l.fields[i]
		value := data.Raw(old[f.name])
		for _, name := range f.formerly {
			if value == nil {
				value = data.Raw(old[name])
			}
		}
		if value == nil && f.initial != nil {
			value = f.initial
		} else if value == nil {
			value = data.Raw(data.Member(data.Parse(next), f.name))
		}
		if !f.skipped && value != nil {
			record = append(f.begin(record), value...)
		}
	}
	return append(record, '}')
}

func (l *layout) fits(stored data.JSON) bool {
	i, members := 0, 0
	for name := range data.Parse(stored).ForEach {
		for i < len(l.fields) && l.fields[i].skipped {
			i++
		}
		if i == len(l.fields) || l.fields[i].name != name.Str {
			return false
		}
		i, members = i+1, members+1
	}
	return members == l.stored
}
