package main

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/onset-engine/onset/cmd/onset/chaos/checker"
)

const (
	// mergeLag is how many events merging may leave behind the head.
	mergeLag     = 512
	readUnmerged = `SELECT position - merged FROM onset.heads WHERE workspace = $1`
	// A head is the end of a commit, and each commit ends a block. So a block that goes on after a head was merged.
	countMerged = `
SELECT count(DISTINCT block.last) FROM unnest($2::bigint[]) head,
LATERAL (SELECT last FROM onset.blocks WHERE workspace = $1 AND last >= head ORDER BY last LIMIT 1) block
WHERE block.last > head`
)

// awaitMerges waits a limited time until merging has reached the head. The check reports it if merging has not.
func (t *tenant) awaitMerges(ctx context.Context, c *cluster) error {
	return c.connect(ctx, func(conn *pgx.Conn) error {
		_ = until(ctx, "the blocks are merged", func() (bool, error) {
			var unmerged int
			err := conn.QueryRow(ctx, readUnmerged, t.id()).Scan(&unmerged)
			return unmerged < mergeLag, err
		})
		return ctx.Err()
	})
}

// checkMerges checks that blocks were merged, and that merging went on to the end. The export shows whether it did harm.
func (v *checkResult) checkMerges(ctx context.Context, c *cluster, t *tenant) error {
	return c.connect(ctx, func(conn *pgx.Conn) error {
		var unmerged, merged int
		if err := conn.QueryRow(ctx, readUnmerged, t.id()).Scan(&unmerged); err != nil {
			return err
		} else if err := conn.QueryRow(ctx, countMerged, t.id(), slices.Collect(maps.Keys(t.observed.Heads))).Scan(&merged); err != nil {
			return err
		}
		if v.totals[checker.MergedBlocks] += merged; merged == 0 {
			v.Add(checker.BlocksMerged, "%s: no block holds two commits", t.name)
		}
		if unmerged >= 2*mergeLag { // The checks themselves append a few events.
			v.Add(checker.BlocksMerged, "%s: merging has stopped %d events before the head", t.name, unmerged)
		}
		return nil
	})
}
