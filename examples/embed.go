// Package examples embeds the demo's files in the binary.
package examples

import _ "embed"

// DemoConfiguration is the demo's record type, workflow and trigger.
//
//go:embed demo/onset.yaml
var DemoConfiguration []byte

// DemoFollowUp is the demo's rule about time, with its workflow.
//
//go:embed demo/follow-up.yaml
var DemoFollowUp []byte

// DemoRecords is the demo's data, as CSV.
//
//go:embed demo/quakes.csv
var DemoRecords []byte
