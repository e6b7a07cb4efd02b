// Package machine reads what the operating system knows of the hardware and of processes.
package machine

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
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

// WatchPeak samples the peak memory of a running process. The function that it returns ends the sampling, and gives the
// result in bytes. The process's resource usage cannot serve, because Linux counts the parent's memory in it.
func WatchPeak(pid int) (stop func() int64) {
	done, result := make(chan struct{}), make(chan int64)
	go func() {
		for peak := int64(0); ; {
			select {
			case <-done:
				result <- peak
				return
			case <-time.After(5 * time.Millisecond):
				now, _ := PeakRSS(pid)
				peak = max(peak, now)
			}
		}
	}()
	return func() int64 {
		close(done)
		return <-result
	}
}
