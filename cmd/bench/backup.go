package main

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
)

// backups times `onset backup` and `onset restore` on a log of n changes with their runs. The baseline has a tenth of them.
func backups(n int) trial {
	return func(ctx context.Context, r *round) (figures []figure, err error) {
		changes := r.allOrATenth(n)
		if err := batchLoad(newSales(changes)).deliver(ctx, r); err != nil {
			return nil, err
		}
		target, err := r.db.cluster.createDatabase(ctx)
		if err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, target.drop()) }()
		file := filepath.Join(r.server().dir, "backup.dump")
		for _, step := range []struct{ command, url string }{{"backup", r.db.url}, {"restore", target.url}} {
			var peak int64
			took, err := r.timed(ctx, func() (err error) {
				peak, err = runToEnd(exec.CommandContext(ctx, r.server().cmd.Path, step.command, file, "--database-url", step.url))
				return err
			})
			if err != nil {
				return nil, err
			}
			figures = append(figures,
				figure{name: step.command, unit: "changes/s", value: float64(changes) / took.Seconds()},
				figure{name: step.command + " peak RSS", unit: "MB", value: float64(peak) / 1e6})
		}
		return figures, target.expectRows(ctx, "records", changes)
	}
}
