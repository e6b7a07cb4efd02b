package engine

import "context"

// Observing says how a node is watched.
type Observing struct{}

// observe gives what must run for the node to be watched.
func (*Engine) observe(Config) (func(context.Context), error) { return func(context.Context) {}, nil }
