// Package schema holds the stored format, as one list of migrations for both
// databases. They are written in SQLite's words, which the Postgres driver
// translates. A released migration never changes.
package schema

import (
	_ "embed"
	"fmt"

	"github.com/errand/errand/internal/store"
)

//go:embed 001.sql
var first string

var migrations = []string{first}

// Version is the current format's number.
func Version() int { return len(migrations) }

// Pending returns the scripts that bring a store of the given version up to date.
func Pending(version int) ([]string, error) {
	if version < 0 || version > Version() {
		return nil, fmt.Errorf("%w: its format is %d, and this release reads up to %d", store.ErrNewerFormat, version, Version())
	}
	return migrations[version:], nil
}
