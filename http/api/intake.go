package api

import (
	"sync"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/handlers"
)

const (
	// intakeBytes bounds the bodies that a node holds at once. A workspace gets no
	// more than is left free, so alone it can have half, and it never shuts out another.
	intakeBytes = 4 * MaxBody
	// smallBody is not counted, as it costs less than its connection does.
	smallBody = 32 << 10
)

// intake counts the bytes of the bodies whose requests are under way.
type intake struct {
	mu    sync.Mutex
	total int
	held  map[domain.WorkspaceID]int
}

func (in *intake) take(workspace domain.WorkspaceID, bytes int) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.held == nil {
		in.held = map[domain.WorkspaceID]int{}
	}
	if bytes > 0 && in.held[workspace]+in.total+2*bytes > intakeBytes {
		return false
	}
	in.total += bytes
	if in.held[workspace] += bytes; in.held[workspace] == 0 {
		delete(in.held, workspace)
	}
	return true
}

// portion is one request's part of an intake. It grows with what is written to
// it, so a body counts for what has come and not for what was announced.
type portion struct {
	intake      *intake
	workspace   domain.WorkspaceID
	read, taken int
}

func (p *portion) Write(chunk []byte) (int, error) {
	p.read += len(chunk)
	if more := p.read - smallBody - p.taken; more > 0 {
		if !p.intake.take(p.workspace, more) {
			p.release() // at once, so that one of those who compete gets through
			return 0, handlers.ErrOverloaded.Because("too many large requests are under way; nothing was stored, so wait and try again, with fewer at a time")
		}
		p.taken += more
	}
	return len(chunk), nil
}

func (p *portion) release() {
	if p.taken > 0 {
		p.intake.take(p.workspace, -p.taken)
		p.taken = 0
	}
}
