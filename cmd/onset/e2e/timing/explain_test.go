package timing_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAsOfAWriteItsTriggersHadNotEvaluatedIt(t *testing.T) {
	e := newShop(t)
	e.OnSales("plain", "follow")
	e.OnSales("chase", "follow", `"when":{"conditions":[{"field":"status","op":"is","value":"paid"}],"for":"48h"}`)
	e.sale("1", paid)
	written := e.Timeline("shop/sale/1").Text(`items.#(kind=="activity").position`)

	for _, trigger := range []string{"plain", "chase"} {
		require.Equal(t, "not_yet_evaluated", e.Get("/v1/records/shop/sale/1/explain?trigger="+trigger+"&as_of="+written).Text("reason"), trigger)
	}
}
