// Package operations_test looks at a node as those who run it do: through its
// traces, metrics, probes and API reference.
package operations_test

import (
	"net/http"
	"testing"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/eventstore/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

var invoicing = enginetest.Invoicing

// busy is a receiver that asks to be called again in an hour.
func busy(w http.ResponseWriter, _ enginetest.Call, _ int) {
	w.Header().Set("Retry-After", "3600")
	w.WriteHeader(http.StatusServiceUnavailable)
}
