package channel

import (
	"cmp"
	"html"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"github.com/errand/errand/channel/internal/grammar"
)

var (
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "\uFFFD")
	escaped  = regexp.MustCompile(`\\[[:punct:]]|&#?\w{1,32};`)
	language = regexp.MustCompile(`^[\w+#.-]{1,32}$`)
	nothing  = regexp.MustCompile(`^\b\B`)
)

var chatGrammar = grammar.New(util.Prioritized(extension.NewLinkifyParser(
	extension.WithLinkifyWWWRegexp(nothing), extension.WithLinkifyEmailRegexp(nothing)), 999))

// Parse reads Markdown as models write it. A heading becomes bold, a list lines
// with bullets, an image a link, and a table aligned text. HTML stays text,
// as does markup that would be very slow to read. The result is empty only if
// markdown is blank.
func Parse(markdown string) Text {
	markdown = lineEnds.Replace(strings.ToValidUTF8(strings.TrimPrefix(markdown, "\uFEFF"), "\uFFFD"))
	r := reader{source: []byte(markdown)}
	r.blocks(chatGrammar.Parse(text.NewReader(r.source)), Prose, 0)
	if len(r.text) == 0 { // nothing but markup, such as a lone "#"
		r.add(Block{Spans: []Span{{Text: markdown}}})
	}
	return r.text
}

// A reader flattens a syntax tree into a [Text].
type reader struct {
	source []byte
	text   Text
	spans  []Span // of the block being read
}

func (r *reader) add(block Block) {
	if !block.blank() {
		block.Spans = joined(block.Spans)
		r.text = append(r.text, block)
	}
}

func (r *reader) endBlock(kind Kind) {
	r.add(Block{Kind: kind, Spans: r.spans})
	r.spans = nil
}

// write adds text to the block being read. No style crosses the end of a line.
func (r *reader) write(s string, style Style) {
	for line := range strings.Lines(s) {
		line, ended := strings.CutSuffix(line, "\n")
		if line != "" {
			r.spans = append(r.spans, Span{Text: line, Style: style})
		}
		if ended {
			r.spans = append(r.spans, Span{Text: "\n"})
		}
	}
}

// newLine starts a line inside a list that is depth levels deep.
func (r *reader) newLine(depth int) {
	if len(r.spans) > 0 {
		r.write("\n", 0)
	}
	r.write(strings.Repeat("    ", min(depth, 8)), 0)
}

// blocks reads the children of parent, which stands inside depth lists.
func (r *reader) blocks(parent ast.Node, kind Kind, depth int) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch n := node.(type) {
		case *ast.List:
			r.list(n, kind, depth)
		case *ast.Blockquote:
			r.endBlock(kind)
			r.blocks(n, Quote, 0)
		case *ast.FencedCodeBlock, *ast.CodeBlock:
			r.endBlock(kind)
			r.code(n)
		case *gfm.Table:
			r.endBlock(kind)
			r.table(n, kind)
		default:
			if depth > 0 && n.PreviousSibling() != nil {
				r.newLine(depth)
			}
			r.paragraph(n)
		}
		if depth == 0 {
			r.endBlock(kind)
		}
	}
}

func (r *reader) paragraph(node ast.Node) {
	switch node.(type) {
	case *ast.ThematicBreak:
		r.write("———", 0)
	case *ast.Heading:
		r.inlines(node, Bold)
	default:
		r.inlines(node, 0)
	}
}

func (r *reader) list(list *ast.List, kind Kind, depth int) {
	number := list.Start
	for item := list.FirstChild(); item != nil; item = item.NextSibling() {
		r.newLine(depth)
		if list.IsOrdered() {
			r.write(strconv.Itoa(number)+string(list.Marker)+" ", 0)
			number++
		} else {
			r.write("• ", 0)
		}
		r.blocks(item, kind, depth+1)
	}
}

func (r *reader) code(node ast.Node) {
	code := strings.Trim(string(node.Lines().Value(r.source)), "\n")
	block := Block{Kind: Preformatted, Spans: []Span{{Text: code}}}
	if fenced, ok := node.(*ast.FencedCodeBlock); ok {
		block.Language = string(language.Find(fenced.Language(r.source)))
	}
	r.add(block)
}

func (r *reader) inlines(parent ast.Node, style Style) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch n := node.(type) {
		case *ast.Text:
			if style&Code != 0 {
				r.write(strings.ReplaceAll(string(n.Value(r.source)), "\n", " "), style)
				continue
			}
			r.write(unescape(n.Value(r.source)), style)
			if n.SoftLineBreak() || n.HardLineBreak() {
				r.write("\n", 0)
			}
		case *ast.CodeSpan:
			r.inlines(n, style|Code)
		case *ast.Emphasis:
			r.inlines(n, style|[...]Style{1: Italic, 2: Bold}[n.Level])
		case *gfm.Strikethrough:
			r.inlines(n, style|Strike)
		case *ast.Link:
			r.link(r.plain(n), unescape(n.Destination), style)
		case *ast.Image:
			r.link(r.plain(n), unescape(n.Destination), style)
		case *ast.AutoLink:
			r.link("", string(n.URL(r.source)), style)
		case *ast.RawHTML:
			if tag := n.Segments.Value(r.source); grammar.LineBreak.Match(tag) {
				r.write("\n", 0)
			} else if string(tag) != separator {
				r.write(string(tag), style)
			}
		}
	}
}

// plain returns the text inside node, on one line.
func (r *reader) plain(node ast.Node) string {
	inner := reader{source: r.source}
	inner.inlines(node, 0)
	return strings.Join(strings.Fields(Text{{Spans: inner.spans}}.String()), " ")
}

// link adds a link, or shows its address as text if following it could do
// anything but open a page or start a mail.
func (r *reader) link(label, address string, style Style) {
	span := Span{Text: cmp.Or(label, address), Style: style, URL: address}
	u, err := url.Parse(address)
	if err != nil || strings.ContainsFunc(address, unicode.IsSpace) {
		u = new(url.URL)
	}
	if u.Scheme == "mailto" || (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" {
		r.spans = append(r.spans, span)
	} else {
		r.write(span.String(), style)
	}
}

// unescape resolves backslashes and entities in one pass, so that the result of
// one is not taken for another.
func unescape(source []byte) string {
	return escaped.ReplaceAllStringFunc(string(source), func(match string) string {
		if match[0] == '\\' {
			return match[1:]
		}
		return lineEnds.Replace(html.UnescapeString(match))
	})
}
