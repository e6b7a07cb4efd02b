// Package property_test sends random sequences of the API's commands, and checks
// that the log stays the truth. A feature takes part by listing its commands in a
// file of its own, and naming that list in features.
//
// The seed is fixed. To search further, pass -rapid.seed=0 and -rapid.checks.
package property_test

import (
	"flag"
	"testing"

	"github.com/onset-engine/onset/eventstore/pgtest"
)

var features = [][]command{
	recordCommands, workflowCommands, triggerCommands, runCommands, hindsightCommands, erasureCommands, workspaceCommands, nodeCommands,
	scheduleCommands, callCommands, formCommands, peopleCommands, moduleCommands, appCommands,
}

func TestMain(m *testing.M) {
	defaults := map[string]string{"seed": "1", "checks": "4", "nofailfile": "true", "shrinktime": "10s"}
	for name, value := range defaults {
		if err := flag.Set("rapid."+name, value); err != nil {
			panic(err)
		}
	}
	pgtest.Main(m)
}
