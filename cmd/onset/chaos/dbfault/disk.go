package dbfault

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/onset-engine/onset/eventstore/wakeup"
)

// diskSize is the size of a Disk that is not full. It takes only as much memory as its files need.
const diskSize = 8 << 30

// Disk is the directory of a file system in memory, which can be filled up.
type Disk string

// MountDisk creates a directory, and mounts a new file system on it. That needs root on Linux.
func MountDisk(dir string) (Disk, error) {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return "", err
	} else if err := run("mount", "-t", "tmpfs", "-o", fmt.Sprint("mode=755,size=", diskSize), "tmpfs", dir); err != nil {
		return "", fmt.Errorf("%w: a full disk needs the right to mount a tmpfs, which root has on Linux: %w", ErrUnsupported, err)
	}
	return Disk(dir), nil
}

// Unmount removes the file system with all its files, once no process uses it any more.
func (d Disk) Unmount() error { return run("umount", "--lazy", string(d)) }

func (d Disk) resize(size uint64) error {
	return run("mount", "-o", fmt.Sprint("remount,size=", size), string(d))
}

// Fill shrinks the disk to a little more than its files need, and fills the rest with a file. That file also takes any
// space that comes free, until free is called.
func (d Disk) Fill() (free func() error, _ error) {
	var usage syscall.Statfs_t
	if err := syscall.Statfs(string(d), &usage); err != nil {
		return nil, err
	} else if err := d.resize((usage.Blocks-usage.Bfree)*uint64(usage.Bsize) + 64<<20); err != nil {
		return nil, err
	}
	filler, err := os.Create(filepath.Join(string(d), "filler"))
	if err != nil {
		return nil, err
	}
	zeros := make([]byte, 1<<20)
	fill := func() {
		for err := error(nil); err == nil; {
			_, err = filler.Write(zeros)
		}
	}
	fill()
	ctx, stop := context.WithCancel(context.Background())
	var filling sync.WaitGroup
	filling.Go(func() {
		for ; ctx.Err() == nil; wakeup.Sleep(ctx, 10*time.Millisecond) {
			fill()
		}
	})
	return sync.OnceValue(func() error {
		stop()
		filling.Wait()
		return errors.Join(filler.Close(), os.Remove(filler.Name()), d.resize(diskSize))
	}), nil
}

func run(program string, args ...string) error {
	if output, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", program, err, output)
	}
	return nil
}
