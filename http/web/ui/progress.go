package ui

import (
	"bufio"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/a-h/templ"
	"github.com/gofiber/fiber/v2"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/http/api"
)

// progressInterval is the shortest time between two reports to the browser.
const progressInterval = 100 * time.Millisecond

// Progress tells the browser how far a long action has come.
type Progress struct {
	title, noun string
	to          *bufio.Writer
	sent        time.Time
	logFailure  func(error)
}

// progressReport is what the page's script shows. A total of zero means that the size of the work is not known yet.
type progressReport struct {
	Title string `json:"title"`
	Text  string `json:"text"`
	Done  int64  `json:"done"`
	Total int64  `json:"total"`
}

// ShowProgress answers an action with a progress bar that counts things named noun, and then with the Dialog that work
// returns. The work goes on if the browser leaves. It runs after the handler has returned, so it must not use HTTP.
func (r *Request) ShowProgress(title, noun string, work func(*Progress) templ.Component) error {
	r.retarget("#dialog")
	r.HTTP.Set(fiber.HeaderContentType, fiber.MIMETextHTMLCharsetUTF8)
	r.HTTP.Set("X-Accel-Buffering", "no")
	ctx := context.WithValue(context.Background(), requestKey{}, &Request{Site: r.Site, Account: r.Account, Call: r.Call})
	p := &Progress{title: title, noun: noun, logFailure: r.failureLog()}
	api.Stream(r.HTTP, func(w *bufio.Writer) error {
		p.to = w
		p.send(progressReport{Title: title, Text: "Starting"})
		return work(p).Render(ctx, w)
	})
	return nil
}

// Report moves the progress bar.
func (p *Progress) Report(done, total int64) {
	if done == total || time.Since(p.sent) >= progressInterval {
		p.send(progressReport{p.title, Number(done) + " of " + Count(total, p.noun), done, total})
	}
}

// send writes a report as an HTML comment, so that the whole reply is still the final dialog.
func (p *Progress) send(report progressReport) {
	fmt.Fprintf(p.to, "<!--progress %s-->\n", data.Encode(report))
	_ = p.to.Flush() // The browser may have left.
	p.sent = time.Now()
}

// Explain words an error of the work for the final dialog.
func (p *Progress) Explain(err error) string {
	_, faults := faultsOf(err, p.logFailure)
	text := strings.TrimSpace(faults[0].Field + " " + faults[0].Message)
	if faults[0].Line > 0 {
		text = fmt.Sprintf("line %d: %s", faults[0].Line, text)
	}
	return Sentence(text)
}
