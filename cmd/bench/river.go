package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"time"

	"github.com/onset-engine/onset/cmd/bench/riverpeer"
)

// A riverSystem is this program run again as a riverpeer.Server.
type riverSystem struct {
	process *server
	db      *database
}

func riverContender(tuning riverpeer.Tuning) contender {
	return contender{name: riverName, start: func(ctx context.Context, db *database) (system, error) {
		self, err := os.Executable()
		if err != nil {
			return nil, err
		}
		process, err := startServer(ctx, func(string) *exec.Cmd {
			return exec.Command(self, append([]string{"serve-river", "--database-url", db.url}, tuning.Flags()...)...)
		})
		if err != nil {
			return nil, err
		}
		return &riverSystem{process: process, db: db}, nil
	}}
}

func (r *riverSystem) server() *server { return r.process }

// preload does nothing: River keeps no records, so an update is a job like any other.
func (r *riverSystem) preload(context.Context, []request) error { return nil }

func (r *riverSystem) deliverTo(_ context.Context, url string) error {
	_, err := r.process.do(put("/receiver", []byte(url)))
	return err
}

func (r *riverSystem) follow(_ context.Context, url string) error {
	_, err := r.process.do(put("/source", []byte(url)))
	return err
}

func (r *riverSystem) noteLags() error {
	_, err := r.process.do(put("/lags", nil))
	return err
}

func (r *riverSystem) lags() (millis []float64, _ error) {
	reply, err := r.process.do(get("/lags"))
	if err == nil {
		err = json.Unmarshal([]byte(reply), &millis)
	}
	return millis, err
}

// pickedUp returns the time that the child process noted, so this request adds nothing to the latency.
func (r *riverSystem) pickedUp(context.Context) (time.Time, error) {
	reply, err := r.process.do(get("/picked-up"))
	if err != nil {
		return time.Time{}, err
	}
	return time.Parse(time.RFC3339Nano, reply)
}

func (r *riverSystem) awaitDone(ctx context.Context, n int) error {
	return awaitCount(ctx, n, func() (int, error) {
		reply, err := r.process.do(get("/completed?goal=" + strconv.Itoa(n)))
		if err != nil {
			return 0, err
		}
		return strconv.Atoi(reply)
	})
}

const riverJobsSQL = `
SELECT count(*), count(DISTINCT args->>'id') FILTER (WHERE state = 'completed' AND attempt = 1)
FROM river_job`

func (r *riverSystem) verify(ctx context.Context, n int) error {
	var jobs, completed int
	if err := r.db.conn.QueryRow(ctx, riverJobsSQL).Scan(&jobs, &completed); err != nil {
		return err
	}
	if jobs != n || completed != n {
		return fmt.Errorf("%d changes gave %d jobs, and %d records completed at the first attempt", n, jobs, completed)
	}
	return nil
}

func (r *riverSystem) stop() error { return r.process.stop() }
