// Package channel holds what chat channels have in common, for the built-in
// ones and for your own: reading and splitting a model's Markdown ([Parse],
// [Limit]), pacing sends ([Pacer]), and admitting messages ([Gate]).
package channel

import (
	"slices"
	"strings"
)

// Text is Markdown reduced to what every chat service can show. Its blocks
// stand a blank line apart.
type Text []Block

// A Block is a paragraph or list, a quotation, or code. It is never blank.
type Block struct {
	Kind     Kind
	Language string // of a [Preformatted] block: letters, digits and "_+#.-", or ""
	Spans    []Span
}

// Kind says how a [Block] is set.
type Kind int

// The kinds of block. A Preformatted one has a single span, with no style.
const (
	Prose Kind = iota
	Quote
	Preformatted
)

// A Span is a run of literal text in one style. A renderer must escape it.
type Span struct {
	Text  string
	Style Style
	URL   string // an http, https or mailto address that the span links to, or ""
}

// Style is a set of inline styles.
type Style uint8

// The inline styles.
const (
	Bold Style = 1 << iota
	Italic
	Strike
	Code
)

// String returns t as plain text.
func (t Text) String() string {
	var out strings.Builder
	for i, block := range t {
		if i > 0 {
			out.WriteString("\n\n")
		}
		for _, span := range block.Spans {
			out.WriteString(span.String())
		}
	}
	return out.String()
}

// String returns s as plain text, with a link's address after its label.
func (s Span) String() string {
	if s.URL == "" || s.URL == s.Text {
		return s.Text
	}
	return s.Text + " (" + s.URL + ")"
}

func (b Block) blank() bool {
	return !slices.ContainsFunc(b.Spans, func(s Span) bool { return strings.TrimSpace(s.Text) != "" })
}

// joined merges neighbours of one style, since services count each span
// against a limit. It reuses the slice.
func joined(spans []Span) []Span {
	out := spans[:0]
	for len(spans) > 0 {
		span, n := spans[0], 1
		for span.URL == "" && n < len(spans) && spans[n].URL == "" && spans[n].Style == span.Style {
			n++
		}
		if n > 1 {
			span.Text = Text{{Spans: spans[:n]}}.String()
		}
		out, spans = append(out, span), spans[n:]
	}
	return out
}
