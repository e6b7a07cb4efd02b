package pgsource

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/lint"
	"github.com/onset-engine/onset/handlers/connections"
)

// Kind implements connections.Kind, Reader, Meter and Remover.
type Kind struct{}

const oldestVersion = 140000

const countFreeSlots = `
SELECT current_setting('max_replication_slots')::int - count(*) FILTER (WHERE slot_name <> $1), current_setting('max_replication_slots')::int FROM pg_replication_slots`

// Check lists each setting, grant and property of a table that is in the way.
func (Kind) Check(ctx context.Context, src connections.Source) []connection.Finding {
	conn, err := connect(ctx, src)
	if err != nil {
		return []connection.Finding{{Message: fmt.Sprintf("The database cannot be reached: %v.", err)}}
	}
	defer hangUp(ctx, conn.PgConn())
	var free, slots int
	s, err := describe(ctx, conn, src.Tables, publicationOf(src))
	if err = cmp.Or(err, conn.QueryRow(ctx, countFreeSlots, src.Claim).Scan(&free, &slots)); err != nil {
		return []connection.Finding{{Message: fmt.Sprintf("The database's catalog cannot be read: %v.", err)}}
	}
	c := checker{schema: s, src: src, notes: notesIn(src.Notes)}
	if c.all(); free < 1 {
		c.add(fmt.Sprintf("ALTER SYSTEM SET max_replication_slots = %d; -- and restart PostgreSQL", slots+4), "Every replication slot is in use.")
	}
	if !s.Server.Replicates {
		return c.findings
	}
	replication, err := connectForReplication(ctx, src)
	if err == nil {
		hangUp(ctx, replication)
	} else {
		c.add("", "The database takes queries, but no replication connection: %v. The URL must lead to the server itself, and not to a pooler, and max_wal_senders must leave room.", err)
	}
	return c.findings
}

// publicationOf names the publication that a source is read through.
func publicationOf(src connections.Source) string {
	return cmp.Or(src.Publication, src.Claim)
}

// checker finds what is in the way in a schema.
type checker struct {
	schema
	src      connections.Source
	notes    notes
	findings []connection.Finding
}

func (c *checker) add(fix, format string, args ...any) {
	if f := (connection.Finding{Message: fmt.Sprintf(format, args...), Fix: fix}); !slices.Contains(c.findings, f) {
		c.findings = append(c.findings, f)
	}
}

func (c *checker) role() string { return quote(c.Server.Role) }

func (c *checker) all() {
	c.server()
	for i := range c.Tables {
		if t := &c.Tables[i]; c.isTable(t) {
			c.key(t)
			c.grants(t)
			c.columns(t)
		}
	}
	if c.src.Publication == "" {
		c.ownPublication()
	} else {
		c.givenPublication()
	}
}

func (c *checker) server() {
	s := c.Server
	if s.Version < oldestVersion {
		c.add("", "The database is PostgreSQL %d, and Onset needs 14 or later.", s.Version/10000)
	}
	if s.Standby {
		c.add("", "The database is a standby. Point the URL at the primary.")
	}
	if takesAnyStandby(s.SynchronousStandbys) {
		c.add("", "The setting synchronous_standby_names is %s, so Onset would count as a standby, and the application's commits would wait for it. "+
			"List the real standbys by name.", s.SynchronousStandbys)
	}
	if s.WALLevel != "logical" && s.OnRDS {
		c.add("", "The setting wal_level is %s, and must be logical. Set rds.logical_replication to 1 in the parameter group, and reboot.", s.WALLevel)
	} else if s.WALLevel != "logical" {
		c.add("ALTER SYSTEM SET wal_level = logical; -- and restart PostgreSQL", "The setting wal_level is %s, and must be logical.", s.WALLevel)
	}
	if !s.Replicates && s.OnRDS {
		c.add("GRANT rds_replication TO "+c.role()+";", "The role %s may not replicate.", s.Role)
	} else if !s.Replicates {
		c.add("ALTER ROLE "+c.role()+" REPLICATION;", "The role %s may not replicate.", s.Role)
	}
}

