package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/eventstore/pgtest"
	"github.com/onset-engine/onset/http/client"
)

const ownerKey = "the-owner-key-of-the-tests"

// invoicing fires one run for a worker on each change to a sale.
const invoicing = `
workflows:
  invoice:
    steps: [{id: send, kind: worker}]
triggers:
  sold: {workflow: invoice, kind: activity, connection: shop, type: sale, recheck: false}
`

// site is an installation that a test can stop and start. Its shell has
// ONSET_URL and ONSET_API_KEY of the server that was started last.
type site struct {
	shell
	bare     shell
	dir      string
	database string // empty for a private PostgreSQL
	server   *process
	url      string
	api      *client.Client
}

func newPrivateSite(t *testing.T) *site {
	return &site{shell: newShell(t), bare: newShell(t), dir: pgtest.Dir(t)}
}

func newSite(t *testing.T) *site {
	s := newPrivateSite(t)
	s.database = pgtest.Database(t)
	return s
}

// offline adds the flags that name the site's database.
func (s *site) offline(args ...string) []string {
	if args = append(args, "--data-dir", s.dir); s.database != "" {
		return append(args, "--database-url", s.database)
	}
	return args
}

func (s *site) serveArgs() []string {
	return s.offline("serve", "--listen", "127.0.0.1:0", "--allow-network", "127.0.0.1")
}

func (s *site) serve() *site {
	s.t.Helper()
	s.server = s.bare.with("ONSET_API_KEY=" + ownerKey).start(s.serveArgs()...)
	s.url = s.server.await(`listening on (\S+)\n`)
	s.shell, s.api = s.bare.with("ONSET_URL="+s.url, "ONSET_API_KEY="+ownerKey), clientOf(s.t, s.url, ownerKey)
	return s
}

func clientOf(t *testing.T, url, key string) *client.Client {
	api, err := client.New(url, key)
	require.NoError(t, err)
	api.Patience = 0
	return api
}

func (s *site) stop() {
	s.t.Helper()
	s.api.HTTP.CloseIdleConnections()
	require.Zero(s.t, s.server.signal(syscall.SIGTERM), s.server.output())
}

func (s *site) apply(yaml string, flags ...string) string {
	s.t.Helper()
	return s.ok(append([]string{"apply", "-f", s.file("onset.yaml", yaml)}, flags...)...)
}

func sale(id int) client.Reference { return client.Ref("shop", "sale", fmt.Sprint(id)) }

func (s *site) sell(ids ...int) {
	s.t.Helper()
	for _, id := range ids {
		_, err := s.api.Put(s.t.Context(), sale(id), client.JSON(fmt.Sprintf(`{"n":%d}`, id)))
		require.NoError(s.t, err)
	}
}

// settle gives the position of the log once every handler has reached it.
func (s *site) settle() int64 {
	s.t.Helper()
	status, err := client.LogOf(s.api).Status(s.t.Context(), patience)
	require.NoError(s.t, err)
	require.True(s.t, status.Idle)
	return status.Position
}

func (s *site) runs(status string) []client.Run {
	s.t.Helper()
	s.settle()
	runs, err := client.Collect(s.api.Runs(s.t.Context(), client.RunFilter{Status: status}), 0)
	require.NoError(s.t, err)
	return runs
}

func (s *site) record(ref client.Reference) client.Record {
	s.t.Helper()
	record, err := s.api.Record(s.t.Context(), ref)
	require.NoError(s.t, err)
	return record
}

// work completes what waits in the queue invoice, up to 2,000 steps, and gives their sales.
func (s *site) work() (sales []int) {
	s.t.Helper()
	s.settle()
	steps, err := s.api.Claim(s.t.Context(), client.Claim{Queue: "invoice", Max: 2000, Lease: time.Minute})
	require.NoError(s.t, err)
	var results []client.Result
	for _, step := range steps {
		sales = append(sales, int(data.Parse(step.Record).Get("n").Int()))
		results = append(results, client.Result{Lease: step.Lease, Status: "succeeded"})
	}
	_, err = s.api.Complete(s.t.Context(), results)
	require.NoError(s.t, err)
	return sales
}

func (s *site) connectSQL() *pgx.Conn {
	s.t.Helper()
	conn, err := pgx.Connect(s.t.Context(), s.database)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = conn.PgConn().Conn().Close() })
	return conn
}

func (s *site) sql(statement string) {
	s.t.Helper()
	_, err := s.connectSQL().Exec(s.t.Context(), statement)
	require.NoError(s.t, err)
}

// behind gives a shell whose requests pass through a proxy that can spoil the replies.
func (s *site) behind(spoil func(*http.Response) error) shell {
	target, _ := url.Parse(s.url)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ModifyResponse, proxy.FlushInterval = spoil, -1
	front := httptest.NewServer(proxy)
	s.t.Cleanup(front.Close)
	return s.with("ONSET_URL=" + front.URL)
}
