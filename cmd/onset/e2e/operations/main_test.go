// Package operations_test looks at a node as those who run it do: through its
// traces, metrics, probes and API reference.
package operations_test

import (
	"testing"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/eventstore/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// invoicing has the trigger sales start the workflow invoice.
func invoicing(t *testing.T, members ...string) *enginetest.Engine {
	t.Helper()
	t.Parallel()
	e := enginetest.New(t)
	e.Publish("invoice")
	e.OnSales("sales", "invoice", members...)
	return e
}