// takesAnyStandby reports whether a value of synchronous_standby_names matches Onset's sessions.
func takesAnyStandby(names string) bool {
	return slices.ContainsFunc(strings.FieldsFunc(names, func(r rune) bool { return strings.ContainsRune(` ,()"`, r) }),
		func(name string) bool { return name == "*" || strings.EqualFold(name, applicationName) })
}

func (c *checker) isTable(t *table) bool {
	switch schemaName, _ := t.Declared.Names(); {
	case t.OID == 0 && t.Nearest != "":
		c.add("", "There is no table %s in the database %s. Did you mean %s?", t.Declared, c.Server.Database, t.Nearest)
	case t.OID == 0:
		c.add("", "There is no table %s in the database %s. Names are case-sensitive.", t.Declared, c.Server.Database)
	case schemaName == "onset" && c.Server.HasOnset:
		c.add("", "%s is one of Onset's own tables. Following it would make changes without end.", t.Declared)
	case t.Kind != "r" && !t.isPartitioned() || schemaName == "pg_catalog":
		c.add("", "%s is not an ordinary or a partitioned table, so PostgreSQL cannot publish it.", t.Declared)
	case t.Persistence != "p":
		c.add("ALTER TABLE "+t.name()+" SET LOGGED;", "%s is not logged, so PostgreSQL cannot publish it.", t.Declared)
	case slices.ContainsFunc(t.Ancestors, func(oid uint32) bool { return c.table(oid) != nil }):
		c.add("", "%s is a partition of another of the connection's tables. Keep only one of the two.", t.Declared)
	default:
		return true
	}
	return false
}

// isSafeToPublish reports whether the application can still update the table's rows once it is published.
func (t *table) isSafeToPublish() bool {
	return t.OID != 0 && t.Persistence == "p" && len(t.Key) > 0 && !t.Deferrable && t.Identity != "n" && !t.HasUnsafePart && !t.hasGeneratedKey() && !t.HasGeneratedIdentity
}

func (t *table) hasGeneratedKey() bool {
	return slices.ContainsFunc(t.Columns, func(c column) bool { return c.Generated && (slices.Contains(t.Key, c.Number)) })
}

func (c *checker) key(t *table) {
	const harm = "Publishing it would make the application's updates and deletions fail."
	switch {
	case t.Identity == "n" || t.Identity == "i" && len(t.Key) == 0:
		c.add("ALTER TABLE "+t.name()+" REPLICA IDENTITY DEFAULT;", "%s has no replica identity. %s", t.Declared, harm)
	case len(t.Key) == 0:
		c.add("ALTER TABLE "+t.name()+" ADD onset_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY; -- or make its own columns the key",
			"%s has no primary key, so its rows have no ids. %s", t.Declared, harm)
	case t.Deferrable:
		c.add("", "The primary key of %s is deferrable. %s Make the key NOT DEFERRABLE, or choose another unique index with REPLICA IDENTITY USING INDEX.", t.Declared, harm)
	case t.HasUnsafePart:
		c.add("", "A partition of %s is not logged, or has a replica identity other than FULL or the table's own primary key. %s", t.Declared, harm)
	case t.hasGeneratedKey():
		c.add("", "The key of %s has a generated column, which PostgreSQL does not publish.", t.Declared)
	case t.HasGeneratedIdentity:
		c.add("ALTER TABLE "+strings.Join(t.Full, " REPLICA IDENTITY DEFAULT; ALTER TABLE ")+" REPLICA IDENTITY DEFAULT;",
			"%s has a generated column and REPLICA IDENTITY FULL, which Onset does not need. %s", t.Declared, harm)
	}
}

