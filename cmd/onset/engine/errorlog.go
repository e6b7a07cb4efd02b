package engine

import (
	"context"
	"log/slog"
	"sync"
)

// ErrorLog is a log handler that keeps the errors.
type ErrorLog struct {
	mu      sync.Mutex
	entries []string
}

// Take returns the errors that were logged since the last call.
func (l *ErrorLog) Take() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	entries := l.entries
	l.entries = nil
	return entries
}

func (l *ErrorLog) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelError }
func (l *ErrorLog) WithAttrs([]slog.Attr) slog.Handler               { return l }
func (l *ErrorLog) WithGroup(string) slog.Handler                    { return l }

func (l *ErrorLog) Handle(_ context.Context, r slog.Record) error {
	entry := r.Message
	for attr := range r.Attrs {
		entry += " " + attr.String()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = append(l.entries, entry)
	return nil
}
