package checker

import (
	"fmt"
	"slices"
	"strings"
)

// Promise is one of the promises in docs/guarantees.md.
type Promise int

const (
	WritesKept Promise = iota
	RunsOnce
	LeasesExclusive
	RebuildEqual
	NeverEarly
	LimitsKept
	ErasedGone
	BlocksMerged
	WellBehaved
)

var promiseTexts = [...]string{
	WritesKept:      "An answered write is never lost",
	RunsOnce:        "Each activity and trigger, timer, slot and provider event gives its runs exactly once",
	LeasesExclusive: "A step is delivered at least once, with a stable id, and never to two live leases",
	RebuildEqual:    "Rebuilt state equals live state",
	NeverEarly:      "No timer fires early",
	LimitsKept:      "Runs pass flow control in order, and within its limits",
	ErasedGone:      "Erased data is gone, and no other data is",
	BlocksMerged:    "Small blocks are merged",
	WellBehaved:     "Nodes take over in time, and log no error",
}

// samplesKept limits the examples that are kept for one promise, because a single bug can break it a million
// times.
const samplesKept = 10

// Findings are the ways in which each promise was broken.
type Findings [len(promiseTexts)]struct {
	count   int
	Samples []string
}

func (f *Findings) Add(p Promise, format string, args ...any) {
	if f[p].count++; len(f[p].Samples) < samplesKept {
		f[p].Samples = append(f[p].Samples, fmt.Sprintf(format, args...))
	}
}

func (f *Findings) Merge(source string, other Findings) {
	for p := range other {
		for _, sample := range other[p].Samples {
			f.Add(Promise(p), "%s: %s", source, sample)
		}
		f[p].count += other[p].count - len(other[p].Samples)
	}
}

func (f *Findings) Count() (count int) {
	for _, of := range f {
		count += of.count
	}
	return count
}

// String has a line for each promise, with examples of how it was broken.
func (f *Findings) String() string { return f.Without() }

// Without is String for a run that has not checked some promises. It does not call those kept.
func (f *Findings) Without(unchecked ...Promise) string {
	w := &strings.Builder{}
	for p, of := range f {
		if of.count == 0 && slices.Contains(unchecked, Promise(p)) {
			continue
		} else if of.count == 0 {
			fmt.Fprintf(w, "kept    %s\n", promiseTexts[p])
			continue
		}
		fmt.Fprintf(w, "BROKEN  %s, %d times\n", promiseTexts[p], of.count)
		for _, sample := range of.Samples {
			fmt.Fprintf(w, "        %s\n", sample)
		}
	}
	return w.String()
}

// Compare adds a finding for each text that Onset has more or less often than the source.
func (f *Findings) Compare(p Promise, what string, inSource, inOnset []string) {
	excess := map[string]int{}
	for _, text := range inOnset {
		excess[text]++
	}
	for _, text := range inSource {
		excess[text]--
	}
	for text, n := range excess {
		if n < 0 {
			f.Add(p, "%s %.200s is missing", what, text)
		} else if n > 0 {
			f.Add(p, "%s %.200s is one too many", what, text)
		}
	}
}
