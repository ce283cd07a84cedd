package web

import (
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer"
	markup "github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/util"

	"github.com/errand/errand/channel/internal/grammar"
)

var safeAddress = regexp.MustCompile(`(?i)^(https?://|mailto:)`)

var markdown = goldmark.New(
	goldmark.WithParser(grammar.New(
		util.Prioritized(extension.NewTaskCheckBoxParser(), 0),
		util.Prioritized(extension.NewLinkifyParser(), 999),
	)),
	goldmark.WithRendererOptions(markup.WithHardWraps(), renderer.WithNodeRenderers(
		util.Prioritized(harmless{}, 0),
		util.Prioritized(extension.NewStrikethroughHTMLRenderer(), 500),
		util.Prioritized(extension.NewTaskCheckBoxHTMLRenderer(), 500),
		// The page's policy forbids style attributes.
		util.Prioritized(extension.NewTableHTMLRenderer(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)), 500),
	)),
)

// render turns a model's Markdown into HTML that runs nothing and loads nothing.
func render(source string) string {
	var out strings.Builder
	_ = markdown.Convert([]byte(source), &out) // only a writer can fail, and this one does not
	return out.String()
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
		if !grammar.LineBreak.Match(tag) {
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
