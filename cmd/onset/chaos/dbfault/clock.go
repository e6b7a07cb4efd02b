package dbfault

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

//go:embed preload/clock.c
var clockSource []byte

// Clock is the wall clock of the programs that are started with its Environment.
type Clock struct {
	Environment []string
	offset      *atomic.Int64 // in seconds, in memory that those programs share
}

// NewClock returns a clock that is right. It keeps its files in dir, which the programs' user must be able to enter.
func NewClock(dir string) (*Clock, error) {
	if runtime.GOOS != "linux" {
		return nil, fmt.Errorf("%w: a clock that jumps needs Linux", ErrUnsupported)
	}
	source, library, offsetFile := filepath.Join(dir, "clock.c"), filepath.Join(dir, "clock.so"), filepath.Join(dir, "clock.offset")
	if err := errors.Join(os.WriteFile(source, clockSource, 0o644), os.WriteFile(offsetFile, make([]byte, 8), 0o644)); err != nil {
		return nil, err
	} else if err := run("cc", "-shared", "-fPIC", "-o", library, source, "-ldl"); err != nil {
		return nil, fmt.Errorf("%w: a clock that jumps needs a C compiler: %w", ErrUnsupported, err)
	}
	file, err := os.OpenFile(offsetFile, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	shared, err := syscall.Mmap(int(file.Fd()), 0, 8, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	return &Clock{[]string{"LD_PRELOAD=" + library, "CLOCK_OFFSET_FILE=" + offsetFile}, (*atomic.Int64)(unsafe.Pointer(&shared[0]))}, nil
}

// Set makes the clock wrong by some whole seconds.
func (c *Clock) Set(offset time.Duration) { c.offset.Store(int64(offset / time.Second)) }
