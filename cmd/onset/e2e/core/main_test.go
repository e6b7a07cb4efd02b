// Package core_test follows a record's change to its delivered run.
package core_test

import (
	"testing"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/eventstore/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

var invoicing = enginetest.Invoicing

func newEngine(t *testing.T, options ...func(*enginetest.Engine)) *enginetest.Engine {
	t.Helper()
	t.Parallel()
	return enginetest.New(t, options...)
}
