package metrics

import (
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/onset-engine/onset/domain"
)

// BenchmarkMeter counts the four events that take one change to its finished run, in commits of 500.
func BenchmarkMeter(b *testing.B) {
	const changes = 500
	m, now := newMeter(promauto.With(prometheus.NewRegistry())), time.Now()
	id := domain.NewID(1, now, 1)
	var commits [4][]domain.Event
	for i, fact := range []domain.Fact{
		&domain.RecordChanged{Change: domain.Created},
		&domain.RunOpened{Plan: domain.Plan{Cause: domain.Cause{Activity: id, Origin: domain.Live}}},
		&domain.StepStarted{},
		&domain.RunFinished{RunRef: domain.RunRef{Run: id}, Status: domain.Succeeded, Lease: 1},
	} {
		for range changes {
			commits[i] = append(commits[i], domain.Event{At: now, Fact: fact})
		}
	}
	for b.Loop() {
		for _, events := range commits {
			m.Meter(events)()
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/changes, "ns/change")
}
