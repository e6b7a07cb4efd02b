package privatepg

import (
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// fastShutdown makes postgres end its sessions, write a checkpoint and exit.
const fastShutdown = syscall.SIGINT

// child is a started program. Its err may be read once done is closed.
type child struct {
	cmd  *exec.Cmd
	done chan struct{}
	err  error
}

// startChild keeps a thread for as long as the child lives, because Linux sends
// the parent-death signal when the thread that forked ends, not the process.
func startChild(cmd *exec.Cmd) (*child, error) {
	c := &child{cmd: cmd, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			c.err = cmd.Wait()
			close(c.done)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return c, nil
}

func (c *child) pid() int { return c.cmd.Process.Pid }

func (c *child) exited() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// stop returns how the child exited. It repeats the signal, which a program
// that has only just started may still be ignoring.
func (c *child) stop() error {
	for {
		_ = c.cmd.Process.Signal(fastShutdown) // Fails only once the child has exited.
		select {
		case <-c.done:
			return c.err
		case <-time.After(time.Second):
		}
	}
}
