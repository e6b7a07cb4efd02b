package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/onset-engine/onset/cmd/onset/chaos/trend"
	"github.com/onset-engine/onset/eventstore/wakeup"
)

type soakCommand struct {
	For  time.Duration `default:"30m" help:"How long. Autovacuum comes once a minute, so the tables need over ten to level off."`
	Rate int64         `default:"500" help:"Changes a second."`
}

func (c soakCommand) Validate() error {
	if c.For < soakSamples*time.Second || c.Rate < 1 {
		return fmt.Errorf("--for is at least %ds, and --rate at least 1", soakSamples)
	}
	return nil
}

// churned are the tables whose rows come and go, or change all the time. The other tables grow with the log.
var churned = []string{
	"queue", "queue_counts", "queue_depths", "gates", "waits", "watches", "step_waits", "timers", "counters", "requests",
	"schedules", "turns", "heads", "checkpoints", "marks", "usage",
}

const (
	soakSamples = 20
	mebibyte    = 1 << 20
	readSizes   = `SELECT relname::text, pg_total_relation_size(oid) FROM pg_class WHERE relnamespace = 'onset'::regnamespace AND relkind = 'r'`
)

// soak is the state of a soak between its samples.
type soak struct {
	*load
	rate   int64
	began  time.Time
	series []trend.Series
}

func (c soakCommand) Run(ctx context.Context, o *options) (err error) {
	cluster, err := startCluster(ctx, o.Onset, 1, false)
	if err != nil {
		return err
	}
	defer func() { cluster.close(err != nil && ctx.Err() == nil) }()
	l, err := newLoad(ctx, cluster, 3, 1)
	if err != nil {
		return err
	}
	defer l.close()
	if err := l.each(ctx, (*tenant).addPing); err != nil {
		return err
	}
	l.workTime = time.Second // long enough for runs to get their rows
	s := &soak{load: l, rate: c.Rate, began: time.Now()}
	if err := l.during(ctx, func(ctx context.Context) error { return s.sampleFor(ctx, c.For) }); err != nil {
		return err
	}
	risen := trend.Check(os.Stdout, s.series)
	fmt.Println()
	v, err := checkPromises(ctx, cluster, l.tenants)
	if err != nil {
		return errors.Join(risen, err)
	}
	return errors.Join(risen, v.conclude())
}

func (s *soak) sampleFor(ctx context.Context, span time.Duration) error {
	fmt.Printf("%8s %9s %12s %11s %8s %8s %12s %10s\n", "after", "changes", "resident MiB", "goroutines", "p50 ms", "p99 ms", "churned MiB", "other MiB")
	for i := range time.Duration(soakSamples) {
		took, err := s.pingUntil(ctx, s.began.Add(span*(i+1)/soakSamples))
		if err != nil {
			return err
		} else if err := s.sample(ctx, took); err != nil {
			return err
		}
	}
	if owed := s.rate * int64(span/time.Second); s.changes() < owed*9/10 {
		return fmt.Errorf("the load wrote only %d of %d changes; choose a lower --rate", s.changes(), owed)
	}
	return nil
}

// pingUntil paces the load, and measures the latency in each tenant in turn.
func (s *soak) pingUntil(ctx context.Context, end time.Time) (took []time.Duration, _ error) {
	for random := s.random(); len(took) == 0 || time.Now().Before(end); {
		s.allowed.Store(s.rate * time.Since(s.began).Milliseconds() / 1000)
		latency, err := writer{s.tenants[len(took)%len(s.tenants)], random}.ping(ctx)
		if err != nil {
			return nil, err
		}
		took = append(took, latency)
	}
	return took, nil
}

