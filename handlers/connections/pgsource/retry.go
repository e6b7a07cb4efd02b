package pgsource

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/handlers/connections"
)

// Retrier implements connections.Kind.
func (Kind) Retrier(src connections.Source) connections.Retrier {
	return func(ctx context.Context, m connection.Message) (connections.Retried, error) {
		return readAgain(ctx, src, m)
	}
}

// readAgain reads the row that a message names, as it is now.
func readAgain(ctx context.Context, src connections.Source, m connection.Message) (connections.Retried, error) {
	row := data.Stored[origin](m.Origin)
	i := slices.IndexFunc(src.Tables, func(t connection.Table) bool { return t.String() == row.Table })
	if i < 0 {
		return connections.Retried{}, fmt.Errorf("the connection no longer has the table %s", row.Table)
	}
	conn, err := connect(ctx, src)
	if err != nil {
		return connections.Retried{}, err
	}
	defer hangUp(ctx, conn.PgConn())
	s, describeErr := describe(ctx, conn, src.Tables[i:i+1], "")
	all, typesErr := typesOf(ctx, conn)
	if err := errors.Join(describeErr, typesErr); err != nil {
		return connections.Retried{}, err
	}
	t := &s.Tables[0]
	known := notesIn(src.Notes).of(t)
	l := layoutOf(t, known, all, known.stored(t))
	if len(l.key) != len(row.Key) || len(l.key) == 0 || slices.Contains(l.key, -1) {
		return connections.Retried{}, errNoKey
	}
	values, conditions, key := make([]value, len(l.fields)), make([]string, len(l.key)), make([][]byte, len(l.key))
	for place, i := range l.key {
		key[place], conditions[place] = []byte(row.Key[place]), fmt.Sprintf("%s = $%d", quote(l.fields[i].name), place+1)
		values[i].text = key[place]
	}
	result := conn.PgConn().ExecParams(ctx, "SELECT "+l.selectList()+" FROM "+t.rows()+" WHERE "+strings.Join(conditions, " AND "), key, nil, nil, nil).Read()
	change := l.deletion(values)
	if len(result.Rows) > 0 {
		change = l.write(valuesOf(values, result.Rows[0]))
	}
	return connections.Retried{Changes: []connection.Change{change}, Current: true}, result.Err
}
