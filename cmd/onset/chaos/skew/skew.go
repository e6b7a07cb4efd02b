// Package skew makes a copy of a Go program whose clock is wrong.
package skew

import (
	"bytes"
	"debug/elf"
	"debug/gosym"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"time"
)

// wallEpoch is what time.Now adds to the system's seconds: from 1885, where a
// Time's wall clock begins, to 1970.
const wallEpoch = 2_682_288_000

// Write copies a Go program for linux/amd64, and makes the copy's wall clock wrong by skew. The kernel has
// one wall clock for all processes, and Go bypasses libfaketime, so this patches the constant in the copy's
// time.Now.
func Write(from, to string, skew time.Duration) error {
	program, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	code, err := codeOf(program, "time.Now")
	epoch := binary.LittleEndian.AppendUint32(nil, wallEpoch)
	if err == nil && bytes.Count(code, epoch) != 1 {
		err = errors.New("its time.Now is not as expected")
	}
	if err != nil {
		return fmt.Errorf("skew the clock of %s: %w", from, err)
	}
	copy(code, bytes.Replace(code, epoch, binary.LittleEndian.AppendUint32(nil, uint32(wallEpoch+int64(skew.Seconds()))), 1))
	return os.WriteFile(to, program, 0o700)
}

// codeOf returns the part of a program that holds a function's instructions.
func codeOf(program []byte, function string) ([]byte, error) {
	file, err := elf.NewFile(bytes.NewReader(program))
	if err != nil {
		return nil, err
	}
	text, lines := file.Section(".text"), file.Section(".gopclntab")
	if text == nil || lines == nil {
		return nil, errors.New("it has no table of functions")
	}
	table, err := gosym.NewTable(nil, gosym.NewLineTable(program[lines.Offset:][:lines.Size], text.Addr))
	if err != nil {
		return nil, err
	}
	f := table.LookupFunc(function)
	if f == nil {
		return nil, fmt.Errorf("it has no %s", function)
	}
	return program[text.Offset:][f.Entry-text.Addr : f.End-text.Addr], nil
}
