package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/onset-engine/onset/cmd/onset/datadir"
	"github.com/onset-engine/onset/cmd/onset/engine"
	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/privatepg"
	"github.com/onset-engine/onset/handlers/egress"
)

type serveCommand struct {
	Listen        string       `default:"127.0.0.1:8080" env:"ONSET_LISTEN" help:"The address of the API."`
	DatabaseURL   string       `name:"database-url" env:"ONSET_DATABASE_URL" placeholder:"URL" help:"Use this PostgreSQL, 15 or newer, and no private one."`
	AllowNetwork  []network    `env:"ONSET_ALLOW_NETWORK" placeholder:"CIDR" help:"Let steps, connections, providers and alerts reach this loopback, private or link-local network. Repeatable."`
	Proxy         string       `env:"ONSET_PROXY" placeholder:"URL" help:"Send all outbound calls through this http, https or socks5 proxy. --allow-network still applies to their destinations."`
	ProxyResolves bool         `env:"ONSET_PROXY_RESOLVES" help:"Give the proxy host names, and not checked addresses. The proxy must then refuse private addresses itself."`
	TrustProxy    []network    `env:"ONSET_TRUST_PROXY" placeholder:"CIDR" help:"Believe X-Forwarded-For from this network, so that rate limits tell visitors apart. Repeatable."`
	PublicURL     string       `name:"public-url" env:"ONSET_PUBLIC_URL" placeholder:"URL" help:"The address at which others reach this server."`
	Roles         engine.Roles `default:"api,engine" env:"ONSET_ROLES" placeholder:"ROLES" help:"What this node runs: api, engine, or both, which is the default."`
	Demo          bool         `env:"ONSET_DEMO" help:"Load an example, in a data directory of its own, and show it at work."`
	observeFlags
	signInFlags
}

func (serveCommand) Help() string {
	return examples("onset serve --demo", "onset serve --data-dir /srv/onset --allow-network 10.0.0.0/8",
		"ONSET_DATABASE_URL=postgres://onset@db/onset onset serve --listen :8080")
}

// network is a CIDR, or one address.
type network netip.Prefix

func (n *network) UnmarshalText(text []byte) error {
	prefix, err := netip.ParsePrefix(strings.TrimSpace(string(text)))
	if address, single := netip.ParseAddr(strings.TrimSpace(string(text))); single == nil {
		prefix, err = netip.PrefixFrom(address, address.BitLen()), nil
	}
	if *n = network(prefix); err != nil {
		return fmt.Errorf("%q is not a network; write it like 10.0.0.0/8", text)
	}
	return nil
}

func prefixes(networks []network) (all []netip.Prefix) {
	for _, n := range networks {
		all = append(all, netip.Prefix(n))
	}
	return all
}

// egressProxy returns the proxy that the flags name, or nil. The flag is not parsed by Kong, whose error would quote the
// password.
func (s *serveCommand) egressProxy() (proxy *egress.Proxy, err error) {
	if s.Proxy != "" {
		if proxy, err = egress.ParseProxy(s.Proxy, s.ProxyResolves); err != nil {
			return nil, exit.Usagef("--proxy: %v", err)
		}
	} else if s.ProxyResolves {
		return nil, exit.Usagef("--proxy-resolves needs --proxy")
	}
	return proxy, nil
}

func (s *serveCommand) Run(ctx context.Context, o *options) (err error) {
	if s.Roles != (engine.Roles{}) && s.DatabaseURL == "" {
		return exit.Usagef("a node with one role needs another node on the same database; give each --database-url")
	}
	proxy, err := s.egressProxy()
	if err != nil {
		return err
	}
	if err := s.prepareSignIn(proxy); err != nil {
		return err
	}
	tuneCollector()
	listener, err := net.Listen("tcp", s.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer listener.Close()
	dir, err := datadir.OrDefault(o.DataDir)
	if err != nil {
		return err
	}
	if s.Demo && o.DataDir == "" {
		dir = dir.Demo()
	}
	if s.Demo {
		s.AllowNetwork = append(s.AllowNetwork, demoNetwork)
	}
	if s.DatabaseURL != "" {
		return s.serve(ctx, dir, listener, proxy)
	}
	var private privatepg.Options
	if proxy != nil {
		private.Downloader = proxy.UnguardedClient()
	}
	postgres, err := privatepg.Start(ctx, string(dir), private)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, postgres.Stop()) }()
	s.DatabaseURL = postgres.URL()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer stop()
		return s.serve(ctx, dir, listener, proxy)
	})
	group.Go(func() error { return keepAlive(ctx, postgres, s.logger()) })
	return group.Wait()
}

// keepAlive restarts the private PostgreSQL whenever it exits, until ctx ends. If the disk is too full for that, it
// keeps trying.
func keepAlive(ctx context.Context, postgres *privatepg.Server, log *slog.Logger) error {
	for full := false; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-postgres.Done():
		}
		select {
		case <-ctx.Done(): // A supervisor may have signalled both Onset and PostgreSQL.
			return nil
		case <-time.After(time.Second):
		}
		if !full {
			log.Warn("the private PostgreSQL has exited, and is started again")
		}
		err, wasFull := postgres.Revive(ctx), full
		if full = errors.Is(err, privatepg.ErrDiskFull); full && !wasFull {
			log.Warn("the database's disk is full; the private PostgreSQL will start once you free some space or enlarge the disk")
		} else if err != nil && !full && ctx.Err() == nil {
			return err
		}
	}
}

func (s *serveCommand) serve(ctx context.Context, dir datadir.Dir, listener net.Listener, proxy *egress.Proxy) error {
	config := engine.Config{
		DatabaseURL: s.DatabaseURL, OwnerKey: strings.TrimSpace(os.Getenv("ONSET_API_KEY")), Version: currentVersion(), PublicURL: s.PublicURL, Roles: s.Roles,
		Clock: eventstore.DatabaseClock{}, Log: s.logger(), Observing: s.observing(), SignIn: s.signIn,
		AllowNetwork: prefixes(s.AllowNetwork), Proxy: proxy, TrustedProxies: prefixes(s.TrustProxy),
	}
	var node *engine.Engine
	if err := dir.WithSecretKey(func(key string) (err error) {
		config.SecretKey = key
		node, err = engine.Open(ctx, config)
		return err
	}); err != nil {
		return err
	}
	local := datadir.Server{URL: localURL(listener), Key: node.Service.Node.AdmitCommandLine()}
	if remove, err := dir.WriteServerFile(local); err != nil {
		config.Log.Warn("commands will need ONSET_URL and ONSET_API_KEY, as the data directory cannot be written", "error", err)
	} else {
		defer remove()
	}
	return s.greet(ctx, dir, local, node, config.OwnerKey, func(ctx context.Context) error { return node.Run(ctx, listener) })
}

// localURL is an address at which this machine reaches the listener.
func localURL(listener net.Listener) string {
	address := *listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + address.String()
}
