package channel

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/yuin/goldmark/ast"
	gfm "github.com/yuin/goldmark/extension/ast"
)

// maxTableWidth is about what a chat window shows before it wraps a line.
const maxTableWidth = 60

// table sets a table in columns, or as a record for each row if it is too wide.
func (r *reader) table(table *gfm.Table, kind Kind) {
	var rows [][]string
	widths := make([]int, len(table.Alignments))
	for row := table.FirstChild(); row != nil; row = row.NextSibling() {
		var cells []string
		for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
			content := r.plain(cell) + r.surplus(cell)
			widths[len(cells)] = max(widths[len(cells)], utf8.RuneCountInString(content))
			cells = append(cells, content)
		}
		rows = append(rows, cells)
	}
	width, rule := -2, make([]string, len(widths))
	for i, w := range widths {
		width, rule[i] = width+w+2, strings.Repeat("─", w)
	}
	if width > maxTableWidth && len(rows) > 1 {
		r.records(table, rows[0], kind)
		return
	}
	var lines []string
	for _, cells := range append([][]string{rows[0], rule}, rows[1:]...) {
		for i, cell := range cells {
			cells[i] = fmt.Sprintf("%-*s", widths[i], cell)
		}
		lines = append(lines, strings.TrimRight(strings.Join(cells, "  "), " "))
	}
	r.add(Block{Kind: Preformatted, Spans: []Span{{Text: strings.Join(lines, "\n")}}})
}

func (r *reader) records(table *gfm.Table, headings []string, kind Kind) {
	for row := table.FirstChild().NextSibling(); row != nil; row = row.NextSibling() {
		for i, cell := 0, row.FirstChild(); cell != nil; i, cell = i+1, cell.NextSibling() {
			r.newLine(0)
			if headings[i] != "" {
				r.write(headings[i]+":", Bold)
				r.write(" ", 0)
			}
			r.inlines(cell, 0)
			r.write(r.surplus(cell), 0)
		}
		r.endBlock(kind)
	}
}

// surplus returns what follows a row's last cell. The parser drops cells that
// have no heading, and a stray "|" is enough to make one.
func (r *reader) surplus(cell ast.Node) string {
	if cell.NextSibling() != nil || cell.Lines().Len() == 0 {
		return ""
	}
	rest, _, _ := bytes.Cut(r.source[cell.Lines().At(0).Stop:], []byte("\n"))
	return string(bytes.TrimRight(rest, "| \t"))
}
