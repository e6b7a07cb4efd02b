package engine

import (
	"context"

	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/apps/adapter"
	"github.com/onset-engine/onset/handlers/egress"
)

// A node whose Config has an Outlet is offline. This file has what it uses in place of the network.

func (c Config) dialer() *egress.Dialer {
	if c.Outlet != nil {
		return egress.Offline()
	}
	return egress.NewDialer(c.AllowNetwork, c.Proxy)
}

func (c Config) providers(store *eventstore.Store) []adapter.Provider {
	all := providers(store)
	for i := 0; c.Outlet != nil && i < len(all); i++ {
		all[i] = silentProvider{all[i]}
	}
	return all
}

// silentProvider is an app in which nothing happens. It reports no metrics, so a threshold reads the stored ones.
type silentProvider struct{ adapter.Provider }

func (silentProvider) Poll(context.Context, adapter.Poll) (adapter.Page, error) {
	return adapter.Page{}, nil
}

func (silentProvider) Subscribe(context.Context, adapter.Subscription) (adapter.Subscribed, error) {
	return adapter.Subscribed{}, nil
}

func (silentProvider) Unsubscribe(context.Context, adapter.Subscription) error { return nil }

func (silentProvider) Receive(adapter.Push, adapter.Subscription) (adapter.Received, error) {
	return adapter.Received{}, egress.ErrOffline
}
