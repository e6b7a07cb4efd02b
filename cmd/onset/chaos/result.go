package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/onset-engine/onset/cmd/onset/chaos/checker"
	"github.com/onset-engine/onset/handlers/audit"
)

// checkResult is the result of all checks after the load has ended.
type checkResult struct {
	checker.Findings
	totals checker.Totals
}

// conclude prints the result, and fails if a promise was broken.
func (v *checkResult) conclude() error {
	v.totals.Print(os.Stdout)
	if fmt.Print(v.String()); v.Count() > 0 {
		return errors.New("a promise was broken")
	}
	return nil
}

func checkPromises(ctx context.Context, c *cluster, tenants []*tenant) (v checkResult, _ error) {
	for _, t := range tenants {
		if err := errors.Join(v.checkMerges(ctx, c, t), v.audit(ctx, t)); err != nil {
			return v, fmt.Errorf("audit %s: %w", t.name, err)
		}
	}
	err := errors.Join(v.verifyProjections(ctx, c), v.readLogs(c))
	return v, err
}

// export streams a tenant's whole log.
func (t *tenant) export(ctx context.Context) (io.ReadCloser, error) {
	url := t.nodes[0].url.Load()
	if url == nil {
		return nil, errors.New("the first node is not running")
	}
	response, err := request{call: "GET /v1/audit/export?payloads=true", token: t.key}.open(ctx, *url)
	if err != nil {
		return nil, err
	} else if response.StatusCode != http.StatusOK {
		return nil, errors.Join(fmt.Errorf("the export was answered with %s", response.Status), response.Body.Close())
	}
	return response.Body, nil
}

// audit reads the export once, and feeds it both to the hash chain's verifier and to the checker.
func (v *checkResult) audit(ctx context.Context, t *tenant) error {
	export, err := t.export(ctx)
	if err != nil {
		return err
	}
	defer export.Close()
	copied, copying := io.Pipe()
	var chain errgroup.Group
	chain.Go(func() error {
		_, err := audit.Verify(copied, "")
		_, _ = io.Copy(io.Discard, copied)
		return err
	})
	found, counted, err := checker.Check(t.observed, io.TeeReader(export, copying))
	_ = copying.Close()
	if broken := chain.Wait(); broken != nil {
		found.Add(checker.WritesKept, "the chain does not verify: %v", broken)
	}
	v.Merge(t.name, found)
	for i, count := range counted {
		v.totals[i] += count
	}
	return err
}

// differs is the exit status of onset projections verify on a difference.
const differs = 7

func (v *checkResult) verifyProjections(ctx context.Context, c *cluster) error {
	verify := exec.CommandContext(ctx, c.binary, "projections", "verify", "--database-url", c.postgres.URL())
	verify.Env = []string{}
	_, err := verify.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == differs {
		v.Add(checker.RebuildEqual, "%s", exit.Stderr)
		return nil
	} else if ok {
		return fmt.Errorf("onset projections verify: %w: %s", err, exit.Stderr)
	}
	return err
}

// readLogs looks for errors and panics in the nodes' logs. It relies on Onset using the level ERROR only for its
// own bugs.
func (v *checkResult) readLogs(c *cluster) error {
	for _, n := range c.nodes {
		log, err := os.ReadFile(n.logFile())
		if err != nil {
			return err
		}
		for line := range strings.Lines(string(log)) {
			if strings.Contains(line, "level=ERROR") || strings.HasPrefix(line, "panic:") || strings.HasPrefix(line, "fatal error:") {
				v.Add(checker.WellBehaved, "%s: %.500s", n.logFile(), strings.TrimSpace(line))
			}
		}
	}
	return nil
}
