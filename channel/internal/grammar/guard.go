package grammar

import (
	"bytes"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

const (
	maxDepth = 24 // a list takes two levels

	// Costs are in bytes scanned.
	maxCost     = 200_000_000 // of one text
	cellCost    = 4000
	headingCost = 100 // of each byte of the headings, which a reader may repeat for every row
)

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

var budgetKey = parser.NewContextKey()

// budget returns what the text being parsed may still cost.
func budget(pc parser.Context) *int64 {
	return pc.ComputeIfAbsent(budgetKey, func() any { return new(int64(maxCost)) }).(*int64)
}

// meteredInline charges each mark the length of its block, which the parser may
// scan in search of the mark's partner.
type meteredInline struct{ parser.InlineParser }

func (m meteredInline) Parse(parent ast.Node, block text.Reader, pc parser.Context) ast.Node {
	lines, left := parent.Lines(), budget(pc)
	cost := int64(lines.At(lines.Len()-1).Stop - lines.At(0).Start)
	if cost > *left {
		return nil
	}
	mark := util.IsPunct(block.Peek()) // the search for bare addresses also stops at every space
	node := m.InlineParser.Parse(parent, block, pc)
	if mark || node != nil {
		*left -= cost
	}
	return node
}

func (m meteredInline) CloseBlock(parent ast.Node, block text.Reader, pc parser.Context) {
	if closer, ok := m.InlineParser.(parser.CloseBlocker); ok {
		closer.CloseBlock(parent, block, pc)
	}
}

// meteredTable charges a table for its full size, since short rows are padded,
// and for comparing each escaped "|" with every other.
type meteredTable struct{ parser.ParagraphTransformer }

var escapedPipesKey = parser.NewContextKey()

func (m meteredTable) Transform(paragraph *ast.Paragraph, reader text.Reader, pc parser.Context) {
	lines := paragraph.Lines()
	var cost, pipes int64
	var above []byte
	for i := range lines.Len() {
		line := reader.Value(lines.At(i))
		if i > 0 && len(bytes.Trim(line, "|:- \t\v\f\r\n")) == 0 { // it may be the rule under the headings
			columns := int64(bytes.Count(bytes.Trim(line, "| \r\n"), []byte("|")) + 1)
			cost = max(cost, int64(lines.Len()-i)*(columns*cellCost+int64(len(above))*headingCost))
		}
		pipes += int64(bytes.Count(line, []byte(`\|`)))
		above = line
	}
	earlier, _ := pc.Get(escapedPipesKey).(int64)
	if left := budget(pc); cost > 0 && cost+pipes*(earlier+pipes) <= *left {
		*left -= cost + pipes*(earlier+pipes)
		pc.Set(escapedPipesKey, earlier+pipes)
		m.ParagraphTransformer.Transform(paragraph, reader, pc)
	}
}
