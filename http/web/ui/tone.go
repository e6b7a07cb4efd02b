package ui

// Tone is the colour of a badge, a banner or a button.
type Tone string

// The tones.
const (
	Neutral Tone = ""
	Good    Tone = "good"
	Warn    Tone = "warn"
	Bad     Tone = "bad"
	Info    Tone = "info"
	Special Tone = "special"
	Primary Tone = "primary" // for the main button of a page
	Quiet   Tone = "quiet"   // for a button without a border
)

// ToneOf returns the colour for the status of a run, a task or an outcome.
func ToneOf(status string) Tone { return tones[status] }

var tones = map[string]Tone{
	"executed": Good, "succeeded": Good, "done": Good, "fired": Good,
	"queued": Info, "running": Info, "scheduled": Info, "counted": Info,
	"requeued": Warn, "held": Warn, "expired": Warn, "paused": Warn,
	"errored": Bad, "failed": Bad, "timed_out": Bad,
}
