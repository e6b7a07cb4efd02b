// Package model_test holds the engine to its promises, which docs/guarantees.md lists.
// It sends seeded random histories to a real node, and reads what happened from the audit
// export. A small model, which knows the promises and nothing of the engine's tables,
// says what was owed and what was forbidden. A history that breaks a promise is shrunk.
//
// A feature takes part with a kind of step in history_test.go, the request for that
// step in player_test.go or sender_test.go, and what the promises ask of it in the model's files.
package model_test

import (
	"flag"
	"fmt"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/onset-engine/onset/eventstore/pgtest"
)

var (
	histories = flag.Int("model.histories", 2*lanesInRound, "how many histories to try")
	firstSeed = flag.Uint64("model.seed", 1, "of the first round of histories")
	shrinks   = flag.Bool("model.shrink", true, "whether to shrink the histories that fail")
)

// lanesInRound is how many histories share a database and a clock. They go through
// their steps side by side, so one's erasures and tasks also meet the others' work.
const lanesInRound = 128

func TestMain(m *testing.M) {
	debug.SetGCPercent(400) // the heap is small, and collecting it less often leaves time for more histories
	pgtest.Main(m)
}

func TestTheEngineKeepsItsPromises(t *testing.T) {
	var mu sync.Mutex
	broken := map[fault]failure{}
	rounds, tried, group := (*histories+lanesInRound-1)/lanesInRound, 0, errgroup.Group{}
	group.SetLimit(runtime.GOMAXPROCS(0) + 1) // one more, as a round sometimes waits
	for seed := *firstSeed; seed < *firstSeed+uint64(rounds); seed++ {
		group.Go(func() error {
			all := generate(seed, lanesInRound)
			found := play(t, fmt.Sprint("seed ", seed), all)
			mu.Lock()
			defer mu.Unlock()
			for i, breaches := range found {
				for _, b := range breaches {
					if _, known := broken[b.fault]; !known {
						broken[b.fault] = failure{b, all[i], seed}
						t.Logf("seed %d: %s", seed, b.fault)
					}
				}
			}
			if tried += len(found); tried%(50*lanesInRound) == 0 {
				t.Logf("%d histories so far", tried)
			}
			return nil
		})
	}
	require.NoError(t, group.Wait())
	for _, fault := range slices.Sorted(maps.Keys(broken)) {
		f := broken[fault]
		if *shrinks {
			f = shrink(t, f)
		}
		t.Errorf("%s: %s\nfrom seed %d:\n%s", fault, f.detail, f.seed, f.history)
	}
	t.Logf("%d histories, %d kinds of fault", tried, len(broken))
}

type failure struct {
	breach
	history history
	seed    uint64
}

// shrink plays each history that is one step simpler, and goes on with those that break the same promise.
func shrink(t *testing.T, f failure) failure {
	for shrunk := true; shrunk; {
		shrunk = false
		for _, candidates := range []func(history) []history{withoutHalves, withoutAStep, withSimplerRules, withoutASharedStep} {
			for again := true; again; shrunk = shrunk || again {
				f, again = firstFailing(t, f, candidates(f.history))
			}
		}
	}
	return f
}

// firstFailing plays candidates side by side for as long as they have the same shared steps.
func firstFailing(t *testing.T, f failure, candidates []history) (_ failure, found bool) {
	for len(candidates) > 0 {
		n := 1
		for n < len(candidates) && candidates[n].sharesSteps(candidates[0]) {
			n++
		}
		for i, breaches := range play(t, "shrink", candidates[:n]) {
			if at := slices.IndexFunc(breaches, func(b breach) bool { return b.fault == f.fault }); at >= 0 {
				return failure{breaches[at], candidates[i], f.seed}, true
			}
		}
		candidates = candidates[n:]
	}
	return f, false
}

func withoutHalves(h history) (candidates []history) {
	for size := len(h) / 2; size > 1; size /= 2 {
		for from := 1; from < len(h); from += size {
			if c := h.without(from, min(from+size, len(h))); !slices.Equal(c, h) {
				candidates = append(candidates, c)
			}
		}
	}
	return candidates
}

func withoutAStep(h history) (candidates []history) {
	for i := 1; i < len(h); i++ {
		if c := h.without(i, i+1); !slices.Equal(c, h) {
			candidates = append(candidates, c)
		}
	}
	return candidates
}

func withoutASharedStep(h history) (candidates []history) {
	for i, s := range h {
		if s.isShared() {
			candidates = append(candidates, slices.Delete(slices.Clone(h), i, i+1))
		}
	}
	return candidates
}

// withSimplerRules drops one setting from every version of the trigger at once.
func withSimplerRules(h history) (candidates []history) {
	for _, setting := range settings {
		c := slices.Clone(h)
		for i := range c {
			setting.clear(&c[i].rules)
		}
		if !slices.Equal(c, h) {
			candidates = append(candidates, c)
		}
	}
	return candidates
}