func (s *soak) sample(ctx context.Context, took []time.Duration) error {
	metrics, err := s.cluster.nodes[0].metrics(ctx)
	sizes, sizesErr := s.cluster.tableSizes(ctx)
	if err := errors.Join(err, sizesErr); err != nil {
		return err
	}
	resident, goroutines := metrics["process_resident_memory_bytes"]/mebibyte, metrics["go_goroutines"]
	if resident == 0 || goroutines == 0 {
		return errors.New("the node's metrics do not give its memory and its goroutines")
	}
	p50, p99 := percentile(took, 50).Seconds()*1000, percentile(took, 99).Seconds()*1000
	s.note(trend.Limit{Name: "resident memory", Unit: "MiB", Factor: 1.25}, resident)
	s.note(trend.Limit{Name: "goroutines", Factor: 1.25, Slack: 50}, goroutines)
	s.note(trend.Limit{Name: "latency, p50", Unit: "ms", Factor: 1.5, Slack: 1}, p50)
	s.note(trend.Limit{Name: "latency, p99", Unit: "ms", Factor: 2, Slack: 10}, p99)
	var churning, growing float64
	for _, name := range churned {
		// Autovacuum waits for 10,000 dead rows, so a small table may grow by some MiB before its first vacuum.
		s.note(trend.Limit{Name: "table " + name, Unit: "MiB", Factor: 1.5, Slack: 4}, sizes[name]/mebibyte)
		churning += sizes[name]
	}
	for name, size := range sizes {
		if !slices.Contains(churned, name) {
			growing += size
		}
	}
	s.note(trend.Limit{Name: "all other tables", Unit: "bytes a change", Factor: 1.1}, growing/float64(s.changes()))
	fmt.Printf("%8s %9d %12.0f %11.0f %8.1f %8.1f %12.1f %10.1f\n",
		time.Since(s.began).Round(time.Second), s.changes(), resident, goroutines, p50, p99, churning/mebibyte, growing/mebibyte)
	return nil
}

func (s *soak) note(limit trend.Limit, value float64) {
	i := slices.IndexFunc(s.series, func(series trend.Series) bool { return series.Limit == limit })
	if i < 0 {
		i, s.series = len(s.series), append(s.series, trend.Series{Limit: limit})
	}
	s.series[i].Samples = append(s.series[i].Samples, value)
}

// tableSizes returns the bytes of each table, with its indexes.
func (c *cluster) tableSizes(ctx context.Context) (map[string]float64, error) {
	type table struct {
		Name  string
		Bytes float64
	}
	sizes := map[string]float64{}
	return sizes, c.connect(ctx, func(conn *pgx.Conn) error {
		rows, _ := conn.Query(ctx, readSizes)
		tables, err := pgx.CollectRows(rows, pgx.RowToStructByPos[table])
		for _, t := range tables {
			sizes[t.Name] = t.Bytes
		}
		if i := slices.IndexFunc(churned, func(name string) bool { return sizes[name] == 0 }); err == nil && i >= 0 {
			err = fmt.Errorf("there is no table %s to watch", churned[i])
		}
		return err
	})
}

var metricLine = regexp.MustCompile(`(?m)^(\w+) (\S+)$`)

// metrics returns the node's metrics that have no labels.
func (n *node) metrics(ctx context.Context) (map[string]float64, error) {
	scraped, err := client{[]*node{n}, ownerKey}.succeed(ctx, request{call: "GET /metrics"})
	values := map[string]float64{}
	for _, line := range metricLine.FindAllStringSubmatch(scraped.body, -1) {
		values[line[1]], _ = strconv.ParseFloat(line[2], 64)
	}
	return values, err
}

// addPing adds a trigger whose runs have a queue to themselves.
func (t *tenant) addPing(ctx context.Context) error {
	return errors.Join(t.publish(ctx, "ping", `{"id":"work","kind":"worker","queue":"ping"}`), t.watch(ctx, "ping", "ping"))
}

// ping measures how long it takes from sending a change until a waiting worker has its run.
func (w writer) ping(ctx context.Context) (time.Duration, error) {
	waiting := worker{tenant: w.tenant}
	var items []gjson.Result
	var claimed time.Time
	claim, claiming := errgroup.WithContext(ctx)
	claim.Go(func() error {
		return until(claiming, "a ping has its run", func() (_ bool, err error) {
			items, err = waiting.claim(claiming, `{"queue":"ping","wait":"10s"}`)
			claimed = time.Now()
			return len(items) > 0, err
		})
	})
	wakeup.Sleep(ctx, 50*time.Millisecond+time.Duration(w.random.Int64N(int64(100*time.Millisecond))))
	sent := time.Now()
	claim.Go(func() error { return w.store(claiming, "ping", w.change(`"ping":true`, 0)) })
	if err := claim.Wait(); err != nil {
		return 0, err
	}
	return claimed.Sub(sent), waiting.complete(ctx, items)
}
