package dbfault

import (
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// libfaketimePaths are where Debian and Fedora install the library, and where its own Makefile does.
var libfaketimePaths = []string{"/usr/lib/*/faketime/libfaketime.so.1", "/usr/lib64/faketime/libfaketime.so.1", "/usr/local/lib/faketime/libfaketime.so.1"}

// Clock is the wall clock of the programs that are started with its Environment.
type Clock struct{ library, file string }

// NewClock returns a clock that is right. It keeps its offset in a file, which the server's user must be able to read.
func NewClock(file string) (*Clock, error) {
	for _, pattern := range libfaketimePaths {
		if found, _ := filepath.Glob(pattern); found != nil {
			c := &Clock{found[0], file}
			return c, c.Set(0)
		}
	}
	return nil, fmt.Errorf("%w: a clock that jumps needs the package libfaketime", ErrUnsupported)
}

// Environment makes a program read the file each time that it reads the clock, so that all processes jump together.
func (c *Clock) Environment() []string {
	return []string{"LD_PRELOAD=" + c.library, "FAKETIME_TIMESTAMP_FILE=" + c.file, "FAKETIME_NO_CACHE=1", "FAKETIME_DONT_FAKE_MONOTONIC=1", "NO_FAKE_STAT=1"}
}

// Set makes the clock wrong by some whole seconds.
func (c *Clock) Set(offset time.Duration) error {
	if err := os.WriteFile(c.file+".new", fmt.Appendf(nil, "%+d\n", offset/time.Second), 0o644); err != nil {
		return err
	}
	return os.Rename(c.file+".new", c.file)
}
