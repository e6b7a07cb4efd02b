// Package datadir reads and writes a data directory. That holds the secret key and the private PostgreSQL. While a
// server runs, it also holds the file that tells other commands where the server is.
package datadir

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/cmd/onset/outfile"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/eventstore/privatepg"
	"github.com/onset-engine/onset/eventstore/vault"
)

// Dir is the path of a data directory.
type Dir string

// SecretKeyFile is the name of the file that holds the secret key.
const SecretKeyFile = "secret.key"

const serverFile = "server.json"

// OrDefault returns the given directory, or the default one if none is given.
func OrDefault(given string) (Dir, error) {
	if given != "" {
		return Dir(given), nil
	}
	dir, err := privatepg.DefaultDir()
	return Dir(dir), err
}

// Demo returns the demo's data directory beside the default directory d, so that demo data and real data never
// mix.
func (d Dir) Demo() Dir { return d + "-demo" }

// HasDatabase reports whether the directory holds a private PostgreSQL.
func (d Dir) HasDatabase() bool {
	_, err := os.Stat(d.Path("postgres"))
	return !errors.Is(err, fs.ErrNotExist)
}

// Path returns the path of a file in the directory.
func (d Dir) Path(name string) string { return filepath.Join(string(d), name) }

// WithSecretKey calls use with the secret key, and creates the key file if there is none. If the database refuses
// a key that was just created, the file is removed, so that it is not in the way of the right key.
func (d Dir) WithSecretKey(use func(key string) error) error {
	if key := strings.TrimSpace(os.Getenv("ONSET_SECRET_KEY")); key != "" {
		return use(key)
	}
	made := d.Create(SecretKeyFile, []byte(rand.Text()+rand.Text()+"\n"), os.Link)
	key, err := os.ReadFile(d.Path(SecretKeyFile))
	if err != nil {
		return fmt.Errorf("keep the secret key: %w; choose a --data-dir that can be written, or set ONSET_SECRET_KEY", errors.Join(made, err))
	}
	err = use(strings.TrimSpace(string(key)))
	if made == nil && errors.Is(err, vault.ErrWrongKey) {
		_ = os.Remove(d.Path(SecretKeyFile))
	}
	return err
}

// Create writes a file in the directory. Place gives the finished file its name.
func (d Dir) Create(name string, text []byte, place func(from, to string) error) error {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return err
	}
	return outfile.WriteAtomically(d.Path(name), place, outfile.Content(text))
}

// Server is the content of the server file: a running server's URL, and an API key that works until that
// server stops.
type Server struct {
	URL string `json:"url"`
	Key string `json:"key"`
}

// WriteServerFile tells other commands where a server is, until remove is called.
func (d Dir) WriteServerFile(server Server) (remove func(), _ error) {
	return func() {
		if current, err := d.Server(); err == nil && current == server {
			_ = os.Remove(d.Path(serverFile))
		}
	}, d.Create(serverFile, data.Encode(server), os.Rename)
}

// Server reads the server file.
func (d Dir) Server() (server Server, _ error) {
	text, err := os.ReadFile(d.Path(serverFile))
	if errors.Is(err, fs.ErrNotExist) {
		return server, d.NoServer()
	} else if err != nil {
		return server, err
	}
	err = data.Decode(text, &server)
	return server, err
}

// NoServer returns the error for a directory whose server is not running.
func (d Dir) NoServer() error {
	return exit.WithCode(exit.Unavailable, fmt.Errorf("no server is running on %s; start one with onset serve, or set ONSET_URL and ONSET_API_KEY", d))
}

// IsListening reports whether the server accepts connections. A server that was killed leaves its file behind.
func (s Server) IsListening() bool {
	conn, err := net.DialTimeout("tcp", strings.TrimPrefix(s.URL, "http://"), time.Second)
	return err == nil && conn.Close() == nil
}
