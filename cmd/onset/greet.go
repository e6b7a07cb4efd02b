package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/onset-engine/onset/cmd/onset/datadir"
	"github.com/onset-engine/onset/cmd/onset/engine"
	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/handlers/auth"
	"github.com/onset-engine/onset/handlers/call"
)

// greet prints where the server is and how to sign in, and then calls run. Only the first start and the demo print
// a sign-in link, so that working links do not pile up in the server's log.
func (s *serveCommand) greet(ctx context.Context, dir datadir.Dir, local datadir.Server, node *engine.Engine, givenKey string, run func(context.Context) error) error {
	address, link := cmp.Or(s.PublicURL, local.URL), ""
	if s.Demo || node.OwnerKey != "" {
		made, err := auth.RecoverLink(ctx, node.Store, call.DefaultWorkspace, access.FirstOwner)
		if err != nil {
			node.Store.Log.Warn("no sign-in link could be made; onset sign-in-link makes one", "error", err)
		}
		link = made.At(address)
	}
	fmt.Printf("Onset is listening on %s\n", address)
	if s.Demo {
		return runDemo(ctx, dir, datadir.Server{URL: local.URL, Key: cmp.Or(node.OwnerKey, local.Key)}, link, run)
	}
	if node.OwnerKey != "" && node.OwnerKey != givenKey {
		fmt.Printf("\nThis is the owner's key. It is shown only now:\n\n  export ONSET_URL=%s ONSET_API_KEY=%s\n", local.URL, node.OwnerKey)
	}
	offerLink(link)
	return run(ctx)
}

func offerLink(link string) {
	if link != "" {
		fmt.Printf("\nOpen the console with this link. It works once, within a day; onset sign-in-link makes another:\n\n  %s\n\n", link)
	}
}
