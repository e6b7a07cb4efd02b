// Package riverpeer is the process that the benchmark compares Onset with: River behind a thin HTTP handler.
package riverpeer

import (
	"context"
	"errors"
	"runtime/debug"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/onset-engine/onset/cmd/bench/progress"
)

// A Server is the peer's process: River and its workers behind recordsAPI.
type Server struct {
	DatabaseURL string `required:""`
	Listen      string `required:""`
	Tuning      Tuning `embed:""`
}

// changeArgs is the job for one change. River decodes it before each Work.
//
// Record is JSON text and not an object, which favours River. Otherwise River's GIN index on args would get an
// entry for every key and value, and a batch would take over twice as long.
type changeArgs struct {
	Connection string `json:"connection"`
	Type       string `json:"type"`
	ID         string `json:"id"`
	Record     string `json:"record"`
}

func (changeArgs) Kind() string { return "change" }

// Run serves until ctx ends.
func (s *Server) Run(ctx context.Context) error {
	debug.SetGCPercent(s.Tuning.GOGC)
	pool, err := s.openPool(ctx)
	if err != nil {
		return err
	}
	defer pool.Close()
	api := &recordsAPI{pickup: progress.NewPickup(), webhookSender: newWebhookSender(s.Tuning.Deliveries)}
	if api.jobs, err = s.newClient(ctx, riverpgxv5.New(pool), api); err != nil {
		return err
	}
	countCompleted(api)
	if err := api.jobs.Start(ctx); err != nil {
		return err
	}
	return errors.Join(api.serve(ctx, s.Listen), api.jobs.Stop(context.WithoutCancel(ctx)))
}

func (s *Server) openPool(ctx context.Context) (*pgxpool.Pool, error) {
	config, err := pgxpool.ParseConfig(s.DatabaseURL)
	if err != nil {
		return nil, err
	}
	config.MinConns, config.MaxConns = s.Tuning.Pool, s.Tuning.Pool
	return pgxpool.NewWithConfig(ctx, config)
}

func (s *Server) newClient(ctx context.Context, driver *riverpgxv5.Driver, api *recordsAPI) (*river.Client[pgx.Tx], error) {
	migrator, err := rivermigrate.New(driver, nil)
	if err != nil {
		return nil, err
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return nil, err
	}
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[changeArgs]) error {
		api.pickup.Note()
		return api.webhookSender.deliver(ctx, job)
	}))
	return river.NewClient(driver, &river.Config{
		FetchCooldown:     s.Tuning.Cooldown,
		FetchPollInterval: s.Tuning.Poll,
		JobTimeout:        -1, // Saves a timer for each job.
		Queues:            map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: s.Tuning.Workers}},
		Workers:           workers,
	})
}

// countCompleted counts completed jobs without polling. River announces a job when its completion is committed.
func countCompleted(api *recordsAPI) {
	// River drops events when the channel is full, so the channel has room for several of River's largest bursts.
	events, _ := api.jobs.SubscribeConfig(&river.SubscribeConfig{ChanSize: 100_000, Kinds: []river.EventKind{river.EventKindJobCompleted}})
	go func() {
		for e := range events {
			api.completions.note(e.Job.EncodedArgs)
			api.completed.Add(1)
		}
	}()
}
