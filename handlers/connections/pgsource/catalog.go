package pgsource

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/lint"
)

// schema is what the source's catalog says of a connection's tables and of what replication needs.
type schema struct {
	Server      server
	Publication *publication // nil if there is none
	Tables      []table      // in the order of the definition
}

type server struct {
	Version                  int
	Role, Database, WALLevel string
	Replicates, MayCreate    bool
	OnRDS, Standby, HasOnset bool
	SynchronousStandbys      string
}

type publication struct {
	HasAllActions, ViaRoot bool
	Tables, Filtered       []uint32
	OID                    uint32
	Entries                []entry // for the tables that it lists by name
}

// entry is the catalog's row that puts a table into a publication.
type entry struct{ OID, Table uint32 }

type table struct {
	Declared connection.Table `json:"-"`
	// HasGeneratedIdentity says that the server would refuse updates, because the replica identity has a column that is not published.
	HasGeneratedIdentity bool `json:"-"`
	// Nearest is the table that may have been meant, if there is no such table.
	Nearest string `json:"-"`

	OID                         uint32 // zero if there is no such table
	Kind, Persistence, Identity string
	Owned, InReach, RowSecurity bool
	Columns                     []column
	Key                         []int16 // the columns of the replica identity's index, or else of the primary key
	Deferrable, HasUnsafePart   bool
	Ancestors                   []uint32
	Files                       []uint32 // of the partitions
	Attached                    []uint32 // the files of the partitions that were once tables of their own
	Full                        []string // the table and its partitions, as SQL, if their replica identity is FULL
	ForeignKeys                 []foreignKey
}

type column struct {
	Number              int16
	Name                string
	Type                uint32
	Generated, Readable bool
	HasDefault          bool
	Missing             *string // the value of the rows from before the column was added
}

type foreignKey struct {
	Column, TargetColumn int16
	Target               uint32
}

const describeServer = `
SELECT json_build_object(
    'Version', current_setting('server_version_num')::int, 'Role', current_user, 'Database', current_database(), 'WALLevel', current_setting('wal_level'),
    'Replicates', rolsuper OR rolreplication OR EXISTS (SELECT FROM pg_roles r WHERE r.rolname = 'rds_replication' AND pg_has_role(r.oid, 'USAGE')),
    'MayCreate', has_database_privilege(current_database(), 'CREATE'), 'OnRDS', to_regrole('rds_replication') IS NOT NULL, 'Standby', pg_is_in_recovery(),
    'SynchronousStandbys', current_setting('synchronous_standby_names'),
    'HasOnset', EXISTS (SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = 'onset' AND relname = 'heads'))
FROM pg_roles WHERE rolname = current_user`

// describePublication reads filters through to_jsonb, because PostgreSQL 14 has no such columns.
const describePublication = `
SELECT (SELECT json_build_object('HasAllActions', pubinsert AND pubupdate AND pubdelete AND pubtruncate, 'ViaRoot', pubviaroot,
    'Tables', ARRAY(SELECT relid::int8 FROM pg_get_publication_tables(pubname::text) ORDER BY 1),
    'OID', p.oid::int8, 'Entries', ARRAY(SELECT json_build_object('OID', oid::int8, 'Table', prrelid::int8) FROM pg_publication_rel WHERE prpubid = p.oid ORDER BY oid),
    'Filtered', ARRAY(SELECT prrelid::int8 FROM pg_publication_rel r
                      WHERE prpubid = p.oid AND coalesce(to_jsonb(r)->>'prqual', to_jsonb(r)->>'prattrs') IS NOT NULL ORDER BY 1))
FROM pg_publication p WHERE pubname = $1)`

const describeTables = `
SELECT json_build_object(
    'OID', c.oid::int8, 'Kind', relkind, 'Persistence', relpersistence, 'Identity', relreplident, 'Owned', pg_has_role(relowner, 'USAGE'),
    'InReach', has_schema_privilege(n.oid, 'USAGE'), 'RowSecurity', row_security_active(c.oid),
    'Key', ARRAY(SELECT k FROM unnest(i.indkey) WITH ORDINALITY u (k, place) WHERE place <= indnkeyatts ORDER BY place), 'Deferrable', NOT i.indimmediate,
    'Columns', ARRAY(SELECT json_build_object('Number', attnum, 'Name', attname, 'Type', atttypid::int8, 'Generated', attgenerated <> '',
                            'Readable', has_column_privilege(c.oid, attnum, 'SELECT'), 'HasDefault', atthasdef OR attidentity <> '',
                            'Missing', CASE WHEN atthasmissing THEN array_to_string(attmissingval, '') END)
                     FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
    'HasUnsafePart', EXISTS (SELECT FROM parts WHERE root = c.oid AND (identity NOT IN ('d', 'f') OR identity = 'd' AND relreplident = 'i' AND NOT i.indisprimary OR persistence <> 'p')),
    'Files', ARRAY(SELECT file FROM parts WHERE root = c.oid ORDER BY 1),
    'Attached', ARRAY(SELECT file FROM parts WHERE root = c.oid AND attached ORDER BY 1),
    'Full', ARRAY(SELECT part::regclass::text FROM parts WHERE root = c.oid AND identity = 'f' UNION SELECT c.oid::regclass::text WHERE relreplident = 'f' ORDER BY 1),
    'Ancestors', ARRAY(SELECT relid::oid::int8 FROM pg_partition_ancestors(c.oid) WHERE relid <> c.oid),
    'ForeignKeys', ARRAY(SELECT json_build_object('Column', conkey[1], 'TargetColumn', confkey[1], 'Target', confrelid::int8)
                         FROM pg_constraint WHERE conrelid = c.oid AND contype = 'f' AND cardinality(conkey) = 1 ORDER BY oid))
FROM unnest($1::text[], $2::text[]) WITH ORDINALITY asked (schema, name, place)
LEFT JOIN pg_namespace n ON nspname = asked.schema
LEFT JOIN pg_class c ON relnamespace = n.oid AND relname = asked.name
LEFT JOIN pg_index i ON indrelid = c.oid AND CASE relreplident WHEN 'i' THEN indisreplident ELSE indisprimary END
ORDER BY asked.place`

