package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/onset-engine/onset/cmd/onset/engine"
)

// greet says where the server is, and on the first start how to get in.
func (s *serveCommand) greet(ctx context.Context, dir dataDir, local localServer, node *engine.Engine, givenKey string, run func(context.Context) error) error {
	fmt.Printf("Onset is listening on %s\n", cmp.Or(s.PublicURL, local.URL))
	if s.Demo {
		return runDemo(ctx, dir, localServer{local.URL, cmp.Or(node.OwnerKey, local.Key)}, run)
	}
	if node.OwnerKey != "" && node.OwnerKey != givenKey {
		fmt.Printf("\nThis is the owner's key. It is shown only now:\n\n  export ONSET_URL=%s ONSET_API_KEY=%s\n\n", local.URL, node.OwnerKey)
	}
	return run(ctx)
}
