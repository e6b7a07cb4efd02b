package main

import (
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

const unknownTotal = -1

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// progress is a bar on standard error, shown only on a terminal.
type progress struct{ *progressbar.ProgressBar }

func newProgress(what string, total int64, more ...progressbar.Option) progress {
	return progress{progressbar.NewOptions64(max(total, unknownTotal), append(more,
		progressbar.OptionSetDescription(what), progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetVisibility(isTerminal(os.Stderr)),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(), progressbar.OptionSetWidth(30),
		progressbar.OptionSetSpinnerChangeInterval(0),
	)...)}
}

// byteProgress counts what is written to it.
func byteProgress(what string, total int64) progress {
	return newProgress(what, total, progressbar.OptionShowBytes(true), progressbar.OptionShowCount())
}

// Write never fails, so that a bar cannot break the work that it shows.
func (p progress) Write(b []byte) (int, error) {
	_ = p.Add(len(b))
	return len(b), nil
}

// reach keeps short of the end, as a bar that has finished does not come back.
func (p progress) reach(done, total int64) {
	if p.GetMax64() != total+1 {
		p.ChangeMax64(total + 1)
	}
	_ = p.Set64(min(done, total))
}

func (p progress) end() {
	if isTerminal(os.Stderr) {
		_ = p.Clear()
	}
}
