package privatepg

import (
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"syscall"
)

// stopWithParent can do nothing on macOS: the next Start stops the orphan.
func stopWithParent(*syscall.SysProcAttr) {}

// canPassDirectory reports whether a child can name an inherited directory.
func canPassDirectory() bool { return false }

// commandLine is empty for a process that has exited.
func commandLine(pid int) (string, error) {
	args, err := exec.Command("/bin/ps", "-ww", "-o", "command=", "-p", strconv.Itoa(pid)).Output()
	if err == nil || errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
		return string(args), nil
	}
	return "", fmt.Errorf("inspect process %d: %w", pid, err)
}
