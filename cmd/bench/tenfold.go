package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/tidwall/gjson"
)

// readsEach is how often each read is timed.
const readsEach = 101

// tenfold times the main work, the reads and a restart on a log of n changes, and on a log that is ten times as
// long.
func tenfold(n int) trial {
	sales := newSales(n)
	l := batchLoad(shipped(sales)[:n/3])
	return func(ctx context.Context, r *round) ([]figure, error) {
		o, past := r.system.(*onsetSystem), n
		if r.name == onsetName {
			past *= 10
		}
		if err := writeHistory(ctx, o, sales, past); err != nil {
			return nil, err
		}
		took, err := r.timed(ctx, func() error {
			if err := o.process.sendAll(ctx, l.requests, l.senders); err != nil {
				return err
			}
			return o.awaitDone(ctx, past+l.changes)
		})
		if err != nil {
			return nil, err
		}
		reads, err := timeReads(o.process.client, sales[0].ID)
		figures := slices.Concat([]figure{{unit: "changes/s", value: float64(l.changes) / took.Seconds()}}, reads, r.peakMemory())
		if err = errors.Join(err, o.workers.stop()); err != nil {
			return nil, err
		}
		start, err := timeStart(ctx, o)
		return append(figures, start), err
	}
}

// timeStart times a new process until it has stored a change and every handler has read that change.
func timeStart(ctx context.Context, o *onsetSystem) (figure, error) {
	ready, err := o.process.restart(ctx)
	if err != nil {
		return figure{}, err
	}
	began := time.Now()
	if _, err = o.process.do(put(recordsPath+"/after-the-start", []byte(`{"total":0}`))); err == nil {
		err = o.awaitIdle()
	}
	return seconds("start", ready+time.Since(began)), err
}

// writeHistory sends n changes, and completes their runs. It repeats the sales under other ids as often as needed.
func writeHistory(ctx context.Context, o *onsetSystem, sales []sale, n int) error {
	for done := 0; done < n; done += len(sales) {
		requests := linesInBatches(recordsPath, len(sales), func(i int) string {
			s := sales[i]
			if done > 0 {
				s.ID += fmt.Sprint("-", done)
			}
			return string(s.encode())
		})
		if err := o.process.sendAll(ctx, requests, batchSenders); err != nil {
			return err
		} else if err := o.awaitDone(ctx, done+len(sales)); err != nil {
			return err
		}
	}
	return nil
}

type read struct {
	name, path string
	by         client
}

// time repeats the read, and returns the milliseconds that each took.
func (r read) time(times int) ([]float64, error) {
	millis := make([]float64, times)
	for i := range millis {
		began := time.Now()
		if _, err := r.by.do(get(r.path)); err != nil {
			return nil, err
		}
		millis[i] = time.Since(began).Seconds() * 1000
	}
	return millis, nil
}

func timeReads(c client, record string) (figures []figure, _ error) {
	timeline, err := c.do(get(recordsPath + "/" + record + "/timeline"))
	if err != nil {
		return nil, err
	}
	browser, err := signIn(c)
	if err != nil {
		return nil, err
	}
	for _, r := range []read{
		{"read timeline", recordsPath + "/" + record + "/timeline", c},
		{"read records", recordsPath, c},
		{"read runs", "/v1/runs", c},
		{"read failed runs", "/v1/runs?status=failed", c},
		{"read triggers", "/v1/triggers", c},
		{"read explain", "/v1/activities/" + gjson.Get(timeline, "items|@reverse|0.activity").Str + "/explain?trigger=sales", c},
		{"page overview", "/", browser},
		{"page timeline", "/records/timeline?connection=shop&type=sale&id=" + record, browser},
		{"page runs", "/runs", browser},
		{"page audit", "/audit", browser},
	} {
		millis, err := r.time(readsEach)
		if err != nil {
			return nil, err
		}
		figures = append(figures, figure{name: r.name, unit: "ms", value: median(millis)})
	}
	return figures, nil
}

// signIn returns a client that holds an admin's session in a cookie, as a browser does.
func signIn(c client) (client, error) {
	const credentials = `{"name":"reader","password":"a password for reading"`
	if _, err := c.do(post("/v1/members", []byte(credentials+`,"role":"admin"}`))); err != nil {
		return c, err
	}
	session, err := c.do(post("/v1/sessions", []byte(credentials+`}`)))
	c.cookie = (&http.Cookie{Name: "onset_session", Value: gjson.Get(session, "token").Str}).String()
	return c, err
}
