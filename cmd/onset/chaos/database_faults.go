package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/onset-engine/onset/cmd/onset/chaos/checker"
	"github.com/onset-engine/onset/cmd/onset/chaos/dbfault"
	"github.com/onset-engine/onset/cmd/onset/chaos/wire"
	"github.com/onset-engine/onset/eventstore/wakeup"
)

// failOver gives the database a synchronous standby, kills the primary under load, and promotes the standby. The
// proxies then lead to the standby, as an address does that moves to the new primary.
func (b *injection) failOver() error {
	c := b.cluster
	primary, primaryDir, standbyDir := c.postgres, c.databaseDir, c.newDatabaseDir()
	standby, err := dbfault.StartStandby(b.ctx, primary, primaryDir, standbyDir, c.options)
	if err != nil {
		return err
	}
	c.postgres, c.databaseDir = standby, standbyDir
	b.linger()
	kill := func() wire.Decision {
		_ = primary.Signal(syscall.SIGKILL)
		return wire.PassOn
	}
	if errors.Is(b.at(pick(b.random, []wire.Moment{wire.HeadLocked, wire.Committed}), kill), errMissed) {
		kill()
	}
	<-primary.Done()
	_ = primary.Stop() // It reports the kill.
	if err := dbfault.Promote(b.ctx, standby); err != nil {
		return err
	}
	for _, n := range c.nodes {
		if err := n.proxy.Redirect(standby.URL()); err != nil {
			return err
		}
	}
	return errors.Join(b.awaitReady(), os.RemoveAll(primaryDir))
}

// awaitReady waits until every node has recovered by itself.
func (b *injection) awaitReady() error {
	return b.awaitReadiness("every node is ready", func(r reply) bool { return r.status == http.StatusOK })
}

func (b *injection) awaitReadiness(what string, expected func(reply) bool) error {
	return until(b.ctx, what, func() (bool, error) {
		for _, n := range b.cluster.nodes {
			if url := n.url.Load(); url == nil {
				return false, fmt.Errorf("a node has ended; see %s", n.logFile())
			} else if !expected(send(b.ctx, *url, request{call: "GET /readyz"})) {
				return false, nil
			}
		}
		return true, nil
	})
}

var diskFaults = []fault{
	{"disk-full", 400, everything, func(b *injection) error { return b.fillDisk(false) }},
	{"disk-full-until-crash", 200, everything, func(b *injection) error { return b.fillDisk(true) }},
}

const (
	// switchLog makes PostgreSQL begin a new file of its write-ahead log.
	switchLog  = `SELECT pg_logical_emit_message(true, 'chaos', ''); SELECT pg_switch_wal()`
	diskIsFull = "the database's disk is full"
)

// fillDisk fills the database's disk, and checks that the nodes say so. With crash, it then uses up the files of the
// write-ahead log, which makes PostgreSQL stop.
func (b *injection) fillDisk(crash bool) error {
	// After this, the log has a spare file, so that the tables are the first to run out of room.
	for _, statement := range []string{switchLog, `CHECKPOINT`} {
		if err := b.cluster.exec(b.ctx, statement); err != nil {
			return err
		}
	}
	return b.cluster.connect(b.ctx, func(witness *pgx.Conn) error {
		free, err := b.cluster.disk.Fill()
		if err != nil {
			return err
		}
		err = b.checkDiskIsNamed(witness)
		for crash && err == nil && witness.Ping(b.ctx) == nil {
			_, _ = witness.Exec(b.ctx, switchLog)
		}
		b.linger()
		if freeErr := free(); freeErr != nil {
			return freeErr
		} else if recoverErr := b.recoverDatabase(); recoverErr != nil {
			return recoverErr
		}
		return err
	})
}

// checkDiskIsNamed waits until each node names the full disk in its probe, in its log, and in its reply to a write.
// It returns errMissed if PostgreSQL crashes first, because a node may then never learn the reason.
func (b *injection) checkDiskIsNamed(witness *pgx.Conn) error {
	for _, n := range b.cluster.nodes {
		requests := []func() request{func() request { return request{call: "GET /readyz"} }}
		if strings.Contains(n.roles, "api") {
			requests = append(requests, b.probe.largeWrite)
		}
		for _, next := range requests {
			if err := until(b.ctx, next().call+" names the full disk", func() (bool, error) {
				r := send(b.ctx, *n.url.Load(), next())
				if witness.Ping(b.ctx) != nil {
					return false, errMissed
				}
				return r.status == http.StatusServiceUnavailable && r.Get("code").Str == "disk_full" && strings.Contains(r.Get("detail").Str, diskIsFull), nil
			}); err != nil {
				return err
			}
		}
		log, err := os.ReadFile(n.logFile())
		if err != nil {
			return err
		} else if strings.LastIndex(string(log), diskIsFull+"; writes") <= strings.LastIndex(string(log), "disk has room again") {
			return fmt.Errorf("%s does not say that the disk is full", n.logFile())
		}
	}
	return nil
}

// largeWrite returns a write that soon needs more than the free space inside the tables.
func (p *leaseProbe) largeWrite() request {
	var noise strings.Builder
	for noise.Len() < 64<<10 {
		noise.WriteString(rand.Text())
	}
	return request{call: "PUT /v1/records/shop/filler/1", body: `{"noise":"` + noise.String() + `"}`, token: p.key}
}

// recoverDatabase starts PostgreSQL again if it has given up, as its supervisor would. It does not touch the nodes.
func (b *injection) recoverDatabase() error {
	if err := until(b.ctx, "the database is back", func() (bool, error) {
		select {
		case <-b.cluster.postgres.Done():
			return true, b.cluster.postgres.Revive(b.ctx)
		default:
			return b.cluster.exec(b.ctx, `CHECKPOINT`) == nil, nil
		}
	}); err != nil {
		return err
	}
	return b.awaitReady()
}

var clockFaults = []fault{
	{"database-clock-ahead", 300, oneTenant, func(b *injection) error { return b.jumpClock(1) }},
	{"database-clock-behind", 200, oneTenant, func(b *injection) error { return b.jumpClock(-1) }},
}

// jumps are the sizes of the clock's errors. Onset treats one of under ten seconds differently. The largest is longer
// than the suite waits for work, so a timer that is not corrected shows as a run that never finishes.
var jumps = []time.Duration{5 * time.Second, 45 * time.Second, 20 * time.Minute, 20 * time.Minute}

// jumpClock makes the database's clock wrong for a few seconds, and then sets it right. Other faults go on meanwhile.
func (b *injection) jumpClock(direction time.Duration) error {
	b.jumping.Lock()
	defer b.jumping.Unlock()
	for _, offset := range []time.Duration{direction * pick(b.random, jumps), 0} {
		if err := b.cluster.setClock(b.ctx, offset); err != nil {
			return err
		}
		wakeup.Sleep(b.ctx, time.Duration(b.random.Int64N(int64(2*checker.TimerPeriod))))
	}
	return nil
}

func (c *cluster) setClock(ctx context.Context, offset time.Duration) error {
	c.clock.Set(offset)
	return c.connect(ctx, func(conn *pgx.Conn) error {
		var now time.Time
		before := time.Now()
		err := conn.QueryRow(ctx, `SELECT clock_timestamp()`).Scan(&now)
		if right := now.Add(-offset); err == nil && (right.Before(before.Add(-time.Second)) || time.Until(right) > time.Second) {
			err = fmt.Errorf("a database whose clock should be off by %s says that it is %s", offset, now)
		}
		return err
	})
}