func (c *checker) grants(t *table) {
	schemaName, _ := t.Declared.Names()
	if !t.InReach {
		c.add("GRANT USAGE ON SCHEMA "+quote(schemaName)+" TO "+c.role()+";", "The role %s may not use the schema %s.", c.Server.Role, schemaName)
	}
	if slices.ContainsFunc(c.notes.of(t).stored(t), func(col column) bool { return !col.Readable }) {
		c.add("GRANT SELECT ON "+t.name()+" TO "+c.role()+";", "The role %s may not read %s.", c.Server.Role, t.Declared)
	}
	if t.RowSecurity {
		c.add("ALTER ROLE "+c.role()+" BYPASSRLS;", "Row security on %s would hide rows from the snapshot.", t.Declared)
	}
}

func (c *checker) columns(t *table) {
	known := c.notes.of(t)
	for _, name := range t.Declared.Exclude {
		if known.hasHad(name) {
			continue
		}
		var names []string
		for _, col := range t.Columns {
			names = append(names, col.Name)
		}
		question := ""
		if nearest, isNear := lint.Nearest(name, names); isNear {
			question = fmt.Sprintf(" Did you mean %q?", nearest)
		}
		c.add("", "%s has no column %q to exclude. Check its spelling, or the real column would be stored.%s", t.Declared, name, question)
	}
	for _, number := range t.Key {
		if col, _ := t.column(number); known.excludes(t, col.Name) {
			c.add("", "The column %s of %s is in the key, which is the record's id, so it cannot be excluded.", col.Name, t.Declared)
		}
	}
}

func (c *checker) ownPublication() {
	var all, lacking []string
	for i := range c.Tables {
		t := &c.Tables[i]
		if all = append(all, t.rows()); t.OID != 0 && !t.Owned && !c.publishes(t) {
			lacking = append(lacking, t.Declared.String())
		}
	}
	if slices.ContainsFunc(c.Tables, func(t table) bool { return !t.isSafeToPublish() }) {
		return // advice to publish such a table would harm the application
	}
	if lacking != nil {
		c.add(createPublication("onset", all)+"; -- and set the connection's publication to onset",
			"The role %s does not own %s, so it cannot publish the changes itself. An administrator can make a publication for it. Then set the connection's publication to that publication's name.", c.Server.Role, strings.Join(lacking, ", "))
	} else if c.Publication == nil && !c.Server.MayCreate {
		c.add("GRANT CREATE ON DATABASE "+quote(c.Server.Database)+" TO "+c.role()+";", "The role %s may not make a publication.", c.Server.Role)
	}
}

func createPublication(name string, tables []string) string {
	return "CREATE PUBLICATION " + quote(name) + " FOR TABLE " + strings.Join(tables, ", ") + " WITH (publish_via_partition_root = true)"
}

func (c *checker) givenPublication() {
	name, p := c.src.Publication, c.Publication
	alter := "ALTER PUBLICATION " + quote(name)
	var all []string
	for i := range c.Tables {
		t := &c.Tables[i]
		switch all = append(all, t.rows()); {
		case p == nil || !t.isSafeToPublish():
		case t.isPartitioned() && !p.ViaRoot:
			c.add(alter+" SET (publish_via_partition_root = true);", "The publication %s publishes partitions under their own names.", name)
		case !c.publishes(t):
			c.add(alter+" ADD TABLE "+t.rows()+";", "The publication %s does not have %s.", name, t.Declared)
		case slices.Contains(p.Filtered, t.OID):
			c.add(alter+" DROP TABLE "+t.rows()+"; "+alter+" ADD TABLE "+t.rows()+";",
				"The publication %s has a row filter or a column list for %s, which can make the application's updates fail. Use exclude and the triggers' conditions instead.", name, t.Declared)
		}
	}
	if p == nil && !slices.ContainsFunc(c.Tables, func(t table) bool { return !t.isSafeToPublish() }) {
		c.add(createPublication(name, all)+";", "There is no publication %s.", name)
	} else if p != nil && !p.HasAllActions {
		c.add(alter+" SET (publish = 'insert, update, delete, truncate');", "The publication %s leaves out some kinds of change.", name)
	}
}
