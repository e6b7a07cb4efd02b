package privatepg

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// backendExitTimeout is how long boot waits for the backends of a killed server to exit.
const backendExitTimeout = 15 * time.Second

var errBackendsLinger = errors.New("processes of an earlier server still use the cluster")

// prepare creates the cluster if there is none, and returns a launcher that can run the cluster.
func prepare(ctx context.Context, d directory, o Options) (launcher, error) {
	major, err := d.clusterVersion()
	if err == nil && major == noCluster {
		err = d.clearForCluster()
	}
	if err != nil {
		return launcher{}, err
	}
	l, err := newLauncher(ctx, d, major, o)
	if err == nil && major == noCluster {
		err = l.createCluster(ctx, d, o)
	}
	return l, err
}

func newLauncher(ctx context.Context, d directory, major int, o Options) (l launcher, err error) {
	l.environment = o.Environment
	if l.account, err = accountFor(d.cluster()); err != nil {
		return l, err
	}
	if l.bin = o.Bin; l.bin == "" {
		l.bin, err = serverBinaries(ctx, major, l.account, o.Downloader)
	}
	if err != nil {
		return l, err
	}
	if err := checkZoneFiles(ctx, l.bin); err != nil {
		return l, err
	}
	err = l.grantAccess(d)
	return l, err
}

// boot waits until any earlier server has exited, starts postgres, and returns when postgres is ready.
func (l launcher) boot(ctx context.Context, d directory, o Options) (postgres *child, err error) {
	id, err := identity(d.cluster())
	if err != nil {
		return nil, err
	}
	if err := stopOrphan(ctx, d.cluster(), id); err != nil {
		return nil, err
	}
	deadline := time.Now().Add(backendExitTimeout)
	for {
		postgres, err = l.bootOnce(ctx, d, o.serverArguments(id))
		if !errors.Is(err, errBackendsLinger) || time.Now().After(deadline) {
			return postgres, err
		}
		time.Sleep(10 * pollInterval)
	}
}

// bootOnce starts postgres and waits until it is ready. There is no time limit, because crash recovery can take
// any length of time.
func (l launcher) bootOnce(ctx context.Context, d directory, args []string) (*child, error) {
	log, err := openLog(d)
	if err != nil {
		return nil, err
	}
	defer log.close()
	postgres, err := l.launch("postgres", d.cluster(), log, args...)
	if err != nil {
		return nil, err
	}
	err = poll(ctx, func() (bool, error) {
		if postgres.exited() {
			return false, earlyExit(postgres, log)
		}
		file := readPidFile(d.cluster())
		return file.pid() == postgres.pid() && file.ready(), nil
	})
	if err != nil {
		_ = postgres.stop() // err already says why.
		return nil, err
	}
	return postgres, nil
}

func earlyExit(postgres *child, log serverLog) error {
	if strings.Contains(log.tail(), "pre-existing shared memory block") {
		return log.explain(errBackendsLinger)
	}
	return log.explain(fmt.Errorf("postgres ended with %s", postgres.cmd.ProcessState))
}
