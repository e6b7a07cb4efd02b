package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"
)

// A shop is the database whose table sale a contender follows. Its table staged holds the rows to come, so that the
// source spends little on each change.
type shop struct {
	*database
	address string
}

const (
	shopSchema = `
CREATE TABLE sale (id text PRIMARY KEY, status text, client_id text, email text, currency text, total numeric,
                   lines jsonb, ship_to jsonb, created_at timestamptz, updated_at timestamptz);
CREATE UNLOGGED TABLE staged (place int PRIMARY KEY, sale sale)`
	stageSales = `INSERT INTO staged SELECT place, jsonb_populate_record(NULL::sale, s) FROM jsonb_array_elements($1) WITH ORDINALITY u (s, place)`

	// These statements change the staged rows from the place low to the place high.
	insertSales = `INSERT INTO sale SELECT (sale).* FROM staged WHERE place BETWEEN low AND high`
	updateSales = `UPDATE sale SET status = 'shipped', updated_at = updated_at + '26 hours'
                   WHERE id = ANY(ARRAY(SELECT (s.sale).id FROM staged s WHERE place BETWEEN low AND high))`

	// The application does not wait for its disk, which would otherwise set the rate of small transactions.
	inTransactions = `
DO $$ DECLARE high int; BEGIN FOR low IN 1..%d BY %d LOOP
    high := low + %[2]d - 1; SET LOCAL synchronous_commit = off; %s; COMMIT;
END LOOP; END $$`
	insertSaleNow = `
INSERT INTO sale SELECT id, status, client_id, email, currency, total, lines, ship_to, clock_timestamp(), updated_at
FROM staged, LATERAL (SELECT (sale).*) s WHERE place = $1`
	multiplySales = `
INSERT INTO sale SELECT md5(id || n), status, client_id, email, currency, total, lines, ship_to, created_at, updated_at
FROM generate_series(0, $1::int / $2::int) n, staged, LATERAL (SELECT (sale).*) s LIMIT $1`
)

// withShop gives a trial a new shop, in which the sales are staged.
func withShop(sales []sale, work func(context.Context, *round, shop) ([]figure, error)) trial {
	staged, encodeErr := json.Marshal(sales)
	return func(ctx context.Context, r *round) (_ []figure, err error) {
		src, err := r.db.cluster.source(ctx)
		if err = errors.Join(err, encodeErr); err != nil {
			return nil, err
		}
		db, err := src.createDatabase(ctx)
		if err != nil {
			return nil, err
		}
		s := shop{db, src.address(db)}
		defer func() { err = errors.Join(err, r.stop(), s.awaitNo(ctx, slotInUse), db.drop()) }()
		if err := errors.Join(s.exec(ctx, shopSchema), s.exec(ctx, stageSales, staged), s.exec(ctx, `ANALYZE staged`)); err != nil {
			return nil, err
		}
		return work(ctx, r, s)
	}
}

// A database cannot be dropped while one of its slots is in use.
const slotInUse = `SELECT EXISTS (SELECT FROM pg_replication_slots WHERE active AND database = current_database())`

func (s shop) exec(ctx context.Context, sql string, args ...any) error {
	_, err := s.conn.Exec(ctx, sql, args...)
	return err
}

func (s shop) change(ctx context.Context, statement string, rows, perTransaction int) error {
	return s.exec(ctx, fmt.Sprintf(inTransactions, rows, perTransaction, statement))
}

// measure times n changes, from the start of the source's first transaction until all their work is done.
func (s shop) measure(ctx context.Context, r *round, statement string, n, perTransaction int) ([]figure, error) {
	return s.measureWork(ctx, r, n, func() error { return s.change(ctx, statement, n, perTransaction) })
}

func (s shop) measureWork(ctx context.Context, r *round, n int, change func() error) ([]figure, error) {
	if err := errors.Join(r.follow(ctx, s.address), s.checkpoint(ctx)); err != nil {
		return nil, err
	}
	took, err := r.timed(ctx, func() error {
		if err := change(); err != nil {
			return err
		}
		return r.awaitDone(ctx, n)
	})
	if err != nil {
		return nil, err
	}
	return append([]figure{{unit: "changes/s", value: float64(n) / took.Seconds()}}, r.peakMemory()...), r.verify(ctx, n)
}

