package main

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestChangesAreAbout500Bytes(t *testing.T) {
	require.InDelta(t, 500, len(inBatches(newSales(batchSize))[0].body)/batchSize, 25)
}

func TestWorkloadIsTheSameEveryTime(t *testing.T) {
	require.Equal(t, shipped(newSales(20)), shipped(newSales(20)))
}

func TestLastBatchHoldsTheRest(t *testing.T) {
	batches := inBatches(newSales(batchSize + 7))
	require.Len(t, batches, 2)
	require.Equal(t, 7, bytes.Count(batches[1].body, []byte("\n")))
}

func TestUpdatesChangeEveryRecordInAnotherOrder(t *testing.T) {
	sales := newSales(100)
	var created, updated []string
	for i, update := range shipped(sales) {
		require.NotEqual(t, sales[i].Status, update.Status)
		created, updated = append(created, sales[i].ID), append(updated, update.ID)
	}
	require.ElementsMatch(t, created, updated)
	require.NotEqual(t, created, updated)
}
