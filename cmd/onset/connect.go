package main

import (
	"cmp"
	"errors"
	"net"
	"os"
	"strings"
	"time"

	"github.com/onset-engine/onset/http/client"
)

// How long a request is retried: by a quick command, and by one with work to lose.
const (
	quickPatience = 3 * time.Second
	longPatience  = time.Minute
)

func givenURL() string { return strings.TrimRight(strings.TrimSpace(os.Getenv("ONSET_URL")), "/") }

// connect finds the server. A data directory's key goes to that directory's server alone.
func (o *options) connect() (*client.Client, error) {
	url, key := givenURL(), strings.TrimSpace(os.Getenv("ONSET_API_KEY"))
	if url == "" || key == "" {
		_, local, err := o.localServer(url)
		if err != nil && url != "" {
			return nil, exitError{errors.New("ONSET_URL is set, so set ONSET_API_KEY too; onset keys create --data-dir DIR makes a key"), exitDenied}
		} else if err != nil {
			return nil, err
		}
		url, key = local.URL, cmp.Or(key, local.Key)
	}
	c, err := client.New(url, key)
	if err != nil {
		return nil, usageError("ONSET_URL: %w", err)
	}
	c.Patience = quickPatience
	return c, nil
}

// dataDirs are the directories that a command may mean, the likeliest first.
func (o *options) dataDirs() ([]dataDir, error) {
	dir, err := dataDirOr(o.DataDir)
	if o.DataDir != "" {
		return []dataDir{dir}, err
	}
	return []dataDir{dir, dir.demo()}, err
}

// localServer finds a data directory's running server, which must be at url if that is set.
func (o *options) localServer(url string) (dataDir, localServer, error) {
	dirs, failure := o.dataDirs()
	if failure != nil {
		return "", localServer{}, failure
	}
	for _, dir := range dirs {
		server, err := dir.server()
		if err == nil && (url == "" || url == server.URL) && server.isListening() {
			return dir, server, nil
		}
		failure = cmp.Or(failure, err, dir.noServer())
	}
	return "", localServer{}, failure
}

// isListening is false when a killed server has left its file behind.
func (s localServer) isListening() bool {
	conn, err := net.DialTimeout("tcp", strings.TrimPrefix(s.URL, "http://"), time.Second)
	return err == nil && conn.Close() == nil
}
