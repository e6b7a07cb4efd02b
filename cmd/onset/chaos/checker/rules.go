package checker

import (
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// These are the triggers and the settings of the load that the checks rely on. A trigger has its record type's name.
const (
	Serialized = "ticket" // It allows one run for each key at a time.
	Throttled  = "mail"
	Debounced  = "edit"
	Erasable   = "person" // The load erases some of its records.

	// A transaction of the load has pairs of a record and its label. The record's rule discards it unless the rule sees
	// the label, which comes later in the transaction.
	ViaChanges = "shipment" // It is sent to POST /v1/changes.
	ViaWebhook = "parcel"   // It is sent to a webhook connection.
	LabelType  = "label"

	SchedulePrefix = "minutely-"

	TimerPeriod   = 2 * time.Second // how long the timers, sleeps and delays last
	FlowPeriod    = time.Second     // of the throttle and of the debounce
	ThrottleLimit = 2
)

// SlotOf returns the slot in a cause or an item if the trigger is a schedule, and otherwise zero.
func SlotOf(trigger string, of gjson.Result) time.Time {
	if !strings.HasPrefix(trigger, SchedulePrefix) {
		return time.Time{}
	}
	return of.Get("slot").Time()
}
