package model_test

func (m *model) seeTrouble(e exportLine) {
	switch {
	case e.kind == "activity.errored", e.Get("reason").Str == "trigger_failed":
		m.troubles["trigger_erroring"] = true
	case e.kind == "run.finished" && e.Get("status").Str == "failed", e.kind == "step.failed":
		m.troubles["runs_failing"] = true
	case e.kind == "message.set_aside":
		m.troubles["messages_set_aside"] = true
	}
}

// seeIncident requires a cause for each incident, and a new cause once the last incident of its kind has resolved.
func (m *model) seeIncident(e exportLine) {
	kind, opens := e.Get("kind").Str, e.kind == "incident.opened"
	m.expect(m.incidents[kind] != opens, untrueIncident, "%s %s twice", e.kind, kind)
	switch m.incidents[kind] = opens; {
	case !opens:
		m.troubles[kind] = false
	case kind == "queue_stalled":
		m.expect(m.hasWork(), untrueIncident, "no run waits for a worker")
	default:
		m.expect(m.troubles[kind], untrueIncident, "nothing has caused %s", kind)
	}
}
