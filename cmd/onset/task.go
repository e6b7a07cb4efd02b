package main

import (
	"context"
	"fmt"

	"github.com/onset-engine/onset/http/client"
)

// awaitTask waits for a task under a progress bar, and prints what came of it.
func awaitTask(ctx context.Context, o *options, api *client.Client, id, what string, report func(client.Progress)) error {
	api.Patience = longPatience
	bar := newProgress(what, 1)
	task, err := api.WaitTask(ctx, id, func(t client.Task) { bar.reach(t.Progress.Percent, 100) })
	switch bar.end(); {
	case ctx.Err() != nil:
		return fmt.Errorf("stopped waiting; task %s goes on in the server", id)
	case err != nil:
		return err
	case o.JSON:
		return printJSON(task.JSON())
	}
	report(task.Progress)
	return nil
}
