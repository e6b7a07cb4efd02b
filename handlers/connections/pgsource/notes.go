package pgsource

import (
	"fmt"
	"slices"
	"strings"

	"github.com/onset-engine/onset/domain/data"
)

// notes is what the reader remembers of the tables.
type notes struct {
	Tables []tableNotes `json:"tables"`
}

// load says whether a table must be read whole, and how.
type load string

const (
	loaded    load = ""
	silently  load = "silently" // its rows are no news
	withNews  load = "with_news"
	withForce load = "with_force" // as withNews, and however many rows have gone
)

type tableNotes struct {
	Table   string   `json:"table"`
	Type    string   `json:"type"`
	Exclude []string `json:"exclude,omitempty"`
	OID     uint32   `json:"oid"`
	Key     []int16  `json:"key"`
	Files   []uint32 `json:"files,omitempty"`
	Entry   uint32   `json:"entry,omitzero"`
	// Columns has each name that a column has had, oldest first. It includes the columns that were dropped.
	Columns []columnName `json:"columns"`
	Load    load         `json:"load,omitzero"`
}

type columnName struct {
	Number int16  `json:"number"`
	Name   string `json:"name"`
}

func notesIn(encoded data.JSON) notes { return data.Stored[notes](encoded) }

func (n notes) find(t *table) (tableNotes, bool) {
	if i := slices.IndexFunc(n.Tables, func(known tableNotes) bool { return known.Table == t.Declared.String() }); i >= 0 {
		return n.Tables[i], true
	}
	return tableNotes{}, false
}

// of returns what is known of a table, with its present columns added.
func (n notes) of(t *table) tableNotes {
	known, _ := n.find(t)
	columns := slices.Clone(known.Columns)
	if known.OID != t.OID { // the numbers of another table mean nothing, but an excluded name stays known
		for i := range columns {
			columns[i].Number = -1 - int16(i)
		}
	}
	for _, c := range t.Columns {
		name := columnName{c.Number, c.Name}
		columns = append(slices.DeleteFunc(columns, func(old columnName) bool { return old == name }), name)
	}
	known.Columns = columns
	return known
}

// number returns the column that last had a name.
func (k tableNotes) number(name string) (_ int16, known bool) {
	for _, c := range slices.Backward(k.Columns) {
		if c.Name == name {
			return c.Number, true
		}
	}
	return 0, false
}

func (k tableNotes) hasHad(name string) bool {
	_, known := k.number(name)
	return known
}

// names returns every name of the column that last had a name, newest first.
func (k tableNotes) names(name string) (names []string) {
	number, known := k.number(name)
	for _, c := range slices.Backward(k.Columns) {
		if known && c.Number == number {
			names = append(names, c.Name)
		}
	}
	return names
}

// excludes reports whether a column must not be stored. An excluded column stays excluded when it is renamed. A column that
// was never seen in the catalog could be such a one.
func (k tableNotes) excludes(t *table, name string) bool {
	names := k.names(name)
	return len(t.Declared.Exclude) > 0 && (names == nil || slices.ContainsFunc(names, func(n string) bool { return slices.Contains(t.Declared.Exclude, n) }))
}

// stored returns the columns that become a record's members.
func (k tableNotes) stored(t *table) []column {
	return slices.DeleteFunc(slices.Clone(t.Columns), func(c column) bool { return c.Generated || k.excludes(t, c.Name) })
}

// follow returns the notes for a schema, and says which changes the stream cannot have brought.
func (n notes) follow(s *schema) (next notes, gap string) {
	var gaps []string
	for i := range s.Tables {
		t := &s.Tables[i]
		old, known := n.find(t)
		k := tableNotes{t.Declared.String(), t.Declared.RecordType(), t.Declared.Exclude, t.OID, t.Key, t.Files, s.entry(t), n.of(t).Columns, old.Load}
		if why := old.whyOutdated(s, t); !known || old.Type != k.Type {
			k.Load = silently
		} else if why != "" && old.Load == loaded {
			k.Load, gaps = withNews, append(gaps, fmt.Sprintf("%s %s, so it is read again.", t.Declared, why))
		} else if !slices.Equal(old.Exclude, k.Exclude) && old.Load == loaded {
			k.Load = silently
		}
		next.Tables = append(next.Tables, k)
	}
	return next, strings.Join(gaps, " ")
}

func (k tableNotes) whyOutdated(s *schema, t *table) string {
	switch {
	case k.OID != t.OID:
		return "was made anew"
	case !slices.Equal(k.Key, t.Key):
		return "has another key"
	case !s.publishes(t) || k.Entry != 0 && k.Entry != s.entry(t):
		return "was missing from the publication"
	case slices.ContainsFunc(k.Files, func(file uint32) bool { return !slices.Contains(t.Files, file) }):
		return "has had a partition removed, emptied or rewritten"
	case slices.ContainsFunc(t.Attached, func(file uint32) bool { return !slices.Contains(k.Files, file) }):
		return "has had a partition attached"
	}
	return ""
}

// reload has every table read again. A table whose first load has not finished stays silent.
func (n notes) reload(how load) {
	for i := range n.Tables {
		if n.Tables[i].Load != silently && n.Tables[i].Load != withForce {
			n.Tables[i].Load = how
		}
	}
}

func (n notes) needsLoad() bool {
	return slices.ContainsFunc(n.Tables, func(k tableNotes) bool { return k.Load != loaded })
}
