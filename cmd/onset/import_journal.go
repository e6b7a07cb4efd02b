package main

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// journal is a small file that exists while an import is unfinished. It holds the
// id from which the batches' idempotency keys are made. So a second try repeats
// the keys, and an import after a finished one has new keys.
type journal struct {
	path, id string
}

func openJournal(subject string, restart bool) (journal, error) {
	dir, name := journalDir(), fmt.Sprintf("%x", sha256.Sum256([]byte(subject)))
	place := os.Link
	if restart {
		place = os.Rename
	}
	made := dir.create(name, []byte(rand.Text()), place)
	id, err := os.ReadFile(dir.path(name))
	if err != nil {
		return journal{}, fmt.Errorf("note the import, so that it can go on after a break: %w; set XDG_STATE_HOME to a folder that can be written", errors.Join(made, err))
	}
	if info, err := os.Stat(dir.path(name)); err == nil && made != nil {
		note("Finishing the import of this file that began at %s; --restart would send everything anew.", clock(info.ModTime()))
	}
	return journal{dir.path(name), string(id)}, nil
}

func journalDir() dataDir {
	if state := os.Getenv("XDG_STATE_HOME"); state != "" {
		return dataDir(filepath.Join(state, "onset", "imports"))
	} else if home, err := os.UserHomeDir(); err == nil {
		return dataDir(filepath.Join(home, ".local", "state", "onset", "imports"))
	}
	return dataDir(filepath.Join(os.TempDir(), fmt.Sprint("onset-imports-", os.Getuid())))
}

func (j journal) close() error {
	if err := os.Remove(j.path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
