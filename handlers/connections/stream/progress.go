package stream

import (
	"slices"
	"sync"
	"time"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/handlers/connections"
)

// progress reports how far a reader is behind. It counts offsets, some of which may hold no message for the connection.
type progress struct {
	sink    *connections.Sink
	waiting string

	mu        sync.Mutex
	logs      []Log
	positions []Position // one for each log
	oldest    time.Time  // when the broker got the message that is being stored, if one is
	silent    int64      // how many offsets there were to read silently when the reader began
}

// surveyed notes where the logs now end. It reports whether they are still the same logs, with the same partitions.
func (p *progress) surveyed(logs []Log) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	same := slices.EqualFunc(p.logs, logs, func(a, b Log) bool {
		return a.Name == b.Name && a.ID == b.ID && len(a.Partitions) == len(b.Partitions) && slices.Equal(a.Topics, b.Topics)
	})
	if same {
		p.logs = logs
		p.report()
	}
	return same
}

// storing notes the time of the first message that is about to be stored, or zero if there is none. The time holds until the
// next call, so that the lag does not fall to zero between two commits.
func (p *progress) storing(oldest time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.oldest = oldest
	p.report()
}

// reached notes that everything before a cursor is stored.
func (p *progress) reached(c *cursor) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.positions = p.positions[:0]
	for _, log := range p.logs {
		at := c.of(log.Name)
		p.positions = append(p.positions, Position{Next: slices.Clone(at.Next), Silent: slices.Clone(at.Silent)})
	}
	p.report()
}

func (p *progress) report() {
	report, left := connection.Report{Waiting: p.waiting}, int64(0)
	for i, log := range p.logs {
		report.Lag.Messages, left = report.Lag.Messages+p.positions[i].behind(log), left+p.positions[i].silentLeft()
	}
	if p.silent = max(p.silent, left); left > 0 {
		report.Snapshot = &connection.Snapshot{Rows: p.silent - left, EstimatedRows: p.silent}
	} else if !p.oldest.IsZero() {
		report.Lag.Seconds = max(0, time.Since(p.oldest).Seconds())
	}
	p.sink.Report(report)
}
