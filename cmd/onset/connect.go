package main

import (
	"cmp"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/onset-engine/onset/cmd/onset/connectioncommand"
	"github.com/onset-engine/onset/cmd/onset/datadir"
	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/http/client"
)

// These say how long a request is retried. A command that would lose work by giving up retries for longer.
const (
	quickPatience = 3 * time.Second
	longPatience  = time.Minute
)

func urlFromEnv() string { return strings.TrimRight(strings.TrimSpace(os.Getenv("ONSET_URL")), "/") }

// connect returns a client for the server that the environment or the data directory names. The key in a data
// directory is sent only to that directory's own server.
func (o *options) connect() (*client.Client, error) {
	url, key := urlFromEnv(), strings.TrimSpace(os.Getenv("ONSET_API_KEY"))
	if url == "" || key == "" {
		_, local, err := o.localServer(url)
		if err != nil && url != "" {
			return nil, exit.WithCode(exit.Denied, errors.New("ONSET_URL is set, so set ONSET_API_KEY too; onset keys create --data-dir DIR makes a key"))
		} else if err != nil {
			return nil, err
		}
		url, key = local.URL, cmp.Or(key, local.Key)
	}
	c, err := client.New(url, key)
	if err != nil {
		return nil, exit.Usagef("ONSET_URL: %w", err)
	}
	c.Patience = quickPatience
	return c, nil
}

func (o *options) connections() (connectioncommand.Server, error) {
	api, err := o.connect()
	return connectioncommand.Server{Connections: client.ConnectionsOf(api), JSON: o.JSON}, err
}

// dataDirs returns the data directories that a command may mean, the most likely first.
func (o *options) dataDirs() ([]datadir.Dir, error) {
	dir, err := datadir.OrDefault(o.DataDir)
	if o.DataDir != "" {
		return []datadir.Dir{dir}, err
	}
	return []datadir.Dir{dir, dir.Demo()}, err
}

// localServer finds the running server of a data directory. If url is set, the server must be at that URL.
func (o *options) localServer(url string) (datadir.Dir, datadir.Server, error) {
	dirs, failure := o.dataDirs()
	if failure != nil {
		return "", datadir.Server{}, failure
	}
	for _, dir := range dirs {
		server, err := dir.Server()
		if err == nil && (url == "" || url == server.URL) && server.IsListening() {
			return dir, server, nil
		}
		failure = cmp.Or(failure, err, dir.NoServer())
	}
	return "", datadir.Server{}, failure
}
