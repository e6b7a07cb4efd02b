package pgsource

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/jackc/pglogrepl"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/handlers/connections"
)

// decoder turns the messages of pgoutput into transactions.
type decoder struct {
	reader  *reader
	layouts map[uint32]*layout // nil for a table that the connection does not have
	at      cursor

	inTransaction bool
	transaction   connection.Transaction
	commit        pglogrepl.LSN
	seen, skip    int64 // the transaction's messages so far, and how many of them are already stored
	bytes         int
	row, old      []value
}

// decode takes one message. It returns a page with transactions when there is something to store.
func (d *decoder) decode(ctx context.Context, message pglogrepl.Message) (page, error) {
	switch m := message.(type) {
	case *pglogrepl.RelationMessage:
		return page{}, d.describe(ctx, m)
	case *pglogrepl.BeginMessage:
		d.begin(m)
	case *pglogrepl.CommitMessage:
		return d.end(m), nil
	case *pglogrepl.TruncateMessage:
		if d.seen++; d.seen > d.skip {
			return d.truncate(m), nil
		}
	case *pglogrepl.InsertMessage:
		return d.change(m.RelationID, nil, m.Tuple, true)
	case *pglogrepl.UpdateMessage:
		return d.change(m.RelationID, m.OldTuple, m.NewTuple, false)
	case *pglogrepl.DeleteMessage:
		return d.change(m.RelationID, m.OldTuple, nil, false)
	}
	return page{}, nil
}

// describe notes how a table's rows are laid out from here on. It returns errChanged if the catalog has news about the table.
func (d *decoder) describe(ctx context.Context, m *pglogrepl.RelationMessage) error {
	r := d.reader
	i := slices.IndexFunc(r.schema.Tables, func(t table) bool { return t.OID == m.RelationID })
	if i < 0 { // an earlier table of the same name still has changes in the log
		i = slices.IndexFunc(r.schema.Tables, func(t table) bool { return t.name() == quote(m.Namespace, m.RelationName) })
	}
	if d.layouts[m.RelationID] = nil; i < 0 {
		return nil
	}
	t, columns, isNews := &r.schema.Tables[i], make([]column, len(m.Columns)), false
	for place, c := range m.Columns {
		columns[place] = column{Name: c.Name, Type: c.DataType}
		isNews = isNews || !slices.ContainsFunc(t.Columns, func(known column) bool { return known.Name == c.Name && known.Type == c.DataType })
	}
	if d.layouts[m.RelationID] = layoutOf(t, r.notes.Tables[i], r.types, columns); isNews || t.OID != m.RelationID {
		return r.compareSchema(ctx)
	}
	return nil
}

func (d *decoder) begin(m *pglogrepl.BeginMessage) {
	d.inTransaction, d.commit, d.seen, d.skip = true, m.FinalLSN, 0, 0
	d.transaction = connection.Transaction{Name: strconv.FormatUint(uint64(m.Xid), 10), At: m.CommitTime.UTC()}
	if m.FinalLSN == d.at.Commit {
		d.skip = d.at.Done
	} else if m.FinalLSN < d.at.After {
		d.skip = 1<<63 - 1
	}
}

// flush returns the changes so far, with the cursor after them.
func (d *decoder) flush(continues bool) page {
	t := d.transaction
	t.Continues, d.transaction.Changes = continues, nil
	p := page{transactions: []connection.Transaction{t}, changes: len(t.Changes), bytes: d.bytes, cursor: d.at}
	d.bytes = 0
	return p
}

func (d *decoder) end(m *pglogrepl.CommitMessage) page {
	wasPaged := d.at.Commit == d.commit
	if d.inTransaction = false; m.TransactionEndLSN > d.at.After {
		d.at = cursor{After: m.TransactionEndLSN}
	}
	if d.transaction.Changes == nil && !wasPaged {
		return page{}
	}
	return d.flush(false)
}

// truncate returns a page whose cursor is still before the message, so that a crash repeats the deletions.
func (d *decoder) truncate(m *pglogrepl.TruncateMessage) page {
	var truncated []string
	for _, relation := range m.RelationIDs {
		if l := d.layouts[relation]; l != nil {
			truncated = append(truncated, l.recordType)
		}
	}
	if truncated == nil {
		return page{}
	}
	d.at.Commit, d.at.Done = d.commit, d.seen-1
	p := d.flush(true)
	p.truncated = truncated
	return p
}

func (d *decoder) change(relation uint32, old, next *pglogrepl.TupleData, inserts bool) (page, error) {
	l := d.layouts[relation]
	if d.seen++; l == nil || d.seen <= d.skip {
		return page{}, nil
	}
	d.old, d.row = read(d.old[:0], old, nil), d.row[:0]
	if d.row = read(d.row, next, d.old); len(d.old) > len(l.fields) || next != nil && len(d.row) != len(l.fields) {
		return page{}, errors.New("a row in the stream does not have the columns of its table")
	}
	var before connection.Change
	if old != nil {
		before = l.deletion(d.old)
		before.OnlyIfStored = l.loading
	}
	if next == nil {
		d.transaction.Changes = append(d.transaction.Changes, before)
	} else {
		d.write(l, before, inserts)
	}
	if len(d.transaction.Changes) < connections.PageChanges && d.bytes < connections.PageBytes {
		return page{}, nil
	}
	d.at.Commit, d.at.Done = d.commit, d.seen
	return d.flush(true), nil
}

// write adds the change for the new row. If the row's key has changed, the record with the old id is deleted first.
func (d *decoder) write(l *layout, before connection.Change, inserts bool) {
	c := l.write(d.row)
	if c.OnlyIfStored = l.loading && !inserts; before.ID != "" && before.ID != c.ID {
		d.transaction.Changes, c.KeepFrom = append(d.transaction.Changes, before), before.ID
	}
	d.transaction.Changes, d.bytes = append(d.transaction.Changes, c), d.bytes+len(c.Data)
}

// read appends a tuple's values. A value that was left out as unchanged is taken from the old row, if that has it.
func read(values []value, tuple *pglogrepl.TupleData, old []value) []value {
	for i := 0; tuple != nil && i < len(tuple.Columns); i++ {
		c := tuple.Columns[i]
		v := value{text: c.Data, null: c.DataType == pglogrepl.TupleDataTypeNull, unchanged: c.DataType == pglogrepl.TupleDataTypeToast}
		if v.unchanged && i < len(old) && !old[i].null {
			v = old[i]
		}
		values = append(values, v)
	}
	return values
}
