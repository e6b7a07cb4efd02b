// Package migrations embeds the numbered SQL that goose runs at start. All of
// Onset's tables live in the schema onset.
package migrations

import "embed"

// Files holds the migrations.
//
//go:embed *.sql
var Files embed.FS
