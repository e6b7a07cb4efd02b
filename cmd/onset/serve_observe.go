package main

import (
	"log/slog"
	"os"

	"github.com/onset-engine/onset/cmd/onset/engine"
)

// observeFlags are those of serve that say how it is watched.
type observeFlags struct{}

func (observeFlags) logger() *slog.Logger { return slog.New(slog.NewTextHandler(os.Stderr, nil)) }

func (observeFlags) observing() engine.Observing { return engine.Observing{} }
