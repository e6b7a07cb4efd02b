package workflow

import (
	"net/url"
	"strings"

	"github.com/onset-engine/onset/domain/event"
)

// Queue names a queue of runs that wait for the same thing. The runs are ordered by when they are due.
type Queue string

// EngineQueue holds the runs that Onset itself must advance.
const EngineQueue Queue = "engine"

// HostQueuePrefix begins the name of every HostQueue.
const HostQueuePrefix = "host:"

// PauseQueue returns the queue that holds a workflow's runs until the workflow is resumed.
func PauseQueue(workflow string) Queue { return Queue("paused:" + workflow) }

// WorkerQueue returns the Queue from which the workers of a named queue claim runs.
func WorkerQueue(queue string) Queue { return Queue("queue:" + queue) }

// HostQueue returns the queue of the deliveries to one host and port, so that a dead host delays no
// other host. The name is hashed, because the host can come from a secret.
func HostQueue(target *url.URL) Queue {
	return Queue(HostQueuePrefix + event.PlainKey(target.Scheme, strings.ToLower(target.Host)).String()[:16])
}

// IsWorker reports whether pull workers take the queue's runs.
func (q Queue) IsWorker() bool { return strings.HasPrefix(string(q), string(WorkerQueue(""))) }

// IsHost reports whether the queue is a HostQueue.
func (q Queue) IsHost() bool { return strings.HasPrefix(string(q), HostQueuePrefix) }

// Deferred returns the queue in which the runs of one step wait while the host of this queue is down.
func (q Queue) Deferred(workflow, step string) Queue {
	return q.Host() + Queue("/"+workflow+"/"+step)
}

// IsDeferred reports whether Deferred made the queue.
func (q Queue) IsDeferred() bool { return q.IsHost() && strings.Contains(string(q), "/") }

// Host returns the HostQueue that the queue is or belongs to, and "" for any other queue.
func (q Queue) Host() Queue {
	if !q.IsHost() {
		return ""
	}
	host, _, _ := strings.Cut(string(q), "/")
	return Queue(host)
}

const frozenPrefix = "suspended:"

// FrozenQueue returns the queue that holds a workflow's frozen runs. Its name must sort after the names
// of the host queues, because the runner serves every queue up to those.
func FrozenQueue(workflow string) Queue { return Queue(frozenPrefix + workflow) }

// IsFrozen reports whether the queue is a FrozenQueue.
func (q Queue) IsFrozen() bool { return strings.HasPrefix(string(q), frozenPrefix) }

// These queues hold the runs that wait for a time, which is when they are due. Their names must sort after the names of
// the host queues, because the runner serves every queue up to those.
const (
	TimerQueue    Queue = "waiting:timer"    // the runs at a sleep or a wait step, and the delayed runs
	ApprovalQueue Queue = "waiting:approval" // the runs at an approval step
)

// TimedQueues lists the queues whose runs wait for a time.
var TimedQueues = []Queue{TimerQueue, ApprovalQueue}

// IsTimed reports whether the queue is among TimedQueues.
func (q Queue) IsTimed() bool { return q == TimerQueue || q == ApprovalQueue }

// Worker returns the name by which workers know a WorkerQueue, and "" for any other queue.
func (q Queue) Worker() string {
	if name, isWorker := strings.CutPrefix(string(q), string(WorkerQueue(""))); isWorker {
		return name
	}
	return ""
}
