package web

import (
	"html"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	markup "github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

const (
	maxDepth = 24 // a list takes two levels
	maxScans = 200_000_000
	maxCells = 50_000
)

var (
	safeAddress = regexp.MustCompile(`(?i)^(https?://|mailto:)`)
	lineBreak   = regexp.MustCompile(`(?i)^<br ?/?>$`)
)

// The grammar has neither HTML blocks nor link definitions, so that no text is hidden.
var markdown = goldmark.New(
	goldmark.WithParser(parser.NewParser(
		parser.WithBlockParsers(blockParsers()...),
		parser.WithInlineParsers(parser.DefaultInlineParsers()...),
	)),
	goldmark.WithExtensions(extension.Linkify, extension.Strikethrough, extension.TaskList,
		// The page's policy forbids style attributes.
		extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))),
	goldmark.WithRendererOptions(markup.WithHardWraps(), renderer.WithNodeRenderers(util.Prioritized(harmless{}, 0))),
)

func blockParsers() (parsers []util.PrioritizedValue) {
	for _, p := range parser.DefaultBlockParsers() {
		switch p.Value {
		case parser.NewHTMLBlockParser():
			continue
		case parser.NewListParser(), parser.NewBlockquoteParser():
			p.Value = shallow{p.Value.(parser.BlockParser)}
		}
		parsers = append(parsers, p)
	}
	return parsers
}

// shallow stops a block from nesting without end, as each level slows every line.
type shallow struct{ parser.BlockParser }

func (s shallow) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	depth := 0
	for n := parent; n != nil; n = n.Parent() {
		depth++
	}
	if depth > maxDepth {
		return nil, parser.NoChildren
	}
	return s.BlockParser.Open(parent, reader, pc)
}

// render turns a model's Markdown into HTML that runs nothing and loads nothing.
func render(source string) string {
	var out strings.Builder
	if tooIntricate(source) || markdown.Convert([]byte(source), &out) != nil {
		return `<p class="plain">` + html.EscapeString(source) + "</p>"
	}
	return out.String()
}

// tooIntricate reports whether source might take long to render. The parser may
// scan a paragraph once for each mark in it, and pads a table's every row.
func tooIntricate(source string) bool {
	var scans, cells int64   // of the whole text
	var marks, columns int64 // of the paragraph so far
	for line := range strings.Lines(source) {
		if strings.Trim(line, " \t\r\n") == "" {
			marks, columns = 0, 0
		}
		for _, mark := range [...]string{"*", "_", "~", "`", "]", "<"} {
			marks += int64(strings.Count(line, mark))
		}
		columns = max(columns, int64(strings.Count(line, "|")))
		scans += marks * int64(len(line))
		cells += columns
	}
	return scans > maxScans || cells > maxCells
}

// harmless renders the nodes through which text could run script or fetch something.
type harmless struct{}

func (harmless) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	r.Register(ast.KindRawHTML, renderRawHTML)
	r.Register(ast.KindLink, renderLink)
	r.Register(ast.KindImage, renderLink)
	r.Register(ast.KindAutoLink, renderLink)
}

// renderRawHTML shows a tag as text, but for the line break that tables need.
func renderRawHTML(w util.BufWriter, source []byte, n ast.Node, entering bool) (ast.WalkStatus, error) {
	if entering {
		tag := n.(*ast.RawHTML).Segments.Value(source)
		if !lineBreak.Match(tag) {
			tag = util.EscapeHTML(tag)
		}
		_, _ = w.Write(tag)
	}
	return ast.WalkSkipChildren, nil
}

// renderLink makes an image a link too. One with an unsafe address is only its label.
func renderLink(w util.BufWriter, source []byte, n ast.Node, entering bool) (ast.WalkStatus, error) {
	var address, label []byte
	switch n := n.(type) {
	case *ast.Link:
		address, label = util.URLEscape(n.Destination, true), n.Destination
	case *ast.Image:
		address, label = util.URLEscape(n.Destination, true), n.Destination
	case *ast.AutoLink:
		address, label = util.URLEscape(n.URL(source), false), n.Label(source)
		if n.AutoLinkType == ast.AutoLinkEmail && !safeAddress.Match(address) {
			address = append([]byte("mailto:"), address...)
		}
	}
	linked := safeAddress.Match(address) && !withinLink(n)
	if linked && entering {
		_, _ = w.WriteString(`<a href="` + string(util.EscapeHTML(address)) + `" target="_blank" rel="noopener noreferrer nofollow">`)
	}
	if entering && !n.HasChildren() {
		_, _ = w.Write(util.EscapeHTML(label))
	}
	if linked && !entering {
		_, _ = w.WriteString("</a>")
	}
	return ast.WalkContinue, nil
}

func withinLink(n ast.Node) bool {
	parent := n.Parent()
	return parent != nil && (parent.Kind() == ast.KindLink || parent.Kind() == ast.KindImage || withinLink(parent))
}
