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
	"github.com/yuin/goldmark/util"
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
		if p.Value != parser.NewHTMLBlockParser() {
			parsers = append(parsers, p)
		}
	}
	return parsers
}

// render turns a model's Markdown into HTML that runs nothing and loads nothing.
func render(text string) string {
	var out strings.Builder
	if tooIntricate(text) || markdown.Convert([]byte(text), &out) != nil {
		return `<p class="plain">` + html.EscapeString(text) + "</p>"
	}
	return out.String()
}

// tooIntricate reports whether text might take long to render. Within a
// paragraph, the parser's time and a table's size can grow with the square of
// the number of marks.
func tooIntricate(text string) bool {
	const budget = 20_000_000
	var cost, marks int64
	for line := range strings.Lines(text) {
		if strings.TrimSpace(line) == "" {
			marks = 0
		}
		for i := range len(line) {
			if strings.IndexByte("*_~`[]<>|\n", line[i]) >= 0 {
				marks++
				cost += marks
			}
		}
	}
	return cost > budget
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