func sourceInserts(perTransaction int) func(n int) trial {
	return func(n int) trial {
		return withShop(newSales(n), func(ctx context.Context, r *round, s shop) ([]figure, error) {
			return s.measure(ctx, r, insertSales, n, perTransaction)
		})
	}
}

func sourceUpdates(n int) trial {
	return withShop(newSales(n), func(ctx context.Context, r *round, s shop) ([]figure, error) {
		// The updates come in an order unrelated to that of the table.
		if err := s.exec(ctx, `INSERT INTO sale SELECT (sale).* FROM staged ORDER BY (sale).id; ANALYZE sale`); err != nil {
			return nil, err
		}
		return s.measure(ctx, r, updateSales, n, batchSize)
	})
}

const (
	steadyInterval = time.Millisecond
	steadyClients  = 16
)

func sourceLatency(n int) trial {
	return withShop(newSales(n), func(ctx context.Context, r *round, s shop) ([]figure, error) {
		if err := errors.Join(r.follow(ctx, s.address), r.noteLags(), s.checkpoint(ctx)); err != nil {
			return nil, err
		}
		took, err := r.timed(ctx, func() error { return s.insertSteadily(ctx, n) })
		if err == nil {
			err = r.awaitDone(ctx, n)
		}
		if err = errors.Join(err, r.verify(ctx, n)); err != nil {
			return nil, err
		}
		millis, err := r.lags()
		if err != nil {
			return nil, err
		}
		return []figure{
			{name: "load", unit: "changes/s", value: float64(n) / took.Seconds()},
			{name: "p50", unit: "ms", value: quantile(millis, 0.50)}, {name: "p99", unit: "ms", value: quantile(millis, 0.99)},
		}, nil
	})
}

// insertSteadily commits one row at each interval. The row's created_at is the time just before its commit.
func (s shop) insertSteadily(ctx context.Context, n int) error {
	group, ctx := errgroup.WithContext(ctx)
	start := time.Now().Add(100 * time.Millisecond) // the clients connect first
	for client := range steadyClients {
		group.Go(func() error {
			conn, err := pgx.Connect(ctx, s.url)
			if err != nil {
				return err
			}
			defer conn.Close(ctx)
			for i := client; i < n && err == nil; i += steadyClients {
				time.Sleep(time.Until(start.Add(time.Duration(i) * steadyInterval)))
				_, err = conn.Exec(ctx, insertSaleNow, i+1)
			}
			return err
		})
	}
	return group.Wait()
}

// snapshotSamples is how many different sales a snapshot has. The others are copies with ids of their own.
const snapshotSamples = 20_000

// sourceTransaction times one very large transaction. The baseline has a tenth of the rows.
func sourceTransaction(all int) trial {
	return withShop(newSales(snapshotSamples), func(ctx context.Context, r *round, s shop) ([]figure, error) {
		n := r.allOrATenth(all)
		return s.measureWork(ctx, r, n, func() error { return s.exec(ctx, multiplySales, n, snapshotSamples) })
	})
}

// sourceSnapshot times a connection's first load. The baseline loads a tenth of the rows.
func sourceSnapshot(all int) trial {
	return withShop(newSales(snapshotSamples), func(ctx context.Context, r *round, s shop) ([]figure, error) {
		n := r.allOrATenth(all)
		if err := errors.Join(s.exec(ctx, multiplySales, n, snapshotSamples), s.checkpoint(ctx)); err != nil {
			return nil, err
		}
		took, err := r.timed(ctx, func() error { return r.follow(ctx, s.address) })
		if err != nil {
			return nil, err
		}
		figures := append([]figure{{unit: "rows/s", value: float64(n) / took.Seconds()}}, r.peakMemory()...)
		var stored int
		if err = r.db.conn.QueryRow(ctx, `SELECT count(*) FROM onset.records`).Scan(&stored); err == nil && stored != n {
			err = fmt.Errorf("%d rows gave %d records", n, stored)
		}
		return figures, errors.Join(err, r.verify(ctx, 0))
	})
}
