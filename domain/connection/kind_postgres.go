package connection

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
)

// maxTables bounds the tables of one connection.
const maxTables = 1000

// PostgresSettings are the settings of the kind postgres.
type PostgresSettings struct {
	Tables      []Table `json:"tables,omitempty" doc:"For postgres"`
	Publication string  `json:"publication,omitzero" doc:"For postgres: a publication that an administrator has made. By default Onset makes its own, and must own the tables."`
}

// Table is a table whose rows become records.
type Table struct {
	Table   string   `json:"table" doc:"schema.table, as the database spells them. The schema defaults to public."`
	Type    string   `json:"type,omitzero" doc:"The records' type; default: the table's name"`
	Exclude []string `json:"exclude,omitempty" doc:"Columns that are never stored"`
}

// Names returns the table's schema and its own name. Either may be written in double quotes.
func (t Table) Names() (schema, name string) {
	text, quoted := t.Table, false
	dot := strings.IndexFunc(text, func(r rune) bool {
		quoted = quoted != (r == '"')
		return r == '.' && !quoted
	})
	if dot < 0 {
		return "public", unquote(text)
	}
	return unquote(text[:dot]), unquote(text[dot+1:])
}

func unquote(name string) string {
	if len(name) < 2 || name[0] != '"' || name[len(name)-1] != '"' {
		return name
	}
	return strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
}

// String returns schema.table, for messages.
func (t Table) String() string {
	schema, name := t.Names()
	return schema + "." + name
}

// RecordType returns the type of the table's records.
func (t Table) RecordType() string {
	_, name := t.Names()
	return cmp.Or(t.Type, name)
}

func (p *PostgresSettings) check(d *Definition) error {
	switch {
	case d.URL == "":
		return refusal.Field("url", "is required; save the database's URL as a secret, and write {{ secret('name') }}")
	case d.Map != nil:
		return d.foreign("map")
	case len(p.Tables) == 0:
		return refusal.Field("tables", `is required, such as [{"table": "public.orders"}]`)
	case len(p.Tables) > maxTables:
		return refusal.Field("tables", "has more than the limit of %d tables", maxTables)
	case strings.ContainsRune(p.Publication, 0):
		return refusal.Field("publication", "is not a name that PostgreSQL allows")
	}
	for i, t := range p.Tables {
		if err := t.check(p.Tables[:i]); err != nil {
			return refusal.Within(fmt.Sprintf("tables[%d]", i), err)
		}
	}
	return nil
}

func (t Table) check(earlier []Table) error {
	switch schema, name := t.Names(); {
	case schema == "" || name == "" || strings.ContainsRune(t.Table, 0):
		return refusal.Field("table", "is required, such as public.orders")
	case slices.ContainsFunc(earlier, func(other Table) bool { return other.String() == t.String() }):
		return refusal.Field("table", "%s is listed twice", t)
	case slices.ContainsFunc(earlier, func(other Table) bool { return other.RecordType() == t.RecordType() }):
		return refusal.Field("type", "%q is already the type of another table, whose ids could be the same; choose another", t.RecordType())
	}
	return data.CheckName("type", t.RecordType())
}

func (*PostgresSettings) templates(d *Definition) []template {
	return append(d.tlsTemplates(), template{"url", &d.URL, true})
}
