// Package statements_test checks every SQL statement that is a constant in the engine's source, whether or not another
// test runs that statement.
package statements_test

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"log/slog"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/engine"
	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/eventstore/pgtest"
	"github.com/onset-engine/onset/eventstore/table"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// Citus accepts any statement when it is prepared, and refuses what it cannot distribute only when it is planned.
func TestEveryStatementCanBePlanned(t *testing.T) {
	store, err := engine.OpenStore(t.Context(), pgtest.Database(t), &enginetest.Clock{}, slog.Default())
	require.NoError(t, err)
	defer store.Close()
	pooled, err := store.Pool.Acquire(t.Context())
	require.NoError(t, err)
	defer pooled.Release()
	conn, planned := pooled.Conn().PgConn(), 0

	for _, s := range statements(t) {
		described, err := conn.Prepare(t.Context(), "", s.sql, nil)
		if _, refused := errors.AsType[*pgconn.PgError](err); refused {
			t.Logf("%s is a part of a statement, or needs other tables: %v", s.place, err)
			continue
		}
		require.NoError(t, err)
		assert.NoError(t, conn.Exec(t.Context(), "EXPLAIN "+withSamples(t, described)).Close(), s.place)
		planned++
	}

	t.Logf("%d statements were planned", planned)
	require.Greater(t, planned, 100)
}

var (
	writtenTime = regexp.MustCompile(`(?s)DO UPDATE.*(now\(\)|interval)|UPDATE onset\..*\bSET\b.*= \w+ [+-] [^,]*interval`)
	sumInUTC    = regexp.MustCompile(`\([^()]* AT TIME ZONE 'UTC' [+-] [^()]*\) AT TIME ZONE 'UTC'`)
)

// This finds the most common cause of a refusal by Citus, and needs no Citus.
func TestNoUpdateDependsOnTheSessionsTimeZone(t *testing.T) {
	for _, s := range statements(t) {
		assert.NotRegexp(t, writtenTime, sumInUTC.ReplaceAllString(s.sql, "sum"),
			"Citus refuses the statement at %s; pass the time as a parameter, or compute it AT TIME ZONE 'UTC'", s.place)
	}
}

var parameter = regexp.MustCompile(`\$\d+`)

// withSamples writes a value in the place of each parameter, because Citus cannot explain an INSERT ... SELECT that has
// parameters.
func withSamples(t *testing.T, s *pgconn.StatementDescription) string {
	return parameter.ReplaceAllStringFunc(s.SQL, func(name string) string {
		number, err := strconv.Atoi(name[1:])
		require.NoError(t, err)
		known, ok := types.TypeForOID(s.ParamOIDs[number-1])
		require.True(t, ok, "the type of %s in %s", name, s.SQL)
		return "'" + sample(known) + "'::" + known.Name
	})
}

var types = pgtype.NewMap()

// sample returns a value of a PostgreSQL type, as text.
func sample(of *pgtype.Type) string {
	if array, ok := of.Codec.(*pgtype.ArrayCodec); ok {
		return "{" + sample(array.ElementType) + "}"
	}
	switch of.OID {
	case pgtype.TimestamptzOID, pgtype.TimestampOID, pgtype.DateOID:
		return "2030-01-01"
	case pgtype.UUIDOID:
		return "00000000-0000-0000-0000-000000000001"
	}
	return "1"
}

type statement struct{ place, sql string }

const root = "../../../../"

var onOnsetsTables = regexp.MustCompile(`(?s)^\s*\(?(SELECT|INSERT|UPDATE|DELETE|WITH)\b.*\bonset\.`)

// statements returns the statements of all the packages that can reach the database.
func statements(t *testing.T) (all []statement) {
	for _, top := range []string{"cmd/onset/database", "cmd/onset/engine", "eventstore", "handlers", "http", "projections"} {
		require.NoError(t, filepath.WalkDir(root+top, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.IsDir() {
				return err
			} else if entry.Name() == "node_modules" {
				return fs.SkipDir
			}
			all = append(all, statementsIn(t, path)...)
			return nil
		}))
	}
	return all
}

func statementsIn(t *testing.T, dir string) (found []statement) {
	paths, err := filepath.Glob(filepath.Join(dir, "*.go"))
	require.NoError(t, err)
	positions, named := token.NewFileSet(), constants{}
	var files []*ast.File
	for _, path := range paths {
		if !strings.HasSuffix(path, "_test.go") {
			file, err := parser.ParseFile(positions, path, nil, parser.SkipObjectResolution)
			require.NoError(t, err)
			files = append(files, file)
			named.add(file)
		}
	}
	for _, file := range files {
		ast.Inspect(file, func(node ast.Node) bool {
			if _, isName := node.(*ast.Ident); isName {
				return false
			}
			text, isConstant := named.text(node)
			if isConstant && onOnsetsTables.MatchString(text) {
				found = append(found, statement{strings.TrimPrefix(positions.Position(node.Pos()).String(), root), text})
			}
			return !isConstant
		})
	}
	return found
}

// constants holds the definitions of a package's constants by name.
type constants map[string]ast.Expr

func (c constants) add(file *ast.File) {
	for _, declaration := range file.Decls {
		if group, ok := declaration.(*ast.GenDecl); ok && group.Tok == token.CONST {
			for _, spec := range group.Specs {
				if definition, ok := spec.(*ast.ValueSpec); ok && len(definition.Values) == 1 {
					c[definition.Names[0].Name] = definition.Values[0]
				}
			}
		}
	}
}

// text evaluates a string literal, a constant, a sum, or a call of table.ForEach.
func (c constants) text(node ast.Node) (string, bool) {
	switch node := node.(type) {
	case *ast.BasicLit:
		text, err := strconv.Unquote(node.Value)
		return text, err == nil
	case *ast.Ident:
		return c.text(c[node.Name])
	case *ast.BinaryExpr:
		left, leftKnown := c.text(node.X)
		right, rightKnown := c.text(node.Y)
		return left + right, leftKnown && rightKnown && node.Op == token.ADD
	case *ast.CallExpr:
		if function, ok := node.Fun.(*ast.SelectorExpr); ok && function.Sel.Name == "ForEach" && len(node.Args) == 2 {
			keyType, typeKnown := c.text(node.Args[0])
			query, queryKnown := c.text(node.Args[1])
			return table.ForEach(keyType, query), typeKnown && queryKnown
		}
	}
	return "", false
}
