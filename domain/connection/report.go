package connection

import (
	"errors"
	"slices"
	"strings"
	"time"
)

// Status is what a connection is doing.
type Status string

// The statuses.
const (
	Snapshotting Status = "snapshotting"
	Streaming    Status = "streaming"
	Failing      Status = "failing"
	Paused       Status = "paused"
)

// Report is what a reader says of its work. It changes too often for the log.
type Report struct {
	Lag      Lag       `json:"lag"`
	Snapshot *Snapshot `json:"snapshot,omitzero" doc:"The progress of the snapshot that is under way"`
	Server   string    `json:"server,omitzero" doc:"The product and version of a source that is a database"`
	Waiting  string    `json:"waiting,omitzero" doc:"What the connection is waiting for, if anything"`
}

// Lag is how far a connection is behind its source. Each kind reports the measures that its source has.
type Lag struct {
	Seconds  float64 `json:"seconds" doc:"The age of the change that is being stored; zero if there is none"`
	Bytes    int64   `json:"bytes,omitzero" doc:"The write-ahead log that the source keeps for the connection"`
	Messages int64   `json:"messages,omitzero"`
}

// Snapshot is the progress of reading a source whole.
type Snapshot struct {
	Part          string `json:"part,omitzero" doc:"The table that is being read"`
	Rows          int64  `json:"rows"`
	EstimatedRows int64  `json:"estimated_rows,omitzero"`
}

// A connection has an incident if it is further behind than these limits, or if it is paused for longer while its source keeps
// changes for it.
const (
	MaxLagBytes = 1 << 30
	MaxLag      = 5 * time.Minute
	MaxPause    = time.Hour
)

// IsFarBehind reports whether the lag calls for an incident. Once it has, it must fall to half of the limits.
func (l Lag) IsFarBehind(was bool) bool {
	share := max(float64(l.Bytes)/MaxLagBytes, l.Seconds/MaxLag.Seconds())
	return share > 1 || was && share > 0.5
}

// Finding is something that keeps a connection from working.
type Finding struct {
	Message string `json:"message"`
	Fix     string `json:"fix,omitzero" doc:"SQL that an administrator of the source can run"`
}

// Summarize joins findings into one error. It leaves out their SQL, which would run into the text that follows it.
func Summarize(findings []Finding) error {
	var sentences []string
	for _, f := range findings {
		sentences = append(sentences, f.Message)
	}
	if slices.ContainsFunc(findings, func(f Finding) bool { return f.Fix != "" }) {
		sentences = append(sentences, "A check of the connection gives the SQL that fixes this.")
	}
	return errors.New(strings.Join(sentences, " "))
}
