package privatepg

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"time"
)

// ErrLocked means that another process runs the data directory's server.
var ErrLocked = errors.New("the data directory is in use")

// ErrDiskFull means that PostgreSQL did not start, and that its disk has next to no room.
var ErrDiskFull = errors.New("the database's disk is full")

// leastRoom is the size of two files of the write-ahead log, which a recovery may have to create.
const leastRoom = 32 << 20

// lockTimeout is how long Start waits for the lock. A killed process holds its lock until the kernel has cleaned
// up.
const lockTimeout = time.Second

// DefaultDir returns the data directory to use when none is named. For root it is outside the home directory,
// because the user that runs postgres cannot enter root's home.
func DefaultDir() (string, error) {
	if os.Geteuid() == 0 {
		return "/var/lib/onset", nil
	}
	if data := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(data) {
		return filepath.Join(data, "onset"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("choose a data directory: %w; name one instead", err)
	}
	if runtime.GOOS == "darwin" {
		return filepath.Join(home, "Library", "Application Support", "onset"), nil
	}
	return filepath.Join(home, ".local", "share", "onset"), nil
}

// directory is the absolute path of a data directory, free of symbolic links.
type directory string

func (d directory) cluster() string  { return filepath.Join(string(d), "postgres") }
func (d directory) lockFile() string { return filepath.Join(string(d), "postgres.lock") }
func (d directory) logFile() string  { return filepath.Join(string(d), "postgres.log") }
func (d directory) urlFile() string  { return filepath.Join(string(d), "database-url") }

// blameDisk adds ErrDiskFull to a failure if the disk is full. The server's log is on the same disk, so it may not
// give the reason.
func (d directory) blameDisk(err error) error {
	var disk syscall.Statfs_t
	if syscall.Statfs(string(d), &disk) == nil && disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < leastRoom {
		return fmt.Errorf("%w: %w", ErrDiskFull, err)
	}
	return err
}

func createDirectory(path string) (directory, error) {
	if path == "" {
		return "", errors.New("name a data directory")
	}
	if err := os.MkdirAll(filepath.Dir(filepath.Clean(path)), 0o755); err != nil {
		return "", fmt.Errorf("create the data directory: %w", err)
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return "", fmt.Errorf("create the data directory: %w", err)
	}
	return openDirectory(path)
}

func openDirectory(path string) (directory, error) {
	path, err := filepath.Abs(path)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return "", fmt.Errorf("open the data directory: %w", err)
	}
	return directory(path), nil
}

// lock locks the data directory, or returns ErrLocked after the timeout.
func (d directory) lock(ctx context.Context, timeout time.Duration) (*os.File, error) {
	lock, err := os.OpenFile(d.lockFile(), os.O_CREATE|os.O_RDWR, 0o600) // NFS locks only a file that is open for writing
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", d, err)
	}
	deadline := time.Now().Add(timeout)
	err = poll(ctx, func() (bool, error) {
		locked, err := tryFlock(lock, syscall.LOCK_EX)
		if err == nil && !locked && !time.Now().Before(deadline) {
			err = fmt.Errorf("%w; stop the process that uses it, or choose another directory", ErrLocked)
		}
		return locked, err
	})
	if err != nil {
		_ = lock.Close()
		return nil, fmt.Errorf("lock %s: %w", d, err)
	}
	return lock, nil
}
