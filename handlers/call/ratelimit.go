package call

import (
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/onset-engine/onset/domain/refusal"
)

// Limiter is a rate limiter with a separate limit for each key. The limits apply to this node only.
type Limiter[K comparable] struct {
	every    time.Duration
	burst    int
	limiters *lru.Cache[K, *rate.Limiter]
}

func NewLimiter[K comparable](every time.Duration, burst int) *Limiter[K] {
	limiters, _ := lru.New[K, *rate.Limiter](100_000)
	return &Limiter[K]{every, burst, limiters}
}

func (l *Limiter[K]) Allow(key K, what string) error {
	limiter := rate.NewLimiter(rate.Every(l.every), l.burst)
	if earlier, found, _ := l.limiters.PeekOrAdd(key, limiter); found {
		limiter = earlier
		l.limiters.Get(key)
	}
	if limiter.Allow() {
		return nil
	}
	refused := refusal.ErrTooFast.Because("too many %s; wait a moment, and try again", what)
	refused.RetryAfter = max(l.every, time.Second)
	return refused
}
