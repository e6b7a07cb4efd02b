package stepcommand

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/times"
)

// cappedOutput keeps one byte more than a step's output may hold, and drops the rest.
type cappedOutput struct{ kept []byte }

func (o *cappedOutput) Write(p []byte) (int, error) {
	o.kept = append(o.kept, p[:min(len(p), data.MaxSize+1-len(o.kept))]...)
	return len(p), nil
}

func (o *cappedOutput) value() (data.JSON, error) {
	if len(o.kept) > data.MaxSize {
		return nil, errors.New("the command printed more than the limit of 1 MiB; send its log to standard error")
	}
	return outputOf(o.kept)
}

// readResultFile returns the output in the file that a command wrote. If there is no file, there is no output.
func readResultFile(name string) (data.JSON, error) {
	content, err := readWritten(name, ResultVariable)
	if err != nil {
		return nil, err
	}
	return outputOf(content)
}

// readDelayFile returns the delay in the file that a command wrote, or zero if there is none. A bare number is seconds, as in the
// header Retry-After.
func readDelayFile(name string) (time.Duration, error) {
	content, err := readWritten(name, RetryAfterVariable)
	text := strings.TrimSpace(string(content))
	if err != nil || text == "" {
		return 0, err
	} else if strings.Trim(text, "0123456789.") == "" {
		text += "s"
	}
	return times.ParseDuration(text)
}

// readWritten reads the file that a variable named to a command. It returns nil if the command wrote none.
func readWritten(name, variable string) ([]byte, error) {
	switch info, err := os.Stat(name); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("the command made $%s something other than a file", variable)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, data.MaxSize+1))
	if err != nil {
		return nil, err
	} else if len(content) > data.MaxSize {
		return nil, fmt.Errorf("the command wrote more than the limit of 1 MiB to $%s", variable)
	}
	return content, nil
}

// outputOf reads a command's result as JSON, or else as text.
func outputOf(result []byte) (data.JSON, error) {
	switch text := bytes.TrimSpace(bytes.TrimPrefix(result, []byte("\uFEFF"))); {
	case len(text) == 0:
		return nil, nil
	case data.JSON(text).IsValid():
		return data.Clean(text)
	default:
		return data.AppendText(nil, string(text)), nil
	}
}

const (
	// maxFailureBytes is how much of an error the server stores.
	maxFailureBytes = 4 << 10
	// maxLineBytes lets the last line fit twice into a failure, with room for the lines before it.
	maxLineBytes = 1500
)

// logTail keeps the last lines of a command's log, without the empty ones.
type logTail struct {
	lines []string
	bytes int
}

func (t *logTail) add(line string) {
	line = strings.TrimRight(strings.ToValidUTF8(line, "\uFFFD"), " \t\r")
	if line == "" {
		return
	} else if len(line) > maxLineBytes {
		end := maxLineBytes
		for !utf8.RuneStart(line[end]) {
			end--
		}
		line = line[:end] + "…"
	}
	t.lines, t.bytes = append(t.lines, line), t.bytes+len(line)+1
	t.trim(maxFailureBytes)
}

func (t *logTail) trim(bytes int) {
	for t.bytes > bytes && len(t.lines) > 0 {
		t.lines, t.bytes = t.lines[1:], t.bytes-len(t.lines[0])-1
	}
}

// failure returns an error whose first line, which lists of runs show, is the cause and the log's last line. If the
// log has more lines, as many whole last lines follow as the server stores.
func (t logTail) failure(cause string) error {
	if len(t.lines) == 0 {
		return errors.New(cause)
	}
	headline := cause + ": " + strings.TrimSpace(t.lines[len(t.lines)-1])
	if t.trim(maxFailureBytes - len(headline) - 1); len(t.lines) < 2 {
		return errors.New(headline)
	}
	return errors.New(strings.Join(slices.Concat([]string{headline, ""}, t.lines), "\n"))
}
