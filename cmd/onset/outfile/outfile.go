// Package outfile writes the files that commands produce, so that none is left half written.
package outfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/onset-engine/onset/cmd/onset/terminal"
)

// Write writes to the named file, or to standard output if no file is named. A regular file appears complete
// or not at all.
func Write(name string, write func(io.Writer) error) error {
	if name == "" || name == terminal.StandardStream {
		return terminal.PrintDocument(write)
	}
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return writeInPlace(name, write)
	}
	if target, err := filepath.EvalSymlinks(name); err == nil {
		name = target
	}
	return WriteAtomically(name, os.Rename, write)
}

// writeInPlace writes to a pipe or a device, which a rename would replace.
func writeInPlace(name string, write func(io.Writer) error) error {
	file, err := os.OpenFile(name, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}

// WriteAtomically writes and syncs a temporary file that only its owner can read. Then it calls place to give the
// file its name.
func WriteAtomically(name string, place func(from, to string) error, write func(io.Writer) error) error {
	file, err := os.CreateTemp(filepath.Dir(name), "."+filepath.Base(name)+".partial-")
	if err != nil {
		return fmt.Errorf("write %s: %w", name, errors.Unwrap(err))
	}
	defer os.Remove(file.Name())
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := place(file.Name(), name); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(name))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// Content returns a function that writes some bytes.
func Content(b []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(b)
		return err
	}
}
