package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// standardStream, as a file's name, is standard input or output.
const standardStream = "-"

func openInput(name string) (*os.File, error) {
	if name == standardStream {
		return os.Stdin, nil
	}
	return os.Open(name)
}

// writeOutput writes to standard output if no file is named. A file appears whole or not at all.
func writeOutput(name string, write func(io.Writer) error) error {
	if name == "" || name == standardStream {
		return printDocument(write)
	}
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return writeInPlace(name, write)
	}
	if target, err := filepath.EvalSymlinks(name); err == nil {
		name = target
	}
	return writeWhole(name, os.Rename, write)
}

// writeInPlace is for a pipe or a device, which a rename would replace.
func writeInPlace(name string, write func(io.Writer) error) error {
	file, err := os.OpenFile(name, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}

// writeWhole writes a private file durably, and only then gives it its name.
func writeWhole(name string, place func(from, to string) error, write func(io.Writer) error) error {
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

func content(b []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(b)
		return err
	}
}

// sizeOf is unknownTotal for a pipe, and for an empty file, which needs no bar.
func sizeOf(file *os.File) int64 {
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		return info.Size()
	}
	return unknownTotal
}
