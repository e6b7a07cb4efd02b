package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/cmd/bench/progress"
)

var onsetSetup = []request{
	put("/v1/workflows/invoice", []byte(`{"steps":[{"id":"work","kind":"worker"}]}`)),
	post("/v1/workflows/invoice/publish", nil),
	put("/v1/triggers/sales", []byte(`{"workflow":"invoice","kind":"activity","connection":"shop","type":"sale",
		"discard_if":"record.total == 0 || record.status == 'cancelled'"}`)),
}

// An onsetSystem is `onset serve` with one trigger, and the workers that pull its runs.
type onsetSystem struct {
	process  *server
	workers  *workers
	delivers bool
}

func onsetContender(binary string) contender {
	return contender{name: onsetName, start: func(ctx context.Context, db *database) (system, error) {
		process, err := startServer(ctx, func(dir string) *exec.Cmd {
			return exec.Command(binary, "serve", "--database-url", db.url, "--data-dir", dir, "--allow-network", "127.0.0.0/8")
		})
		if err != nil {
			return nil, err
		}
		if err := process.sendAll(ctx, onsetSetup, 1); err != nil {
			return nil, errors.Join(process.explain(err), process.stop())
		}
		return &onsetSystem{process: process, workers: startWorkers(ctx, process.client)}, nil
	}}
}

func (o *onsetSystem) server() *server { return o.process }

func (o *onsetSystem) preload(ctx context.Context, batches []request) error {
	silent := slices.Clone(batches)
	for i := range silent {
		silent[i].path += "?triggers=off"
	}
	if err := o.process.sendAll(ctx, silent, batchSenders); err != nil {
		return err
	}
	return o.awaitIdle()
}

func (o *onsetSystem) deliverTo(ctx context.Context, url string) error {
	o.delivers = true
	step := put("/v1/workflows/invoice", []byte(`{"steps":[{"id":"call","kind":"http","url":"`+url+`"}]}`))
	return errors.Join(o.workers.stop(), o.process.sendAll(ctx, []request{step, onsetSetup[1]}, 1))
}

func (o *onsetSystem) follow(ctx context.Context, url string) error {
	err := o.process.sendAll(ctx, []request{
		put("/v1/secrets/shop", []byte(`{"value":"`+url+`"}`)),
		put("/v1/connections/shop", []byte(`{"kind":"postgres","url":"{{ secret('shop') }}","tables":[{"table":"sale"}]}`)),
	}, 1)
	if err == nil {
		err = o.process.await(ctx, get("/v1/connections/shop"), "status", "streaming")
	}
	return errors.Join(err, o.awaitIdle())
}

// noteLags does nothing: the workers always note the times.
func (o *onsetSystem) noteLags() error { return nil }

func (o *onsetSystem) lags() (millis []float64, err error) {
	claims := o.workers.claimed()
	millis = make([]float64, len(claims))
	for i := 0; i < len(claims) && err == nil; i++ {
		millis[i], err = progress.LagOf(gjson.Get(claims[i].item, "record").Raw, claims[i].completed)
	}
	return millis, err
}

func (o *onsetSystem) pickedUp(context.Context) (time.Time, error) {
	return o.workers.pickup.Next(o.workers.alive)
}

func (o *onsetSystem) awaitDone(ctx context.Context, n int) error {
	if o.delivers {
		return o.process.await(ctx, get("/v1/runs/summary"), "succeeded", strconv.Itoa(n))
	}
	err := awaitCount(ctx, n, func() (int, error) {
		return o.workers.completed.Await(n), context.Cause(o.workers.alive)
	})
	if err != nil {
		return err
	}
	return o.awaitIdle()
}

func (o *onsetSystem) awaitIdle() error {
	reply, err := o.process.do(get("/v1/status?wait=30s"))
	if err == nil && !gjson.Get(reply, "idle").Bool() {
		return fmt.Errorf("the views did not catch up: %s", reply)
	}
	return err
}

// verify first lets the workers' last claims finish, so that an extra run would be noticed.
func (o *onsetSystem) verify(_ context.Context, n int) error {
	if err := o.workers.stop(); err != nil || o.delivers {
		return err
	}
	return exactlyOnce(o.workers.claimed(), n)
}

func (o *onsetSystem) stop() error {
	_ = o.workers.stop() // A worker's failure has already failed the round.
	return o.process.stop()
}
