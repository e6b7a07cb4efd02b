package main

import (
	"fmt"
	"io"
)

// promise is one of the promises in docs/guarantees.md.
type promise int

const (
	writesKept promise = iota
	runsOnce
	leasesExclusive
	rebuildEqual
	neverEarly
	wellBehaved
)

var promiseTexts = [...]string{
	writesKept:      "An answered write is never lost",
	runsOnce:        "Each activity and trigger, timer, slot and provider event gives its runs exactly once",
	leasesExclusive: "A step is delivered at least once, with a stable id, and never to two live leases",
	rebuildEqual:    "Rebuilt state equals live state",
	neverEarly:      "No timer fires early",
	wellBehaved:     "Nodes take over in time, and log no error",
}

// samplesKept limits the examples that are kept for one promise, because a single bug can break it a million
// times.
const samplesKept = 10

// findings are the ways in which each promise was broken.
type findings [len(promiseTexts)]struct {
	count   int
	samples []string
}

func (f *findings) add(p promise, format string, args ...any) {
	if f[p].count++; len(f[p].samples) < samplesKept {
		f[p].samples = append(f[p].samples, fmt.Sprintf(format, args...))
	}
}

func (f *findings) merge(source string, other findings) {
	for p := range other {
		for _, sample := range other[p].samples {
			f.add(promise(p), "%s: %s", source, sample)
		}
		f[p].count += other[p].count - len(other[p].samples)
	}
}

func (f *findings) total() (count int) {
	for _, of := range f {
		count += of.count
	}
	return count
}

func (f *findings) print(w io.Writer) {
	for p, of := range f {
		if of.count == 0 {
			fmt.Fprintf(w, "kept    %s\n", promiseTexts[p])
			continue
		}
		fmt.Fprintf(w, "BROKEN  %s, %d times\n", promiseTexts[p], of.count)
		for _, sample := range of.samples {
			fmt.Fprintf(w, "        %s\n", sample)
		}
	}
}
