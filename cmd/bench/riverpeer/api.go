package riverpeer

import (
	"bytes"
	"context"
	"log"
	"strconv"
	"time"

	"github.com/gofiber/fiber/v2"
	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/cmd/bench/progress"
)

// recordsAPI takes the same writes as Onset, and does the least that turns each
// change into a job.
type recordsAPI struct {
	jobs          *river.Client[pgx.Tx]
	pickup        progress.Pickup
	completed     progress.Tally
	completions   completions
	webhookSender *webhookSender
}

var errNotARecord = fiber.NewError(fiber.StatusBadRequest, "a record is a JSON object with an id")

func (a *recordsAPI) serve(ctx context.Context, addr string) error {
	app := fiber.New(fiber.Config{DisableStartupMessage: true, BodyLimit: 64 << 20})
	app.Post("/v1/records/:connection/:type", a.insertBatch)
	app.Put("/v1/records/:connection/:type/:id", a.insertOne)
	app.Get("/readyz", func(c *fiber.Ctx) error { return c.SendStatus(fiber.StatusOK) })
	app.Put("/receiver", func(c *fiber.Ctx) error { a.webhookSender.url.Store(new(string(c.Body()))); return nil })
	app.Put("/source", func(c *fiber.Ctx) error { return a.follow(ctx, string(c.Body())) })
	app.Put("/lags", func(*fiber.Ctx) error { a.completions.start(); return nil })
	app.Get("/lags", a.lags)
	app.Get("/picked-up", a.pickedUp)
	app.Get("/completed", a.awaitCompleted)

	failed := make(chan error, 1)
	go func() { failed <- app.Listen(addr) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return app.ShutdownWithTimeout(time.Second)
	}
}

func (a *recordsAPI) insertBatch(c *fiber.Ctx) error {
	jobs := make([]river.InsertManyParams, 0, bytes.Count(c.Body(), []byte("\n")))
	dueField := c.Query("scheduled_at") // names a member with Unix milliseconds
	for record := range bytes.Lines(c.Body()) {
		args, err := parseChange(c, gjson.GetBytes(record, "id").String(), record)
		if err != nil {
			return err
		}
		job := river.InsertManyParams{Args: args}
		if dueField != "" {
			job.InsertOpts = &river.InsertOpts{ScheduledAt: time.UnixMilli(gjson.GetBytes(record, dueField).Int())}
		}
		jobs = append(jobs, job)
	}
	created, err := a.jobs.InsertManyFast(c.UserContext(), jobs)
	if err != nil {
		return err
	}
	return c.SendString(`{"created":` + strconv.Itoa(created) + `}`)
}

func (a *recordsAPI) insertOne(c *fiber.Ctx) error {
	args, err := parseChange(c, c.Params("id"), c.Body())
	if err != nil {
		return err
	}
	if _, err := a.jobs.Insert(c.UserContext(), args, nil); err != nil {
		return err
	}
	return c.SendString(`{"change":"created"}`)
}

func parseChange(c *fiber.Ctx, id string, record []byte) (changeArgs, error) {
	record = bytes.TrimSpace(record)
	if id == "" || !gjson.ValidBytes(record) || record[0] != '{' {
		return changeArgs{}, errNotARecord
	}
	return changeArgs{Connection: c.Params("connection"), Type: c.Params("type"), ID: id, Record: string(record)}, nil
}

// follow starts a relay, which lasts as long as the process. If it fails, the round stalls and shows the log.
func (a *recordsAPI) follow(ctx context.Context, url string) error {
	r, err := startRelay(ctx, url, a.jobs)
	if err == nil {
		go func() { log.Println("the relay ended:", r.run(ctx)) }()
	}
	return err
}

func (a *recordsAPI) lags(c *fiber.Ctx) error {
	millis, err := a.completions.lags()
	if err != nil {
		return err
	}
	return c.JSON(millis)
}

func (a *recordsAPI) pickedUp(c *fiber.Ctx) error {
	at, err := a.pickup.Next(c.UserContext())
	if err != nil {
		return err
	}
	return c.SendString(at.Format(time.RFC3339Nano))
}

func (a *recordsAPI) awaitCompleted(c *fiber.Ctx) error {
	return c.SendString(strconv.Itoa(a.completed.Await(c.QueryInt("goal"))))
}
