package privatepg

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/jackc/pgx/v5"
)

// attachPatience is how long another process's server gets to answer.
const attachPatience = 30 * time.Second

// Attach gives an offline command the database of dataDir: that of the running
// server if there is one, and otherwise one that runs until release is called.
// It creates no cluster. A borrowed server still stops when its owner does.
func Attach(ctx context.Context, dataDir string) (url string, release func() error, err error) {
	d, major, err := findCluster(dataDir)
	if err != nil {
		return "", nil, err
	}
	if major == noCluster {
		return "", nil, fmt.Errorf("%q holds no Onset database; name the data directory that `onset serve` uses", dataDir)
	}
	return attach(ctx, d)
}

// attach tries both ways in turn, since the lock's holder may be starting,
// stopping or just killed.
func attach(ctx context.Context, d directory) (url string, release func() error, err error) {
	deadline := time.Now().Add(attachPatience)
	err = poll(ctx, func() (bool, error) {
		server, err := start(ctx, d, Options{}, 0)
		switch {
		case err == nil:
			url, release = server.URL(), server.Stop
			return true, nil
		case errors.Is(err, ErrLocked):
			url, release = d.publishedURL(), func() error { return nil }
			err := ping(ctx, url)
			if err != nil && time.Now().After(deadline) {
				return false, fmt.Errorf("%s is in use, but its database does not answer: %w; see %s", d, err, d.logFile())
			}
			return err == nil, nil
		default:
			return false, err
		}
	})
	if err != nil {
		return "", nil, err
	}
	return url, release, nil
}

// findCluster changes nothing, and reports noCluster for a missing directory.
func findCluster(dataDir string) (directory, int, error) {
	if dataDir == "" {
		return "", noCluster, nil
	}
	d, err := openDirectory(dataDir)
	if errors.Is(err, fs.ErrNotExist) {
		return "", noCluster, nil
	}
	if err != nil {
		return "", noCluster, err
	}
	major, err := d.clusterVersion()
	return d, major, err
}

func ping(ctx context.Context, url string) error {
	if url == "" {
		return errors.New("it has not finished starting or stopping")
	}
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	return conn.Close(ctx)
}
