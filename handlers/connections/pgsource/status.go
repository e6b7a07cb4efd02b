package pgsource

import (
	"sync"
	"time"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/handlers/connections"
)

// status gathers a reader's report from its goroutines.
type status struct {
	sink *connections.Sink

	mu      sync.Mutex
	report  connection.Report
	storing time.Time // when the oldest transaction that is being stored was committed
}

func (s *status) update(change func(*connection.Report)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if change(&s.report); s.storing.IsZero() {
		s.report.Lag.Seconds = 0
	} else {
		s.report.Lag.Seconds = max(time.Since(s.storing).Round(time.Millisecond).Seconds(), 0)
	}
	s.sink.Report(s.report)
}

func (s *status) nowStoring(committed time.Time) {
	s.update(func(*connection.Report) { s.storing = committed })
}
