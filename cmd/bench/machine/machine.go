// Package machine reads what the operating system knows of the hardware and of processes.
package machine

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Hardware describes the machine. The processor and the memory are named only if /proc exists.
func Hardware() string {
	text := fmt.Sprintf("%s/%s, %d cores", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	if model := procField("/proc/cpuinfo", "model name"); model != "" {
		text += ", " + model
	}
	if memory, ok := procBytes("/proc/meminfo", "MemTotal"); ok {
		text += fmt.Sprintf(", %.0f GiB", float64(memory)/(1<<30))
	}
	return text
}

// PeakRSS returns the peak memory so far, in bytes, of a running process.
func PeakRSS(pid int) (int64, bool) {
	return procBytes(fmt.Sprintf("/proc/%d/status", pid), "VmHWM")
}

// CPUTime is a process's user and system time so far, or zero without /proc.
func CPUTime(pid int) time.Duration {
	const (
		tick       = 10 * time.Millisecond // USER_HZ is 100 on Linux.
		user, kern = 11, 12                // Field numbers, counted from after the process's name, which may hold spaces.
	)
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) <= kern {
		return 0
	}
	userTicks, _ := strconv.Atoi(fields[user])
	kernTicks, _ := strconv.Atoi(fields[kern])
	return time.Duration(userTicks+kernTicks) * tick
}

func procBytes(path, name string) (int64, bool) {
	kib, err := strconv.ParseInt(strings.TrimSuffix(procField(path, name), " kB"), 10, 64)
	return kib << 10, err == nil
}

func procField(path, name string) string {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// MaxRSS returns the peak memory, in bytes, of a process that has ended or of its largest child.
func MaxRSS(state *os.ProcessState) int64 {
	peak := state.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS == "linux" {
		return peak << 10
	}
	return peak
}
