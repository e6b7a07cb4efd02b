package checker

import "time"

// noteDue works out, from a change alone, when its timer is due.
func (c *checker) noteDue(e exportLine) {
	switch e.facts.Get("type").Str {
	case "renewal":
		c.due[e.position] = e.steady(time.UnixMilli(e.payload.Get("data.due").Int()))
	case "invoice":
		c.due[e.position] = e.at().Add(TimerPeriod)
	}
}

// checkDue reports an event that came before a time.
func (c *checker) checkDue(e exportLine, due time.Time) {
	if e.at().Before(due) {
		c.findings.Add(NeverEarly, "position %d is %s early: %s", e.position, due.Sub(e.at()), e.facts.Raw)
	}
}

// skipped accepts the timers that the load calls off, the activities that it erases, and a date that was over a minute
// past when it was stored.
func (c *checker) skipped(e exportLine) (expected bool) {
	switch e.facts.Get("trigger").Str + " " + e.facts.Get("reason").Str {
	case "invoice conditions_no_longer_hold":
		c.fired(e, NoRun)
	case Erasable + " erased":
		if _, expected = c.Erased[e.activity()]; expected {
			c.fired(e, 0)
		}
		return expected
	case "renewal date_passed":
		c.checkDue(e, c.due[e.activity()].Add(time.Minute))
		c.fired(e, 0)
	default:
		return false
	}
	return true
}

// isWaitEnding reports whether an event ends a step that no worker or receiver carries out, or a run at such a step.
func isWaitEnding(e exportLine) bool {
	workflow := e.facts.Get("workflow").Str
	return workflow == "nap" || workflow == "pause" && e.line.Get("type").Str == "step.finished"
}

// waited checks the end of such a step. The load cancels only the runs that sleep for a day.
func (c *checker) waited(current *lease, e exportLine) {
	if e.facts.Get("workflow").Str != "nap" {
		c.checkDue(e, current.notBefore)
	} else if e.facts.Get("reason").Str != "cancel_if" {
		c.findings.Add(NeverEarly, "position %d ends a sleep of a day: %s", e.position, e.facts.Raw)
	}
	*current = lease{}
}
