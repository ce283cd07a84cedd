// Package schema holds the stored format, as one list of migrations for both
// databases. They are written in SQLite's words, which the Postgres driver
// translates. A released migration never changes.
package schema

import (
	_ "embed"
	"fmt"
	"regexp"
	"strings"

	"github.com/errand/errand/errandtype"
)

//go:embed 001.sql
var first string

//go:embed 002.sql
var second string

var migrations = []string{first, second}

var comment = regexp.MustCompile(`--.*`)

// Statements splits a script. No string in a script holds "--" or a semicolon.
func Statements(script string) (statements []string) {
	for statement := range strings.SplitSeq(comment.ReplaceAllString(script, ""), ";") {
		if statement := strings.TrimSpace(statement); statement != "" {
			statements = append(statements, statement)
		}
	}
	return statements
}

// Version is the current format's number.
func Version() int { return len(migrations) }

// Pending returns the scripts that bring a store of the given version up to date.
func Pending(version int) ([]string, error) {
	if version < 0 || version > Version() {
		return nil, fmt.Errorf("%w: its format is %d, and this release reads up to %d", errandtype.ErrNewerFormat, version, Version())
	}
	return migrations[version:], nil
}
