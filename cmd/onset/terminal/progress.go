package terminal

import (
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
)

// UnknownTotal is the total of work whose size is not known.
const UnknownTotal = -1

// Progress is a progress bar on standard error. It is shown only on a terminal.
type Progress struct{ *progressbar.ProgressBar }

// NewProgress returns a bar with the label what.
func NewProgress(what string, total int64, more ...progressbar.Option) Progress {
	return Progress{progressbar.NewOptions64(max(total, UnknownTotal), append(more,
		progressbar.OptionSetDescription(what), progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetVisibility(IsTerminal(os.Stderr)),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(), progressbar.OptionSetWidth(30),
		progressbar.OptionSetSpinnerChangeInterval(0),
	)...)}
}

// ByteProgress returns a bar that counts the bytes written to it.
func ByteProgress(what string, total int64) Progress {
	return NewProgress(what, total, progressbar.OptionShowBytes(true), progressbar.OptionShowCount())
}

// Write advances the bar. It never fails, so that a bar cannot break the work that it shows.
func (p Progress) Write(b []byte) (int, error) {
	_ = p.Add(len(b))
	return len(b), nil
}

// Update moves the bar to done. The bar stays just below its end, because a finished bar is never drawn again.
func (p Progress) Update(done, total int64) {
	if p.GetMax64() != total+1 {
		p.ChangeMax64(total + 1)
	}
	_ = p.Set64(min(done, total))
}

// End removes the bar from the terminal.
func (p Progress) End() {
	if IsTerminal(os.Stderr) {
		_ = p.Clear()
	}
}

// SizeOf returns a file's size for a progress bar. It returns UnknownTotal for a pipe or an empty file.
func SizeOf(file *os.File) int64 {
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		return info.Size()
	}
	return UnknownTotal
}