// withParts finds the partitions that hold rows. It walks pg_inherits, because pg_partition_tree would lock them. A partition
// was attached if it joined the tree in another transaction than the one that made its system columns, which never change.
const withParts = `
WITH RECURSIVE links AS NOT MATERIALIZED (
    SELECT inhparent, inhrelid, NOT h.xmin = a.xmin AS later FROM pg_inherits h JOIN pg_attribute a ON attrelid = inhrelid AND attnum = -1
), tree (root, part, attached) AS (
    SELECT inhparent, inhrelid, later FROM links JOIN pg_class ON oid = inhparent WHERE relkind = 'p' AND relname = ANY($2::text[])
  UNION ALL
    SELECT root, inhrelid, attached OR later FROM tree JOIN links ON inhparent = part
), parts AS (
    SELECT root, part, attached, relfilenode::int8 AS file, relreplident AS identity, relpersistence AS persistence FROM tree JOIN pg_class ON oid = part WHERE relkind = 'r'
)`

func describe(ctx context.Context, conn *pgx.Conn, declared []connection.Table, publicationName string) (s schema, err error) {
	schemas, names := make([]string, len(declared)), make([]string, len(declared))
	for i, t := range declared {
		schemas[i], names[i] = t.Names()
	}
	batch := &pgx.Batch{}
	batch.Queue(describeServer).QueryRow(func(row pgx.Row) error { return row.Scan(&s.Server) })
	batch.Queue(describePublication, publicationName).QueryRow(func(row pgx.Row) error { return row.Scan(&s.Publication) })
	batch.Queue(withParts+describeTables, schemas, names).Query(func(rows pgx.Rows) (err error) {
		s.Tables, err = pgx.CollectRows(rows, pgx.RowTo[table])
		return err
	})
	err = conn.SendBatch(ctx, batch).Close()
	for i := range s.Tables {
		t := &s.Tables[i]
		t.Declared = declared[i]
		t.HasGeneratedIdentity = s.Server.Version >= 180000 && len(t.Full) > 0 && slices.ContainsFunc(t.Columns, func(c column) bool { return c.Generated })
		if t.OID == 0 && err == nil {
			t.Nearest, err = nearestTable(ctx, conn, t.Declared)
		}
	}
	return s, err
}

// tablesByName gives the schema of each name that a table has. Of several schemas, it prefers the one that was asked for.
const tablesByName = `
SELECT coalesce(json_object_agg(relname, nspname), '{}') FROM (
    SELECT DISTINCT ON (relname) relname, nspname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p') AND NOT relispartition AND relpersistence <> 't' AND nspname NOT IN ('pg_catalog', 'information_schema', 'onset')
    ORDER BY relname, nspname <> $1, nspname LIMIT 10000) tables`

// nearestTable returns the table whose name is near that of a missing one, in any schema. It returns "" if there is none.
func nearestTable(ctx context.Context, conn *pgx.Conn, missing connection.Table) (string, error) {
	schemaName, name := missing.Names()
	var schemas map[string]string
	err := conn.QueryRow(ctx, tablesByName, schemaName).Scan(&schemas)
	if nearest, isNear := lint.Nearest(name, slices.Collect(maps.Keys(schemas))); isNear {
		return schemas[nearest] + "." + nearest, err
	}
	return "", err
}

// name returns the table's name as SQL.
func (t *table) name() string { return quote(t.Declared.Names()) }

func (t *table) isPartitioned() bool { return t.Kind == "p" }

// rows returns the SQL for the table's own rows. Tables that inherit from it have keys of their own, and are left out.
func (t *table) rows() string {
	if t.isPartitioned() {
		return t.name()
	}
	return "ONLY " + t.name()
}

func (t *table) column(number int16) (column, bool) {
	if i := slices.IndexFunc(t.Columns, func(c column) bool { return c.Number == number }); i >= 0 {
		return t.Columns[i], true
	}
	return column{}, false
}

func (s *schema) table(oid uint32) *table {
	if i := slices.IndexFunc(s.Tables, func(t table) bool { return t.OID == oid }); i >= 0 {
		return &s.Tables[i]
	}
	return nil
}

// entry identifies what publishes a table. It changes if the table leaves the publication and comes back, or if the publication is
// made anew. It is zero if the table is not published.
func (s *schema) entry(t *table) uint32 {
	if !s.publishes(t) {
		return 0
	} else if i := slices.IndexFunc(s.Publication.Entries, func(e entry) bool { return e.Table == t.OID }); i >= 0 {
		return s.Publication.Entries[i].OID
	}
	return s.Publication.OID
}

func (s *schema) publishes(t *table) bool {
	return s.Publication != nil && slices.Contains(s.Publication.Tables, t.OID)
}
