package stats

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/table"
)

// counter is an index into a slot's counts. Each count takes four bytes.
type counter = int

const (
	activities counter = iota
	executed           // this and the next counters follow the order of run.Outcomes
	discarded
	requeued
	expired
	skipped
	errored
	held
	scheduled
	counted
	succeeded
	failed
	decisionTimes                         // the first counter of a histogram
	runTimes      = decisionTimes + steps // the first counter of another histogram
	counters      = runTimes + steps
)

var endings = map[run.Status]counter{run.Succeeded: succeeded, run.Failed: failed}

// bounds are the upper bounds of a histogram's steps, in milliseconds. The last step also counts all longer
// durations.
var bounds = [...]int64{
	1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100, 150, 200, 300, 500, 700,
	1e3, 1.5e3, 2e3, 3e3, 5e3, 7e3, 10e3, 15e3, 20e3, 30e3, 45e3,
	60e3, 2 * 60e3, 3 * 60e3, 5 * 60e3, 10 * 60e3, 20 * 60e3, 30 * 60e3,
	3600e3, 2 * 3600e3, 6 * 3600e3, 12 * 3600e3, 24 * 3600e3, 7 * 24 * 3600e3, 30 * 24 * 3600e3,
}

const steps = len(bounds)

func stepOf(d time.Duration) int {
	step, _ := slices.BinarySearch(bounds[:steps-1], d.Milliseconds())
	return step
}

// ring is a ring buffer of time slots of equal length. The oldest slot is reused.
type ring struct {
	first, size int64
	length      time.Duration
}

var (
	minutes = ring{0, 2 * 24 * 60, time.Minute}
	hours   = ring{minutes.size, 30 * 24, time.Hour}
)

type slot struct {
	start  time.Time
	counts []byte
}

var slots = table.New[int64]("stats", "slot",
	table.Col("start", func(s *slot) *time.Time { return &s.start }),
	table.Col("counts", func(s *slot) *[]byte { return &s.counts }),
)

// count adds one to some counters in the slots for a time. It assumes that time does not decrease along a log.
func count(s *eventstore.Session, at time.Time, each ...counter) {
	rows := slots.In(s)
	for _, r := range [...]ring{minutes, hours} {
		seconds := int64(r.length / time.Second)
		number := at.Unix() / seconds
		key := r.first + number%r.size
		row, found := rows.Get(key)
		if !found || row.start.Unix() != number*seconds {
			row = slot{time.Unix(number*seconds, 0), make([]byte, 4*counters)}
		}
		for _, c := range each {
			binary.BigEndian.PutUint32(row.counts[4*c:], binary.BigEndian.Uint32(row.counts[4*c:])+1)
		}
		rows.Put(key, row)
	}
}

// sum holds the summed counts of some slots.
type sum [counters]int64

func (total *sum) add(s slot) {
	for c := range total {
		total[c] += int64(binary.BigEndian.Uint32(s.counts[4*c:]))
	}
}
