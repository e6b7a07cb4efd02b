package core_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/domain/event"
)

// leasedAtOpening reports whether the last run was leased in the commit that opened it. A commit has one time.
func leasedAtOpening(e *enginetest.Engine) (same bool) {
	var opened int
	rows := e.Rows(event.DefaultWorkspace)
	for i, r := range rows {
		switch r.Type {
		case "run.queued":
			opened = i
		case "step.started":
			same = r.At.Equal(rows[opened].At)
		}
	}
	return same
}

func TestAWaitingWorkerGetsItsLeaseInTheCommitThatOpensTheRun(t *testing.T) {
	e, sales := enginetest.Invoicing(t), 0
	e.Eventually("the claim is waiting when the run opens", func() bool {
		claimed := make(chan int, 1)
		go func() {
			reply, _ := e.Try("POST /v1/runs/claim", `{"queue":"invoice","max":9,"wait":"1m","lease":"1h"}`)
			claimed <- len(reply.Get("items").Array())
		}()
		e.WaitIdle()
		sales++
		e.Put("shop/sale/"+strconv.Itoa(sales), `{}`)
		require.Equal(t, 1, <-claimed)
		return leasedAtOpening(e)
	})
}
