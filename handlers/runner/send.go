package runner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/onset-engine/onset/domain/content"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/redact"
	"github.com/onset-engine/onset/domain/rules"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/domain/workspace"
	"github.com/onset-engine/onset/handlers/egress"
)

// maxReply is how much of a reply is kept as the output of a success, and maxErrorBody how much is kept in a
// failure's message.
const (
	maxReply     = 512 << 10
	maxErrorBody = 1 << 10
)

// reply is an http step's output.
//
//easyjson:json
type reply struct {
	Status    int       `json:"status"`
	Body      data.JSON `json:"body"`
	Fields    data.JSON `json:"fields,omitzero"` // of a reply in XML or a form, whose body is its text
	Truncated bool      `json:"truncated,omitzero"`
}

// httpExecutor sends a signed request.
type httpExecutor struct{ toHost }

func (httpExecutor) render(r *Runner, d *delivery, scope *rules.Scope, item data.JSON) (sender, error) {
	step := d.Step().Action.(*workflow.HTTPStep)
	rendered, err := step.Render(scope, item)
	return func(ctx context.Context) (run.Result, *run.Failure, error) {
		d.request = d.toStore(step, rendered)
		return r.call(ctx, d, rendered)
	}, err
}

// toStore returns the parts of a request that cannot be worked out from the log later, or nil if there are none.
func (d *delivery) toStore(step *workflow.HTTPStep, rendered workflow.Request) *run.Request {
	if step.HasFixedURL() && (step.SendsItem() || rendered.Body == nil) {
		return nil
	}
	var stored run.Request
	if !step.HasFixedURL() {
		stored.SetURL(d.redact(rendered.URL.Redacted()))
	}
	if !step.SendsItem() {
		stored.SetBody(d.redact(string(rendered.Body)))
	}
	return &stored
}

func (r *Runner) call(ctx context.Context, d *delivery, rendered workflow.Request) (run.Result, *run.Failure, error) {
	request, err := d.signed(ctx, rendered)
	if err != nil {
		return run.Result{}, nil, err
	}
	response, err := r.outlet.Request(d.origin(), request)
	if err != nil {
		return run.Result{}, nil, err
	}
	defer response.Body.Close()
	// The status has arrived, so a body that breaks off does not undo the delivery.
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReply+workspace.MaxSecretSize))
	sent := content.ParseType(response.Header.Get("Content-Type"))
	decoded, _ := sent.Text(body) // an unknown encoding is read as UTF-8
	text := d.redact(string(decoded))
	if status := response.StatusCode; status/100 != 2 {
		failure := &run.Failure{Final: !workflow.WorthRetrying(status), RetryAfter: RetryAfter(response.Header.Get("Retry-After"))}
		failure.Message = failureMessage(status, text)
		return run.Result{}, failure, nil
	}
	return run.Result{Output: output(response.StatusCode, sent, text, err != nil || max(len(body), len(decoded)) > maxReply)}, nil, nil
}

// signed builds the request, with its headers and signatures. The id is the same in every attempt.
func (d *delivery) signed(ctx context.Context, rendered workflow.Request) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, rendered.Method, rendered.URL.String(), bytes.NewReader(rendered.Body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "Onset")
	if rendered.Body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	for name, value := range d.Plan.Trace.Headers() {
		request.Header.Set(name, value)
	}
	for name, value := range rendered.Headers {
		request.Header.Set(name, value)
	}
	request.Header.Set("Onset-Run", d.Run.String())
	return request, d.signers.Sign(request.Header, d.DeliveryID(), rendered.Body)
}

// unreached explains a delivery that got no answer. It leaves out the URL, which may hold a secret.
func (d *delivery) unreached(err error, limit time.Duration) *run.Failure {
	if cause, ok := errors.AsType[*url.Error](err); ok {
		err = cause.Err
	}
	refused, guarded := errors.AsType[*egress.GuardError](err)
	if guarded {
		err = refused
	} else if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("no answer within %s", times.Duration(limit))
	}
	return &run.Failure{Result: run.Result{Message: d.redact(err.Error())}, Final: guarded}
}

// redact hides the step's secrets, and the values that its templates derived from them.
func (d *delivery) redact(text string) string {
	names := d.Step().Uses.Secrets
	if len(names)+len(d.revealed) == 0 || text == "" {
		return text
	}
	secrets := make([]string, len(names))
	for i, name := range names {
		secrets[i] = d.secrets[name]
	}
	return redact.New(secrets).With(d.revealed).Replace(text)
}

func output(status int, sent content.Type, text string, truncated bool) data.JSON {
	r := reply{Status: status, Truncated: truncated}
	if text == "" {
		return data.Encode(r)
	}
	if body, err := data.Repair([]byte(text)); err == nil && !truncated && data.CheckLimits(body) == nil {
		r.Body = body
		return data.Encode(r)
	}
	r.Body = data.AppendText(nil, text[:min(len(text), maxReply)])
	if (sent.IsXML() || sent.IsForm()) && !truncated {
		if fields, err := sent.Decoded().Value([]byte(text), nil); err == nil && len(fields)+len(r.Body) < data.MaxSize {
			r.Fields = fields
		}
	}
	return data.Encode(r)
}

func failureMessage(status int, text string) string {
	message := fmt.Sprintf("the receiver answered %d %s", status, http.StatusText(status))
	if status/100 == 3 {
		message += ", and Onset follows no redirect; use the final address"
	}
	if text = strings.TrimSpace(text[:min(len(text), maxErrorBody)]); text != "" {
		message += ": " + text
	}
	return message
}

// RetryAfter parses a Retry-After header, which holds seconds or a date.
func RetryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseFloat(header, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, 1e9) * float64(time.Second))
	}
	if at, err := http.ParseTime(header); err == nil {
		return time.Until(at)
	}
	return 0
}
